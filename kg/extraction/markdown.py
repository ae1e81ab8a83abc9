"""The Markdown reader."""

import html
import re
import textwrap
from dataclasses import dataclass

from markdown_it.tree import SyntaxTreeNode

from kg.errors import UnreadableFileError
from kg.extraction.blocks import Block, Link, equation
from kg.extraction.formats import Content
from kg.extraction.html_blocks import html_blocks
from kg.extraction.markdown_html import closed_tags, html_text
from kg.extraction.markdown_parser import MAX_NESTING, make_parser
from kg.extraction.properties import FRONT_MATTER
from kg.extraction.tables import fill_table, plain_row

_PARSER = make_parser()
_ALERT = re.compile(r"\[!(\w+)\]\s*")
_DISPLAYED = re.compile(r"(\$\$(?=[^$]*[\\=^_<>])[^$]*+\$\$(?: \(\w+\))?)")


@dataclass(frozen=True, slots=True)
class _Document:
    """What reading one part needs to know about the rest."""

    closed_tags: set[str]
    used_labels: set[str]


def markdown_blocks(content: Content) -> list[Block]:
    return read_markdown(content.text)


def read_markdown(text: str) -> list[Block]:
    front = FRONT_MATTER.match(text)
    tokens = _PARSER.parse(text[front.end() :] if front else text)
    if any(token.level > MAX_NESTING for token in tokens):
        limit = MAX_NESTING // 2
        raise UnreadableFileError(f"its lists or quotations are nested past the limit of {limit}; flatten it")
    tree = SyntaxTreeNode(tokens)
    nodes = list(tree.walk(include_self=False))
    markup = " ".join(node.content for node in nodes if node.type in ("html_block", "html_inline"))
    labels = {node.meta.get("label", "") for node in nodes if node.type in ("link", "image")}
    document = _Document(closed_tags(markup), labels)
    blocks = [Block("code", front[0].strip("-\n "), role="front_matter")] if front else []
    return blocks + [block for node in tree.children for block in _blocks(node, document) if block.text]


def fenced_lines(text: str) -> set[int]:
    """The numbers, from 0, of the lines in fenced code."""
    fences = (token.map for token in _PARSER.parse(text) if token.type == "fence") if re.search("```|~~~", text) else ()
    return {line for span in fences if span for line in range(*span)}


def _blocks(node: SyntaxTreeNode, document: _Document) -> list[Block]:
    if node.type == "heading":
        title, links = _plain(node, document), [link for link in _links(node, document) if link.href]
        return [Block("heading", title, title, rank=int(node.tag[1]), links=links)]
    if node.type == "paragraph":
        return _around_equations(_paragraph(node, document))
    if node.type.startswith("math_block"):
        return [equation(f"$${node.content}$$" + (f" ({node.info})" if node.info else ""))]
    if node.type in ("fence", "code_block"):
        return [*_code_caption(node.info), Block("code", node.content.strip("\n"))]
    if node.type == "html_block":
        return html_blocks(node.content, document.closed_tags, lambda cell: _cell_text(cell, document))
    if node.type == "definition":
        return [] if node.meta["id"] in document.used_labels else _unused_definition(node)
    if node.type == "table":
        rows = [row for part in node.children for row in part.children]
        cells = [plain_row([_plain(cell, document) for cell in row.children], is_header=row is rows[0]) for row in rows]
        for own, row in zip(cells, rows, strict=True):
            own.is_bold = len(own.cells) == 1 and any(inner.type == "strong" for inner in row.walk())
        return [fill_table(Block("table", "", links=_links(node, document)), "", cells, blanks_continue=True)]
    inner = [block for child in node.children for block in _blocks(child, document)]
    for block in inner:
        block.is_quoted |= node.type == "blockquote"
    if node.type == "footnote_reference":
        text = f"[^{node.meta['label']}]: " + "\n".join(_with_title(block) for block in inner if block.text)
        links = [link for block in inner for link in block.links]
        return [Block("paragraph", text.strip(), role="footnote", links=links, closed=True)]
    if node.type == "list_item" and inner:
        label = f"{node.info}{node.markup}" if node.info else "•"
        inner[0] = Block("item", f"{label} {_with_title(inner[0])}", links=inner[0].links)
        # A note inside an item must not part the list.
        inner[1:] = [Block("item", _with_title(b), links=b.links) if b.closed else b for b in inner[1:]]
    return inner


