"""The profile for a document of no known kind: a title, headings, lists and tables."""

from kg.extraction.blocks import Block, Outline, nest
from kg.extraction.front_matter import flatten_index
from kg.extraction.pdf.furniture import drop_furniture
from kg.extraction.pdf.layout import Layout
from kg.extraction.pdf.page import Pdf
from kg.schema import slug

_TITLE_WORDS = 12


def outline_pdf(pdf: Pdf) -> Outline:
    drop_furniture(pdf.pages)
    return outline_text(*split_title(flatten_index(Layout(pdf.pages).read(pdf.bookmarks))))


def outline_text(head: Block, blocks: list[Block]) -> Outline:
    root = nest(head, blocks)
    root.doc_id, root.doc_type = slug(head.title, limit=80) or "untitled", "document"
    return Outline(root)


def split_title(blocks: list[Block]) -> tuple[Block, list[Block]]:
    """The title is an opening heading that outranks all others. Failing that, the first words stand in."""
    headings = [block for block in blocks if block.kind == "heading"]
    top = min(headings, key=lambda block: block.rank, default=None)
    if top and any(block is top for block in blocks[:8]) and sum(block.rank == top.rank for block in headings) == 1:
        return top, [block for block in blocks if block is not top]
    first = next((block for block in blocks if block.role != "front_matter"), None)
    words = (first.title or first.text).partition("\n")[0].split()[:_TITLE_WORDS] if first else []
    return Block("heading", "", " ".join(words)[:120]), blocks
