"""The Markdown reader."""

import re

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.dollarmath import dollarmath_plugin

from kg.errors import UnreadableFileError
from kg.extraction.blocks import Block, Link, equation
from kg.extraction.properties import FRONT_MATTER

# A list within a list is two levels. Past its limit, the parser would drop text without a word.
MAX_NESTING = 100

# Struck-out text keeps its ~~, or it would read as if it held.
# With these settings "$5 and $10" is not mathematics.
_PARSER = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING + 4}).enable("table")
_PARSER.use(dollarmath_plugin, allow_space=False, allow_digits=False, allow_blank_lines=True, double_inline=True)
_ALERT = re.compile(r"\[!(\w+)\]\s*")


def read_markdown(text: str) -> list[Block]:
    front = FRONT_MATTER.match(text)
    tokens = _PARSER.parse(text[front.end() :] if front else text)
    if any(token.level > MAX_NESTING for token in tokens):
        raise UnreadableFileError(
            f"its lists or quotations are nested past the limit of {MAX_NESTING // 2}; flatten it"
        )
    tree = SyntaxTreeNode(tokens)
    blocks = [Block("code", front[0].strip("-\n "), role="front_matter")] if front else []
    return blocks + [block for node in tree.children for block in _blocks(node) if block.text]


def fenced_lines(text: str) -> set[int]:
    """The numbers, from 0, of the lines in fenced code."""
    fences = (token.map for token in _PARSER.parse(text) if token.type == "fence") if re.search("```|~~~", text) else ()
    return {line for span in fences if span for line in range(*span)}


def _blocks(node: SyntaxTreeNode) -> list[Block]:
    if node.type == "heading":
        title = _plain(node)
        return [
            Block("heading", title, title, rank=int(node.tag[1]), links=[link for link in _links(node) if link.href])
        ]
    if node.type == "paragraph":
        return _around_equations(_paragraph(node))
    if node.type.startswith("math_block"):
        return [equation(f"$${node.content}$$" + f" ({node.info})" * bool(node.info))]
    if node.type in ("fence", "code_block"):
        return [Block("code", node.content.strip("\n"))]
    if node.type == "html_block":
        return [
            Block(
                "paragraph", " ".join(re.sub(r"<!--.*?-->|</?[a-zA-Z][^<>]*>", " ", node.content, flags=re.S).split())
            )
        ]
    if node.type == "table":
        rows = [" | ".join(_plain(cell) for cell in row.children) for part in node.children for row in part.children]
        return [Block("table", "\n".join(rows), links=_links(node))]
    inner = [block for child in node.children for block in _blocks(child)]
    for block in inner:
        block.is_quoted |= node.type == "blockquote"
    if node.type == "list_item" and inner:
        label = f"{node.info}{node.markup}" if node.info else "•"
        inner[0] = Block("item", f"{label} {inner[0].text}", links=inner[0].links)
        # A note inside an item must not part the list.
        inner[1:] = [Block("item", block.text, links=block.links) if block.closed else block for block in inner[1:]]
    return inner


def _paragraph(node: SyntaxTreeNode) -> Block:
    block = Block("paragraph", _plain(node), links=_links(node))
    block.has_picture = any(inner.type == "image" for inner in node.walk())
    if alert := _ALERT.match(block.text):
        block.text = block.text[alert.end() :]
        block.run_in(alert[1].capitalize())
        return block
    first = next((child for child in node.children[0].children if child.type != "text" or child.content), None)
    kinds = {inner.type for inner in first.walk()} if first and first.type in ("strong", "em") else set()
    if first and "strong" in kinds:
        title = _plain(first)
        title += punctuation[0] if (punctuation := re.match(r"[.:—]", block.text[len(title) :])) else ""
        if title == block.text or title.endswith((".", ":", "?", "—")):
            block.run_in(title, italic="em" in kinds)
    return block


def _around_equations(block: Block) -> list[Block]:
    first, *rest = re.split(r"(\$\$[^$]*[\\=^_<>][^$]*\$\$(?: \(\w+\))?)", block.text)
    block.text = first.strip()
    return [block, *(Block("paragraph", text.strip()) if at % 2 else equation(text) for at, text in enumerate(rest))]


def _plain(node: SyntaxTreeNode) -> str:
    pieces = []
    for inner in node.walk():
        if inner.type in ("text", "code_inline", "html_inline"):
            pieces.append(inner.content)
        elif inner.type.startswith("math_inline"):
            pieces.append(f"{inner.markup}{inner.content}{inner.markup}")
        elif inner.type in ("softbreak", "hardbreak"):
            pieces.append(" ")
    return " ".join("".join(pieces).split())


def _links(node: SyntaxTreeNode) -> list[Link]:
    targets = ((inner, str(inner.attrs["href"])) for inner in node.walk() if inner.type == "link")
    return [
        Link(_plain(inner), anchor=href[1:]) if href[:1] == "#" else Link(_plain(inner), href=href)
        for inner, href in targets
    ]
