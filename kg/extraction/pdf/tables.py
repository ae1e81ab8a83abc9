"""Find a page's tables: from its tags, from its ruled grids with pdfplumber's cell finder, or by alignment."""

import itertools
import re
from collections import defaultdict
from typing import Any

from kg.extraction.blocks import FROM_TAGS
from kg.extraction.pdf.borderless import borderless_tables, cut_into_cells, header_above
from kg.extraction.pdf.page import Line, Page, Rect, Rows, Tag, bounds, rows_of, split_line
from kg.extraction.pdf.paragraphs import Paragraph
from kg.text.figures import is_figure
from kg.text.sentences import LIST_LABEL

_LEADER = ". ."
_MAX_RULES = 3000


def find_tables(page: Page, *, borderless: bool) -> list[Paragraph]:
    tables = _tagged_tables(page.lines) or _ruled_tables(page)
    if borderless and page.confidence != FROM_TAGS:
        taken = {line for table in tables for line in table.lines}
        page.lines = [part for line in page.lines for part in ([line] if line in taken else cut_into_cells(line))]
    for table in tables:
        if not table.caption:
            table.rows[:0] = _missing_header(table.rows, _outside(tables, page.lines))
            table.lines = table_of(table.rows).lines
    for rows in borderless_tables(_outside(tables, page.lines)) if borderless else []:
        below = table_of(rows)
        if head := next((table for table in tables if _is_header_of(table, below)), None):
            head.rows += rows
            head.lines += below.lines
        else:
            tables.append(below)
    return tables


def table_of(rows: Rows, caption: list[Line] | None = None) -> Paragraph:
    lines = [line for row in rows for cell in row for line in cell]
    return Paragraph((caption or []) + lines, rows=rows, caption=caption or [])


def _outside(tables: list[Paragraph], lines: list[Line]) -> list[Line]:
    taken = {line for table in tables for line in table.lines}
    return [line for line in lines if line not in taken]


def _figures_in(row: list[list[Line]]) -> int:
    texts = (" ".join(line.text for line in cell) for cell in row)
    return sum(is_figure(text) and not LIST_LABEL.match(text) for text in texts)


def _missing_header(rows: Rows, lines: list[Line]) -> Rows:
    """A header that is printed again over each part of a table is left out of the tags, and may lie over the grid."""
    first = next((row for row in rows if len(row) > 1), [])
    if _figures_in(first) >= max(2, len(first) - 1):
        return header_above(rows, lines)
    header = [] if not first or first[-1][0].bold or first[-1][0].tag.is_header else header_above(rows, lines)
    is_bold = all(cell[0].bold for row in header for cell in row)
    return header if is_bold and sum(map(len, header)) >= len(first) and any(len(row) > 1 for row in header) else []


def _is_header_of(grid: Paragraph, below: Paragraph) -> bool:
    """A table may rule its header and nothing else."""
    (x0, _, x1, bottom), (left, top, right, _) = bounds(grid.lines), bounds(below.lines)
    is_over = 0 < top - bottom < 3 * below.size and min(x1, right) - max(x0, left) > 0.7 * (right - left)
    return is_over and all(_figures_in(row) < 2 for row in grid.rows)


def unruled_rows(lines: list[Line]) -> Rows:
    """Rows from lines in the order drawn, which is nearly always cell by cell. Otherwise, the printed rows."""
    rows: Rows = []
    for line in lines:
        row = rows[-1] if rows else []
        if row and _continues_last_cell(row, line):
            row[-1].append(line)
        elif row and line.x0 > row[-1][0].x0 + 5 and line.baseline < max(c[-1].baseline for c in row) + 0.6 * line.size:
            row.append([line])
        else:
            rows.append([[line]])
    printed = rows_of(lines)
    tops = [row[0][0].baseline for row in rows]
    is_downward = sum(later < earlier for earlier, later in itertools.pairwise(tops)) <= 2
    return rows if is_downward and len(rows) <= len(printed) + 2 else [[[line] for line in row] for row in printed]


def _continues_last_cell(row: list[list[Line]], line: Line) -> bool:
    above = row[-1][-1]
    is_under = 0.5 * line.size < line.baseline - above.baseline < 1.45 * line.size and line.overlap(above) > 0
    return is_under and (len(row) > 1 or not line.text[0].isupper()) and not re.fullmatch(r"[\W\d]+", above.text)