def _cell_text(source: str, document: _Document) -> str:
    """After a blank line, an HTML table's cell holds Markdown."""
    if not re.search(r"\n\s*\n\s*\S", source) or re.search("<table", source, re.I):
        return html_text(source, document.closed_tags)
    return " ".join(" ".join(map(_with_title, read_markdown(textwrap.dedent(source)))).split())


def _with_title(block: Block) -> str:
    """An alert's title is not among its words."""
    return block.text if block.text.startswith(block.title) else f"{block.title}: {block.text}"


def _code_caption(info: str) -> list[Block]:
    """The words on a fence's first line, other than its language and options."""
    if title := re.search(r"""\btitle=(["'])(.+?)\1""", info):
        return [Block("paragraph", title[2])]
    words = re.sub(r"^\{[\w-]+\}", "", info).strip()
    return [Block("paragraph", words)] if " " in info.strip() and words and not re.search("[={]", words) else []


def _unused_definition(node: SyntaxTreeNode) -> list[Block]:
    """`[Ada]: Agreed.` has the form of a link definition. A bare address is not text, nor is `[//]: # (a comment)`."""
    label, target, title = node.meta["label"], _PARSER.normalizeLinkText(node.meta["url"]), node.meta["title"]
    is_address = re.search(r"[/#]|\.\w", target)
    if target in ("", "#") or (is_address and not title):
        return []
    return [Block("paragraph", " ".join(f"[{label}]: {target} {title}".split()))]


def _paragraph(node: SyntaxTreeNode, document: _Document) -> Block:
    block = Block("paragraph", _plain(node, document), links=_links(node, document))
    block.has_picture = any(inner.type == "image" for inner in node.walk())
    if alert := _ALERT.match(block.text):
        block.text = block.text[alert.end() :] or alert[1].capitalize()
        block.run_in(alert[1].capitalize())
        return block
    first = next((child for child in node.children[0].children if child.type != "text" or child.content), None)
    kinds = {inner.type for inner in first.walk()} if first and first.type in ("strong", "em") else set()
    if first and "strong" in kinds:
        title = _plain(first, document)
        title += punctuation[0] if (punctuation := re.match(r"[.:—]", block.text[len(title) :])) else ""
        if title == block.text or title.endswith((".", ":", "?", "—")):
            block.run_in(title, italic="em" in kinds)
    return block


def _around_equations(block: Block) -> list[Block]:
    first, *rest = _DISPLAYED.split(block.text)
    block.text = first.strip()
    return [block, *(Block("paragraph", text.strip()) if at % 2 else equation(text) for at, text in enumerate(rest))]


def _plain(node: SyntaxTreeNode, document: _Document) -> str:
    return html_text(_inner_html(node), document.closed_tags)


def _inner_html(node: SyntaxTreeNode) -> str:
    pieces, last = [" "], ""
    for child in node.children:
        if piece := _as_html(child):
            # A picture's description is apart from the words beside it, and so is a link from the next one.
            is_apart = "image" in (last, child.type) or last == child.type == "link"
            is_punctuated = pieces[-1][-1] in "([" or piece[0] in ".,;?!)]"
            pieces.append(f" {piece}" if is_apart and not is_punctuated else piece)
            last = child.type
    return "".join(pieces[1:])


def _as_html(node: SyntaxTreeNode) -> str:
    """The author's own tags, and everything else as escaped text."""
    if node.type == "html_inline":
        return node.content
    if node.type in ("text", "text_special", "code_inline"):
        return _escaped(node.content)
    if node.type.startswith("math_inline"):
        return _escaped(f"{node.markup}{node.content}{node.markup}")
    if node.type in ("softbreak", "hardbreak"):
        return " "
    inner = _inner_html(node)
    if node.type in ("link", "image") and (title := _escaped(str(node.attrs.get("title", "")))) not in inner:
        inner += f" ({title})"
    return inner


def _escaped(text: str) -> str:
    return html.escape(text, quote=False).replace("`", "&#96;")


def _links(node: SyntaxTreeNode, document: _Document) -> list[Link]:
    found = ((_plain(inner, document), str(inner.attrs["href"])) for inner in node.walk() if inner.type == "link")
    return [Link(label, anchor=href[1:]) if href[:1] == "#" else Link(label, href=href) for label, href in found]
