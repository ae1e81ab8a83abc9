"""Group a page's lines into paragraphs, by their tags where those exist and by their layout always."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass, field

from kg.extraction.pdf.page import LEADER, Line, Rows, has_letters, rows_of
from kg.text.sentences import BULLETS, LIST_LABEL, ends_sentence

_ITEM_END = re.compile(r"(?:[;,]|[;,] (?:and|or|plus|minus))$")


@dataclass(slots=True, eq=False)
class Paragraph:
    lines: list[Line]
    role: str = ""
    rows: Rows = field(default_factory=list)
    caption: list[Line] = field(default_factory=list)

    @property
    def size(self) -> float:
        return max(self.lines, key=lambda line: len(line.text)).size

    def printed_rows(self) -> list[list[Line]]:
        return rows_of(self.lines)

    @property
    def text(self) -> str:
        return " ".join([line.text for line in self.lines])


def line_spacing(lines: list[Line]) -> dict[float, float]:
    """The usual distance between baselines, for each type size."""
    seen: Counter[tuple[float, float]] = Counter()
    for above, line in itertools.pairwise(lines):
        size, step = line.size, line.baseline - above.baseline
        if size == above.size and 0.9 * size < step < 2.5 * size and above.words > 3 and not ends_sentence(above.text):
            seen[size, round(step, 0)] += 1
    return {size: spacing for (size, spacing), count in reversed(seen.most_common()) if count > 1}


def split_paragraphs(lines: list[Line], spacing: dict[float, float]) -> list[Paragraph]:
    paragraphs: list[Paragraph] = []
    for index, line in enumerate(lines):
        if paragraphs:
            current = paragraphs[-1].lines
            above = current[-1]
            column = [near.x1 for near in lines[max(0, index - 5) : index + 4] if abs(near.x0 - above.x0) < 30]
            if not _starts_paragraph(current, line, spacing, right_edge=max(column, default=above.x1)):
                current.append(line)
                continue
        paragraphs.append(Paragraph([line]))
    return paragraphs


def _starts_paragraph(current: list[Line], line: Line, spacing: dict[float, float], right_edge: float) -> bool:
    above = current[-1]
    if above.upright != line.upright:
        return True
    if above.same_row(line) and line.x0 > above.x0:
        return line.x0 - above.x1 > 12 * line.size and not LEADER.search(above.text + line.text)
    step = line.baseline - above.baseline
    if step < 0 or step > spacing.get(line.size, 1.25 * line.size) + 0.22 * line.size:
        return True
    first_of_row = next(piece for piece in current if piece.same_row(above))
    if line.x0 > above.x1 or line.x1 < first_of_row.x0 or line.text[0] in BULLETS:
        return True
    if abs(line.size - above.size) > 0.07 * line.size and min(len(line.text), len(above.text)) > 2:
        return True
    if line.tag.element and above.tag.element:
        return line.tag.element != above.tag.element and not _runs_on(above, line)

    word_would_fit = right_edge - above.x1 > _first_word_width(line) + line.size
    stopped = ends_sentence(above.text)
    if LIST_LABEL.match(line.text) and (stopped or word_would_fit or _ITEM_END.search(above.text)):
        return True
    if line.spans[0].raised and stopped:
        return True
    # A heading may differ from the text under it in nothing but its typeface.
    if word_would_fit and len(current) <= 2 and not line.text[0].islower() and not _fonts(above) & _fonts(line):
        return True
    if _starts_bold(line) and not _ends_bold(above) and (stopped or word_would_fit):
        return True
    if all(piece.bold for piece in current) and not _starts_bold(line) and has_letters(line.text):
        return not stopped and (word_would_fit or (line.text[0].isupper() and above.font != line.font))
    indent = line.x0 - first_of_row.x0
    hanging = len(current) == 1 and LIST_LABEL.match(above.text) is not None
    if LIST_LABEL.match(current[0].text) and len(current) > 1 and indent < -0.5 * line.size:
        return True
    return stopped and (word_would_fit or (indent > 0.6 * line.size and not hanging))


def _runs_on(above: Line, line: Line) -> bool:
    """Some producers tag each printed line as a paragraph."""
    is_mid_sentence = line.text[0].islower() and not ends_sentence(above.text)
    return is_mid_sentence and not LIST_LABEL.match(line.text) and not above.bold


def _first_word_width(line: Line) -> float:
    return (line.x1 - line.x0) * (len(line.text.partition(" ")[0]) + 1) / len(line.text)


def _fonts(line: Line) -> set[str]:
    return {span.font for span in line.spans if len(span.text) > 3}


def _starts_bold(line: Line) -> bool:
    return next((span.bold for span in line.spans if has_letters(span.text)), False)


def _ends_bold(line: Line) -> bool:
    return next((span.bold for span in reversed(line.spans) if has_letters(span.text)), False)


def mend_across_columns(paragraphs: list[Paragraph]) -> list[Paragraph]:
    """Rejoin a paragraph that a column end, a page end or a floating table or note cut in two."""
    mended: list[Paragraph] = []
    for paragraph in paragraphs:
        if not paragraph.rows and not paragraph.role and (open_one := _cut_short(mended, paragraph)):
            open_one.lines += paragraph.lines
        else:
            mended.append(paragraph)
    return mended


def _cut_short(earlier: list[Paragraph], rest: Paragraph) -> Paragraph | None:
    first, size = rest.lines[0], rest.size
    if LIST_LABEL.match(first.text) and not _reads_as_number(earlier, first):
        return None
    if _starts_bold(first) and not first.text[0].islower() and first.text[0] != "(":
        return None
    floats = 0
    for paragraph in reversed(earlier[-60:]):
        last = paragraph.lines[-1]
        if last.page < first.page - 3 or paragraph.role == "equation":
            break
        is_float = paragraph.rows or paragraph.role in ("caption", "footnote", "margin")
        same_size = abs(paragraph.size - size) <= 0.04 * size
        if is_float or (not same_size and (paragraph.size < size or first.text[0].islower())):
            floats += 1
            continue
        jumped = floats > 0 or last.page != first.page or first.baseline < last.baseline - size
        unfinished = not ends_sentence(last.text) and last.words > 2 and not LEADER.search(last.text)
        # One line over a table is its title, and does not run on under it.
        unfinished &= not (floats and len(paragraph.lines) == 1 and first.text[0].isupper())
        same_weight = not last.bold or first.text[0].islower()
        listed = LIST_LABEL.match(paragraph.lines[0].text) and _ITEM_END.search(last.text) and first.text[0].isupper()
        return paragraph if jumped and unfinished and same_weight and same_size and not listed else None
    return None


def _reads_as_number(earlier: list[Paragraph], line: Line) -> bool:
    """ "…on line" at the foot of one column and "12. Then…" at the head of the next."""
    before = earlier[-1].lines[-1].text if earlier else ""
    return line.text[0].isdigit() and bool(re.search(r"\b(?:line|box|page)$", before))
