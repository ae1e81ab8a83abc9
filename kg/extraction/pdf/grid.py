"""Place a printed table's cells in columns, and work out which of them span several columns or rows."""

import bisect
import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from kg.extraction.blocks import Cell, Row
from kg.extraction.pdf.page import Line, Rect, Rows, bounds, split_line
from kg.extraction.tables import MOST_REPEATED_CHARACTERS, find_headings
from kg.text.figures import is_figure
from kg.text.sentences import BULLETS, LIST_LABEL

Text = Callable[[list[Line]], str]

_LEADER = re.compile(r"[. …]+")
_NUMBER = r"[$€£]? ?[-–−(]?\d[\d,.]*[%)*]*"
_OPEN_RANGE = re.compile(r"[$€£]?\d[\d,.]* ?[-–]")
_NUMBERS = re.compile(rf"{_NUMBER}(?: {_NUMBER})+")
# 12 345 is one number in many countries.
_SPACED_THOUSANDS = re.compile(r"\W*\d{1,3}(?: \d{3})+(?:[.,]\d+)?\W*")


@dataclass(slots=True, eq=False)
class _Placed:
    lines: list[Line]
    rect: Rect
    first: int = 0
    last: int = 0

    @property
    def centre(self) -> float:
        return (self.rect[0] + self.rect[2]) / 2

    @property
    def middle(self) -> float:
        return (self.rect[1] + self.rect[3]) / 2

    def take(self, other: "_Placed") -> None:
        self.lines = self.lines + other.lines
        self.rect, self.last = bounds(self.lines), max(self.last, other.last)


@dataclass(slots=True)
class _Column:
    x0: float
    x1: float
    rows: set[int] = field(default_factory=set)

    @property
    def centre(self) -> float:
        return (self.x0 + self.x1) / 2


def arrange(printed: Rows, rules: list[Rect], text: Text) -> list[Row]:
    """`printed` has each row's cells, without the blank ones and in any order."""
    rows = [cells for row in printed if (cells := _cells(row))]
    return _Grid(rows, rules, text).rows() if rows else []


def _cells(row: list[list[Line]]) -> list[_Placed]:
    kept = ([line for line in cell if not _LEADER.fullmatch(line.text)] for cell in row)
    parts = [part for lines in kept if lines for part in _one_number_each(lines)]
    cells: list[_Placed] = []
    for cell in sorted((_Placed(lines, bounds(lines)) for lines in parts), key=lambda cell: cell.rect[0]):
        # Accountants set the currency sign, and a closing bracket, apart from the number.
        before, own = cells[-1].lines[-1].text if cells else "", cell.lines[0].text
        is_open = before in ("$", "€", "£") or (_OPEN_RANGE.fullmatch(before) and cell.rect[0] - cells[-1].rect[2] < 20)
        is_a_bullet = len(before) == 1 and before in BULLETS and not is_figure(own) and len(own) > 12
        if cells and ((is_open and own[0] in "(0123456789") or own in (")", "%") or is_a_bullet):
            cells[-1].take(cell)
        else:
            cells.append(cell)
    return cells


def _one_number_each(lines: list[Line]) -> list[list[Line]]:
    """Narrow columns of figures come as one line."""
    text = lines[0].text
    if len(lines) > 1 or lines[0].tag.cell or not _NUMBERS.fullmatch(text):
        return [lines]
    if _SPACED_THOUSANDS.fullmatch(text) or re.search(r"\d,? \(|\d, ", text):
        return [lines]
    return [[part] for part in split_line(lines[0], lambda before, _: before.text[-1] not in "$€£")]


