"""A table chunk read back: its rows, the headings over each, and the groups of rows in which a long one is indexed."""

import functools
import itertools
import math
import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from kg.schema import Box, Chunk
from kg.text.figures import Range, is_figure, number_in, range_in

if TYPE_CHECKING:
    import pandas as pd

# What a table chunk has among its attributes. Rows go by the number, from 0, of their line in the text.
LAYOUT_ATTRIBUTES = ("header_rows", "subheading_rows", "row_boxes")

_GROUP_WORDS = 150
_MOST_HEADER_WORDS = 220
_BYTES_A_WORD = 10
_CELL_BORDER = re.compile(r"(?<!\S)\|(?!\S)")
_EXCLUDES_LOW = re.compile(r"(?:^|/ )(?:over|more than|above|exceeds?|greater than)\W*(?:/|$)", re.I)
_INCLUDES_HIGH = re.compile(r"not (?:over|more than)|up to|at most", re.I)

# A row's number, and its text or a part of that.
Part = tuple[int, str]


def table_words(text: str) -> float:
    """A size in words. Checksums, and scripts without spaces, have few words and many tokens, so bytes count too."""
    return max(len(text.split()), len(text.encode()) / _BYTES_A_WORD)


def cells_of(row: str) -> list[str]:
    """
    >>> cells_of("| a |  | b")
    ['', 'a', '', 'b']
    """
    return [cell.strip().replace("\\|", "|") for cell in _CELL_BORDER.split(row)]


def table_of(chunk: Chunk) -> "Table":
    """A search asks for the same long table many times."""
    about = chunk.attributes
    header = tuple(about["header_rows"]) if "header_rows" in about else None
    subheadings = tuple(map(tuple, about.get("subheading_rows", ())))
    return _cached_table(chunk.text, chunk.title, header, subheadings, tuple(about.get("columns", ())))


