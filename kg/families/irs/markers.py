"""Cut a face's printed lines into pieces, and tell which of those are the numbers of its fields."""

import itertools
import re
from dataclasses import replace

from kg.extraction.pdf.page import Line, Span, has_letters, split_line, text_of

_MARKER = re.compile(r"(\d{1,2}) ?([a-z])?|([a-z]|[A-Z]\d?)")
_LEADING_MARKER = re.compile(r"(\d{1,2} ?[a-z]?|[a-zA-Z]) {2,}(?=\S)")
_LEADERS = re.compile(r"(?:\s+\.){2,}|\.{4,}|\s+\.$|\(\s*\)")
# Other issuers print "7." or "7a" in plain type, at the start of a line and again after its dot leaders.
_PLAIN_MARKER = re.compile(r"(\d{1,3}[a-z]?)\.?|([a-z])\.")
_CLOSING_MARKER = re.compile(r"(?<=\.\.\.)(?=\d{1,3}[a-z]?\.?\s*$)")
_STEP = re.compile(r"Step (\d):?|(\d)?\(([a-z])\)")
# The cents that are printed in a space for whole dollars.
_FILLER = re.compile(r"[., ]*0 0|\.00")


def clean(text: str) -> str:
    return " ".join(_LEADERS.sub(" ", text).split())


def bold_markers(lines: list[Line]) -> tuple[list[Line], dict[Line, str]]:
    """The pieces, and the number or letter of those that may be a field's. The IRS sets them in bold."""
    pieces = [piece for line in lines for piece in _pieces(line)]
    return pieces, {p: p.text.replace(" ", "") for p in pieces if p.bold and p.size < 11 and _MARKER.fullmatch(p.text)}


def plain_markers(lines: list[Line]) -> tuple[list[Line], dict[Line, str]]:
    pieces = [piece for line in lines for part in _cut_off_numbers(line) for piece in _pieces(part)]
    matches = ((piece, _PLAIN_MARKER.fullmatch(piece.text)) for piece in pieces if piece.size < 14)
    return pieces, {piece: match[1] or match[2] for piece, match in matches if match}


def step_markers(lines: list[Line]) -> tuple[list[Line], dict[Line, str]]:
    """For a form that counts "Step 4:", "(a)", and "4(a)" beside the amount."""

    def is_cut(before: Line, after: Line) -> bool:
        opens = before.bold and (_is_first(before, line) or before.text[0].isdigit()) and _STEP.fullmatch(before.text)
        return bool(opens or (after.bold and re.fullmatch(r"\d\([a-z]\)", after.text)))

    parts = []
    for line in lines:
        parts += split_line(line, is_cut)
    pieces, markers = bold_markers(parts)
    matches = ((piece, _STEP.fullmatch(piece.text)) for piece in pieces if piece.bold)
    return pieces, markers | {piece: "".join(filter(None, match.groups())) for piece, match in matches if match}


def _is_first(word: Line, line: Line) -> bool:
    return line.text.startswith(f"{word.text} ") and word.x0 < line.x0 + 2.5 * line.size


def _cut_off_numbers(line: Line) -> list[Line]:
    spans = [replace(span, text=_CLOSING_MARKER.sub(" ", span.text)) for span in line.spans]
    for span, following in itertools.pairwise(spans):
        if span.text.endswith("...") and following.text[0].isdigit():
            span.text += " "
    line = replace(line, spans=spans, text=text_of(spans))
    last = line.text.rpartition(" ")[2]

    def is_cut(before: Line, after: Line) -> bool:
        opens = _is_first(before, line) and _PLAIN_MARKER.fullmatch(before.text) and not after.text[0].islower()
        is_apart = before.text.endswith(".") or after.x0 - before.x1 > 0.5 * line.size or before.bold != after.bold
        closes = before.text.endswith("..") and after.text == last and _PLAIN_MARKER.fullmatch(last)
        return bool((opens and is_apart) or closes)

    return split_line(line, is_cut)


def _pieces(line: Line) -> list[Line]:
    """Cut a printed line before and after each bold field number in it, and drop its dot leaders."""
    if not has_letters(line.text) or (len(line.text) == 1 and line.size < 5) or _FILLER.fullmatch(line.text):
        return []
    groups: list[list[Span]] = [[]]
    spans = _join_number_and_letter([part for span in line.spans for part in _split_marker(span)])
    for index, span in enumerate(spans):
        before = spans[index - 1] if index else None
        apart = before is None or span.x0 - before.x1 > 0.8 * span.size or before.text.endswith("  ")
        following = spans[index + 1].text if index + 1 < len(spans) else ""
        spaced = span.text.endswith("  ") or following.startswith("  ")
        is_small_number = span.size < 7.5 and span.text.strip().isdigit() and following[:1].isupper()
        if span.bold and _MARKER.fullmatch(span.text.strip()) and (apart or spaced or is_small_number):
            groups += [[span], []]
        else:
            groups[-1].append(span)
    worded = [(group, text) for group in groups if has_letters(text := clean(text_of(group)))]
    return [replace(line, spans=group, x0=group[0].x0, x1=_right_edge(group), text=text) for group, text in worded]


def _split_marker(span: Span) -> list[Span]:
    match = _LEADING_MARKER.match(span.text) if span.bold else None
    if not match:
        return [span]
    middle = span.x0 + 0.6 * span.size * len(match[1])
    return [replace(span, text=match[0], x1=middle), replace(span, text=span.text[match.end() :], x0=middle + 3)]


def _join_number_and_letter(spans: list[Span]) -> list[Span]:
    number = spans[0].text.strip() if len(spans) > 1 else ""
    if number.isdigit() and spans[1].bold and re.fullmatch(r"[a-z]", spans[1].text.strip()):
        return [replace(spans[0], text=number + spans[1].text, x1=spans[1].x1), *spans[2:]]
    return spans


def _right_edge(spans: list[Span]) -> float:
    return next((span.x1 for span in reversed(spans) if has_letters(span.text)), spans[-1].x1)
