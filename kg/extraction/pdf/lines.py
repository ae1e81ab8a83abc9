"""Turn MuPDF's text into whole printed lines, each with its style and its place among the PDF's tags."""

import functools
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pymupdf

from kg.extraction.pdf.numerals import mend_numerals
from kg.extraction.pdf.page import Line, Span, Tag, is_right_to_left, rows_of, text_of
from kg.text.sentences import BULLETS, LIST_LABEL

_BOLD = re.compile(r"Bold|Bd|Blk|Black|Heavy|Demi|Dem$|Medi(?!um)|Semibold|BX\d|\.BI?\b|-BI?$", re.I)
_ITALIC = re.compile(r"Itali?|Obli|It$|TI\d|\.B?I\b")
_INLINE_TAGS = frozenset({"Span", "Link", "Reference", "Quote", "Code", "Em", "Strong", "Sub", "NonStruct", "Annot"})
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\ufeff\ud800-\udfff]")
# Glyphs with no Unicode value, and private ones that mean nothing outside their font.
_GARBLED = re.compile(f"(?![{BULLETS}])[\ufffd\ue000-\uf8ff]")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"})


def read_pieces(page: int, blocks: list[Any]) -> tuple[list[Line], int]:
    """The pieces of text as they were drawn, and the number of characters left out for being garbled."""
    pieces: list[Line] = []
    garbled, stand_ins = 0, {}
    for tag, raw in _tagged_lines(blocks, Tag(), itertools.count(1)):
        for span in raw["spans"]:
            if not span["text"].isascii() or not span["text"].isprintable():
                span["text"], lost = _legible(span["text"])
                garbled += lost
        if line := _line(page, raw, tag):
            pieces.append(line)
        elif raw["spans"] and (first := raw["spans"][0])["size"] <= 1:
            stand_ins[first["text"].strip(), round(first["origin"][1])] = len(pieces) - 0.5, tag
    return _in_place_of(stand_ins, pieces) if stand_ins else pieces, garbled


def _in_place_of(stand_ins: dict[tuple[str, int], tuple[float, Tag]], pieces: list[Line]) -> list[Line]:
    """A list's labels may be drawn last, with a copy too small to see where each is to be read."""
    places = {}
    for at, piece in enumerate(pieces):
        places[piece], piece.tag = stand_ins.get((piece.text, round(piece.baseline)), (at, piece.tag))
    return sorted(pieces, key=places.__getitem__)


def _legible(text: str) -> tuple[str, int]:
    """One unknown glyph is a symbol. Where there are many, what stands between them is not to be trusted either."""
    kept, unknown = _GARBLED.subn(" ", _INVISIBLE.sub("", text.translate(_LIGATURES)))
    if unknown > 1 and unknown > 0.4 * len(text.replace(" ", "")):
        long_words = " ".join(word for word in kept.split() if len(word) > 3)
        return f"{long_words} ", unknown if unknown > 3 or not kept.strip() else 0
    return kept, 0


def _tagged_lines(blocks: list[Any], tag: Tag, numbers: Iterator[int]) -> Iterator[tuple[Tag, Any]]:
    for block in blocks:
        if "lines" in block:
            for line in block["lines"]:
                yield tag, line
        elif "blocks" in block:
            yield from _tagged_lines(block["blocks"], _enter(tag, block["std"], next(numbers)), numbers)


def _enter(tag: Tag, name: str, number: int) -> Tag:
    if name in _INLINE_TAGS:
        return tag
    inner = replace(tag, element=number)
    if name == "Table":
        inner.table = tag.table or number
    elif name == "TR":
        inner.row, inner.cell = number, 0
    elif name in ("TD", "TH"):
        inner.cell, inner.is_header = number, name == "TH"
    elif name == "Figure":
        inner.in_figure = True
    elif name[:1] == "H" and name[1:].isdigit():
        inner.heading = int(name[1:])
    return inner


@functools.cache
def _style(font: str, flags: int) -> tuple[bool, bool]:
    bold = bool(flags & pymupdf.TEXT_FONT_BOLD or _BOLD.search(font))
    return bold, bool(flags & pymupdf.TEXT_FONT_ITALIC or _ITALIC.search(font))