class Table:
    def __init__(
        self,
        text: str,
        title: str,
        header: tuple[int, ...] | None,
        subheadings: tuple[tuple[int, ...], ...],
        columns: tuple[str, ...],
    ) -> None:
        """Without `header`, as for a table that a user wrote through Cypher, the first row is the header."""
        self.lines, self._title = text.split("\n"), title
        self._first = int(bool(title))
        self._header = [at for at in ((self._first,) if header is None else header) if at < len(self.lines)]
        self._columns = list(columns or (cells_of(self.lines[self._header[0]]) if self._header else ()))
        self._subheadings: dict[int, list[int]] = {}
        for row, last in subheadings:
            for under in range(row + 1, last + 1):
                self._subheadings.setdefault(under, []).append(row)
        self._is_heading = {*range(self._first), *self._header, *(row for row, _ in subheadings)}

    @functools.cached_property
    def _head(self) -> list[Part]:
        """The caption and the header, as far as they are short enough to stand over every group."""
        caption = self.lines[0] if table_words(self.lines[0]) <= _GROUP_WORDS / 2 else self._title
        head, room = [], float(_MOST_HEADER_WORDS)
        for row, text in reversed([(0, caption)] * self._first + [(at, self.lines[at]) for at in self._header]):
            if table_words(text) <= room:
                head.append((row, text))
                room -= table_words(text)
        return head[::-1]

    @functools.cached_property
    def groups(self) -> list[list[Part]]:
        """The rows in groups of a size to embed. A group does not run from the end of one block into the next."""
        if table_words("\n".join(self.lines)) <= 1.5 * _GROUP_WORDS:
            return [list(enumerate(self.lines))]
        repeated = set(self._head)
        groups: list[list[Part]] = [[]]
        words = 0.0
        for row, line in (part for part in enumerate(self.lines) if part not in repeated):
            last = groups[-1][-1][0] if groups[-1] else None
            opens_block = row in self._is_heading and last not in self._is_heading
            for piece in _pieces(line):
                is_full = words + table_words(piece) > _GROUP_WORDS and (last not in self._is_heading or words > 75)
                if groups[-1] and (is_full or (opens_block and (words > 50 or groups[-1][0][0] in self._subheadings))):
                    groups.append([])
                    words = 0
                groups[-1].append((row, piece))
                words, opens_block = words + table_words(piece), False
        return groups

    def under_headings(self, parts: Iterable[Part]) -> list[Part]:
        """Some rows with the caption, the header and every subheading that they stand under, in the table's order."""
        own = list(parts)
        rows = {row for row, _ in own}
        above = {other for row in rows for other in (*self._subheadings.get(row, ()), self._labelled_rows[row])}
        added = {row: _pieces(self.lines[row])[0] for row in above} | dict(self._head)
        return sorted([*own, *(part for part in added.items() if part[0] not in rows)], key=lambda part: part[0])

    @functools.cached_property
    def _labelled_rows(self) -> list[int]:
        """A row that leaves its first cell blank goes on from the last row that did not."""
        rows: list[int] = []
        for at, line in enumerate(self.lines):
            goes_on = line.lstrip().startswith("|") and at and self._is_heading.isdisjoint((at, at - 1))
            rows.append(rows[-1] if goes_on else at)
        return rows

    def subheadings_of(self, parts: Iterable[Part]) -> list[str]:
        return [self.lines[at] for at in sorted({at for row, _ in parts for at in self._subheadings.get(row, ())})]

    def written(self, parts: list[Part]) -> str:
        """The rows, with a mark wherever some are left out."""
        lines, next_row = [], 0
        for row, run in itertools.groupby(parts, key=lambda part: part[0]):
            text = " ".join(piece for _, piece in run)
            lines += [*_gap(row - next_row), text if text == self.lines[row] else f"{text} […]"]
            next_row = row + 1
        return "\n".join([*lines, *_gap(len(self.lines) - next_row)])

    @functools.cached_property
    def ranges(self) -> dict[int, list[Range]]:
        """The ranges that each row states: in one cell ("$80,000–89,999"), or in two ("$80,000 | $90,000")."""
        rows = {at: cells_of(line) for at, line in enumerate(self.lines) if at not in self._is_heading}
        columns = list(itertools.zip_longest(*rows.values(), fillvalue=""))
        numbers = [list(map(number_in, column)) for column in columns]
        found: dict[int, list[Range]] = {}
        for at, column in enumerate(columns):
            spans = [range_in(cell) if len(cell) < 60 else None for cell in column]
            if at + 1 < len(columns) and _are_bounds(numbers[at], numbers[at + 1]):
                spans = self._between(at, numbers[at], numbers[at + 1])
            for row, span in zip(rows, spans, strict=True) if sum(map(bool, spans)) > 1 else ():
                found.setdefault(row, []).extend(filter(None, [span]))
        return found

    def _between(self, column: int, lows: list[float | None], highs: list[float | None]) -> list[Range | None]:
        low_name, high_name = [*self._columns[column : column + 2], "", ""][:2]
        has_low, starts = not (_EXCLUDES_LOW.search(low_name) or _INCLUDES_HIGH.search(high_name)), set(lows)
        spans: list[Range | None] = []
        for low, high in zip(lows, highs, strict=True):
            is_last = high not in starts
            spans.append(
                None if low is None else Range(low, high or math.inf, has_low or is_last, not has_low or is_last)
            )
        return spans

    def frame(self) -> "pd.DataFrame":
        """Every cell as it is printed, in text. Subheadings become a column, before the columns that they head."""
        import pandas as pd

        rows = {at: cells_of(line) for at, line in enumerate(self.lines) if at not in self._is_heading}
        width = max([len(self._columns), *map(len, rows.values())])
        labels = {at: self._labels(at) for at in rows}
        order = sorted({(c, True) for c in range(width)} | {(c, False) for own in labels.values() for c in own})
        data = []
        for at, cells in rows.items():
            cells = [cells[0] or cells_of(self.lines[self._labelled_rows[at]])[0] * self._has_groups, *cells[1:]]
            cells += [""] * (width - len(cells))
            data.append([cells[column] if is_cell else labels[at].get(column, "") for column, is_cell in order])
        given = [*self._columns, *[""] * width]
        names = [(given[column] or f"Column {column + 1}") if is_cell else "Subheading" for column, is_cell in order]
        return pd.DataFrame(data, columns=_numbered_apart(names), dtype=str)

    @functools.cached_property
    def _has_groups(self) -> bool:
        """Whether a blank first cell means "as above". One such row at the foot is more likely a total."""
        return any(above != at for at, above in enumerate(self._labelled_rows[:-1]))

    def _labels(self, row: int) -> dict[int, str]:
        """A row's subheadings, by the column where each starts. Blocks may stand side by side."""
        labels: dict[int, list[str]] = {}
        for cells in (cells_of(self.lines[at]) for at in self._subheadings.get(row, ())):
            starts = [at for at, cell in enumerate(cells) if at and cell and not is_figure(cell)]
            is_spaced = all(end - start > 1 for start, end in itertools.pairwise(starts))
            starts = starts if starts and is_spaced else [0]
            for start, end in itertools.pairwise([*starts, len(cells)]):
                labels.setdefault(start, []).append(" ".join(filter(None, cells[start:end])))
        return {column: " / ".join(parts) for column, parts in labels.items()}