class _Grid:
    def __init__(self, rows: list[list[_Placed]], rules: list[Rect], text: Text) -> None:
        self._rows, self._text = rows, text
        x0, y0, x1, y1 = bounds([line for row in rows for cell in row for line in cell.lines])
        self._left = x0
        near = [r for r in rules if r[0] < x1 + 20 and r[2] > x0 - 20 and r[1] < y1 + 20 and r[3] > y0 - 20]
        self._upright = [rule for rule in near if rule[3] - rule[1] > 3 and x0 < rule[0] < x1]
        self._across = sorted((rule for rule in near if rule[2] - rule[0] > 3), key=lambda rule: rule[1])
        self._header_columns: list[_Column] = []
        # The headings whose span the rules have shown.
        self._settled: set[_Placed] = set()
        self._over_groups: set[_Placed] = set()
        self._columns = self._find_columns(rows)
        if top := self._misaligned_header():
            self._columns = self._find_columns([next(row for row in rows if len(row) == len(rows[-1]))])
            self._rows[:top] = map(self._place, rows[:top])
            self._header_columns, self._columns = self._columns, self._find_columns(rows[top:])
        self._rows[top:] = map(self._place, rows[top:])

    def _misaligned_header(self) -> int:
        """How many rows come before a block of figures that has as many columns as its header, but in other places.

        A web page's table that scrolls is printed so.
        """
        width = len(self._rows[-1])
        is_figures = [len(row) == width and all(is_figure(c.lines[0].text) for c in row) for row in self._rows]
        top = is_figures.index(True) if any(is_figures) else 0
        names = next((row for row in self._rows[:top] if len(row) == width), [])
        if width <= 2 or not names or not all(is_figures[top:]):
            return 0
        columns = self._find_columns(self._rows[top:])
        places = [_overlapped(columns, cell) for cell in names]
        return top if any(not start <= at < end for at, (start, end) in enumerate(places) if start < end) else 0

    def rows(self) -> list[Row]:
        self._join_fractions()
        self._join_wrapped_rows()
        self._centre_titles()
        rows = list(map(self._row, self._rows))
        for at in self._over_first_rule():
            rows[at].is_header = True
        headings = find_headings(rows)
        top = max(headings.header, default=-1) + 1
        header = self._stack(self._rows[:top])
        body_columns, self._columns = self._columns, self._header_columns or self._columns
        for row in [*header, *(self._rows[at] for at in headings.subheadings if at >= top)]:
            self._widen_by_rules(row)
            if not header or row is not header[-1] or len(row) == 1:
                self._widen_by_place(row, is_subheading=not any(row is own for own in header))
        head, self._columns = [self._row(row) for row in header], body_columns
        for own in head:
            own.is_header = len(own.cells) > 1 or own.cells[0].first > 0
        body = [self._row(self._rows[at]) if at in headings.subheadings else rows[at] for at in range(top, len(rows))]
        self._repeat_spanning_cells(body, self._rows[top:])
        return head + body

    def _row(self, cells: list[_Placed]) -> Row:
        lines = [line for cell in cells for line in cell.lines]
        is_bold, indent = all(line.bold for line in lines), cells[0].rect[0] - self._left
        return Row(
            [Cell(self._text(cell.lines), cell.first, cell.last, cell.centre) for cell in cells],
            list(lines),
            is_header=all(line.tag.is_header for line in lines),
            is_bold=is_bold,
            is_italic=lines[0].italic,
            style=(round(lines[0].size), is_bold),
            indent=indent,
        )

    def _find_columns(self, rows: list[list[_Placed]]) -> list[_Column]:
        """Cells that overlap from row to row share a column. The narrow ones go first, as a wide one may span."""
        cells = [(at, cell) for at, row in enumerate(rows) if len(row) > 1 for cell in row]
        columns: list[_Column] = []
        for at, cell in sorted(cells, key=lambda pair: pair[1].rect[2] - pair[1].rect[0]):
            own = _Column(cell.rect[0], cell.rect[2], {at})
            start, end = _overlapped(columns, cell)
            if end - start == 1:
                column = columns[start]
                column.x0, column.x1 = min(column.x0, own.x0), max(column.x1, own.x1)
                column.rows.add(at)
            elif not any(self._are_apart(*pair) for pair in itertools.combinations(columns[start:end], 2)):
                columns[start:end] = [_united([own, *columns[start:end]])]
        # A header set to the left may not overlap its figures, set to the right.
        for at in range(len(columns) - 1, 0, -1):
            if not self._are_apart(*columns[at - 1 : at + 1]):
                columns[at - 1 : at + 1] = [_united(columns[at - 1 : at + 1])]
        return columns or [_Column(0, 0)]

    def _are_apart(self, left: _Column, right: _Column) -> bool:
        is_ruled = any(left.x1 - 2 <= rule[0] <= right.x0 + 2 for rule in self._upright)
        return is_ruled or not left.rows.isdisjoint(right.rows)

    def _place(self, row: list[_Placed]) -> list[_Placed]:
        placed: list[_Placed] = []
        count = len(self._columns)
        has_figures = any(is_figure(cell.lines[0].text) for cell in row[1:])
        for cell in (part for whole in row for part in self._cut_at_gutters(whole, has_figures)):
            start, end = _overlapped(self._columns, cell)
            if start == end:
                start = min(range(count), key=lambda at: abs(self._columns[at].centre - cell.centre))
            elif end - start > 1 and len(row) > 1 and is_figure(cell.lines[0].text):
                start = min(range(start, end), key=lambda at: abs(self._columns[at].x1 - cell.rect[2]))
                end = start + 1
            if placed and start <= placed[-1].last:
                start = max(start, placed[-1].first + 1)
                placed[-1].last = start - 1
            if start < count:
                cell.first, cell.last = start, max(start, end - 1)
                placed.append(cell)
            else:
                placed[-1].take(cell)
        return placed

    def _cut_at_gutters(self, cell: _Placed, has_figures: bool) -> list[_Placed]:
        """Two cells that nearly touch come as one line, with a wide space or a rule between them."""
        start, end = _overlapped(self._columns, cell)
        line = cell.lines[0]
        if end - start < 2 or len(cell.lines) > 1 or line.tag.cell or line.words > 12:
            return [cell]
        gutters = [(left.x1, right.x0) for left, right in itertools.pairwise(self._columns[start:end])]
        sides = self._sides(cell)

        def is_cut(before: Line, after: Line) -> bool:
            in_gutter = any(x0 - line.size < after.x0 and before.x1 < x1 + 1 and after.x1 > x1 for x0, x1 in gutters)
            is_ruled = any(before.x1 - 1 < x < after.x0 + 1 for x in sides)
            # A word that starts a column, and was drawn by itself.
            is_flush = any(abs(after.x0 - x1) < 1 and abs(s.x0 - x1) < 1 for _, x1 in gutters for s in line.spans)
            is_wide = after.x0 - before.x1 > 0.42 * line.size
            is_apart = line.word_edges is not None and (is_ruled or is_flush or is_wide)
            # A name that is set to the right may be wider than its column.
            if is_apart and is_wide and abs(line.x1 - self._columns[end - 1].x1) < 1 and end - start == 2:
                return True
            return in_gutter and (is_apart or (has_figures and re.fullmatch(_NUMBER, after.text) is not None))

        return [_Placed([part], bounds([part])) for part in split_line(line, is_cut)]

    def _sides(self, cell: _Placed) -> list[float]:
        """Where upright rules cross the cell's row."""
        return [rule[0] for rule in self._upright if rule[1] < cell.middle < rule[3]]

    def _is_ruled(self, x: float, top: float, bottom: float) -> bool:
        """Whether a rule passes under x between two heights."""
        start = bisect.bisect_left(self._across, top, key=lambda rule: rule[1])
        end = bisect.bisect_right(self._across, bottom, key=lambda rule: rule[1])
        return any(rule[0] <= x <= rule[2] for rule in self._across[start:end])

    def _is_next_line(self, above: _Placed, below: _Placed) -> bool:
        last, first = above.lines[-1], below.lines[0]
        if above.first != below.first or last.tag.cell != first.tag.cell:
            return False
        fits = above.last == below.last or (first.text.lstrip("(")[:1].islower() and _are_aligned(above, below))
        is_under = fits and 0 < first.baseline - last.baseline < 1.45 * first.size
        return is_under and not self._is_ruled(below.centre, last.baseline, first.baseline - first.size / 2)

    def _join_fractions(self) -> None:
        """A formula may be set as a table, with a divisor under a bar. Without that, its row is a false equation."""
        rows, barred = self._rows[:1], set()
        for row in self._rows[1:]:
            above = {cell.first: cell for cell in rows[-1]}
            is_a_formula = any(cell.lines[0].text == "=" for cell in rows[-1])
            if not is_a_formula or len(row) > 1 or not (dividend := above.get(row[0].first)):
                rows.append(row)
            elif not row[0].lines[0].text.strip("_"):
                barred.add(dividend)
            elif dividend in barred or self._is_ruled(dividend.centre, dividend.middle, row[0].middle):
                dividend.lines = [*_bracketed(dividend.lines), replace(row[0].lines[0], text="÷")]
                dividend.lines += _bracketed(row[0].lines)
            else:
                rows.append(row)
        self._rows = rows

    def _centre_titles(self) -> None:
        """Words alone in the middle of a row are over all of it, and not over the column that they happen to touch."""
        last = len(self._columns) - 1
        for (cell,) in (row for row in self._rows if len(row) == 1):
            is_worded = cell.lines[0].bold or not is_figure(cell.lines[0].text)
            is_flush = cell.first == cell.last and abs(cell.rect[0] - self._columns[cell.first].x0) < 12
            if is_worded and not self._sides(cell) and not is_flush and self._is_centred(cell, 0, last):
                cell.first, cell.last = 0, last

    def _over_first_rule(self) -> range:
        """The rows of a header that only the rule under it marks as one."""
        start = next((at for at, row in enumerate(self._rows) if len(row) > 1), len(self._rows))
        for end in range(start + 1, min(start + 5, len(self._rows))):
            above, below = self._rows[end - 1 : end + 1]
            texts = [self._text(cell.lines) for cell in above]
            if any(is_figure(text) or len(text.split()) > 8 or text.endswith(":") for text in texts):
                break
            gap = max(cell.middle for cell in above), min(cell.middle for cell in below)
            if all(self._is_ruled(column.centre, *gap) for column in self._columns):
                return range(start, end) if end - start <= len(self._rows) - end else range(0)
        return range(0)

    def _join_wrapped_rows(self) -> None:
        """Without rules or tags, the second line of a long label looks like a row."""
        joined = self._rows[:1]
        for row in self._rows[1:]:
            last = joined[-1]
            above = {cell.first: cell for cell in last}
            shared = [cell for cell in row if cell.first in above]
            may_wrap = shared and min(len(row), len(above)) < len(self._columns)
            is_alone = len(above) == 1 < len(row) and not last[0].lines[0].bold and is_figure(row[-1].lines[0].text)
            is_bold = len(row) == 1 < len(above) and all(line.bold for cell in (*row, *last) for line in cell.lines)
            if may_wrap and all(self._runs_on(above[cell.first], cell, is_bold, is_alone) for cell in shared):
                for cell in row:
                    above[cell.first].take(cell) if cell in shared else last.append(cell)
                last.sort(key=lambda cell: cell.first)
            else:
                joined.append(row)
        self._rows = joined

    def _runs_on(self, above: _Placed, below: _Placed, is_bold_header: bool, is_alone: bool) -> bool:
        before, text = above.lines[-1].text, below.lines[0].text
        is_unfinished = re.search(r"(?:[,-]|\b(?:and|or|of|the|for|to|in))$", before) and not is_figure(before)
        starts_small = re.match(r"\(?[a-z]{2}", text) and not before.endswith(":") and not LIST_LABEL.match(text)
        goes_on = starts_small or is_unfinished
        # Each line of a label may be a row, with the figures on the last.
        is_close = below.rect[1] - above.rect[3] < 9 and above.lines[-1].italic == below.lines[0].italic
        ends_label = goes_on and below.first == above.first == 0 and is_alone and is_close
        is_next = bool(ends_label) or self._is_next_line(above, below)
        return bool(goes_on or is_bold_header) and not is_figure(text) and is_next

    def _stack(self, header: list[list[_Placed]]) -> list[list[_Placed]]:
        """Join the lines of each column's name, and the rows that then fit side by side."""
        lowest: dict[int, _Placed] = {}
        stacked: list[list[_Placed]] = []
        for row in header:
            own, texts = [], [cell.lines[0].text for cell in row]
            # Where names come in groups, what stands over the middle of a group is over all of it.
            repeated = [cell for cell in row if texts.count(cell.lines[0].text) > 1]
            grouped = repeated if 2 * sum(cell.first in lowest for cell in repeated) < len(repeated) else []
            self._over_groups.update(lowest[cell.first] for cell in grouped if cell.first in lowest)
            for cell in row:
                above = None if cell in grouped else lowest.get(cell.first)
                if above and self._is_next_line(above, cell) and _are_aligned(above, cell):
                    above.take(cell)
                else:
                    own.append(cell)
                    lowest |= dict.fromkeys(range(cell.first, cell.last + 1), cell)
            collides = not stacked or any(a.first <= b.last and b.first <= a.last for a in stacked[-1] for b in own)
            if own and (collides or min(cell.rect[1] for cell in own) > max(cell.rect[3] for cell in stacked[-1]) + 2):
                stacked.append(own)
            elif own:
                stacked[-1] = sorted(stacked[-1] + own, key=lambda cell: cell.first)
        return stacked

    def _room(self, row: list[_Placed], at: int) -> range:
        """The columns that a cell could span without touching its neighbours."""
        return range(row[at - 1].last + 1 if at else 0, row[at + 1].first if at + 1 < len(row) else len(self._columns))

    def _widen_by_rules(self, row: list[_Placed]) -> None:
        """A heading covers the columns between the rules at its sides, or those that its own short rule covers."""
        for at, cell in enumerate(row):
            sides = self._sides(cell)
            x0 = max((x for x in sides if x < cell.centre), default=0)
            x1 = min((x for x in sides if x > cell.centre), default=1e9)
            if not sides:
                bottom = cell.rect[3]
                under = [r for r in self._across if -3 < r[1] - bottom < 8 and r[0] < cell.centre < r[2]]
                x0, _, x1, _ = under[0] if under and under[0][0] > self._columns[0].x1 else (0, 0, 0, 0)
            covered = [column for column in self._room(row, at) if x0 < self._columns[column].centre < x1]
            if covered and sum(x0 < other.centre < x1 for other in row) == 1:
                cell.first, cell.last = covered[0], covered[-1]
                self._settled.add(cell)

    def _widen_by_place(self, row: list[_Placed], *, is_subheading: bool) -> None:
        """Each heading covers the columns that it is centred over, or else those up to the next heading.

        Neighbours compete for the columns between them. The choice that covers most, and is best centred, wins.
        """
        # For each last column: the best choice of spans so far, as (columns covered, minus the offsets, spans).
        best: dict[int, tuple[int, float, list[tuple[int, int]]]] = {-1: (0, 0, [])}
        for at, cell in enumerate(row):
            choices = [
                (covered + last - first + 1, score - self._offset(cell, first, last), [*spans, (first, last)])
                for first, last in self._possible_spans(row, at, is_subheading)
                for end, (covered, score, spans) in best.items()
                if end < first
            ]
            best = {choice[2][-1][1]: choice for choice in sorted(choices)}
        for cell, span in zip(row, max(best.values())[2] if best else [], strict=False):
            cell.first, cell.last = span

    def _possible_spans(self, row: list[_Placed], at: int, is_subheading: bool) -> list[tuple[int, int]]:
        cell, room = row[at], self._room(row, at)
        own = cell.first, cell.last
        if cell in self._settled or (cell.first == 0 and len(row) == 1):
            return [own]
        starts = range(room.start or int(len(row) > 1 and cell.first > 0), cell.first + 1)
        spans = itertools.product(starts, range(cell.last, room.stop))
        centred = [span for span in spans if span[0] < span[1] and self._is_centred(cell, *span)]
        indent = abs(cell.rect[0] - self._columns[cell.first].x0)
        is_flush_left = indent < (6 if is_subheading else 3) and len(row) > 1
        is_flush_right = abs(cell.rect[2] - self._columns[cell.last].x1) < 2 and cell.first == cell.last
        if centred and (cell in self._over_groups or not (is_flush_right or (is_subheading and is_flush_left))):
            return [own, *centred]
        return [own, (cell.first, room.stop - 1)] if is_flush_left and cell.first else [own]

    def _offset(self, cell: _Placed, first: int, last: int) -> float:
        return abs((self._columns[first].x0 + self._columns[last].x1) / 2 - cell.centre)

    def _is_centred(self, cell: _Placed, first: int, last: int) -> bool:
        return self._offset(cell, first, last) < 4 + 0.04 * (self._columns[last].x1 - self._columns[first].x0)

    def _repeat_spanning_cells(self, rows: list[Row], placed: list[list[_Placed]]) -> None:
        """A cell that has several rows to itself between two rules belongs to each of them."""
        heights = [min(cell.middle for cell in row) for row in placed]
        gaps = list(itertools.pairwise(heights))
        for at, column in enumerate(self._columns if self._across else []):
            if all(any(cell.first <= at <= cell.last for cell in row.cells) for row in rows):
                continue
            cuts = [row for row, gap in enumerate(gaps, 1) if self._is_ruled(column.centre, *gap)]
            for start, end in itertools.pairwise([0, *cuts, len(rows)] if cuts else []):
                own = [cell for row in rows[start:end] for cell in row.cells if cell.first <= at <= cell.last]
                if len(own) != 1 or own[0].first != at or len(own[0].text) > MOST_REPEATED_CHARACTERS:
                    continue
                inner = gaps[start : end - 1]
                others_are_ruled = all(any(self._is_ruled(c.centre, *gap) for c in self._columns) for gap in inner)
                is_stub = at == 0 == own[0].last and not is_figure(own[0].text)
                if (others_are_ruled and self._upright) or is_stub:
                    for row in rows[start:end]:
                        if own[0] not in row.cells and (len(row.cells) > 1 or others_are_ruled):
                            row.cells = sorted([*row.cells, replace(own[0], last=at)], key=lambda cell: cell.first)


def _overlapped(columns: list[_Column], cell: _Placed) -> tuple[int, int]:
    """The slice of the columns that a cell overlaps."""
    start = bisect.bisect_right(columns, cell.rect[0] + 0.5, key=lambda column: column.x1)
    return start, max(start, bisect.bisect_left(columns, cell.rect[2] - 0.5, key=lambda column: column.x0))


def _bracketed(lines: list[Line]) -> list[Line]:
    """A sum or a difference on one side of a fraction's bar."""
    if not any(re.search(r"[+−–]|\d ?- ?[$\d]", line.text) for line in lines):
        return lines
    opened = [replace(lines[0], text=f"({lines[0].text}"), *lines[1:]]
    return [*opened[:-1], replace(opened[-1], text=f"{opened[-1].text})")]


def _are_aligned(one: _Placed, other: _Placed) -> bool:
    return min(map(abs, (one.rect[0] - other.rect[0], one.rect[2] - other.rect[2], one.centre - other.centre))) < 4


def _united(columns: list[_Column]) -> _Column:
    rows = set[int]().union(*(column.rows for column in columns))
    return _Column(min(column.x0 for column in columns), max(column.x1 for column in columns), rows)
