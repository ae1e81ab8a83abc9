"""Find a page's tables: from its tags, or from its ruled grids with pdfplumber's cell finder."""

import itertools
import re
from typing import Any

from kg.extraction.pdf.page import Line, Page, Rect, rows_of
from kg.extraction.pdf.paragraphs import Paragraph

Rows = list[list[list[Line]]]

_LEADER = ". ."
_MAX_RULES = 3000


def find_tables(page: Page) -> list[Paragraph]:
    return _tagged_tables(page.lines) or _ruled_tables(page)


def table_of(rows: Rows, caption: list[Line] | None = None) -> Paragraph:
    lines = [line for row in rows for cell in row for line in cell]
    return Paragraph((caption or []) + lines, rows=rows, caption=caption or [])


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
    printed = rows_of(row[0]) if len(row) == 1 else []
    is_header = any(len(pieces) > 4 and not any(_LEADER in line.text for line in pieces) for pieces in printed)
    return [[[line] for line in pieces] for pieces in printed] if is_header else [row]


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
        rows = _fill(sorted(grid, key=lambda cell: (cell[1], cell[0])), free)
        if sum(len(row) > 1 for row in rows) >= 2:
            tables.append(_with_title_row(rows, []))
            taken = set(tables[-1].lines)
            free = [line for line in free if line not in taken]
    return tables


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
