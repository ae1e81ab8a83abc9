"""Repairs that need the place of each character: text that is overprinted, struck out, fused or right to left.

MuPDF is slower to give characters than spans, so each repair has a quick test of whether a page needs it.
"""

import bisect
import itertools
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

import pymupdf

from kg.extraction.pdf.page import RIGHT_TO_LEFT, STRUCK, Line, Rect, is_right_to_left

Character = dict[str, Any]

# "10,00010,050"
_FUSED_NUMBERS = re.compile(r"\d,\d{4,6},\d{3}")
# In type sizes.
_LEAST_GAP = 0.1
_MIRRORED = str.maketrans("()[]{}«»", ")(][}{»«")
# Latin words and numbers, with what stands between them: "ISO 9001", "12.5%".
_LEFT_TO_RIGHT_RUN = re.compile(r"%?(?:L(?:[LD .]*[LD])?|D(?:\.?D)*(?:[LD .]*L)?)")


def needs_repair(pieces: list[Line], strokes: list[Rect]) -> bool:
    return bool(strokes) or _is_overprinted(pieces) or any(map(_is_misread, pieces))


def _is_misread(piece: Line) -> bool:
    return bool(RIGHT_TO_LEFT.search(piece.text) or ("," in piece.text and _FUSED_NUMBERS.search(piece.text)))


def repaired(blocks: list[Any], strokes: list[Rect]) -> list[Any]:
    """Text given character by character, as text again."""
    drawn: dict[str, list[tuple[float, float]]] = {}
    for line in _lines(blocks):
        for span in line["spans"]:
            _drop_overprint(span, drawn)
        line["spans"] = [span for span in line["spans"] if span["chars"]]
        for span in line["spans"]:
            lefts, tops, rights, bottoms = zip(*(character["bbox"] for character in span["chars"]), strict=True)
            span["bbox"] = min(lefts), min(tops), max(rights), max(bottoms)
            text = "".join(character["c"] for character in span["chars"])
            if RIGHT_TO_LEFT.search(text):
                span["chars"] = _in_reading_order(span["chars"])
            elif re.fullmatch(r"[\d,. ]+", text):
                span["chars"] = _with_spaces(span["chars"], span["size"])
            span["text"] = _with_strikes(span, strokes)
        for span, following in itertools.pairwise(line["spans"]):
            is_apart = following["bbox"][0] - span["bbox"][2] > _LEAST_GAP * span["size"]
            if is_apart and (span["text"][-1] + following["text"][0]).isdecimal():
                span["text"] += " "
    return blocks


def _lines(blocks: list[Any]) -> Iterator[Any]:
    for block in blocks:
        yield from block["lines"] if "lines" in block else _lines(block.get("blocks", []))


def _is_overprinted(pieces: list[Line]) -> bool:
    """Whether text is drawn again a hair's breadth away, to look bold."""
    seen = sorted((piece.text[:3], piece.x0, piece.baseline) for piece in pieces)
    return any(a[0] == b[0] and abs(a[1] - b[1]) < 1.5 and abs(a[2] - b[2]) < 1.5 for a, b in itertools.pairwise(seen))


def _drop_overprint(span: Any, drawn: dict[str, list[tuple[float, float]]]) -> None:
    kept, near = [], span["size"] / 10
    for character in span["chars"]:
        (x, y), places = character["origin"], drawn.setdefault(character["c"], [])
        # The letters of one glyph, after its first, have no width and share a place.
        if not _width(character) or not any(abs(x - a) < near and abs(y - b) < near for a, b in places):
            places.append((x, y))
            kept.append(character)
    if len(kept) < len(span["chars"]):
        span["flags"] |= pymupdf.TEXT_FONT_BOLD
    span["chars"] = kept


def _width(character: Character) -> float:
    return float(character["bbox"][2] - character["bbox"][0])


