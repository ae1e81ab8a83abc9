"""Sort a paper's paragraphs by their type: headings, equations, footnotes and side bars."""

import itertools
import re
from collections import Counter

from kg.extraction.blocks import RUN_IN, Link, note_anchor
from kg.extraction.pdf.page import Line, has_letters
from kg.extraction.pdf.paragraphs import Paragraph
from kg.families.paper.sections import ABSTRACT, STANDARD, is_references
from kg.graph.topics import SECTION_NUMBER, without_number
from kg.text.fields import expand_range, field_ranges
from kg.text.sentences import ends_sentence

_RELATION = re.compile(r"[=≤≥<>≈∝∑∫≡∼→¼]|\(\d{1,3}[a-z]?\)$")
_MARK = re.compile(r"\d{1,2}|[*∗†‡§¶]{1,2}")
_CAPITALISED = re.compile(r"[^\W\d_a-z].*[^\W\d]{2}")


class Typography:
    def __init__(self, paragraphs: list[Paragraph], body_size: float) -> None:
        self._size = body_size
        lines = [line for paragraph in paragraphs for line in paragraph.lines if abs(line.size - body_size) < 0.3]
        self._font = Counter(line.font for line in lines).most_common(1)[0][0] if lines else ""

    def is_body(self, paragraph: Paragraph) -> bool:
        is_prose = any(line.words > 5 for line in paragraph.lines)
        return is_prose and not paragraph.rows and paragraph.size > 0.92 * self._size and paragraph.role != "caption"

    def heading_rank(self, paragraph: Paragraph, following: list[Paragraph]) -> float | None:
        """A heading is short, is set in other type than the text, and has text or another heading after it."""
        text, lines, size = paragraph.text, paragraph.lines, paragraph.size
        if paragraph.rows or paragraph.role or not lines[0].upright:
            return None
        if len(paragraph.printed_rows()) > 3 or text.count(" ") > 22:
            return None
        # In a list of contents, a page number stands across from the heading.
        ends_in_number = re.search(r" \d{1,3}$", text) and len(lines) > 1 and lines[-1].text.isdigit()
        if ends_in_number or any(p.text.isdigit() and p.lines[0].same_row(lines[-1]) for p in following[:1]):
            return None
        if is_references(text):
            return self._rank(paragraph)
        spans = [span for line in lines for span in line.spans if has_letters(span.text)]
        stands_out = size > 1.08 * self._size or text.isupper() or all(span.font != self._font for span in spans)
        if not stands_out or not _CAPITALISED.match(without_number(text)) or re.search(r"[=@]|[,;]$", text):
            return None
        if text.isupper() and " " not in text and lines[0].y0 < 70 and not STANDARD.fullmatch(text):
            return None
        if STANDARD.fullmatch(without_number(text)) and size > 0.75 * self._size:
            return self._rank(paragraph)
        flow = [other for other in following if not other.rows and other.role not in ("caption", "footnote")][:3]
        is_sentence = text.endswith(".") and ends_sentence(text) and not SECTION_NUMBER.match(text)
        if is_sentence or not flow:
            return None
        heads_body = any(map(self.is_body, flow[:2])) or (SECTION_NUMBER.match(text) and lines[0].bold)
        heads_small_print = lines[0].bold and abs(flow[0].size - size) < 0.6 and flow[0].lines[0].words > 4
        is_heading = (heads_body and size > 0.88 * self._size) or (heads_small_print and lines[0].page > 1)
        return self._rank(paragraph) if is_heading else None

    def _rank(self, paragraph: Paragraph) -> float:
        first = paragraph.lines[0]
        by_size = RUN_IN - 1 - min(round(paragraph.size * 2) / 2, 80)
        by_style = by_size + (0.1 if first.italic else 0) + (0 if first.bold else 0.2)
        return by_style - 0.05 if paragraph.text.isupper() else by_style

    def mark_asides(self, paragraphs: list[Paragraph]) -> list[Paragraph]:
        """Small print in the body is a footnote if it starts with a mark, and otherwise a side bar."""
        marked: list[Paragraph] = []
        openings = (at for at, p in enumerate(paragraphs[:-1]) if ABSTRACT.match(p.text))
        abstract = next((paragraphs[at + 1 if paragraphs[at].role == "heading" else at] for at in openings), None)
        for paragraph in paragraphs:
            is_small = paragraph.size < 0.92 * self._size and not paragraph.rows and not paragraph.role
            first = paragraph.lines[0]
            is_abstract_size = abstract and abs(abstract.size - paragraph.size) < 0.2
            in_abstract = abstract and is_abstract_size and 0 <= first.y0 - abstract.lines[0].y0 < 300
            if not first.upright:
                paragraph.role = "margin"
            elif is_small and _mark_of(first):
                cuts = [at for at, line in enumerate(paragraph.lines) if _mark_of(line)]
                marked += [Paragraph(paragraph.lines[a:b], "footnote") for a, b in itertools.pairwise([*cuts, None])]
                continue
            elif is_small and marked and _continues_footnote(marked[-1], paragraph):
                marked[-1].lines += paragraph.lines
                continue
            elif is_small and first.page == 1 and not in_abstract:
                paragraph.role = "margin"
            marked.append(paragraph)
        return marked

    def join_equations(self, paragraphs: list[Paragraph], headings: set[Paragraph]) -> list[Paragraph]:
        """A displayed equation comes apart into its fractions, limits and number. Put each together again."""
        joined: list[Paragraph] = []
        for is_formula, group in itertools.groupby(paragraphs, key=lambda p: p not in headings and _is_formula(p)):
            run = list(group)
            lines = [line for paragraph in run for line in paragraph.lines]
            is_equation = is_formula and any(_RELATION.search(line.text) for line in lines)
            joined += [Paragraph(lines, "equation")] if is_equation else run
        return joined


