"""From pages of lines to blocks: tables, paragraphs, list items, notes and headings, in reading order."""

import itertools
import re
from dataclasses import replace

from kg.extraction.blocks import FROM_OCR, FROM_TAGS, Block, equation
from kg.extraction.formats import Content
from kg.extraction.front_matter import flatten_index
from kg.extraction.pdf.continued import join_continued_tables
from kg.extraction.pdf.floats import gather_floats, with_whole_captions
from kg.extraction.pdf.furniture import drop_furniture
from kg.extraction.pdf.grid import arrange
from kg.extraction.pdf.headings import apply_bookmarks, heading_rank, join_split_headings, run_in_title
from kg.extraction.pdf.order import reading_order
from kg.extraction.pdf.page import Bookmark, Line, Page, body_size, bounds
from kg.extraction.pdf.paragraphs import Paragraph, line_spacing, mend_across_columns, split_paragraphs
from kg.extraction.pdf.tables import find_tables
from kg.extraction.pdf.widgets import with_entries
from kg.extraction.pdf.wrapping import Joiner
from kg.extraction.tables import fill_table
from kg.text.sentences import LIST_LABEL, sentence_spans

_ICONS = {"CAUTION": "caution", "TIP": "tip", "RECORDS": "note", "PRECAUCIÓN": "caution", "CONSEJO": "tip"}
_LEADERS = re.compile(r"(?: ?\.){4,}")
_CONTENTS_ENTRY = re.compile(r"(?: ?\.){3,} ?(\d{1,4})$")