def _with_spaces(digits: list[Character], size: float) -> list[Character]:
    """The digits of one number touch. Those of two may stand closer than MuPDF takes for a space."""
    spaced = digits[:1]
    for before, digit in itertools.pairwise(digits):
        if digit["bbox"][0] - before["bbox"][2] > _LEAST_GAP * size and (before["c"] + digit["c"]).isdecimal():
            spaced.append(digit | {"c": " "})
        spaced.append(digit)
    return spaced


def strokes_through(pieces: list[Line], rules: list[Rect]) -> list[Rect]:
    """The rules that run through the middle of words, and hardly beyond them."""
    by_height = sorted((piece for piece in pieces if piece.upright), key=lambda piece: piece.baseline)
    heights = [piece.baseline for piece in by_height]
    strokes = []
    for x0, y0, x1, y1 in (rule for rule in rules if rule[2] - rule[0] > 3):
        y = (y0 + y1) / 2
        near = by_height[bisect.bisect(heights, y + 0.8) : bisect.bisect(heights, y + 12)]
        crossed = [p for p in near if 0.15 * p.size < p.baseline - y < 0.48 * p.size and y1 - y0 < 0.2 * p.size]
        if crossed and sum(max(0, min(x1, piece.x1) - max(x0, piece.x0)) for piece in crossed) > 0.7 * (x1 - x0):
            strokes.append((x0, y, x1, y))
    return strokes


def _with_strikes(span: Any, strokes: list[Rect]) -> str:
    own = [stroke for stroke in strokes if 0.15 < (span["origin"][1] - stroke[1]) / span["size"] < 0.48]

    def is_struck(character: Character) -> bool:
        return any(x0 < (character["bbox"][0] + character["bbox"][2]) / 2 < x1 for x0, _, x1, _ in own)

    text = ""
    for struck, run in itertools.groupby(span["chars"], key=is_struck):
        words = "".join(character["c"] for character in run)
        is_marked = struck and any(map(str.isalnum, words))
        text += words.replace(words.strip(), f"{STRUCK}{words.strip()}{STRUCK}") if is_marked else words
    return text


def _in_reading_order(characters: list[Character]) -> list[Character]:
    """MuPDF reverses each run of right-to-left letters. That turns a ligature around, and strands punctuation."""
    glyphs = _glyphs(characters)
    if is_right_to_left("".join(character["c"] for character in characters)):
        glyphs.sort(key=lambda glyph: -max(character["bbox"][2] for character in glyph))
        for run in _LEFT_TO_RIGHT_RUN.finditer("".join(_direction(glyph[0]["c"]) for glyph in glyphs)):
            glyphs[run.start() : run.end()] = glyphs[run.start() : run.end()][::-1]
    ordered = [character for glyph in glyphs for character in glyph]
    brackets = [character["c"] for character in ordered if character["c"] in "()[]"]
    is_mirrored = len(brackets) > 1 and brackets[0] in ")]" and brackets[-1] in "(["
    for character in ordered:
        # A joined form of an Arabic letter becomes the letter.
        letter = unicodedata.normalize("NFKC", character["c"]) if character["c"] >= "\ufb1d" else character["c"]
        character["c"] = letter.translate(_MIRRORED) if is_mirrored else letter
    return ordered


def _glyphs(characters: list[Character]) -> list[list[Character]]:
    """Each glyph's letters. Those without width go with the neighbour at whose right edge they stand."""
    glyphs: list[list[Character]] = []
    waiting: list[Character] = []
    for character in characters:
        if not _width(character):
            waiting.append(character)
            continue
        is_ligature = waiting and abs(waiting[0]["bbox"][0] - character["bbox"][2]) < 0.1
        if not glyphs or (is_ligature and RIGHT_TO_LEFT.match(character["c"])):
            glyphs.append([character, *waiting[::-1]])
        else:
            glyphs[-1] += waiting
            glyphs.append([character])
        waiting = []
    return [*glyphs[:-1], (glyphs[-1] if glyphs else []) + waiting]


def _direction(character: str) -> str:
    kind = unicodedata.bidirectional(character[0])
    return {"L": "L", "EN": "D", "AN": "D", "CS": ".", "ES": ".", "ET": "%", "WS": " "}.get(kind, "R")
