"""A PDF page as styled lines with their places."""

import itertools
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from kg.extraction.blocks import FROM_LAYOUT, Link

Rect = tuple[float, float, float, float]

RIGHT_TO_LEFT = re.compile("[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
# Stands on both sides of struck-out words, as in Markdown.
STRUCK = "~~"
LEADER = re.compile(r"(?:\. ?){4}")
_LETTER = re.compile(r"[^\W_]")


@dataclass(slots=True)
class Span:
    text: str
    x0: float
    x1: float
    size: float
    font: str
    bold: bool
    italic: bool
    raised: bool = False


@dataclass(slots=True)
class Tag:
    """Where a line stands in the PDF's structure tree. Numbers identify elements within a page."""

    element: int = 0
    heading: int = 0
    in_figure: bool = False
    table: int = 0
    row: int = 0
    cell: int = 0
    is_header: bool = False


@dataclass(slots=True, eq=False)
class Line:
    page: int
    spans: list[Span]
    x0: float
    y0: float
    x1: float
    y1: float
    baseline: float
    size: float
    text: str
    tag: Tag
    upright: bool = True
    links: list[Link] = field(default_factory=list)
    is_slanted: bool = False
    # Light or translucent.
    is_pale: bool = False
    # On a page that was turned to be read: the matrix that turns it back.
    to_page: tuple[float, ...] | None = None
    # The left and right edges of each word, where they are known.
    word_edges: list[tuple[float, float]] | None = None

    @property
    def rect(self) -> Rect:
        """The line's place on the page as a viewer shows it."""
        if self.to_page is None:
            return self.x0, self.y0, self.x1, self.y1
        a, b, c, d, e, f = self.to_page
        corners = list(itertools.product((self.x0, self.x1), (self.y0, self.y1)))
        xs, ys = [a * x + c * y + e for x, y in corners], [b * x + d * y + f for x, y in corners]
        return min(xs), min(ys), max(xs), max(ys)

    @property
    def font(self) -> str:
        return max(self.spans, key=lambda span: len(span.text)).font

    @property
    def bold(self) -> bool:
        return all(span.bold for span in self.spans if has_letters(span.text)) and any(s.bold for s in self.spans)

    @property
    def italic(self) -> bool:
        return all(span.italic for span in self.spans if has_letters(span.text)) and any(s.italic for s in self.spans)

    @property
    def words(self) -> int:
        return self.text.count(" ") + 1

    def same_row(self, other: "Line") -> bool:
        return self.page == other.page and abs(self.baseline - other.baseline) < 0.5 * max(self.size, other.size)

    def overlap(self, other: "Line") -> float:
        """The width that the two lines share."""
        return min(self.x1, other.x1) - max(self.x0, other.x0)

    def inside(self, rect: Rect) -> bool:
        return rect[0] <= (self.x0 + self.x1) / 2 <= rect[2] and rect[1] <= (self.y0 + self.y1) / 2 <= rect[3]

    def extend(self, other: "Line") -> None:
        """Take in the piece of the row that follows."""
        if other.size < 0.9 * self.size and other.baseline < self.baseline - 0.15 * self.size and other.text.isdigit():
            other.spans[0].raised = True
        own, others = (line.word_edges or ([(line.x0, line.x1)] if line.words == 1 else []) for line in (self, other))
        self.word_edges = own + others if own and others else None
        if other.x0 - self.x1 > 0.15 * self.size and not self.spans[-1].text.endswith(" "):
            self.spans[-1].text += " "
        if len(other.text) > len(self.text) and not other.spans[0].raised:
            self.size, self.baseline, self.y0, self.y1 = other.size, other.baseline, other.y0, other.y1
            self.tag = other.tag
        self.spans += other.spans
        self.links += other.links
        self.x0, self.x1 = min(self.x0, other.x0), max(self.x1, other.x1)
        self.text = text_of(self.spans)


# A table's cells, row by row.
Rows = list[list[list[Line]]]


class Drawn(NamedTuple):
    """A piece of text as the PDF draws it, before anything is joined or dropped."""

    text: str
    x0: float
    y0: float
    x1: float
    y1: float


@dataclass(slots=True)
class Page:
    number: int
    width: float
    height: float
    lines: list[Line]
    # Thin horizontal and vertical strokes, which outline tables and boxes.
    rules: list[Rect] = field(default_factory=list)
    confidence: float = FROM_LAYOUT
    shaded: list[Rect] = field(default_factory=list)
    has_fields: bool = False
    # What was typed in its fields, and a mark for each tick box, if the form is filled in.
    entered: list[Line] = field(default_factory=list)
    drawn: list[Drawn] = field(default_factory=list)
    # Where its links to the web lead.
    addresses: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Bookmark:
    path: tuple[str, ...]
    page: int


@dataclass(slots=True)
class Pdf:
    pages: list[Page]
    bookmarks: list[Bookmark]
    problems: list[str]
    # Whether someone has filled in a field, or typed or drawn on a page.
    is_filled_in: bool = False
    has_fields: bool = False


def has_letters(text: str) -> bool:
    return _LETTER.search(text) is not None


def is_right_to_left(text: str) -> bool:
    return not text.isascii() and len(RIGHT_TO_LEFT.findall(text)) > len(re.findall("[A-Za-z]", text))


def text_of(spans: list[Span]) -> str:
    return " ".join("".join([span.text for span in spans]).split())


def words_of(line: Line) -> list[Line]:
    """Each word as a line of its own, taking a span's letters as equally wide where nothing better is known."""
    words: list[Line] = []
    is_open = False
    for span in line.spans:
        pitch = (span.x1 - span.x0) / max(1, len(span.text))
        for word in re.finditer(r"\S+", span.text):
            part = replace(span, text=word[0], x0=span.x0 + pitch * word.start(), x1=span.x0 + pitch * word.end())
            if is_open and word.start() == 0:
                words[-1].spans.append(part)
                words[-1].x1, words[-1].text = part.x1, words[-1].text + part.text
            else:
                words.append(replace(line, spans=[part], x0=part.x0, x1=part.x1, text=part.text, links=[]))
        is_open = bool(words) and not span.text[-1:].isspace()
    if line.word_edges and len(line.word_edges) == len(words):
        for own, edges in zip(words, line.word_edges, strict=True):
            own.x0, own.x1 = edges
    return words


def split_line(line: Line, is_cut: Callable[[Line, Line], bool]) -> list[Line]:
    """Cut a line between each two words for which `is_cut` holds."""
    words = words_of(line)
    cuts = [at for at in range(1, len(words)) if is_cut(words[at - 1], words[at])]
    if not cuts:
        return [line]
    parts = []
    for start, end in itertools.pairwise([0, *cuts, len(words)]):
        for word in words[start:end]:
            word.spans[-1].text += " "
        spans = [span for word in words[start:end] for span in word.spans]
        parts.append(replace(line, spans=spans, x0=words[start].x0, x1=words[end - 1].x1, text=text_of(spans)))
        parts[-1].word_edges = [(word.x0, word.x1) for word in words[start:end]]
    return parts


def bounds(lines: list[Line]) -> Rect:
    x0, y0 = min([line.x0 for line in lines]), min([line.y0 for line in lines])
    x1, y1 = max([line.x1 for line in lines]), max([line.y1 for line in lines])
    return x0, y0, x1, y1


def end_to_end(uprights: list[Rect]) -> list[Rect]:
    """Join the upright rules that continue each other."""
    rules: list[Rect] = []
    for x0, y0, x1, y1 in sorted(uprights, key=lambda rule: (round(rule[0]), rule[1])):
        if rules and round(rules[-1][0]) == round(x0) and y0 < rules[-1][3] + 1:
            rules[-1] = x0, rules[-1][1], x1, max(y1, rules[-1][3])
        else:
            rules.append((x0, y0, x1, y1))
    return rules


def rows_of(lines: list[Line]) -> list[list[Line]]:
    """Lines grouped by baseline, top to bottom and left to right."""
    rows: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: line.baseline):
        if rows and rows[-1][0].same_row(line):
            rows[-1].append(line)
        else:
            rows.append([line])
    return [sorted(row, key=lambda line: line.x0) for row in rows]


def body_size(lines: list[Line]) -> float:
    """The type size that most of the text is set in. Notes and references come last, so the start counts for more."""
    letters: Counter[float] = Counter()
    for index, line in enumerate(lines):
        letters[line.size] += len(line.text) * (3 if index < len(lines) / 2 else 1)
    # Justification may stretch the type a little from line to line.
    with_near_sizes = {size: sum(n for other, n in letters.items() if abs(other - size) < 0.15) for size in letters}
    return max(letters, key=lambda size: (with_near_sizes[size], letters[size]), default=10.0)


def pages_listed(numbers: list[int]) -> str:
    consecutive = itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in run] for _, run in consecutive]
    listed = ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"pages {listed}" if len(numbers) > 1 else f"page {listed}"
