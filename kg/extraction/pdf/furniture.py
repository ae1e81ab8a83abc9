"""Drop running heads, running feet and page numbers."""

import re
from collections import defaultdict

from kg.extraction.pdf.page import Line, Page, rows_of
from kg.text.figures import is_figure

_MARGIN = 0.15
_PAGE_NUMBER = re.compile(r"(?:page\s*)?[-–]?\s*(?:\d{1,4}|[ivx]{1,5})\s*[-–]?(?:\s*(?:of|/)\s*\d+)?", re.I)
_DATE = re.compile(r"[A-Z][a-z]{2} \d\d?, \d{4}")
_PRINTERS_NOTE = re.compile(r"\(continued(?: (?:on|from) .{0,50})?\)|Cat\. No\. \w+", re.I)


def drop_furniture(pages: list[Page]) -> None:
    """Remove the lines that recur in the margins, at a height where such lines are the rule."""
    margins = [line for page in pages for line in _margin_lines(page)]
    pages_with: dict[str, set[int]] = defaultdict(set)
    by_height: dict[int, list[Line]] = defaultdict(list)
    for line in margins:
        pages_with[_wording(line)].add(line.page)
        by_height[round(line.baseline / 2)].append(line)
    repeated = {wording for wording, numbers in pages_with.items() if wording and len(numbers) > 1}
    recurring = {line for line in margins if _is_page_number([line]) or _wording(line) in repeated}

    furniture = set()
    for height, lines in by_height.items():
        band = [line for near in range(height - 1, height + 2) for line in by_height.get(near, [])]
        running = [line for line in band if line in recurring]
        shown_on = {line.page for line in running}
        is_running_band = len(running) > 0.5 * len(band) and len(shown_on) >= 0.3 * len(pages)
        for line in lines:
            everywhere = line in recurring and len(pages_with[_wording(line)]) >= max(3, len(pages) / 3)
            # A chapter's name may run over one page only, beside the page number.
            beside = line.page > 1 and line.page in shown_on and len(running) > 0.8 * len(band)
            if (everywhere and _wording(line)) or (is_running_band and (line in recurring or beside)):
                furniture.add(line)
    for page in pages:
        furniture.update(_under_the_foot(page, furniture))
        page.lines = [line for line in page.lines if line not in furniture and not _PRINTERS_NOTE.fullmatch(line.text)]


def _under_the_foot(page: Page, furniture: set[Line]) -> list[Line]:
    """A chapter's name may wrap onto a second line of the running foot, and a cover has its date of printing there."""
    low = [line for line in page.lines if line.upright and line.y0 > (1 - _MARGIN / 2) * page.height]
    feet = [line for line in low if line in furniture]

    def is_second_line(line: Line) -> bool:
        return any(0 < line.baseline - foot.baseline < 1.5 * line.size and line.size == foot.size for foot in feet)

    return [line for line in low if _DATE.fullmatch(line.text) or is_second_line(line)]


def _margin_lines(page: Page) -> list[Line]:
    """The outermost rows, where a gap sets them off from the body, and text turned along an edge."""
    found = [line for line in page.lines if not line.upright and not 0.12 < line.x0 / page.width < 0.85]
    rows = rows_of([line for line in page.lines if line.upright])
    for ordered in (rows, rows[::-1]):
        for count, row in enumerate(ordered[:3], 1):
            if _MARGIN < row[0].baseline / page.height < 1 - _MARGIN and not _is_page_number(row):
                break
            if _is_table_row(row, ordered[count : count + 2], page):
                break
            gap = abs(ordered[count][0].baseline - row[0].baseline) if count < len(ordered) else page.height
            if gap > 1.45 * min(line.size for line in row) or (count == 1 and _is_page_number(row)):
                found += [line for outer in ordered[:count] for line in outer if line not in found]
    small_or_turned = [line for line in found if line.size < 13 or not line.upright]
    return [line for line in small_or_turned if not (line.tag.heading and line.bold and line.words > 1)]


def _is_table_row(row: list[Line], inner: list[list[Line]], page: Page) -> bool:
    """A long table's header recurs at the top of each page, and its rows differ only in their numbers."""
    if len(row) < 2 or not inner or abs(inner[0][0].baseline - row[0].baseline) > 3 * row[0].size:
        return False
    y, reach = row[0].baseline - 2, inner[0][0].baseline - 2
    sides = [rule for rule in page.rules if row[0].x1 <= rule[0] <= row[-1].x0 and rule[3] - rule[1] > 3]
    is_ruled = all(any(rule[1] < height < rule[3] for rule in sides) for height in (y, reach))
    is_tagged = len({line.tag.cell for line in row} - {0}) > 1
    brief_rows = (other for other in inner if len(other) >= len(row) and all(line.words <= 6 for line in other))
    has_cells_beside = any(is_figure(line.text) for other in brief_rows for line in other)
    has_page_number = len(row) == 2 and any(_is_page_number([line]) for line in row)
    return is_ruled or is_tagged or (has_cells_beside and not has_page_number)


def _is_page_number(row: list[Line]) -> bool:
    return len(row) == 1 and _PAGE_NUMBER.fullmatch(row[0].text) is not None


def _wording(line: Line) -> str:
    return re.sub(r"[\W\d]+", "", line.text)
