"""The parts of a printed document that are not its body: masthead, contents and index."""

import re

from kg.extraction.blocks import LEAF, Block
from kg.text.terms import STOP_WORDS


def demote_masthead(blocks: list[Block], body_size: float) -> list[Block]:
    """Display type on the first page that heads no text is the masthead. It goes first, as plain text."""
    later = {block.rank for block in blocks if block.kind == "heading" and block.page > 1}
    masthead: list[Block] = []
    body: list[Block] = []
    first_prose = next((at for at, block in enumerate(blocks) if len(block.text.split()) > 15), 0)
    for index, block in reversed(list(enumerate(blocks))):
        if block.page == 1 and block.kind == "heading" and not block.bookmark and block.rank not in later:
            following = body[-1] if body else block
            heads = following.rank > block.rank
            heads = heads and (following.kind == "heading" or len(following.text.split()) > 15 or index > first_prose)
            if not heads or block.size > 1.95 * body_size or block.text.startswith("("):
                block.kind, block.title, block.rank = "paragraph", "", LEAF
                masthead.append(block)
                continue
        body.append(block)
    return masthead[::-1] + body[::-1]


def flatten_index(blocks: list[Block]) -> list[Block]:
    """An index's letters and entries are no headings, and like a contents list it is not worth searching."""
    last_page = max((block.page for block in blocks), default=0)
    for at, block in enumerate(blocks):
        if block.kind == "heading" and block.title == "Index" and at > len(blocks) / 2:
            ends = (end for end in range(at + 1, len(blocks)) if blocks[end].kind == "heading")
            under = blocks[at + 1 : next((end for end in ends if blocks[end].rank <= block.rank), len(blocks))]
            entries = [entry for entry in under if not _is_prose(entry.text)]
            if _lists_pages(entries, last_page):
                block.role = "contents"
                for entry in entries:
                    entry.kind, entry.title, entry.rank, entry.closed = "paragraph", "", LEAF, False
                    entry.role = "contents"
    return blocks


def _is_prose(text: str) -> bool:
    words = text.lower().split()
    is_sentence = len(words) >= 8 and text.endswith((".", "?", "!"))
    return is_sentence and sum(word in STOP_WORDS for word in words) > len(words) / 5


def _lists_pages(entries: list[Block], last_page: int) -> bool:
    """In a real index about one word in four is a page number."""
    words = [word for entry in entries for word in entry.text.split()]
    numbers = (re.fullmatch(r"(\d{1,4})(?:[-–]\d+)?[,;]?", word) for word in words)
    pages = sum(1 <= int(number[1]) <= last_page for number in numbers if number)
    return len(entries) >= 3 and pages > len(words) / 10
