"""Find the tables that have no tags, no grid and no caption, from how their cells line up."""

import itertools
import re

from kg.extraction.pdf.page import LEADER, Line, Rect, Rows, bounds, rows_of, split_line
from kg.text.figures import is_figure
from kg.text.sentences import LIST_LABEL

# In type sizes: the greatest step from one row of cells to the next, which leaves room for a subheading.
_ROW_STEP = 4.6
_HEADER_STEP = 2.4
_CELL_WORDS = 5
_SIGNS = ("$", "€", "£")
_LABEL = re.compile(r"\d+\.|\(?\d\d?\)")
_ROW_OF_NUMBERS = re.compile(r"(?:[-$]?\d[\d,.]*\d%? ?|\d ?)++,?…?")
_ONE_SPACED_NUMBER = re.compile(r"\d{1,3}(?: \d{3})+\S*")


def cut_into_cells(line: Line) -> list[Line]:
    """A row comes as one line where its figures nearly touch, or where spaces fill the gaps, as in a typed report."""
    if line.words > 3 and _ROW_OF_NUMBERS.fullmatch(line.text) and not _ONE_SPACED_NUMBER.fullmatch(line.text):
        return split_line(line, lambda *_: True)
    if line.text.endswith((" $", " €", " £")) and is_figure(line.text):
        return split_line(line, lambda _, after: after.text in _SIGNS)
    if line.words > 1 and any("   " in span.text.strip() for span in line.spans) and not LIST_LABEL.match(line.text):
        return split_line(line, lambda before, after: after.x0 - before.x1 > 1.5 * line.size)
    return [line]


def borderless_tables(lines: list[Line]) -> list[Rows]:
    upright = [line for line in lines if line.upright and not line.tag.heading]
    drawn = {line: at for at, line in enumerate(line for line in upright if line.text.strip(". "))}
    rows = [row for row in rows_of(list(drawn)) if any(_may_be_cells(run) for run in _runs(row, drawn, []))]
    columns = _prose_columns(upright) if len(rows) > 1 else []
    stacks: list[list[list[Line]]] = []
    for run in (run for row in rows for run in _runs(row, drawn, columns) if _may_be_cells(run)):
        if stack := next((stack for stack in reversed(stacks[-6:]) if _lines_up(stack, run, upright)), None):
            stack.append(run)
        else:
            stacks.append([run])
    tables, free = [], upright
    for stack in filter(_is_table, stacks):
        area = bounds([line for run in stack for line in run])
        own = [line for line in free if line.inside(area)]
        if set(own).issuperset(line for run in stack for line in run):
            cells = [[[line] for line in row] for row in rows_of(own)]
            tables.append(header_above(cells, [line for line in free if not line.inside(area)]) + cells)
            taken = {line for row in tables[-1] for cell in row for line in cell}
            free = [line for line in free if line not in taken]
    return tables


def _prose_columns(lines: list[Line]) -> list[Rect]:
    """Where four lines or more of running text stand under each other."""
    chains: list[list[Line]] = []
    for line in sorted((line for line in lines if line.words >= 3), key=lambda line: line.baseline):
        for chain in reversed(chains[-8:]):
            if 0 < line.baseline - chain[-1].baseline < 1.6 * line.size and abs(line.x0 - chain[-1].x0) < 2 * line.size:
                chain.append(line)
                break
        else:
            chains.append([line])
    return [bounds(c) for c in chains if len(c) >= 4 and sum(line.text[0].islower() for line in c) > 0.5 * len(c)]


def _runs(row: list[Line], drawn: dict[Line, int], columns: list[Rect]) -> list[list[Line]]:
    """Cut a row of the page between its columns of text. A table is mostly drawn across, and columns downwards."""
    near = [column for column in columns if column[1] - 3 * row[0].size < row[0].baseline < column[3] + 3 * row[0].size]
    runs = [row[:1]]
    for before, line in itertools.pairwise(row):
        follows = 0 < drawn[line] - drawn[before] <= 4 or (_is_amount(line) and drawn[line] > drawn[before])
        # A currency sign may be drawn after its number.
        follows = follows or line.text in _SIGNS or (before.text in _SIGNS and _is_amount(line))
        is_parted = any((x0 - 9 < before.x0 < x1) != (x0 - 9 < line.x0 < x1) for x0, _, x1, _ in near)
        # Tags that do not say "table" are believed, but for a paragraph that is set with tabs.
        if follows and not is_parted and line.tag.element == before.tag.element:
            runs[-1].append(line)
        else:
            runs.append([line])
    return runs


def _is_amount(line: Line) -> bool:
    return is_figure(line.text) and not _LABEL.fullmatch(line.text) and any(map(str.isdigit, line.text))


