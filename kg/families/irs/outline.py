"""Turn a file that identifies itself as a form, booklet or publication into an outline."""

import re
from dataclasses import replace

from kg.extraction.blocks import FROM_OCR, LEAF, RUN_IN_ITALIC, Block, Outline, Section, nest
from kg.extraction.formats import Content
from kg.extraction.front_matter import demote_masthead, flatten_index
from kg.extraction.pdf.floats import WORKSHEET
from kg.extraction.pdf.furniture import drop_furniture
from kg.extraction.pdf.layout import Layout
from kg.extraction.pdf.page import Pdf
from kg.extraction.titles import split_title
from kg.families.irs.entries import mark_entries
from kg.families.irs.flattened import lift_printed_values
from kg.families.irs.form import read_form
from kg.families.irs.identity import Identity, identify_pdf, identify_text
from kg.families.irs.names import DRAFT, TAX_DOC_TYPES, display_name, tax_doc_id
from kg.families.irs.package import forms_in
from kg.schema import Stated

# "3600" or "$12,345.00", but not a year.
_FIGURE = re.compile(r"(?!(?:19|20)\d\d$)\$? ?\d[\d,.]{2,}")
_MOST_NAMES, _NAME_WORDS = 6, 4


def outline_tax_document(content: Content) -> Outline | None:
    """Plain text has too little structure to be told from a note about a form, unless the user says what it is."""
    stated = content.source.stated
    if content.is_plain and not stated.doc_type:
        return None
    outline = _outline_pdf(content.pdf, stated) if content.pdf else _outline_text(*split_title(content.blocks), stated)
    return outline and replace(outline, is_as_stated=True)


def _outline_pdf(pdf: Pdf, stated: Stated) -> Outline | None:
    identity = _as_stated(identify_pdf(pdf.pages), stated, _largest_line(pdf))
    if identity is None:
        return None
    is_draft = any(DRAFT.search(piece.text) for page in pdf.pages[:2] for piece in page.drawn)
    if identity.doc_type == "form":
        is_a_copy = pdf.is_filled_in or _may_be_flattened(pdf)
        outline = _outline_forms(pdf, identity, stated)
        return replace(outline, is_unofficial=is_draft or is_a_copy or outline.is_unofficial)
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


def _largest_line(pdf: Pdf) -> str:
    lines = next((page.lines for page in pdf.pages if page.lines), [])
    return max(lines, key=lambda line: line.size).text


def _as_stated(identity: Identity | None, stated: Stated, title: str) -> Identity | None:
    """`title` names a document that the user gives a type and no id, and that has none of its own."""
    doc_type = stated.doc_type or (identity.doc_type if identity else "")
    if doc_type not in TAX_DOC_TYPES:
        return None
    own_id = identity.doc_ids[0] if identity else title[:80] or "untitled"
    doc_id = tax_doc_id(stated.doc_id) if stated.doc_id else own_id
    if not identity or (doc_id, doc_type) != (identity.doc_ids[0], identity.doc_type):
        name = f"Instructions for {display_name(doc_id)}" if doc_type.endswith("instructions") else display_name(doc_id)
        identity = identity or Identity("", [], "", is_federal=False)
        identity = replace(identity, doc_type=doc_type, doc_ids=[doc_id], name=name)
    return replace(identity, revision=stated.revision or identity.revision)


def _outline_forms(pdf: Pdf, first: Identity, stated: Stated) -> Outline:
    if not any(page.entered for page in pdf.pages) and (pdf.is_filled_in or not pdf.has_fields):
        lift_printed_values(pdf.pages)
    forms = forms_in(pdf.pages, first, is_one_form=bool(stated.doc_id))
    sections = [read_form(form.pages, form.identity) for form in forms]
    for number, (form, section) in enumerate(zip(forms, sections, strict=True), 1):
        section.doc_id, section.doc_type = form.identity.doc_ids[0], "form"
        section.revision = stated.revision or form.identity.revision
        _say_whose(section, number if len(forms) > 1 else 0)
    if len(forms) == 1:
        return Outline(sections[0], sections[0].revision)
    names = list(dict.fromkeys(form.identity.name for form in forms))
    title = ", ".join(names[:_MOST_NAMES]) + (" and others" if len(names) > _MOST_NAMES else "")
    root = Section(Block("heading", "", title), list(sections), "document", first.doc_ids[0], "form")
    return Outline(root, sections[0].revision, is_unofficial=True)


def _say_whose(form: Section, number: int) -> None:
    """The names on a filled-in form are indexed with each of its values, so that a search can tell whose it is."""
    filled = [block for block in form.blocks() if "value" in block.attributes]
    values = [block.attributes["value"] for block in filled if re.search(r"\bname\b", block.title[:60], re.I)]
    names = ", ".join(" ".join(value.split()[:_NAME_WORDS]) for value in values[:4])
    for block in filled:
        block.context = names
    if number:
        form.level, form.head.title = "section", f"{form.title} ({names})" if names else form.title
        form.head.lines = next((block.lines[:1] for block in form.blocks() if block.lines), [])
        for block in form.blocks():
            block.attributes["form_in_file"] = number


def _may_be_flattened(pdf: Pdf) -> bool:
    """On a form that was printed or scanned, what someone entered cannot be told from the form's own text.

    The IRS publishes its forms with fields, so one without is a copy. On another's, a lone figure gives it away.
    """
    if pdf.has_fields:
        return False
    texts = [line.text for page in pdf.pages for line in page.lines]
    is_scanned = any(page.confidence == FROM_OCR for page in pdf.pages)
    return is_scanned or any("Internal Revenue Service" in text or _FIGURE.fullmatch(text) for text in texts)


def _outline_text(head: Block, blocks: list[Block], stated: Stated) -> Outline | None:
    identity = _as_stated(identify_text(head.title, [block.text for block in blocks[:40]]), stated, head.title)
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
    root.doc_id, root.doc_type = identity.doc_ids[0], identity.doc_type
    return Outline(root, identity.revision)
