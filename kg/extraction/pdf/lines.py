"""Turn MuPDF's text into whole printed lines, each with its style and its place among the PDF's tags."""

import functools
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pymupdf

from kg.extraction.pdf.page import BULLETS, LIST_LABEL, Line, Span, Tag, rows_of, text_of

_BOLD = re.compile(r"Bold|Bd|Blk|Black|Heavy|Demi|Dem$|Medi(?!um)|Semibold|BX\d|\.BI?\b|-BI?$", re.I)
_ITALIC = re.compile(r"Itali?|Obli|It$|TI\d|\.B?I\b")
_INLINE_TAGS = frozenset({"Span", "Link", "Reference", "Quote", "Code", "Em", "Strong", "Sub", "NonStruct", "Annot"})
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\ufeff\ud800-\udfff]")
# Glyphs with no Unicode value, and private ones that mean nothing outside their font.
_GARBLED = re.compile(f"(?![{BULLETS}])[\ufffd\ue000-\uf8ff]")
_BASE = re.compile(r"(?:\d|(?<![\w.])[a-z])$")
_EXPONENT = re.compile(r"^[−–-]?\d+")
_SUPERSCRIPTS = str.maketrans("0123456789−–-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻⁻")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"})


def read_pieces(page: int, blocks: list[Any]) -> tuple[list[Line], int]:
    """The pieces of text as they were drawn, and the number of characters left out for being garbled."""
    pieces, garbled = [], 0
    for tag, raw in _tagged_lines(blocks, Tag(), itertools.count(1)):
        for span in raw["spans"]:
            if not span["text"].isascii() or not span["text"].isprintable():
                span["text"], lost = _legible(span["text"])
                garbled += lost
        if line := _line(page, raw, tag):
            pieces.append(line)
    return pieces, garbled


def _legible(text: str) -> tuple[str, int]:
    """One unknown glyph is a symbol. Where there are many, what stands between them is not to be trusted either."""
    kept, unknown = _GARBLED.subn(" ", _INVISIBLE.sub("", text.translate(_LIGATURES)))
    if unknown > 1 and unknown > 0.4 * len(text.replace(" ", "")):
        return " ".join(
            word for word in kept.split() if len(word) > 3
        ) + " ", unknown if unknown > 3 or not kept.strip() else 0
    return kept, 0


def is_overprinted(pieces: list[Line]) -> bool:
    """Whether text is drawn again a hair's breadth away, to look bold."""
    seen = [(piece.text[:3], piece.x0, piece.baseline) for piece in pieces]
    return any(
        a[0] == b[0] and abs(a[1] - b[1]) < 1.5 and abs(a[2] - b[2]) < 1.5 for a, b in itertools.pairwise(sorted(seen))
    )


def without_overprint(blocks: list[Any]) -> list[Any]:
    """Text given character by character, as text again, with each character kept once."""
    drawn: dict[str, list[tuple[float, float]]] = {}
    for _, line in _tagged_lines(blocks, Tag(), itertools.count(1)):
        for span in line["spans"]:
            kept = []
            for character in span["chars"]:
                (x, y), places, near = character["origin"], drawn.setdefault(character["c"], []), span["size"] / 10
                if not any(abs(x - a) < near and abs(y - b) < near for a, b in places):
                    places.append((x, y))
                    kept.append(character)
            span["text"] = "".join(character["c"] for character in kept)
            span["bbox"] = (*kept[0]["bbox"][:2], *kept[-1]["bbox"][2:]) if kept else span["bbox"]
            span["flags"] |= pymupdf.TEXT_FONT_BOLD * (len(kept) < len(span["chars"]))
    return blocks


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
        inner.cell = number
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
            # Flattened, a power or a footnote mark would change the number before it.
            if flags & 1 and spans and piece["size"] < 0.9 * spans[-1].size and _BASE.search(spans[-1].text):
                text = _EXPONENT.sub(lambda match: match[0].translate(_SUPERSCRIPTS), text)
            spans.append(Span(text, box[0], box[2], piece["size"], piece["font"], bold, italic, bool(flags & 1)))
    visible = [span for span in spans if span.size > 1]
    if main is None or not visible:
        return None
    size, baseline = round(main["size"], 1), main["origin"][1]
    upright = raw["dir"][0] > 0.9
    # Fonts claim all sorts of heights, so an upright line's comes from its size.
    y0, y1 = (baseline - 0.85 * size, baseline + 0.25 * size) if upright else (raw["bbox"][1], raw["bbox"][3])
    return Line(page, spans, visible[0].x0, y0, visible[-1].x1, y1, baseline, size, text_of(spans), tag, upright)


def join_pieces(pieces: list[Line]) -> list[Line]:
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


def join_scattered(lines: list[Line]) -> list[Line]:
    """Mend the lines whose italics or superscripts were drawn at another time than the rest."""
    absorbed: set[Line] = set()
    for row in rows_of([line for line in lines if line.upright]):
        last = row[0]
        for line in row[1:]:
            if line.x0 - last.x1 < 0.4 * min(line.size, last.size) and max(line.size, last.size) < 1.8 * min(
                line.size, last.size
            ):
                spans = sorted([*last.spans, *line.spans], key=lambda span: span.x0)
                last.extend(line)
                for span, following in itertools.pairwise(spans):
                    span.text += " " * (following.x0 - span.x1 > 0.15 * last.size)
                last.spans, last.text = spans, text_of(spans)
                absorbed.add(line)
            else:
                last = line
    return [line for line in lines if line not in absorbed]
