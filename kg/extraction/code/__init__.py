"""Source code, by tree-sitter: a tree of types and functions, and the calls between them."""