_cached_table = functools.lru_cache(64)(Table)


def excerpt(chunk: Chunk, rows: Collection[int]) -> Chunk:
    """A table cut down to some rows under their headings, with the boxes and pages of those alone."""
    table = table_of(chunk)
    chosen = [(row, table.lines[row]) for row in sorted(set(rows)) if 0 <= row < len(table.lines)]
    if chunk.level != "table" or not chosen:
        return chunk
    shown = table.under_headings(chosen)
    # The header may be many pages back. The rows are cited, and open, where they are.
    pages = sorted({box.page for box in _boxes_of_rows(chunk, (row for row, _ in chosen))})
    boxes = [box for box in _boxes_of_rows(chunk, (row for row, _ in shown)) if box.page in pages]
    return replace(chunk, text=table.written(shown), boxes=boxes, pages=pages)


def _boxes_of_rows(chunk: Chunk, rows: Iterable[int]) -> list[Box]:
    """One box for each run of rows that stand under each other."""
    printed = chunk.attributes.get("row_boxes", [])
    if len(printed) != chunk.text.count("\n") + 1:
        return chunk.boxes
    boxes: list[Box] = []
    previous = None
    for row in sorted(set(rows)):
        box = Box(int(printed[row][0]), *printed[row][1:])
        if row - 1 == previous and boxes[-1].page == box.page and boxes[-1].y0 <= box.y0 and box.x0 < boxes[-1].x1:
            boxes[-1] = Box(box.page, *map(min, boxes[-1][1:3], box[1:3]), *map(max, boxes[-1][3:], box[3:]))
        else:
            boxes.append(box)
        previous = row
    return boxes


def _gap(count: int) -> list[str]:
    return [f"[… {count:,} row{'s' if count > 1 else ''} left out …]"] if count else []


def _pieces(row: str) -> list[str]:
    words, most = row.split(" "), _GROUP_WORDS * _BYTES_A_WORD
    pieces = (" ".join(words[at : at + _GROUP_WORDS]) for at in range(0, len(words), _GROUP_WORDS))
    return [piece[at : at + most] for piece in pieces for at in range(0, len(piece) or 1, most)]


def _are_bounds(lows: list[float | None], highs: list[float | None]) -> bool:
    """Whether most rows start where the row above ends."""
    steps = [(low, high, after) for low, high, after in zip(lows, highs, lows[1:], strict=False) if high and after]
    follow = sum((low or 0) < high and 0 <= after - high <= 1 for low, high, after in steps)
    return follow >= max(2, 0.6 * len(steps))


def _numbered_apart(names: list[str]) -> list[str]:
    """
    >>> _numbered_apart(["Size", "Size"])
    ['Size', 'Size (2)']
    """
    counts: dict[str, int] = {}
    unique = []
    for name in names:
        counts[name] = counts.get(name, 0) + 1
        unique.append(name if counts[name] == 1 else f"{name} ({counts[name]})")
    return unique
