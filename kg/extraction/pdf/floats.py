"""Captioned tables, figures and worksheets, which stand apart from the text that flows around them."""

import itertools
import re
from dataclasses import replace

from kg.extraction.blocks import FROM_TAGS
from kg.extraction.pdf.page import LEADER, Line, Page, Rows, bounds, text_of
from kg.extraction.pdf.paragraphs import Paragraph
from kg.extraction.pdf.tables import table_of, unruled_rows

CAPTION = re.compile(
    r"(?:Table|TABLE|Figure|FIGURE|Fig\.|FIG\.|Worksheet|Exhibit|Chart) ?(?:[A-Z]?\d+|[A-Z]|[IVX]+)(?:[-.]\w+)?\b"
    r"(?![,)]| [a-z(])"
)
WORKSHEET = re.compile(r"(?!Instructions|How\b).{0,80}\bWorksheet\b(?! Instructions)")
_LABEL = re.compile(r"(?:Table|Figure|Worksheet|Appendix|Exhibit|Chart) [\w-]{1,6}\.")
_WORKSHEET_ROW = re.compile(r"\d{1,2}[a-z]?\.(?: |$)|.*(?:\. ?){4}")


def with_whole_captions(lines: list[Line]) -> list[Line]:
    """A caption's label may be tagged after the title beside it, and a worksheet's reminder as a heading."""
    absorbed = set()
    for part in lines:
        is_label = len(part.text) < 18 and _LABEL.fullmatch(part.text)
        if not is_label and part.text != "Keep for Your Records":
            continue
        level = [line for line in lines if line.same_row(part) and line is not part and line not in absorbed]
        if is_label and (title := next((line for line in level if 0 < line.x0 - part.x1 < 1.5 * line.size), None)):
            title.spans[:0], title.x0 = [*part.spans, replace(part.spans[-1], text=" ")], part.x0
            title.text = text_of(title.spans)
            absorbed.add(part)
        elif not is_label and any(line.x1 < part.x0 for line in level):
            part.tag = replace(part.tag, heading=0, in_figure=True)
    return [line for line in lines if line not in absorbed] if absorbed else lines


def gather_floats(paragraphs: list[Paragraph], body_size: float, page: Page) -> list[Paragraph]:
    """Make one table, or one figure, of each caption and what it describes, on one page."""
    kept = list(paragraphs)
    for head in paragraphs:
        if head.rows or head not in kept:
            continue
        following = kept[kept.index(head) + 1 :]
        if head.lines[0].bold and head.size > body_size and WORKSHEET.match(head.text):
            members = max(_members(following, body_size), _up_to_last_row(following), key=len)
            members = members if any(member.rows or _WORKSHEET_ROW.match(member.text) for member in members) else []
        elif _is_caption(head):
            head.role = "caption"
            is_tagged = page.confidence == FROM_TAGS
            members = _members(following, body_size) if is_tagged else _around(head, kept, body_size, page)
        else:
            continue
        if head.text.lower().startswith("fig"):
            head.lines += [line for member in members for line in member.lines]
        elif members:
            kept[kept.index(head)] = table_of(_rows(members, page), head.lines)
        kept = [paragraph for paragraph in kept if paragraph not in members]
    return kept


def _is_caption(paragraph: Paragraph) -> bool:
    """ "Table 2: Results", but not a sentence that starts "Table 2 shows"."""
    match = CAPTION.match(paragraph.text)
    if not match or paragraph.rows:
        return False
    return paragraph.lines[0].spans[0].bold or bool(re.match(r"[:.|—] |$| [A-Z]", paragraph.text[match.end() :]))


