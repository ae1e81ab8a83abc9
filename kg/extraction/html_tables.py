"""The rows and cells of an HTML table, with its spanning cells in place."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from kg.errors import UnreadableFileError
from kg.extraction.blocks import Block, Cell, Row
from kg.extraction.tables import MOST_REPEATED_CHARACTERS, fill_table

MAX_CELLS = 5_000_000
# As browsers have it.
_MOST_COLUMNS_SPANNED = 1000


@dataclass(slots=True)
class HtmlCell:
    tag: str
    attributes: str
    source: str = ""

    def span(self, name: str) -> int:
        found = re.search(rf"""\b{name}\s*=\s*["'{{]?\s*(\d{{1,6}})""", self.attributes, re.I)
        return max(1, int(found[1])) if found else 1


@dataclass(slots=True)
class HtmlRow:
    is_in_head: bool
    cells: list[HtmlCell] = field(default_factory=list)


def html_table(caption: str, rows: Iterable[HtmlRow], text: Callable[[str], str]) -> Block:
    placed: list[Row] = []
    # By column: a cell that reaches down from above, whether it is of the header, and the row where it ends.
    spanning: dict[int, tuple[Cell, bool, int]] = {}
    size = 0
    for at, source in enumerate(rows):
        spanning = {column: held for column, held in spanning.items() if held[2] > at}
        is_header = source.is_in_head or all(cell.tag == "th" or not text(cell.source) for cell in source.cells)
        cells = [cell for cell, in_header, _ in spanning.values() if not in_header and _is_repeated(cell)]
        column = 0
        for own in source.cells:
            while column in spanning:
                column = spanning[column][0].last + 1
            cell = Cell(text(own.source), column, column + min(own.span("colspan"), _MOST_COLUMNS_SPANNED) - 1)
            spanning[column] = cell, is_header, at + own.span("rowspan")
            cells += [cell] if cell.text else []
            column = cell.last + 1
        if (size := size + max(column, len(spanning))) > MAX_CELLS:
            raise UnreadableFileError(f"it has a table past the limit of {MAX_CELLS:,} cells; split it")
        placed.append(Row(sorted(cells, key=lambda cell: cell.first), is_header=is_header and bool(source.cells)))
    return fill_table(Block("table", "", caption), caption, placed)


def _is_repeated(cell: Cell) -> bool:
    return 0 < len(cell.text) <= MOST_REPEATED_CHARACTERS
