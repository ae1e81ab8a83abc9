"""A table from any format: its rows, which of them head the others, and the block that holds it."""

import re
from collections import Counter
from dataclasses import dataclass, field

from kg.extraction.blocks import Block, Cell, Row, boxes_of
from kg.text.figures import is_figure

_MOST_HEADER_ROWS = 8
_MOST_TITLE_WORDS = 25
# A cell that spans rows is written in each of them, unless it is longer than this.
MOST_REPEATED_CHARACTERS = 400
_YEAR = re.compile(r"(?:19|20)\d\d\W*")
_LINE_NUMBER = re.compile(r"\d{1,2}[a-z]?[.)](?: |$)")
_NOTE = re.compile(r"[•*†‡]|\d ?[A-Z][a-z]* .*\.$")
_PIPE = re.compile(r"(?<!\S)\|(?!\S)")


@dataclass(slots=True)
class HeadingRows:
    """Rows go by their index."""

    header: list[int] = field(default_factory=list)
    # Each subheading, and the last row that stands under it.
    subheadings: dict[int, int] = field(default_factory=dict)


def plain_row(texts: list[str], *, is_header: bool = False) -> Row:
    return Row([Cell(text, at, at) for at, text in enumerate(texts) if text], is_header=is_header)


def width_of(rows: list[Row]) -> int:
    return max((row.cells[-1].last + 1 for row in rows if row.cells), default=0)


def fill_table(block: Block, caption: str, rows: list[Row], *, blanks_continue: bool = False) -> Block:
    """Write a table's text, a line for each row, and the attributes that tell its parts.

    A format without spanning cells leaves blanks after a header that covers several columns: see `blanks_continue`.
    """
    rows = [row for row in rows if row.cells]
    headings, title_lines = find_headings(rows), [caption] if caption else []
    first = len(title_lines)
    header = [rows[at] for at in headings.header]
    if blanks_continue:
        _span_blanks(header, width_of(rows))
    block.rows = rows
    block.text = "\n".join(title_lines + [_written(row) for row in rows])
    block.attributes = {
        "columns": _column_names(header, width_of(rows)),
        "header_rows": [first + at for at in headings.header],
        "subheading_rows": [[first + at, first + last] for at, last in headings.subheadings.items()],
    }
    if rows and block.lines:
        own = {id(line) for row in rows for line in row.lines}
        title = [line for line in block.lines if id(line) not in own] or rows[0].lines
        printed = ([title] if caption else []) + [row.lines for row in rows]
        block.attributes["row_boxes"] = [list(boxes_of(lines, by_column=False)[0]) for lines in printed]
    return block


def _written(row: Row) -> str:
    texts = [""] * (row.cells[-1].first + 1)
    for cell in row.cells:
        texts[cell.first] = _PIPE.sub(r"\\|", cell.text)
    return " | ".join(texts)


def _span_blanks(header: list[Row], width: int) -> None:
    for row in header[:-1]:
        for cell, end in zip(row.cells, [*(cell.first for cell in row.cells[1:]), width], strict=True):
            cell.last = end - 1


def _column_names(header: list[Row], width: int) -> list[str]:
    """Each column's headers from the top down, as in "Price / Summer". A title over all of them is left out."""
    names: list[list[str]] = [[] for _ in range(width)]
    for row in header:
        for cell in [] if _is_title(row) and width > 1 else row.cells:
            for column in range(cell.first, cell.last + 1):
                names[column].append(cell.text)
    return [" / ".join(dict.fromkeys(parts)) for parts in names]


def _is_title(row: Row) -> bool:
    return len(row.cells) == 1 and row.cells[0].first == 0


def find_headings(rows: list[Row]) -> HeadingRows:
    columns = _Columns(rows)
    top = columns.header_end()
    labels = [at for at in range(top, len(rows) - 1) if columns.is_subheading(at)]
    header = [at for at in range(top) if not _is_title(rows[at]) or _is_short(rows[at]) or rows[at].is_header]
    # In stacked tables the first block's subheading looks like part of the header, until its like comes again.
    later = {_shape(rows[at]) for at in labels if not any(rows[at].texts == rows[other].texts for other in header)}
    for shape in later - {_shape(rows[at]) for at in labels[:1] if at == top}:
        own = max((at for at in header if _shape(rows[at]) == shape), default=None)
        styles = {rows[at].style for at in labels}
        if own is not None and (own == header[-1] or not _is_title(rows[own]) or rows[own].style in styles):
            header.remove(own)
            labels.append(own)
    return HeadingRows(header, _scopes(rows, sorted(labels), top))


def _is_short(row: Row) -> bool:
    return sum(len(text.split()) for text in row.texts) <= _MOST_TITLE_WORDS


def _shape(row: Row) -> tuple[int, ...]:
    return tuple(cell.first for cell in row.cells if not is_figure(cell.text))


