"""Find a page's tables: from its tags, or from its ruled grids with pdfplumber's cell finder."""

import itertools
import re
from typing import Any

from kg.extraction.pdf.page import Line, Page, Rect, bounds, rows_of
from kg.extraction.pdf.paragraphs import Paragraph

Rows = list[list[list[Line]]]

_LEADER = ". ."
_MAX_RULES = 3000


def find_tables(page: Page) -> list[Paragraph]:
    return _tagged_tables(page.lines) or _ruled_tables(page)


def table_of(rows: Rows, caption: list[Line] | None = None) -> Paragraph:
    lines = [line for row in rows for cell in row for line in cell]
    return Paragraph((caption or []) + lines, rows=_in_columns(rows), caption=caption or [])


def _in_columns(rows: Rows) -> Rows:
    """Give a row of figures its empty cells, by where they stand under the fullest row. Else they shift left."""
    spread = [_side_by_side(row) for row in rows]
    fullest = max(spread, key=len, default=[])
    if len(fullest) < 3 or any(cell[0].page != fullest[0][0].page for row in spread for cell in row):
        return rows
    centres = [_centre(cell) for cell in fullest]
    placed = []
    for row, cells in zip(rows, spread, strict=True):
        columns = [min(range(len(centres)), key=lambda at: abs(centres[at] - _centre(cell))) for cell in cells]
        if columns and cells[0][0].x0 <= centres[0]:
            columns[0] = 0
        fits = len(cells) > 1 and all(left < right for left, right in itertools.pairwise(columns))
        by_column = dict(zip(columns, cells, strict=True))
        placed.append([by_column.get(at, []) for at in range(len(centres))] if fits else row)
    return placed


def _side_by_side(row: list[list[Line]]) -> list[list[Line]]:
    """The cells that hold text. One rule may enclose several short columns."""
    cells: list[list[Line]] = []
    for cell in filter(None, row):
        is_several = all(line.words <= 2 and line.same_row(cell[0]) for line in cell)
        cells += [[line] for line in cell] if is_several else [cell]
    return cells


def _centre(cell: list[Line]) -> float:
    x0, _, x1, _ = bounds(cell)
    return (x0 + x1) / 2


def unruled_rows(lines: list[Line]) -> Rows:
    """Rows from lines in the order drawn, which is nearly always cell by cell. Otherwise, the printed rows."""
    rows: Rows = []
    for line in lines:
        cell = rows[-1][-1] if rows else []
        if (
            cell
            and 0.5 * line.size < line.baseline - cell[-1].baseline < 1.45 * line.size
            and line.overlap(cell[-1]) > 0
            and (len(rows[-1]) > 1 or not line.text[0].isupper())
            and not re.fullmatch(r"[\W\d]+", cell[-1].text)
        ):
            cell.append(line)
        elif (
            cell
            and line.x0 > cell[0].x0 + 5
            and line.baseline < max(c[-1].baseline for c in rows[-1]) + 0.6 * line.size
        ):
            rows[-1].append([line])
        else:
            rows.append([[line]])
    printed = rows_of(lines)
    tops = [row[0][0].baseline for row in rows]
    is_downward = sum(later < earlier for earlier, later in itertools.pairwise(tops)) <= 2
    return rows if is_downward and len(rows) <= len(printed) + 2 else [[[line] for line in row] for row in printed]


def _tagged_tables(lines: list[Line]) -> list[Paragraph]:
    tables = []
    for number, group in itertools.groupby(lines, key=lambda line: line.tag.table):
        members = list(group) if number else []
        rows = [
            [list(cell) for _, cell in itertools.groupby(row, key=lambda line: line.tag.cell)]
            for _, row in itertools.groupby([line for line in members if line.tag.cell], key=lambda line: line.tag.row)
        ]
        # A table of one column is only a frame around prose, and one of one row a way to lay out a title.
        if len(rows) > 1 and any(len(row) > 1 for row in rows):
            caption = list(itertools.takewhile(lambda line: not line.tag.cell, members))
            tables.append(_with_title_row(rows, caption))
    return tables