def _around(caption: Paragraph, paragraphs: list[Paragraph], body_size: float, page: Page) -> list[Paragraph]:
    """What stands over or under a caption, up to the next running text. Tables are captioned on either side."""
    x0, top, x1, bottom = bounds(caption.lines)
    rules = [rule for rule in page.rules if rule[2] - rule[0] > 80 and rule[0] < x1 and rule[2] > x0]
    near = [rule for rule in rules if top - 25 < rule[1] < bottom + 25]
    # The rule under a running head may be near too.
    near = [rule for rule in near if rule[1] > top] or near
    # A caption may stand in the margin, level with its table's top rule.
    level = (rule for rule in page.rules if abs(rule[1] - top) < 8)
    beside = [rule for rule in level if 0 < rule[0] - x1 < 60 and rule[2] - rule[0] > 30]
    near = near or [rule for rule in page.rules if beside and abs(rule[1] - beside[0][1]) < 1 and rule[0] > x1]
    left, right = min([x0, *(rule[0] for rule in near)]), max([x1, *(rule[2] for rule in near)])
    if right - left < 0.4 * page.width and abs((left + right) / 2 - page.width / 2) < 30:
        left, right = 0, page.width
    placed = [(bounds(other.lines), other) for other in paragraphs if other is not caption]
    placed = [(rect, other) for rect, other in placed if rect[0] < right + 5 and rect[2] > left - 5]
    is_figure = caption.text.lower().startswith("fig")

    def gather(candidates: list[tuple[float, float, Paragraph]], edge: float) -> list[Paragraph]:
        members = []
        for start, end, other in sorted(candidates, key=lambda candidate: candidate[0]):
            is_far = start - edge > (300 if is_figure else 4 * body_size)
            if is_far or other.role or other.caption or _is_running_text(other, body_size):
                break
            if not is_figure and _is_heading(other, caption, body_size):
                break
            members.append(other)
            edge = max(edge, end)
        return members

    under = gather([(rect[1], rect[3], other) for rect, other in placed if rect[1] > top - 2], bottom)
    over = gather([(-rect[3], -rect[1], other) for rect, other in placed if rect[3] < top + 2], -top)
    if is_figure:
        members = over or (under if caption.size > body_size else [])
    else:
        gap_under = min((line.y0 for member in under for line in member.lines), default=page.height) - bottom
        gap_over = top - max((line.y1 for member in over for line in member.lines), default=-page.height)
        cells = [sum(len(member.lines) for member in side) for side in (over, under)]
        members = over if cells[0] > 3 and (cells[1] <= 3 or gap_over < gap_under) else under
    return [paragraph for paragraph in paragraphs if paragraph in members]


def _is_heading(paragraph: Paragraph, caption: Paragraph, body_size: float) -> bool:
    is_large = paragraph.size > 1.04 * min(caption.size, body_size) and paragraph.size > 0.92 * body_size
    return paragraph.lines[0].bold and is_large and not paragraph.rows


def _is_running_text(paragraph: Paragraph, body_size: float) -> bool:
    if paragraph.rows:
        return False
    if _is_caption(paragraph):
        return True
    is_numbered_heading = paragraph.lines[0].bold and re.match(r"\d(?:\.\d)*\.? [A-Z][a-z]{2}", paragraph.text)
    rows = paragraph.printed_rows()
    prose = sum(len(row) == 1 and row[0].words >= 6 and row[0].x1 - row[0].x0 > 150 for row in rows)
    is_body_size = abs(paragraph.size - body_size) < 0.045 * body_size
    return is_body_size and (prose >= max(1, 0.5 * len(rows)) or bool(is_numbered_heading))


def _members(following: list[Paragraph], body_size: float) -> list[Paragraph]:
    """A float ends where the body's type, or a heading, resumes."""
    members: list[Paragraph] = []
    for paragraph in following:
        first = paragraph.lines[0]
        if paragraph.caption or (not paragraph.rows and first.spans[0].bold and CAPTION.match(paragraph.text)):
            break
        beside = first.words < 7 and (not members or first.same_row(members[-1].lines[0])) and first.x0 > 300
        set_apart = paragraph.size < 0.96 * body_size or beside or first.tag.in_figure
        is_heading = first.bold and paragraph.size > 1.04 * body_size
        may_be_row = not is_heading and (_WORKSHEET_ROW.match(paragraph.text) or len(paragraph.text) < 25)
        if not (paragraph.rows or set_apart or may_be_row):
            break
        members.append(paragraph)
    return members


def _up_to_last_row(following: list[Paragraph]) -> list[Paragraph]:
    """A worksheet may hold a chart in any type, so it runs to its last line to fill in, unless prose resumes."""
    end = prose = 0
    for index, paragraph in enumerate(following):
        prose = prose + len(paragraph.lines) if len(paragraph.lines) > 3 and not paragraph.rows else 0
        if prose > 9 or paragraph.caption or (paragraph.lines[0].bold and WORKSHEET.match(paragraph.text)):
            break
        end = index + 1 if LEADER.search(paragraph.text) else end
    return following[:end]


def _rows(members: list[Paragraph], page: Page) -> Rows:
    rows: Rows = []
    drawn = {line: index for index, line in enumerate(page.lines)}
    for has_grid, run in itertools.groupby(members, key=lambda member: bool(member.rows)):
        if has_grid:
            rows += [row for member in run for row in member.rows]
        else:
            lines = [line for member in run for line in member.lines]
            rows += unruled_rows(sorted(lines, key=lambda line: drawn.get(line, 0)))
    return rows