class _Columns:
    """Words in a column of figures are what gives away a header or a subheading."""

    def __init__(self, rows: list[Row]) -> None:
        self._rows, self._width = rows, width_of(rows)
        self._figures = [[cell for cell in row.cells if is_figure(cell.text)] for row in rows]
        full = [at for at, row in enumerate(rows) if len(row.cells) > 1]
        # The header's own rows must not outvote a short table's figures.
        body = [at for at in full if self._figures[at]] if len(full) < 3 * _MOST_HEADER_ROWS else full
        filled = Counter(cell.first for at in body for cell in rows[at].cells)
        figures = Counter(cell.first for at in body for cell in self._figures[at])
        self._numeric = {column for column, count in figures.items() if count >= 0.5 * filled[column]}
        self._has_many_figures = 2 * sum(bool(self._figures[at]) for at in full) >= len(full)
        # In a format with no type to go by, one lone cell among rows of words is just a row with blanks.
        lone = [at for at, row in enumerate(rows) if len(row.cells) == 1 and row.style is None]
        is_numeric = 4 * sum(bool(self._figures[at]) for at in full) >= 3 * (len(full) - 1)
        self._lone_cells_head = len(lone) > 1 and (is_numeric or lone[0] == 1)
        self._bold_is_rare = sum(rows[at].is_bold for at in full) < 0.6 * len(full)

    def _has_words_for_figures(self, at: int) -> bool:
        words = (cell for cell in self._rows[at].cells if not is_figure(cell.text))
        return any(cell.first in self._numeric or (cell.first and cell.last in self._numeric) for cell in words)

    def header_end(self) -> int:
        """The number of rows down to the header's last. Titles and notes may stand above it."""
        start = next((at for at, row in enumerate(self._rows) if row.is_header or not _is_title(row)), len(self._rows))
        end = start
        while end < min(len(self._rows), start + _MOST_HEADER_ROWS) and self._is_header(end, is_first=end == start):
            end += 1
        names_columns = any(row.is_header or len(row.cells) > 1 for row in self._rows[start:end])
        return end if names_columns else 0

    def _is_header(self, at: int, *, is_first: bool) -> bool:
        row, figures = self._rows[at], self._figures[at]
        if row.is_header:
            return True
        if _is_title(row) or at == len(self._rows) - 1 or _LINE_NUMBER.match(row.cells[0].text):
            return False
        has_words, is_bold = self._has_words_for_figures(at), row.is_bold and self._bold_is_rare
        named_above = {cell.first for cell in self._rows[at - 1].cells if cell.first == cell.last}
        if not figures and is_first:
            is_brief = row.style is None and all(len(text.split()) <= 6 for text in row.texts)
            return has_words or is_bold or (is_brief and not any(other.is_header for other in self._rows))
        if not figures:
            fills_gaps = any(cell.first and cell.first not in named_above for cell in row.cells)
            # A row that is marked as the header is all of it, unless it only letters the columns.
            above = self._rows[at - 1]
            runs_on = self._has_many_figures and (not above.is_header or all(len(text) < 4 for text in above.texts))
            return (has_words and (fills_gaps or runs_on)) or (is_bold and fills_gaps)
        # Years, ages and sizes may name the columns.
        names_columns = has_words or row.cells[0].first > 0 or is_bold
        if is_first:
            are_years = figures[0].first > 0 and all(_YEAR.fullmatch(cell.text) for cell in figures)
            has_stub = names_columns and len(row.cells) > 1 and row.cells[0] is not figures[0]
            return are_years or has_stub or (row.cells[0].first > 0 and len(figures) > 1)
        return names_columns and 2 * sum(cell.first not in named_above for cell in figures) >= len(figures) > 1

    def is_subheading(self, at: int) -> bool:
        row, following = self._rows[at], self._rows[at + 1]
        if len(row.cells) == 1:
            text, is_spread = row.cells[0].text, row.cells[0].last > 0 or following.indent > row.indent + 3
            is_a_name = len(text.split()) <= 8 and not text.endswith(".") and len(following.cells) > 1
            is_set_off = self._lone_cells_head or row.is_header or row.is_bold or row.is_italic or text.endswith(":")
            is_label = row.is_bold if is_figure(text) else not (text[0].islower() or _NOTE.match(text))
            return self._width > 1 and (is_set_off or (is_spread and is_a_name)) and is_label and _is_short(row)
        stub = row.cells[0]
        has_label = stub.first == 0 and 0 not in self._numeric and stub.text not in self._rows[0].texts
        if not self._figures[at] and (row.is_header or (row.is_bold and self._bold_is_rare)):
            return not _NOTE.match(stub.text)
        if not self._has_words_for_figures(at) or has_label or is_figure(stub.text):
            return False
        figures = self._figures[at]
        has_few_figures = (not figures or any(_shape(row))) and 2 * len(figures) < len(self._numeric)
        return has_few_figures and all(len(text.split()) <= 12 for text in row.texts)


def _scopes(rows: list[Row], labels: list[int], top: int) -> dict[int, int]:
    """A subheading holds until the next of its kind, or until the rows that are indented under it end."""
    scopes: dict[int, int] = {}
    is_label, open_ones, run_start = set(labels), list[int](), 0
    for at in range(min(labels, default=len(rows)), len(rows)):
        row = rows[at]
        if at in is_label:
            run_start = run_start if at - 1 in is_label or at < top else at
            open_ones = [other for other in open_ones if other >= run_start or _outranks(rows[other], row)] + [at]
        elif row.cells[0].first == 0 and at >= top:
            open_ones = [other for other in open_ones if not _is_outdented(row, rows[other], rows[other + 1])]
        scopes |= dict.fromkeys(open_ones, at)
    return {at: last for at, last in scopes.items() if last > at}


def _outranks(outer: Row, inner: Row) -> bool:
    """Names of columns hold across the blocks under them, and larger or bolder type across smaller."""
    if len(outer.cells) > 1 or len(inner.cells) > 1:
        return len(outer.cells) > 1 and _is_title(inner) and outer.cells[0].first == 0
    return outer.style is not None and inner.style is not None and outer.style > inner.style


def _is_outdented(row: Row, label: Row, first: Row) -> bool:
    is_indented = _is_title(label) and first.indent > label.indent + 3 > row.indent
    return is_indented and first.cells[0].first == 0 and not is_figure(first.cells[0].text)