def _spread(row: list[list[Line]]) -> Rows:
    """A grid may leave its whole header as one cell."""
    lines = [line for cell in row for line in cell]
    is_crowded = any(len(pieces) > 4 for cell in row for pieces in rows_of(cell))
    is_header = is_crowded and (len(row) == 1 or all(line.words <= 3 for line in lines))
    if not is_header or any(_LEADER in line.text for line in lines):
        return [row]
    return [[[line] for line in pieces] for pieces in rows_of(lines)]


def _with_title_row(rows: Rows, caption: list[Line]) -> Paragraph:
    """A first cell in larger bold type is the table's title."""
    first = rows[0][0]
    if not caption and len(rows) > 1:
        usual = sorted(line.size for row in rows[1:] for cell in row for line in cell)
        title = list(itertools.takewhile(lambda line: line.bold and line.size > 1.1 * usual[len(usual) // 2], first))
        if title and len(rows[0]) <= 3:
            rest = [cell for cell in [first[len(title) :], *rows[0][1:]] if cell]
            return table_of([row for row in [rest, *rows[1:]] if row], title)
    return table_of(rows, caption)


def _ruled_tables(page: Page) -> list[Paragraph]:
    upright = [rule for rule in page.rules if rule[3] - rule[1] > 3]
    if len(upright) < 2 or len(page.rules) > _MAX_RULES:
        return []
    from pdfplumber import table as plumber  # slow to import, and most pages have no grid

    edges = plumber.merge_edges([_edge(rule) for rule in page.rules], 3, 3, 3, 3)
    cells = plumber.intersections_to_cells(plumber.edges_to_intersections(edges, 3, 3))
    tables, free = [], list(page.lines)
    for grid in plumber.cells_to_tables(cells):
        rows = _fill(sorted([*grid, *_open_sides(grid, edges)], key=lambda cell: (cell[1], cell[0])), free)
        if sum(len(row) > 1 for row in rows) >= 2:
            tables.append(_with_title_row(rows, []))
            taken = set(tables[-1].lines)
            free = [line for line in free if line not in taken]
    return tables


def _open_sides(grid: list[Rect], edges: list[dict[str, Any]]) -> list[Rect]:
    """The outer cells of a table that has no rule at its sides. Its top rule shows how wide it is."""
    left, top, right = min(c[0] for c in grid), min(c[1] for c in grid), max(c[2] for c in grid)
    across = [e for e in edges if e["orientation"] == "h" and abs(e["top"] - top) < 4 and e["x0"] <= left < e["x1"]]
    start, end = min([left, *(e["x0"] for e in across)]), max([right, *(e["x1"] for e in across)])
    before = [(start, cell[1], left, cell[3]) for cell in grid if cell[0] == left > start + 15]
    return before + [(right, cell[1], end, cell[3]) for cell in grid if cell[2] == right < end - 15]


def _edge(rule: Rect) -> dict[str, Any]:
    x0, top, x1, bottom = rule
    if x1 - x0 > bottom - top:
        top = bottom = (top + bottom) / 2
    else:
        x0 = x1 = (x0 + x1) / 2
    size = {"width": x1 - x0, "height": bottom - top, "orientation": "h" if top == bottom else "v"}
    return {"x0": x0, "x1": x1, "top": top, "bottom": bottom, "doctop": top, "object_type": "line", **size}


def _fill(cells: list[Rect], lines: list[Line]) -> Rows:
    rows: Rows = []
    free = set(lines)
    for _, row in itertools.groupby(cells, key=lambda cell: cell[1]):
        filled = []
        for cell in row:
            inside = [line for line in lines if line in free and line.inside(cell)]
            free.difference_update(inside)
            filled.append([line for printed in rows_of(inside) for line in printed])
        rows += [part for row in _unstack(filled) for part in _spread(row)] if any(filled) else []
    return rows


def _unstack(cells: list[list[Line]]) -> Rows:
    """A grid may rule its columns and not its rows. Then each printed row of figures is a row."""
    printed = rows_of([line for cell in cells for line in cell])
    figures = max((sum(bool(re.fullmatch(r"[\W\d]+", line.text)) for line in cell) for cell in cells), default=0)
    if figures < 3 or figures < 0.5 * len(printed):
        return [cells]
    return [[[line for line in cell if line in row] for cell in cells] for row in printed]
