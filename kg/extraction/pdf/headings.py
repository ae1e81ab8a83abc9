"""Tell headings from text and rank them, by type and by the PDF's bookmarks."""

import re
from collections import defaultdict

from kg.extraction.blocks import LEAF, RUN_IN, Block
from kg.extraction.pdf.page import Bookmark, has_letters, text_of
from kg.extraction.pdf.paragraphs import Paragraph
from kg.text.plain import match_key
from kg.text.sentences import BULLETS, ends_sentence

_MAX_HEADING_WORDS = 32
_NUMBER_ONLY = re.compile(r"(?:\d{1,2}|[A-Z]|[IVX]+)\.?|(?:Chapter|Appendix) \w+\.?|(?:Part|Schedule) [\w-]+\.")


def heading_rank(paragraph: Paragraph, body_size: float, *, headings_are_tagged: bool) -> float | None:
    """A heading's rank, where larger type comes first, or None for running text."""
    lines, text, size = paragraph.lines, paragraph.text, paragraph.size
    if paragraph.role or len(lines) > 7 or text.count(" ") > _MAX_HEADING_WORDS or not lines[0].upright:
        return None
    if text[0] in BULLETS or not has_letters(text) or (text[0].islower() and size < 1.15 * body_size):
        return None
    bold = all(line.bold for line in lines)
    sentence = text.endswith((".", ",", ";")) and ends_sentence(text)
    is_too_small = size < 0.97 * body_size or (not re.search(r"[^\W\d]{2}", text) and size < 1.3 * body_size)
    if lines[0].tag.heading and (bold or size > 1.05 * body_size or not sentence):
        pass
    elif lines[0].tag.in_figure or is_too_small:
        return None
    elif size < 1.04 * body_size:
        if not bold or text.endswith((".", ":", "?", ",", ";")) or len(lines) > 2 or text[0].isdigit():
            return None
        # Among tagged headings, a bold line that is not tagged as one heads no more than a run-in does.
        if lines[0].tag.element and headings_are_tagged:
            return RUN_IN
    elif not bold and (size < 1.18 * body_size or sentence or len(lines) > 3):
        return None
    return RUN_IN - 1 - min(round(size * 2) / 2, 90) + (0.1 if lines[0].italic else 0) + (0 if bold else 0.2)


def run_in_title(paragraph: Paragraph) -> tuple[list[str], bool] | None:
    """The bold words that open a paragraph, line by line, and whether they are italic."""
    first = paragraph.lines[0].spans[0]
    if not first.bold or first.text[0].islower() or paragraph.lines[0].tag.in_figure:
        return None
    parts, rest = [], ""
    for line in paragraph.lines:
        count = next((at for at, span in enumerate(line.spans) if not span.bold and has_letters(span.text)), None)
        parts.append(text_of(line.spans[:count]))
        if count is not None:
            rest = "".join([span.text for span in line.spans[count:]]).lstrip()
            break
    parts = [part for part in parts if part]
    if punctuation := re.match(r"[.:—]", rest):
        parts[-1] += punctuation[0]
    parts[-1] = parts[-1].rstrip(" “(")
    title = " ".join(parts)
    if title.count(" ") > _MAX_HEADING_WORDS or not title.rstrip("”’)").endswith((".", ":", "?", "—", "!")):
        return None
    return parts, first.italic


def join_split_headings(blocks: list[Block]) -> list[Block]:
    """Join a chapter's number to the name set under it, and a label to its few words."""
    joined: list[Block] = []
    for block in blocks:
        last = joined[-1] if joined and joined[-1].kind == "heading" else None
        # "Terms you may need to know:" heads a few words, not the text after them.
        if last and last.text.endswith(":") and block.kind == "paragraph" and not block.title and "." not in block.text:
            last.kind, last.text, last.rank, last.closed = "paragraph", f"{last.text}\n{block.text}", LEAF, True
            last.lines += block.lines
        elif last and block.kind == "heading" and _NUMBER_ONLY.fullmatch(last.text) and last.rank >= block.rank:
            _absorb(last, block)
        else:
            joined.append(block)
    return joined


def _absorb(first: Block, second: Block) -> None:
    first.text = first.title = f"{first.text} {second.text}"
    first.lines += second.lines
    first.rank = min(first.rank, second.rank)
    second.text = second.title = ""


def apply_bookmarks(blocks: list[Block], bookmarks: list[Bookmark]) -> None:
    """Give each bookmarked heading its place in the outline, and find the headings that type alone missed."""
    on_page: dict[int, list[int]] = defaultdict(list)
    tables: dict[int, list[Block]] = defaultdict(list)
    for index, block in enumerate(blocks):
        if block.kind == "table":
            tables[block.page].append(block)
        elif block.role != "contents":
            on_page[block.page].append(index)
    for bookmark in bookmarks:
        wanted = _unnumbered(bookmark.path[-1])
        free = [index for index in on_page[bookmark.page] if not blocks[index].bookmark]
        for index in sorted(free, key=lambda index: (blocks[index].kind != "heading", not blocks[index].title)):
            block, following = blocks[index], blocks[min(index + 1, len(blocks) - 1)]
            printed = block.title or block.text[:200]
            if block.kind == following.kind == "heading" and _unnumbered(f"{printed} {following.text}") == wanted:
                _absorb(block, following)
            elif not wanted or _unnumbered(printed) != wanted:
                continue
            if block.rank == LEAF and not block.closed:
                block.kind, block.title, block.rank = "heading", block.text, RUN_IN - 1
            block.bookmark = bookmark.path
            break
        else:
            _mark_table(tables[bookmark.page], bookmark)


def _mark_table(tables: list[Block], bookmark: Bookmark) -> None:
    """An appendix that is one large table has its heading in that table, and still ends the section before it."""
    wanted = _unnumbered(bookmark.path[-1])
    for table in tables:
        if wanted and not table.bookmark and wanted == _unnumbered(table.title or table.rows[0].texts[0]):
            table.bookmark = bookmark.path
            return


def _unnumbered(title: str) -> str:
    return match_key(re.sub(r"^(?:Chapter )?\d+(?:\.\d+)*\.?\s+", "", title))
