"""Captioned tables, figures and worksheets, which stand apart from the text that flows around them."""

import re

from kg.extraction.pdf.page import Line
from kg.extraction.pdf.paragraphs import Paragraph
from kg.extraction.pdf.tables import Rows, table_of

CAPTION = re.compile(
    r"(?:Table|TABLE|Figure|FIGURE|Fig\.|FIG\.|Worksheet|Exhibit|Chart) ?(?:[A-Z]?\d+|[A-Z]|[IVX]+)(?:[-.]\w+)?\b"
    r"(?![,)]| [a-z(])"
)
WORKSHEET = re.compile(r"(?!Instructions|How\b).{0,80}\bWorksheet\b(?! Instructions)")
_WORKSHEET_ROW = re.compile(r"\d{1,2}[a-z]?\.(?: |$)|.*(?:\. ?){4}")


def gather_floats(paragraphs: list[Paragraph], body_size: float) -> list[Paragraph]:
    """Make one table of each caption and what it heads, on one page."""
    kept: list[Paragraph] = []
    at = 0
    while at < len(paragraphs):
        head = paragraphs[at]
        at += 1
        is_caption = not head.rows and CAPTION.match(head.text) and head.lines[0].spans[0].bold
        is_worksheet = not head.rows and head.lines[0].bold and head.size > body_size and WORKSHEET.match(head.text)
        if is_caption or is_worksheet:
            members = _members(paragraphs[at:], body_size)
            members = max(members, _up_to_last_row(paragraphs[at:]) if is_worksheet else [], key=len)
            if members and (is_caption or any(m.rows or _WORKSHEET_ROW.match(m.text) for m in members)):
                kept.append(table_of(_rows(members), head.lines))
                at += len(members)
                continue
            head.role = "caption" if is_caption else head.role
        kept.append(head)
    return kept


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
        if not (
            paragraph.rows
            or set_apart
            or (not is_heading and (_WORKSHEET_ROW.match(paragraph.text) or len(paragraph.text) < 25))
        ):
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
        end = index + 1 if re.search(r"(?:\. ?){4}", paragraph.text) else end
    return following[:end]


def _rows(members: list[Paragraph]) -> Rows:
    rows: Rows = []
    last: Line | None = None
    for member in members:
        if member.rows:
            rows += member.rows
        elif last and last.same_row(member.lines[0]):
            rows[-1].append(member.lines)
        else:
            rows.append([member.lines])
        last = None if member.rows else member.lines[0]
    return rows
