"""What someone typed or ticked in a PDF's form fields, and the printed words that each entry belongs with."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pymupdf
from pymupdf import mupdf

from kg.extraction.pdf.page import Line, Page, Rect, Span, Tag, split_line, text_of
from kg.text.plain import match_key, storable

TICKED, UNTICKED = "☒", "☐"

_TICK_BOXES = (pymupdf.PDF_WIDGET_TYPE_CHECKBOX, pymupdf.PDF_WIDGET_TYPE_RADIOBUTTON)
_SIZE = 9.0
# In points, from a tick box to its label.
_BESIDE = 22


def _fields(page: pymupdf.Page) -> Iterator[tuple[int, Any]]:
    """Asked of MuPDF itself, since PyMuPDF's widgets take longer to make than the page takes to read."""
    document = mupdf.pdf_specifics(page.parent.this)
    for xref, kind, _ in page.annot_xrefs():
        if kind == pymupdf.PDF_ANNOT_WIDGET:
            yield xref, mupdf.pdf_load_object(document, xref)


def is_filled_in(page: pymupdf.Page) -> bool:
    """A value that the form's maker set, as a default or as a notice, does not count."""
    return any(
        (value := mupdf.pdf_field_value(field).strip()) not in ("", "Off")
        and not mupdf.pdf_field_flags(field) & pymupdf.PDF_FIELD_IS_READ_ONLY
        and value != mupdf.pdf_to_text_string(mupdf.pdf_dict_get_inheritable(field, pymupdf.PDF_NAME("DV"))).strip()
        for _, field in _fields(page)
    )


def is_annotated(page: pymupdf.Page) -> bool:
    return any(kind in (pymupdf.PDF_ANNOT_FREE_TEXT, pymupdf.PDF_ANNOT_INK) for _, kind, _ in page.annot_xrefs())


def take_entries(source: pymupdf.Page, pieces: list[Line], *, is_filled: bool) -> tuple[list[Line], list[Line]]:
    """The pieces without what the fields and buttons draw, and a line for each value and each tick box."""
    entered: list[Line] = []
    for xref, field in _fields(source):
        kind = mupdf.pdf_field_type(field)
        is_button, is_box = kind == pymupdf.PDF_WIDGET_TYPE_BUTTON, kind in _TICK_BOXES
        if not is_button and not (is_filled and (is_box or mupdf.pdf_field_value(field).strip())):
            continue
        # A notice that the form's maker put in a field is part of the page.
        is_read_only = mupdf.pdf_field_flags(field) & pymupdf.PDF_FIELD_IS_READ_ONLY
        if is_read_only and mupdf.pdf_field_value(field).count(" ") > 6:
            continue
        widget = source.load_widget(xref)
        area, value = tuple(widget.rect), _ticked(field) if is_box else _shown_value(widget)
        drawn = match_key(value)
        inside = (piece for piece in pieces if piece.inside(area))
        own = {p for p in inside if is_button or (len(p.text) == 1 if is_box else match_key(p.text) in drawn)}
        pieces = [piece for piece in pieces if piece not in own]
        if value and not is_button and mupdf.pdf_field_display(field) in (0, 2):
            entered.append(entered_line(source.number + 1, value, area))
    return pieces, entered


def _ticked(field: Any) -> str:
    """The buttons of a group share one value, so each button's own state tells."""
    state = mupdf.pdf_to_name(mupdf.pdf_dict_get(field, pymupdf.PDF_NAME("AS"))) or mupdf.pdf_field_value(field)
    return UNTICKED if state in ("", "Off") else TICKED


def _shown_value(widget: pymupdf.Widget) -> str:
    """A list may store a code and show a name."""
    names = {choice[0]: choice[1] for choice in widget.choice_values or () if not isinstance(choice, str)}
    value = str(widget.field_value or "")
    return storable(names.get(value, value))


def entered_line(page: int, text: str, area: Rect) -> Line:
    x0, y0, x1, y1 = area
    baseline = min((y0 + y1) / 2 + _SIZE / 3, y0 + 2 * _SIZE)
    return Line(page, [Span(text, x0, x1, _SIZE, "", False, False)], x0, y0, x1, y1, baseline, _SIZE, text, Tag())


def is_tick(entry: Line) -> bool:
    return entry.text in (TICKED, UNTICKED)


def is_level_with(entry: Line, line: Line) -> bool:
    return line.upright and entry.y0 - 2 < (line.y0 + line.y1) / 2 < entry.y1 + 2


def label_beside(box: Line, lines: list[Line]) -> Line | None:
    """A tick box's label is the nearer of the words after it and a few words before it."""
    level = [line for line in lines if is_level_with(box, line) and any(map(str.isalpha, line.text))]
    after = [(line.x0 - box.x1, line) for line in level if -4 < line.x0 - box.x1 < _BESIDE]
    before = [(box.x0 - line.x1 + 3, line) for line in level if -2 < box.x0 - line.x1 < _BESIDE and line.words <= 3]
    before = [pair for pair in before if not (after and pair[1].text.endswith(":"))]
    return min(after + before, key=lambda pair: pair[0])[1] if after or before else None


def cut_around(entries: list[Line], lines: list[Line]) -> list[Line]:
    """Cut each line where a value or a tick box stands in the middle of it."""
    return [part for line in lines for part in _cut(line, entries)] if entries else lines


def _cut(line: Line, entries: list[Line]) -> list[Line]:
    within = [e.x0 + 5 for e in entries if line.x0 < e.x0 and e.x1 < line.x1 and is_level_with(e, line)]

    def is_cut(before: Line, after: Line) -> bool:
        return any(before.x0 + before.x1 < 2 * x < after.x0 + after.x1 for x in within)

    return split_line(line, is_cut) if within else [line]


def mark(label: Line, box: Line) -> None:
    label.spans.insert(0, replace(label.spans[0], text=f"{box.text} "))
    label.text, label.word_edges = text_of(label.spans), None


def with_entries(page: Page) -> list[Line]:
    """A page's lines, with each tick before its label, and each value after the words to its left or over it."""
    lines = cut_around(page.entered, page.lines)
    for entry in sorted(page.entered, key=lambda entry: (round(entry.baseline), entry.x0)):
        if is_tick(entry) and (label := label_beside(entry, lines)):
            mark(label, entry)
            continue
        left = [line for line in lines if is_level_with(entry, line) and line.x1 < entry.x0 + 9]
        over = [line for line in lines if line.overlap(entry) > 0 and -9 < entry.y0 - line.y1 < 14]
        anchor = max(left, key=lambda line: line.x1, default=None)
        if over and (not anchor or anchor in page.entered or (entry.x0 - anchor.x1 > 30 and not anchor.tag.cell)):
            anchor = max(over, key=lambda line: line.y1)
        elif anchor:
            entry.baseline = anchor.baseline
        if anchor:
            entry.size, entry.tag = anchor.size, replace(anchor.tag, heading=0)
        entry.x1 = min(entry.x1, entry.x0 + 0.5 * entry.size * len(entry.text))
        lines.insert(lines.index(anchor) + 1 if anchor else len(lines), entry)
    return lines
