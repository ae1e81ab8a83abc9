"""A PDF page as styled lines with their places."""

import re
from collections import Counter
from dataclasses import dataclass, field

from kg.extraction.blocks import FROM_LAYOUT, Link

Rect = tuple[float, float, float, float]

BULLETS = "•◦▪▫■□●○‣⁃∙·➢➤►✓\uf0a7\uf0b7\uf0d8\uf076"
LIST_LABEL = re.compile(rf"[{BULLETS}]|(?:[–—*-]|\(?(?:\d{{1,2}}|[a-z]|[ivx]{{2,4}})[.)])(?=\s|$)")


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
    # On a page that was turned upright to be read: the angle, and the page's size once turned.
    turned: tuple[int, float, float] | None = None

    @property
    def rect(self) -> Rect:
        """The line's place on the page as a viewer shows it."""
        angle, width, height = self.turned or (0, 0, 0)
        if angle == 90:
            return self.y0, width - self.x1, self.y1, width - self.x0
        if angle == 270:
            return height - self.y1, self.x0, height - self.y0, self.x1
        if angle == 180:
            return width - self.x1, height - self.y1, width - self.x0, height - self.y0
        return self.x0, self.y0, self.x1, self.y1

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
        if other.x0 - self.x1 > 0.15 * self.size and not self.spans[-1].text.endswith(" "):
            self.spans[-1].text += " "
        if len(other.text) > len(self.text):
            self.size, self.baseline, self.y0, self.y1 = other.size, other.baseline, other.y0, other.y1
            self.tag = other.tag
        self.spans += other.spans
        self.links += other.links
        self.x0, self.x1 = min(self.x0, other.x0), max(self.x1, other.x1)
        self.text = text_of(self.spans)


@dataclass(slots=True)
class Page:
    number: int
    width: float
    height: float
    lines: list[Line]
    # Thin horizontal and vertical strokes, which outline tables and boxes.
    rules: list[Rect] = field(default_factory=list)
    confidence: float = FROM_LAYOUT
    has_form_values: bool = False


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


_LETTER = re.compile(r"[^\W_]")


def has_letters(text: str) -> bool:
    return _LETTER.search(text) is not None


def text_of(spans: list[Span]) -> str:
    return " ".join("".join([span.text for span in spans]).split())


def bounds(lines: list[Line]) -> Rect:
    return (
        min([line.x0 for line in lines]),
        min([line.y0 for line in lines]),
        max([line.x1 for line in lines]),
        max([line.y1 for line in lines]),
    )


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
    return max(
        letters,
        key=lambda size: (sum(n for other, n in letters.items() if abs(other - size) < 0.15), letters[size]),
        default=10.0,
    )