def _tagged_tables(lines: list[Line]) -> list[Paragraph]:
    tables = []
    for number, group in itertools.groupby(lines, key=lambda line: line.tag.table):
        members = list(group) if number else []
        rows = [
            [_own_lines(list(cell)) for _, cell in itertools.groupby(row, key=lambda line: line.tag.cell)]
            for _, row in itertools.groupby([line for line in members if line.tag.cell], key=lambda line: line.tag.row)
        ]
        # A table of one column is only a frame around prose, and one of one row a way to lay out a title.
        if len(rows) > 1 and any(len(row) > 1 for row in rows):
            caption = list(itertools.takewhile(lambda line: not line.tag.cell, members))
            first, *rest = _panels(rows)
            tables += [_with_title_row(first, caption), *map(table_of, rest)]
    return tables


def _own_lines(cell: list[Line]) -> list[Line]:
    """MuPDF gives untagged text, such as a running foot, the tag of the cell that was drawn before it."""
    for at in range(1, len(cell)):
        line, (x0, top, x1, bottom) = cell[at], bounds(cell[:at])
        is_beside = line.x0 > x1 or line.x1 < x0
        is_far = line.y0 - bottom > (3 if is_beside else 6) * line.size or (is_beside and top - line.y1 > line.size)
        if is_far and all(other.tag.element == cell[at - 1].tag.element for other in cell[at:]):
            for other in cell[at:]:
                other.tag = Tag()
            return cell[:at]
    return cell


def _panels(rows: Rows) -> list[Rows]:
    """A long, narrow table runs on in the page's next column."""
    panels = [rows[:1]]
    for above, row in itertools.pairwise(rows):
        (_, top, x1, _), (x0, _, _, bottom) = (bounds([line for cell in r for line in cell]) for r in (above, row))
        if bottom < top and x0 > x1:
            panels.append([])
        panels[-1].append(row)
    return panels


def _spread(row: list[list[Line]]) -> Rows:
    """One cell of a grid may hold several short columns, as a header often does. Then the printed rows count."""
    lines = [line for cell in row for line in cell]
    crowded = [pieces for cell in row for pieces in rows_of(cell) if len(pieces) > 1]
    short = {line for line in lines if line.words <= 3 and not LIST_LABEL.fullmatch(line.text)}
    are_columns = any(len(pieces) > 4 or short.issuperset(pieces) for pieces in crowded)
    is_brief = len(row) == 1 or all(line.words <= 3 for line in lines) or len(rows_of(lines)) == 1
    if not are_columns or not is_brief or any(_LEADER in line.text for line in lines):
        return [row]
    return [[[line] for line in pieces] for pieces in rows_of(lines)]


