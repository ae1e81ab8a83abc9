"""What is printed among the text and is not read with it: watermarks, margin line numbers and drop caps."""

import itertools
import re
import statistics
from collections import Counter, defaultdict
from dataclasses import replace

from kg.extraction.pdf.page import Line, Page, split_line, text_of

_LEAST_NUMBERED_LINES = 5
_LEADING_NUMBER = re.compile(r"(\d{1,4})(?: |$)")
# "long" and "was" can start an English word, and "fter" and "ndeed" cannot.
_STARTS_A_WORD = re.compile(r"(?:[b-df-hj-np-tv-z]|[bcfgps]l|[bcdfgpt]r|[cstw]h|s[cmnptw]|str|kn|qu)[aeiouy][a-z]")
_COMMON_OPENINGS = frozenset("about above across again against among another anyone around imagine initially".split())
_CAPITAL = re.compile(r"[“‘\"']?[^\W\d_a-z]")


def watermarks(pieces: list[Line]) -> list[Line]:
    """Text that is large and slanted, pale and slanted, or large and pale behind other text."""
    suspects = [piece for piece in pieces if piece.is_slanted or (piece.is_pale and piece.size >= 18)]

    def is_behind_text(mark: Line) -> bool:
        area = mark.x0, mark.y0, mark.x1, mark.y1
        return any(1.7 * piece.size < mark.size and piece.inside(area) for piece in pieces)

    marks = [p for p in suspects if (p.is_slanted and (p.is_pale or p.size >= 24)) or is_behind_text(p)]
    # A watermark's other lines may fall on blank paper.
    sizes = {mark.size for mark in marks if mark.is_pale}
    return [piece for piece in suspects if piece in marks or (piece.is_pale and piece.size in sizes)]


def with_drop_caps(pieces: list[Line]) -> list[Line]:
    """Put a paragraph's large first letter back at the start of its first line."""
    for capital in [p for p in pieces if len(p.text) <= 2 and p.size >= 16 and _CAPITAL.fullmatch(p.text)]:
        small = (piece for piece in pieces if piece.upright and piece.size < 0.6 * capital.size)
        level = (piece for piece in small if capital.y0 < piece.baseline < capital.baseline + 3)
        beside = [piece for piece in level if -0.15 * capital.size < piece.x0 - capital.x1 < 2.5 * piece.size]
        first = min(beside, key=lambda piece: piece.baseline, default=None)
        if not first or len(beside) < 2 or sum(piece.words for piece in beside) < 6 or first.text[:2].istitle():
            continue
        gap = " " if _stands_alone(capital, first, beside, pieces) else ""
        first.spans.insert(0, replace(first.spans[0], text=capital.text + gap, x0=capital.x0, x1=capital.x1))
        first.text = text_of(first.spans)
        for piece in beside:
            piece.x0 = capital.x0
        pieces = [piece for piece in pieces if piece is not capital]
    return pieces


def _stands_alone(capital: Line, first: Line, beside: list[Line], pieces: list[Line]) -> bool:
    """ "A" and "I" are words too. The page's other words tell, or a space that the lines below do not have."""
    if capital.text[-1] not in "AIO":
        return False
    words = Counter(re.findall(r"\w+", " ".join(piece.text for piece in pieces).lower()))
    rest = re.split(r"\W", first.text.lower())[0]
    is_spaced = first.spans[0].text[0] == " " or first.x0 > min(piece.x0 for piece in beside) + 1
    joined = capital.text[-1].lower() + rest
    is_a_word = words[rest] > 1 or (capital.text[-1] != "O" and _STARTS_A_WORD.match(rest) is not None)
    return is_spaced or (is_a_word and not words[joined] and joined not in _COMMON_OPENINGS)


def drop_line_numbers(pages: list[Page]) -> None:
    """Remove the numbers that count the printed lines of a manuscript, a bill or a pleading."""
    columns = [(page, column) for page in pages for column in _number_columns(page) if _is_outermost(column, page)]
    edges = {_edge(column[0]) for page, column in columns if _counts_lines(column, page)}
    # A title page or a list of references has too little running text to tell by itself.
    for page, column in columns if edges else []:
        if any(abs(_edge(column[0]) - edge) < 8 for edge in edges) and _step(column):
            rests = {line: _without_number(line) for line in column}
            page.lines = [kept for line in page.lines for kept in rests.get(line, [line])]


def _number(line: Line) -> int:
    return int(line.text.partition(" ")[0])


def _edge(line: Line) -> float:
    """Where a line's leading number ends."""
    return line.x0 + 0.5 * line.spans[0].size * len(line.text.partition(" ")[0])


def _number_columns(page: Page) -> list[list[Line]]:
    numbered = [line for line in page.lines if line.upright and not line.tag.cell and _LEADING_NUMBER.match(line.text)]
    columns: dict[float, list[Line]] = defaultdict(list)
    start = -99.0
    for line in sorted(numbered, key=_edge):
        start = start if _edge(line) - start < 9 else _edge(line)
        columns[start].append(line)
    return [sorted(column, key=lambda line: line.baseline) for column in columns.values()]


def _is_outermost(column: list[Line], page: Page) -> bool:
    beside = [line for line in page.lines if column[0].y0 < line.baseline < column[-1].y1 and not line.text.isdecimal()]
    x = min(line.x0 for line in column)
    return not any(line.x1 < x for line in beside) or not any(line.x0 > x + 9 for line in beside)


def _step(column: list[Line]) -> int:
    """By how much nearly every number exceeds the one above it, or 0."""
    steps = Counter(_number(below) - _number(above) for above, below in itertools.pairwise(column))
    step, count = steps.most_common(1)[0] if steps else (1, 0)
    return step if step in (1, 2, 5, 10) and count >= 0.8 * steps.total() else 0


def _counts_lines(column: list[Line], page: Page) -> bool:
    """The numbers of a list, a form or a table skip the lines that a sentence runs on to. These do not."""
    if len(column) < 3 or len(column) * (step := _step(column)) < _LEAST_NUMBERED_LINES:
        return False
    gaps = [below.baseline - above.baseline for above, below in itertools.pairwise(column)]
    usual = statistics.median(gaps)
    if column[0].spans[0].bold or sum(abs(gap - usual) < 0.15 * usual for gap in gaps) < 0.65 * len(gaps):
        return False
    edge, top, bottom = _edge(column[0]), column[0].y0, column[-1].y1
    rest = [part for line in column for part in _without_number(line)]
    others = [line for line in page.lines if top < line.baseline < bottom and line not in column] + rest
    text = [line for line in others if line.words > 3 and (0 < line.x0 - edge < 90 or 0 < edge - line.x1 < 90)]
    runs_on = sum(line.text[0].islower() for line in text)
    return 0.3 * len(column) <= len(text) <= 1.25 * step * len(column) and runs_on >= max(2, 0.3 * len(text))


def _without_number(line: Line) -> list[Line]:
    return split_line(line, lambda before, _: before.x0 <= line.x0 + 2 and before.text.isdecimal())[1:]