def _continues_footnote(note: Paragraph, paragraph: Paragraph) -> bool:
    is_unfinished = note.role == "footnote" and not ends_sentence(note.text)
    return is_unfinished and 0 <= paragraph.lines[0].y1 - note.lines[-1].y1 < 1.6 * paragraph.size


def _is_formula(paragraph: Paragraph) -> bool:
    if paragraph.rows or paragraph.role:
        return False
    words = re.findall(r"(?<![^\s(])[A-Za-z][a-z]{2,}(?=[\s,.;:]|$)", paragraph.text)
    return len(words) <= 1 or (len(words) < 0.2 * len(paragraph.text.split()) and len(words) < 6)


def _mark_of(line: Line) -> str:
    first = line.spans[0]
    is_raised = first.raised or first.size < 0.85 * line.size or not has_letters(first.text)
    match = _MARK.fullmatch(first.text.strip()) if is_raised and len(line.spans) > 1 else None
    return match[0] if match else ""


def link_marks(paragraphs: list[Paragraph], *, cites_by_superscript: bool) -> None:
    """Link each raised mark to its footnote on that page, or else to the entries that it numbers."""
    notes = {(p.lines[0].page, _mark_of(p.lines[0])): p.lines[0] for p in paragraphs if p.role == "footnote"}
    for line in (line for paragraph in paragraphs if not paragraph.role for line in paragraph.lines):
        for before, span in itertools.pairwise(line.spans):
            mark, word = span.text.strip(), re.search(r"\S*[A-Za-z]{3}\S*\s?$|\)[.,]?$", before.text)
            if not (span.raised and word):
                continue
            label = f"{word[0].strip()}{mark}"
            if note := notes.get((line.page, mark)):
                line.links.append(Link(label, anchor=note_anchor(note)))
            elif cites_by_superscript and re.fullmatch(r"[\d,–\- ]+", mark):
                numbers = [number for ends in field_ranges(mark.replace(",", ", ")) for number in expand_range(*ends)]
                line.links += [Link(label, anchor=f"reference{number}") for number in numbers]