def _may_be_cells(run: list[Line]) -> bool:
    if len(run) > 3 and all(map(_is_amount, run)):
        return True
    if len(run) < 2 or max(right.x0 - left.x1 for left, right in itertools.pairwise(run)) < 0.8 * run[0].size:
        return False
    brief = sum(line.words <= _CELL_WORDS and line.x1 - line.x0 < 13 * line.size for line in run)
    return any(map(_is_amount, run[1:])) or (len(run) >= 3 and brief >= 0.6 * len(run))


def _lines_up(stack: list[list[Line]], run: list[Line], lines: list[Line]) -> bool:
    above = stack[-1]
    step = run[0].baseline - above[0].baseline
    if not 0 < step < _ROW_STEP * run[0].size or abs(run[-1].size - above[-1].size) > 0.25 * run[-1].size:
        return False
    earlier = [line for row in stack[-3:] for line in row]
    # Accountants print the currency sign on the first and the last rows only.
    cells = [line for line in run[1:] if line.text not in _SIGNS] or run[1:]
    if sum(any(_is_aligned(line, other) for other in earlier) for line in cells) < 0.66 * len(cells):
        return False
    if run[0].tag.element and run[0].tag.element == above[0].tag.element and not any(map(_is_amount, run[-1:])):
        return False
    # A sentence between two rows parts two tables.
    gutter = min(row[1].x0 for row in (above, run))
    between = (line for line in lines if above[0].y1 < line.baseline < run[0].y0 and line.words > 7)
    return step < 1.9 * run[0].size or not any(line.x0 < gutter - 20 and line.x1 > gutter + 10 for line in between)


def _is_aligned(line: Line, other: Line) -> bool:
    offsets = line.x0 - other.x0, line.x1 - other.x1, (line.x0 + line.x1 - other.x0 - other.x1) / 2
    return min(map(abs, offsets)) < (0.8 * line.size if _is_amount(line) else 2)


def _is_table(stack: list[list[Line]]) -> bool:
    with_amounts = [run for run in stack if any(map(_is_amount, run[1:]))]
    if len(stack) < 3 and not (len(stack) == 2 and sum(map(_is_amount, stack[1][1:])) >= 2):
        return False
    # A contents list ends its rows with page numbers that never fall, and a worksheet with its line numbers.
    ends = [int(run[-1].text) for run in with_amounts if run[-1].text.isdecimal() and len(run[-1].text) < 4]
    counts_up = len(ends) == len(with_amounts) > 0 and ends == sorted(ends)
    has_one_figure = all(sum(map(_is_amount, run[1:])) <= 1 for run in stack)
    if all(line.words == 1 for run in stack for line in run[:1] if not _is_amount(line)) and _is_prose(stack):
        return False
    return not (counts_up and has_one_figure) and not all(LIST_LABEL.fullmatch(run[0].text) for run in stack)


def _is_prose(stack: list[list[Line]]) -> bool:
    """Justified text in a narrow column has wide gaps too."""
    return sum(line.text.islower() for run in stack for line in run) > 0.6 * sum(map(len, stack))


def header_above(rows: Rows, lines: list[Line]) -> Rows:
    """The printed rows over a table that name its columns."""
    own = [line for row in rows for cell in row for line in cell]
    x0, top, x1, _ = bounds(own)
    size = sorted(line.size for line in own)[len(own) // 2]
    gutter = min((bounds(cell)[0] for row in rows for cell in sorted(row, key=bounds)[1:]), default=x1)
    # The first column's name may stand beside the first row.
    foot = max(line.y1 for cell in rows[0] for line in cell)
    over = [line for line in lines if line.upright and line.baseline < foot and line.x0 < x1 + 4 and line.x1 > x0 - 4]
    header: list[list[Line]] = []
    edge = top + size
    for row in reversed(rows_of(over)):
        is_near = edge - row[0].baseline < _HEADER_STEP * size + 4
        if not is_near or not all(_may_name_a_column(line, x0, x1, gutter, size) for line in row):
            break
        header.insert(0, row)
        edge = row[0].baseline
    # What stands over the first column alone is a heading or the end of a sentence, unless names stand beside it.
    named = [line for row in header for line in row if line.x1 > gutter and line.x0 > x0 + 2 * size]
    highest = min((line.y0 for line in named), default=top)
    has_stub = any(line.x1 < gutter + 2 * size for row in header for line in row if line.y1 > highest)
    kept = [row for row in header if row[0].baseline > highest - (size if has_stub and row[0].bold else 0)]
    return [[[line] for line in row] for row in kept if named]


def _may_name_a_column(line: Line, x0: float, x1: float, gutter: float, size: float) -> bool:
    is_within = line.x0 > x0 - 6 * size and line.x1 < x1 + 6 * size
    is_sentence = line.words > 8 or (line.x0 < x0 + 2 * size and line.x1 > gutter and line.words > 4)
    is_heading = line.size > 1.15 * size or bool(line.tag.heading and line.tag.element)
    is_sentence = is_sentence or bool(re.fullmatch(r"[a-z].* \w{3,}\.|\d+\.", line.text))
    return is_within and not is_sentence and not is_heading and not LEADER.search(line.text)