def _with_title_row(rows: Rows, caption: list[Line]) -> Paragraph:
    """A first cell in larger bold type is the table's title."""
    rows = [cells for row in rows if (cells := list(filter(None, row)))]
    first = rows[0][0]
    if not caption and len(rows) > 1:
        usual = sorted(line.size for row in rows[1:] for cell in row for line in cell)
        title = list(itertools.takewhile(lambda line: line.bold and line.size > 1.1 * usual[len(usual) // 2], first))
        if title and len(rows[0]) <= 3 and not is_figure(title[0].text):
            rest = [cell for cell in [first[len(title) :], *rows[0][1:]] if cell]
            return table_of([row for row in [rest, *rows[1:]] if row], title)
    return table_of(rows, caption)


def _ruled_tables(page: Page) -> list[Paragraph]:
    upright = [rule for rule in page.rules if rule[3] - rule[1] > 3]
    if len(upright) < 2 or len(page.rules) > _MAX_RULES:
        return []
    from pdfplumber import table as plumber  # slow to import, and most pages have no grid

    edges = plumber.merge_edges([_edge(rule) for rule in page.rules], 3, 3, 3, 3)
    for unruled in (_open_foot, _open_sides):
        edges = plumber.merge_edges([*edges, *map(_edge, unruled(edges))], 3, 3, 3, 3)
    cells = plumber.intersections_to_cells(plumber.edges_to_intersections(edges, 3, 3))
    page.lines = [part for line in page.lines for part in _cut_at_sides(line, upright)]
    tables, free = [], list(page.lines)
    for grid in plumber.cells_to_tables(cells):
        rows = _fill(sorted(grid, key=lambda cell: (cell[1], cell[0])), free)
        # A header may stand alone at the foot of a page.
        is_a_header = len(rows) == 1 and sum(len(cell) > 1 and cell[0].bold for cell in rows[0]) >= 3
        if is_a_header or sum(len(row) > 1 for row in rows) >= 2:
            tables.append(_with_title_row(rows, []))
            taken = set(tables[-1].lines)
            free = [line for line in free if line not in taken]
    return tables


def _cut_at_sides(line: Line, upright: list[Rect]) -> list[Line]:
    """The words of two cells may stand so close that they come as one line."""
    if not line.word_edges or line.words == 1:
        return [line]
    sides = [x for x, top, _, end in upright if line.x0 < x < line.x1 and top < line.y0 + 1 and line.y1 - 1 < end]
    return split_line(line, lambda left, right: any(left.x1 - 1 < x < right.x0 + 1 for x in sides)) if sides else [line]


def _open_sides(edges: list[dict[str, Any]]) -> list[Rect]:
    """The sides of a table that has no rule there. They join the ends of the rules that its upright rules meet."""
    across = [edge for edge in edges if edge["orientation"] == "h"]
    sides = set()
    for edge in (edge for edge in edges if edge["orientation"] == "v"):
        met = _rules_met(edge, across)
        for end in ("x0", "x1"):
            outermost = max((other[end] for other in met), key=lambda x: abs(x - edge["x0"]), default=edge["x0"])
            tops = [other["top"] for other in met if abs(other[end] - outermost) < 3]
            if len(tops) > 1 and abs(outermost - edge["x0"]) > 15:
                sides.add((outermost, min(tops), outermost, max(tops)))
    return sorted(sides)


def _open_foot(edges: list[dict[str, Any]]) -> list[Rect]:
    """A table that runs on to the next page has no rule at its foot, where its upright rules end together."""
    across = [edge for edge in edges if edge["orientation"] == "h"]
    loose: dict[int, list[list[float]]] = defaultdict(list)
    for edge in (edge for edge in edges if edge["orientation"] == "v"):
        met = _rules_met(edge, across)
        has_header = len(met) > 1 and any(abs(rule["top"] - edge["top"]) < 4 for rule in met)
        if has_header and all(edge["bottom"] - rule["top"] > 8 for rule in met):
            loose[round(edge["bottom"])].append([rule[end] for rule in met for end in ("x0", "x1")])
    return [(min(map(min, xs)), y, max(map(max, xs)), y) for y, xs in loose.items() if len(xs) > 1]


def _rules_met(upright: dict[str, Any], across: list[dict[str, Any]]) -> list[dict[str, Any]]:
    level = (rule for rule in across if upright["top"] - 4 < rule["top"] < upright["bottom"] + 4)
    return [rule for rule in level if rule["x0"] - 3 < upright["x0"] < rule["x1"] + 3]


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
    """A grid may rule its columns and not its rows. Then each printed row of figures starts a row."""
    printed = rows_of([line for cell in cells for line in cell])
    counts = [sum(map(_is_whole_figure, row)) for row in printed]
    most = max((sum(map(_is_whole_figure, cell)) for cell in cells), default=0)
    full = sum(count > 1 for count in counts)
    has_leaders = sum(any(line.text == "." or line.text.count(_LEADER) > 1 for line in row) for row in printed) > 1
    if not (most >= max(3, len(printed) / 2) or (full >= max(2, len(printed) / 2.5) and counts[0] > 1) or has_leaders):
        return [cells]
    rows: Rows = []
    for row, count in zip(printed, counts, strict=True):
        own = [[line for line in cell if line in row] for cell in cells]
        pairs = [(above, cell) for above, cell in zip(rows[-1], own, strict=True) if cell] if rows else []
        # A label that runs on is indented under its first line.
        if pairs and count < 2 and all(above and 4 < cell[0].x0 - above[0].x0 < 16 for above, cell in pairs):
            rows[-1] = [above + cell for above, cell in zip(rows[-1], own, strict=True)]
        else:
            rows.append(own)
    return rows


def _is_whole_figure(line: Line) -> bool:
    """The first half of a range, as in a narrow header, is not."""
    text = line.text.rstrip(". ")
    return bool(text) and is_figure(text) and not re.search(r"\d ?[-–]$", text.replace("-0-", ""))
