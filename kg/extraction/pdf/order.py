"""Reading order for a page without tags.

Most typesetters draw text in reading order, and know better than any guess. Where the page shows that one
did not, the order comes from a recursive XY-cut (Nagy and Seth, 1984) that prefers columns to rows.
"""

from bisect import bisect_left, bisect_right

from kg.extraction.pdf.page import Line, bounds, rows_of
from kg.text.sentences import LIST_LABEL

_GUTTER = 5.0
_PROSE_WORDS = 4


def reading_order(lines: list[Line], *, trust_drawing: bool) -> list[Line]:
    if trust_drawing and _drawn_in_order(lines):
        return lines
    return _cut([line for line in lines if line.upright]) + [line for line in lines if not line.upright]


def _drawn_in_order(lines: list[Line]) -> bool:
    prose = [line for line in lines if line.words >= _PROSE_WORDS and line.upright]
    by_height = sorted(prose, key=lambda line: line.baseline)
    heights = [line.baseline for line in by_height]
    followed = strayed = 0
    runs: list[list[Line]] = [[]]
    for line, following in zip(prose, [*prose[1:], None], strict=False):
        top, bottom = line.baseline + line.size / 2, line.baseline + 1.6 * line.size
        near = by_height[bisect_left(heights, top) : bisect_right(heights, bottom)]
        below = [other for other in near if line.overlap(other) > 20]
        runs[-1].append(line)
        if following in below:
            followed += 1
        else:
            strayed += 1 if below else 0
            runs.append([])
    return strayed <= 0.25 * (followed + strayed) and not _inverted([run for run in runs if len(run) >= 3])


def _inverted(runs: list[list[Line]]) -> bool:
    """Whether a paragraph is drawn after one of the same type that stands under it or to its right."""
    rects = [(bounds(run), run[1].size) for run in runs]
    for index, (first, size) in enumerate(rects):
        for later, later_size in rects[index + 1 :]:
            if abs(size - later_size) > 0.3:
                continue
            same_column = abs(first[0] - later[0]) < 20 and abs(first[2] - later[2]) < 40
            side_by_side = min(first[3], later[3]) - max(first[1], later[1]) > size
            if (same_column and later[3] <= first[1]) or (side_by_side and later[2] < first[0]):
                return True
    return False


def _cut(lines: list[Line]) -> list[Line]:
    for gutter in _gutters(lines):
        left, right = [line for line in lines if line.x0 < gutter], [line for line in lines if line.x0 >= gutter]
        if _is_column(left) and _is_column(right):
            return _cut(left) + _cut(right)
    zones = _zones(rows_of(lines))
    if len(zones) > 1:
        return [line for zone in zones for line in _cut(zone)]
    return [line for row in rows_of(lines) for line in _mend_row(row)]


def _gutters(lines: list[Line]) -> list[float]:
    gutters, edge = [], None
    for line in sorted(lines, key=lambda line: line.x0):
        if edge is not None and line.x0 - edge >= _GUTTER:
            gutters.append(line.x0)
        edge = line.x1 if edge is None else max(edge, line.x1)
    return gutters


def _is_column(lines: list[Line]) -> bool:
    """Columns of prose are read downwards; those of a table are read across."""
    prose = sum(line.words >= _PROSE_WORDS or len(line.text) > 24 for line in lines)
    return prose >= max(2, 0.3 * len(lines))


def _zones(rows: list[list[Line]]) -> list[list[Line]]:
    """Split at the rows that cross the page's clearest gutter, so that what is left between them has columns."""
    starts = {round(line.x0) for row in rows for line in row[1:] if line.words >= _PROSE_WORDS}

    def crosses(row: list[Line], x: float) -> bool:
        return any(line.x0 < x - 1 and line.x1 > x - _GUTTER for line in row)

    def parts(x: float) -> int:
        return sum(row[0].x0 < x - 1 <= row[-1].x0 and not crosses(row, x) for row in rows)

    if not starts:
        return []
    gutter = max(sorted(starts), key=parts)
    zones: list[list[Line]] = []
    crossing = None
    for row in rows:
        if crosses(row, gutter) != crossing:
            zones.append([])
            crossing = crosses(row, gutter)
        zones[-1] += row
    return zones


def _mend_row(row: list[Line]) -> list[Line]:
    mended = row[:1]
    for line in row[1:]:
        last = mended[-1]
        if line.x0 - last.x1 < (2.5 if LIST_LABEL.fullmatch(last.text) else 0.7) * line.size:
            last.extend(line)
        else:
            mended.append(line)
    return mended