class Layout:
    """The typography of a run of pages, and the steps that turn them into blocks."""

    def __init__(self, pages: list[Page], *, borderless: bool = True) -> None:
        """Without `borderless`, a table needs tags, a grid or a caption."""
        self.pages, self._borderless = pages, borderless
        self._by_number = {page.number: page for page in pages}
        lines = [line for page in pages for line in page.lines]
        self._has_heading_tags = sum(bool(line.tag.heading) for line in lines) > 3
        self.joiner = Joiner(pages)
        self.body_size = body_size([line for line in lines if not line.tag.cell] or lines)

    def read(self, bookmarks: list[Bookmark]) -> list[Block]:
        return self.blocks(mend_across_columns(self.paragraphs()), bookmarks)

    def paragraphs(self) -> list[Paragraph]:
        arranged = [self._arrange(page) for page in self.pages]
        spacing = line_spacing([line for lines, _, _ in arranged for line in lines])
        paragraphs: list[Paragraph] = []
        for lines, tables, icons in arranged:
            on_page: list[Paragraph] = []
            for table, run in itertools.groupby(lines, key=tables.get):
                on_page += [table] if table else split_paragraphs(list(run), spacing)
            _mark_notes(on_page, icons)
            if on_page:
                paragraphs += gather_floats(on_page, self.body_size, self._by_number[on_page[0].lines[0].page])
        return paragraphs

    def _arrange(self, page: Page) -> tuple[list[Line], dict[Line, Paragraph], list[Line]]:
        """The page's lines in order, with one line standing in for each table, and its icons."""
        page.lines = with_entries(page) if page.entered else page.lines
        page.lines = with_whole_captions(page.lines)
        icons = [line for line in page.lines if line.text in _ICONS]
        marks = {line for line in page.lines if line.text == "!"}.union(icons) if icons else set()
        page.lines = [line for line in page.lines if line not in marks]
        owner = {line: table for table in find_tables(page, borderless=self._borderless) for line in table.lines}
        lines, tables, seen = [], {}, set()
        for line in page.lines:
            if (table := owner.get(line)) is None:
                lines.append(line)
            elif table not in seen:
                seen.add(table)
                x0, y0, x1, y1 = bounds(table.lines)
                stand_in = Line(page.number, line.spans, x0, y0, x1, y1, y0 + line.size, line.size, "table", line.tag)
                lines.append(stand_in)
                tables[stand_in] = table
        if page.confidence != FROM_TAGS:
            # A form is drawn in any order, and a scanned table's cells are read after the text.
            is_in_order = not page.has_fields and not (tables and page.confidence == FROM_OCR)
            lines = reading_order(lines, trust_drawing=is_in_order)
        return lines, tables, icons

    def blocks(self, paragraphs: list[Paragraph], bookmarks: list[Bookmark]) -> list[Block]:
        blocks = join_split_headings([self.block(paragraph) for paragraph in paragraphs])
        apply_bookmarks(blocks, bookmarks)
        return join_continued_tables([block for block in blocks if block.text])

    def text(self, lines: list[Line]) -> str:
        return _LEADERS.sub("", self.joiner.join([line.text for line in lines])).strip()

    def block(self, paragraph: Paragraph) -> Block:
        lines = paragraph.lines
        block = Block("paragraph", "", role=paragraph.role, size=paragraph.size, lines=list(lines))
        block.links = self.joiner.links(lines)
        block.confidence = self._by_number[lines[0].page].confidence
        if paragraph.rows:
            caption = self.text(paragraph.caption)
            fill_table(block, caption, arrange(paragraph.rows, self._by_number[lines[0].page].rules, self.text))
            block.kind, block.title = "table" if block.rows else "paragraph", _caption_title(caption)
            if any(_LEADERS.search(line.text) for line in lines) and re.match(r"Contents\b", block.text):
                block.role = "contents"
            return block
        block.text = self.text(lines)
        if paragraph.role in _ICONS.values():
            block.title, block.closed = paragraph.role.capitalize(), True
        elif paragraph.role == "caption":
            block.kind, block.title, block.closed = "caption", _caption_title(block.text), True
        elif paragraph.role in ("footnote", "margin"):
            block.closed = True
        elif paragraph.role == "equation":
            printed = "\n".join(" ".join(line.text for line in row) for row in paragraph.printed_rows())
            block.kind, block.role, block.attributes = "equation", "", equation(printed).attributes
        elif _is_contents_entry(paragraph):
            block.role = "contents"
        elif (rank := heading_rank(paragraph, self.body_size, headings_are_tagged=self._has_heading_tags)) is not None:
            block.kind, block.title, block.rank = "heading", block.text, rank
        elif LIST_LABEL.match(block.text):
            block.kind = "item"
        elif lead := run_in_title(paragraph):
            title = self.joiner.join(lead[0])
            if block.text.startswith(title):
                block.run_in(title, italic=lead[1])
        return block


def _is_contents_entry(paragraph: Paragraph) -> bool:
    """A worksheet's line ends in leaders and a number too, but the number is the one that it starts with."""
    entry = _CONTENTS_ENTRY.search(paragraph.text)
    is_a_worksheet_line = entry and paragraph.text.startswith(f"{entry[1]} ") and paragraph.text.count(" ") > 12
    return entry is not None and paragraph.lines[0].page <= 4 and not is_a_worksheet_line


def _caption_title(caption: str) -> str:
    """A caption's label and first sentence."""
    ends = [end for _, end in sentence_spans(caption) if end > 15]
    return caption[: ends[0]].strip() if ends and len(caption) > 120 else caption


def _mark_notes(paragraphs: list[Paragraph], icons: list[Line]) -> None:
    """An icon marks the paragraph that is set beside it."""
    for icon in icons:
        for paragraph in paragraphs:
            first = paragraph.lines[0]
            if not paragraph.rows and 0 <= first.x0 - icon.x1 < 25 and -5 < icon.baseline - first.baseline < 32:
                paragraph.role = _ICONS[icon.text]
                break


def pdf_blocks(content: Content) -> list[Block]:
    """The pages are copied, since a family may still want to read them in its own way."""
    assert content.pdf
    pages = [replace(page) for page in content.pdf.pages]
    drop_furniture(pages)
    return flatten_index(Layout(pages).read(content.pdf.bookmarks))