def _line(page: int, raw: Any, tag: Tag) -> Line | None:
    spans: list[Span] = []
    main, longest = None, 0
    for piece in raw["spans"]:
        text, flags, box = piece["text"], piece["flags"], piece["bbox"]
        length = len(text.strip(" ."))
        if piece["size"] > 1 and (length > longest or (main is None and text.strip())):
            main, longest = piece, length
        if spans and not text.strip():
            spans[-1].text += text
        elif text.strip():
            bold, italic = _style(piece["font"], flags)
            spans.append(Span(text, box[0], box[2], piece["size"], piece["font"], bold, italic, bool(flags & 1)))
    visible = [span for span in spans if span.size > 1]
    if main is None or not visible:
        return None
    size, baseline = round(main["size"], 1), main["origin"][1]
    upright = raw["dir"][0] > 0.9
    if len(spans) > 1 and upright:
        # MuPDF measures from a line's first letter, which may itself be raised.
        for span, piece in zip(spans, (piece for piece in raw["spans"] if piece["text"].strip()), strict=True):
            span.raised |= piece["origin"][1] < baseline - 0.15 * size and span.text.strip().isdigit()
    # Fonts claim all sorts of heights, so an upright line's comes from its size.
    y0, y1 = (baseline - 0.85 * size, baseline + 0.25 * size) if upright else (raw["bbox"][1], raw["bbox"][3])
    x0, x1 = min([span.x0 for span in visible]), max([span.x1 for span in visible])
    line = Line(page, spans, x0, y0, x1, y1, baseline, size, text_of(spans), tag, upright)
    if main["color"] or main["alpha"] < 255 or raw["dir"][1]:
        line.is_slanted = min(map(abs, raw["dir"])) > 0.15
        line.is_pale = main["alpha"] < 180 or sum(pymupdf.sRGB_to_rgb(main["color"])) > 3 * 140
    return line


def whole_lines(pieces: list[Line], *, is_tagged: bool) -> list[Line]:
    lines = _join_pieces(pieces) if is_tagged else _join_scattered(_join_pieces(pieces))
    for line in lines:
        mend_numerals(line)
        if len(line.spans) > 1 and is_right_to_left(line.text):
            _read_leftwards(line)
    return lines


def _read_leftwards(line: Line) -> None:
    line.spans.sort(key=lambda span: -span.x1)
    for span, following in itertools.pairwise(line.spans):
        if span.x0 - following.x1 > 0.15 * line.size:
            span.text += " "
    line.text = text_of(line.spans)


def _join_pieces(pieces: list[Line]) -> list[Line]:
    """Mend the lines that a link, a tag, a list label or wide justification broke."""
    lines: list[Line] = []
    for piece in pieces:
        last = lines[-1] if lines else None
        if last and last.upright and piece.upright and last.tag.cell == piece.tag.cell and last.same_row(piece):
            gap = (piece.x0 - last.x1) / max(piece.size, last.size)
            if -0.5 < gap < (2.5 if LIST_LABEL.fullmatch(last.text) else 0.7):
                last.extend(piece)
                continue
        lines.append(piece)
    return lines


def _join_scattered(lines: list[Line]) -> list[Line]:
    """Mend the lines whose italics or superscripts were drawn at another time than the rest."""
    absorbed: set[Line] = set()
    for row in rows_of([line for line in lines if line.upright]):
        last = row[0]
        for line in row[1:]:
            smaller, larger = sorted((line.size, last.size))
            if line.x0 - last.x1 < 0.4 * smaller and larger < 1.8 * smaller:
                spans = sorted([*last.spans, *line.spans], key=lambda span: span.x0)
                last.extend(line)
                for span, following in itertools.pairwise(spans):
                    if following.x0 - span.x1 > 0.15 * last.size:
                        span.text += " "
                last.spans, last.text = spans, text_of(spans)
                absorbed.add(line)
            else:
                last = line
    return [line for line in lines if line not in absorbed]
