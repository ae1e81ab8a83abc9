"""A file to a tree of chunks: one reader a format, one profile a kind of document, one chunker."""
