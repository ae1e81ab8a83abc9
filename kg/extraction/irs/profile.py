"""Turn a file that identifies itself as a form, booklet or publication into an outline."""

import re
from dataclasses import replace

from kg.extraction.blocks import FROM_OCR, LEAF, RUN_IN_ITALIC, Block, Outline, Section, nest
from kg.extraction.front_matter import demote_masthead, flatten_index
from kg.extraction.irs.entries import mark_entries
from kg.extraction.irs.form import read_form
from kg.extraction.irs.identity import DRAFT, Identity, identify_pdf, identify_text
from kg.extraction.pdf.floats import WORKSHEET
from kg.extraction.pdf.furniture import drop_furniture
from kg.extraction.pdf.layout import Layout
from kg.extraction.pdf.page import Pdf

# "3600" or "$12,345.00", but not a year.
_FIGURE = re.compile(r"(?!(?:19|20)\d\d$)\$? ?\d[\d,.]{2,}")


def outline_pdf(pdf: Pdf) -> Outline | None:
    identity = identify_pdf(pdf.pages)
    if identity is None:
        return None
    is_draft = any(DRAFT.search(piece.text) for page in pdf.pages[:2] for piece in page.drawn)
    if identity.doc_type == "form":
        is_filled_in = pdf.is_filled_in or _may_be_flattened(pdf)
        return replace(_outline(read_form(pdf.pages, identity), identity), is_unofficial=is_draft or is_filled_in)
    drop_furniture(pdf.pages)
    layout = Layout(pdf.pages)
    blocks = layout.read(pdf.bookmarks)
    if subject := next((b for b in blocks[:12] if not b.bookmark and b.title == identity.subject), None):
        subject.kind, subject.title, subject.rank = "paragraph", "", LEAF
    for block in blocks:
        if identity.doc_type == "publication" and block.kind == "heading" and block.size > 1.5 * layout.body_size:
            # A chapter opens with its bare number, and is called by the word everywhere else.
            block.title = re.sub(r"^(\d+)\. ", r"Chapter \1 ", block.title)
    blocks = flatten_index(demote_masthead(blocks, layout.body_size))
    outline = _outline_prose(Block("heading", "", identity.title), blocks, identity)
    return replace(outline, is_unofficial=is_draft or pdf.is_filled_in)


def _may_be_flattened(pdf: Pdf) -> bool:
    """On a form that was printed or scanned, what someone entered cannot be told from the form's own text.

    The IRS publishes its forms with fields, so one without is a copy. On another's, a lone figure gives it away.
    """
    if pdf.has_fields:
        return False
    texts = [line.text for page in pdf.pages for line in page.lines]
    is_scanned = any(page.confidence == FROM_OCR for page in pdf.pages)
    return is_scanned or any("Internal Revenue Service" in text or _FIGURE.fullmatch(text) for text in texts)


def outline_text(head: Block, blocks: list[Block]) -> Outline | None:
    identity = identify_text(head.title, [block.text for block in blocks[:40]])
    if identity is None:
        return None
    head.title = identity.title
    return _outline_prose(head, blocks, identity)


def _outline_prose(head: Block, blocks: list[Block], identity: Identity) -> Outline:
    for block in blocks:
        # A worksheet floats in large type among the entries, and must not become their parent.
        if block.kind == "heading" and WORKSHEET.match(block.title) and block.lines and not block.bookmark:
            block.rank = RUN_IN_ITALIC + 1
    root = nest(head, blocks)
    # A publication's "Line 7" is some form's line, not its own.
    if identity.doc_type != "publication":
        mark_entries(root, identity)
    return _outline(root, identity)


def _outline(root: Section, identity: Identity) -> Outline:
    root.doc_id, root.doc_type = identity.doc_ids[0], identity.doc_type
    return Outline(root, identity.revision)
