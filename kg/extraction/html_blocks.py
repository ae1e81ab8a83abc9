"""The headings, tables and paragraphs of a block of HTML inside Markdown."""

import re
from collections.abc import Callable, Iterator, Set

from kg.extraction.blocks import Block
from kg.extraction.html_tables import HtmlCell, HtmlRow, html_table
from kg.extraction.markdown_html import html_text, tags
from kg.extraction.tables import plain_row

_HEADING = re.compile(r"h[1-6]")
_TABLE_PARTS = ("table", "caption", "thead", "tbody", "tfoot", "tr", "td", "th")


def html_blocks(source: str, closed: Set[str], cell_text: Callable[[str], str]) -> list[Block]:
    blocks, at = [], 0
    remaining = tags(source, closed)
    for tag in remaining:
        name = tag["name"].lower()
        if tag["end"] or not (name == "table" or _HEADING.fullmatch(name)):
            continue
        blocks.append(Block("paragraph", html_text(source[at : tag.start()], closed)))
        if name == "table":
            table, at = _table(source, tag.end(), remaining, cell_text)
            blocks += table
        else:
            end = next((other for other in remaining if other["end"] and other["name"].lower() == name), None)
            at = end.end() if end else len(source)
            title = html_text(source[tag.end() : end.start() if end else at], closed)
            blocks.append(Block("heading", title, title, rank=int(name[1])))
    return [*blocks, Block("paragraph", html_text(source[at:], closed))]


def _table(
    source: str, start: int, remaining: Iterator[re.Match[str]], text: Callable[[str], str]
) -> tuple[list[Block], int]:
    """The table that opens at `start`, and where it ends. A table inside a cell is that cell's text."""
    rows: list[HtmlRow] = []
    # The caption also gathers any words that stand outside the cells.
    caption = target = HtmlCell("caption", "")
    depth, is_in_head, end = 0, False, len(source)
    for tag in remaining:
        name, opens = tag["name"].lower(), not tag["end"]
        if name == "table" and (opens or depth):
            depth += 1 if opens else -1
        elif name in _TABLE_PARTS and not depth:
            target.source += f"{source[start : tag.start()]} "
            start, target = tag.end(), caption
            if name == "table":
                end = start
                break
            is_in_head = (name == "thead" and opens) if name in ("thead", "tbody", "tfoot") else is_in_head
            if opens and (name == "tr" or (name in ("td", "th") and not rows)):
                rows.append(HtmlRow(is_in_head))
            if opens and name in ("td", "th"):
                rows[-1].cells.append(target := HtmlCell(name, tag["attributes"]))
    target.source += source[start:end]
    table = html_table(text(caption.source), rows, text)
    # A table of one row or one column only lays out a picture or a notice.
    if len(table.rows) > 1 and any(len(row.cells) > 1 for row in table.rows):
        return [table], end
    return [Block("paragraph", " ".join(row.texts)) for row in [plain_row([table.title]), *table.rows]], end
