"""What readers take (a source), what they yield (blocks) and what families make of them (a tree of sections)."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, get_args

from kg.schema import Box, Level, Metadata, Stated

Kind = Literal["heading", "paragraph", "item", "table", "code", "source", "equation", "caption", "reference"]
KINDS = get_args(Kind)

# Ranks order headings: a section ends at the next heading of its rank or a lower number.
RUN_IN = 100
RUN_IN_ITALIC = 101
LEAF = 200

FROM_TAGS, FROM_LAYOUT, FROM_OCR = 1.0, 0.9, 0.6

_ASIDE_TITLE = re.compile(r"(note|tip|caution|warning|important|example)s?\b(?:\s*\d+\b.*|\W*)$", re.I)


@dataclass(frozen=True, slots=True)
class Source:
    """A file as its reader gets it. Only source code has a `name`, since imports depend on that."""

    data: bytes
    suffix: str
    password: str | None = None
    name: str = ""
    # The file's name without its suffix, for a document that has no title.
    stem: str = ""
    stated: Stated = Stated()  # noqa: RUF009


@dataclass(frozen=True, slots=True)
class Link:
    """A publisher's link to a height on a page, to a named heading, or out of the document."""

    label: str
    page: int = 0
    y: float = 0.0
    anchor: str = ""
    href: str = ""


class Printed(Protocol):
    """A line of text and its place on a page."""

    text: str
    page: int
    y0: float

    @property
    def rect(self) -> tuple[float, float, float, float]: ...


def note_anchor(first_line: Printed) -> str:
    return f"note{first_line.page}at{round(first_line.rect[0])}x{round(first_line.y0)}"


def boxes_of(lines: Sequence[Printed], *, by_column: bool = True) -> list[Box]:
    """One box for each column, or each page, that the lines pass through."""
    boxes: list[Box] = []
    for line in lines:
        box, last = Box(line.page, *line.rect), boxes[-1] if boxes else None
        is_sideways = box.y1 - box.y0 > 2 * (box.x1 - box.x0)
        if last and last.page == box.page and (not by_column or is_sideways or -15 < box.y0 - last.y1 < 30):
            boxes[-1] = Box(box.page, *map(min, last[1:3], box[1:3]), *map(max, last[3:], box[3:]))
        else:
            boxes.append(box)
    return [Box(box.page, *(round(edge, 1) for edge in box[1:])) for box in boxes]


@dataclass(slots=True)
class Cell:
    """A table's cell that is not blank, with the first and last of the columns that it covers."""

    text: str
    first: int
    last: int
    # Its middle, in points across a printed page.
    centre: float = 0.0


@dataclass(slots=True)
class Row:
    cells: list[Cell]
    lines: list[Printed] = field(default_factory=list)
    # Whether the format marks it as a header.
    is_header: bool = False
    is_bold: bool = False
    is_italic: bool = False
    # On a printed page: greater for the more prominent of two subheadings.
    style: tuple[float, ...] | None = None
    indent: float = 0.0

    @property
    def texts(self) -> list[str]:
        return [cell.text for cell in self.cells]


@dataclass(slots=True)
class Block:
    """A "heading", "paragraph", "item" of a list, "table" or "code". A title on anything but a heading is run in.

    A heading's `rank` is 1 for the highest. A table's text has a line for each row, with " | " between its cells.
    """

    kind: Kind
    text: str
    title: str = ""
    rank: float = LEAF
    role: str = ""
    lines: list[Printed] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    confidence: float = 1.0
    size: float = 0.0
    # Titles from the top of the publisher's outline down to this heading.
    bookmark: tuple[str, ...] = ()
    # A closed section takes deeper headings, but not the plain text that follows it.
    closed: bool = False
    canonical_ids: list[str] = field(default_factory=list)
    attributes: Metadata = field(default_factory=dict)
    # Indexed with a chunk that this block opens.
    context: str = ""
    # In source code, from 1.
    first_line: int = 0
    is_quoted: bool = False
    has_picture: bool = False
    rows: list[Row] = field(default_factory=list)

    @property
    def page(self) -> int:
        return self.lines[0].page if self.lines else 0

    def run_in(self, title: str, *, italic: bool = False) -> None:
        """Make the block's first words its heading. A note or example heads only its own paragraph."""
        self.title = title
        if aside := _ASIDE_TITLE.match(title):
            self.role, self.rank, self.closed = aside[1].lower(), LEAF, True
        else:
            self.rank = RUN_IN_ITALIC if italic else RUN_IN


def equation(text: str) -> Block:
    """A displayed equation, with the numbers that it can be referred to by."""
    numbers = re.findall(r"(?:(?:^|\s)\(|\\tag\{)((?:[A-Z]\.?)?\d+(?:\.\d+)?[a-z]?)(?:\)$|\})", text, re.M)
    return Block("equation", text, attributes={"equations": numbers} if numbers else {})


@dataclass(slots=True)
class Section:
    """A heading and what stands under it. Empty attributes are inherited from the parent."""

    head: Block
    items: list["Block | Section"] = field(default_factory=list)
    level: Level = "section"
    doc_id: str = ""
    doc_type: str = ""
    section_type: str = ""
    revision: str = ""

    @property
    def title(self) -> str:
        return self.head.title

    @property
    def sections(self) -> list["Section"]:
        return [item for item in self.items if isinstance(item, Section)]

    def walk(self) -> Iterator["Section"]:
        yield self
        for section in self.sections:
            yield from section.walk()

    def blocks(self) -> Iterator[Block]:
        """Every block at or under this section, in reading order."""
        yield self.head
        for item in self.items:
            yield from item.blocks() if isinstance(item, Section) else [item]


@dataclass(slots=True)
class Outline:
    """A whole document as its family understands it."""

    root: Section
    revision: str = ""
    # Indexed with every chunk.
    context: str = ""
    # What could not be read.
    problems: list[str] = field(default_factory=list)
    # A draft, or someone's own copy of a form: not an edition as its issuer published it.
    is_unofficial: bool = False
    is_named_by_file: bool = False
    # The family has already applied what the user stated of the file.
    is_as_stated: bool = False


def nest(head: Block, blocks: list[Block]) -> Section:
    """Arrange blocks under their headings, by rank, and by the publisher's outline where it has one."""
    root = Section(head, level="document")
    stack = [root]
    bookmarks = [block.bookmark for block in reversed(blocks) if block.bookmark]
    for block in blocks:
        upcoming = bookmarks.pop() if block.bookmark else bookmarks[-1] if bookmarks else ()
        if not block.title and block.kind != "table" and not block.closed:
            while stack[-1].head.closed and not _continues(stack[-1], block):
                stack.pop()
            stack[-1].items.append(block)
            continue
        del stack[_parent_index(stack, block, upcoming) + 1 :]
        section = Section(block, level=_level(block))
        stack[-1].items.append(section)
        if block.kind != "table":
            stack.append(section)
    return root


def _level(block: Block) -> Level:
    if block.kind in ("table", "reference"):
        return "table" if block.kind == "table" else "reference"
    return "paragraph" if block.rank == LEAF and not block.canonical_ids else "section"


def _continues(section: Section, block: Block) -> bool:
    """A note that introduces a list keeps it."""
    introduces = section.head.text.endswith((":", "following.")) or bool(section.items)
    return block.kind == "item" and section.head.rank == LEAF and introduces


def _parent_index(stack: list[Section], block: Block, upcoming: tuple[str, ...]) -> int:
    index = len(stack) - 1
    while index > 0 and (stack[index].head.rank >= block.rank or (stack[index].head.closed and block.rank == LEAF)):
        index -= 1
    marked = [(at, section.head.bookmark) for at, section in enumerate(stack) if section.head.bookmark]
    # A section stays open while the outline has more to put under it.
    floor = max((at for at, path in marked if path == upcoming[:-1][: len(path)]), default=0)
    if not block.bookmark:
        return max(floor, index)
    # A bookmarked heading of the same size, or one that the outline has closed, is no parent.
    ceiling = min((at - 1 for at, _ in marked if at > floor), default=index)
    return max(floor, min(index, ceiling))
