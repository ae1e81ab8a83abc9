"""A form's PDF: its face and the instructions printed with it, each once however many copies there are."""

import functools
import re
from dataclasses import replace

from kg.extraction.blocks import FROM_OCR, Block, Section, nest
from kg.extraction.pdf.furniture import drop_furniture
from kg.extraction.pdf.layout import Layout
from kg.extraction.pdf.page import Page
from kg.extraction.pdf.widgets import UNTICKED
from kg.extraction.pdf.wrapping import Joiner
from kg.families.irs.entries import mark_entries
from kg.families.irs.face import Face, Numbering
from kg.families.irs.identity import Identity
from kg.families.irs.markers import bold_markers, plain_markers, step_markers
from kg.families.irs.names import SCHEDULE_NAME, parent_form, schedule_id
from kg.text.fields import field_number
from kg.text.plain import match_key

_INSTRUCTIONS = re.compile(r"(?:General |Specific )?Instructions\b")
_FOR_THE_FILER = re.compile(r"[Tt]o complete (?:this )?[Ff]orm|[Ff]urnish Copy B")
_RUNNING_HEAD = re.compile(r"Page \d+$|(?:Form|Schedule) \S+ .{0,14}\(?(?:Rev\. [\d-]+|\d{4})\)?(?: Created \S+)?$")


def read_form(pages: list[Page], identity: Identity) -> Section:
    faces, prose = _sort_pages(pages, may_be_plain=not identity.is_federal)
    kind = _field_kind(faces, pages)
    if stepped := _stepped(faces):
        prose = sorted([*prose, *(face.page for face in faces[1:])], key=lambda page: page.number)
        faces, kind = [stepped], "step"
    root = nest(Block("heading", "", identity.title), _face_blocks(faces, kind, Joiner(pages)))
    _scope_face(root, identity.doc_ids[0])
    first_face = faces[0].page.number if faces else 0
    cover = [page for page in prose if page.number < first_face]
    back = _without_copies([page for page in prose if page.number >= first_face])
    root.items[:0] = _read_prose(cover).items
    instructions = _read_prose(back)
    has_copies = any(re.match(r"Copy [A-D1-2]\b", line.text) for face in faces for line in face.page.lines)
    printed = " ".join(line.text for face in faces for line in face.page.lines)
    for section in instructions.sections:
        opening = [item for item in section.items[:3] if isinstance(item, Block)]
        has_copy_b = re.search(rf"Copy B\W*For {re.escape(section.title.rpartition(' ')[2])}", printed)
        to_filer = not has_copies or (not has_copy_b and any(_FOR_THE_FILER.search(block.text) for block in opening))
        section.doc_type = "filer_instructions" if to_filer else "recipient_instructions"
    mark_entries(instructions, identity)
    _mark_steps(instructions, {name for block in root.blocks() for name in block.canonical_ids})
    root.items += instructions.items
    return root


def _sort_pages(pages: list[Page], *, may_be_plain: bool) -> tuple[list[Face], list[Page]]:
    faces: list[Face] = []
    prose: list[Page] = []
    for page in pages:
        lines = [line for line in page.lines if not _RUNNING_HEAD.match(line.text) or line.size > 12]
        page = replace(page, lines=lines)
        face, markers = Face(page), bold_markers
        if (may_be_plain or page.confidence == FROM_OCR) and len(face.numbered) < 2:
            face, markers = Face(page, plain_markers), plain_markers
        # Instructions have numbered lists too.
        is_a_list = markers is plain_markers and faces and face.echoes < 2 and not page.has_fields
        if is_a_list or not (_is_face(face, first=not faces) or (page.has_fields and may_be_plain)):
            prose.append(page)
            continue
        # The instructions may start under the face.
        foot = max((marker.y1 for marker in face.numbered), default=0)
        headings = [line for line in page.lines if line.y0 > foot and line.bold and line.size >= 10]
        if starts := [line.y0 for line in headings if _INSTRUCTIONS.match(line.text)]:
            top = min(starts) - 3
            face = Face(replace(page, lines=[line for line in page.lines if line.y1 < top + 3]), markers)
            prose.append(replace(page, lines=[line for line in page.lines if line.y1 >= top + 3], rules=[], entered=[]))
        faces.append(face)
    return faces, prose


def _is_face(face: Face, *, first: bool) -> bool:
    rules = sum(rule[2] - rule[0] > 30 for rule in face.page.rules)
    lists_codes = any(marker.text.startswith("0") for marker in face.numbered)
    if len(face.numbered) >= 2:
        return face.echoes >= 2 or (rules >= 4 and not lists_codes)
    return first and rules >= 12


def _stepped(faces: list[Face]) -> Face | None:
    """The face of a form that has steps and no numbered lines. Its other pages are worksheets and instructions."""
    if faces and len(faces[0].numbered) < 2:
        face = Face(faces[0].page, step_markers)
        return face if sum(marker.text.startswith("Step") for marker in face.numbered) > 1 else None
    return None


def _mark_steps(instructions: Section, fields: set[str]) -> None:
    for section in instructions.walk():
        match = re.match(r"Step (\d)(?:\(([a-z])\))?(?:[.:]|$)", section.title)
        if match and (name := f"step_{match[1]}{match[2] or ''}") in fields:
            section.head.canonical_ids, section.level = [name], "field"


def _field_kind(faces: list[Face], pages: list[Page]) -> str:
    if sum(face.echoes for face in faces) >= 0.25 * sum(len(face.numbered) for face in faces):
        return "line"
    text = " ".join(line.text for page in pages for line in page.lines)
    # A face that comes without its instructions speaks of its lines only in mid-sentence.
    line = "Line" if re.search(r"\b[Bb]ox(?:es)? \d", text) else "[Ll]ine"
    lines, boxes = (len(re.findall(rf"\b{word} \d", text)) for word in (line, "Box(?:es)?"))
    return "line" if lines > boxes + 1 else "box"


def _face_blocks(faces: list[Face], kind: str, joiner: Joiner) -> list[Block]:
    blocks: list[Block] = []
    printed: set[str] = set()
    numbers = Numbering()
    key = functools.cache(match_key)
    # A blank copy adds only its notices, so one that is filled in goes first.
    if kind == "box":
        faces = sorted(faces, key=lambda face: all(entry.text == UNTICKED for entry in face.page.entered))
    for face in faces:
        lines = [match_key(line.text) for line in face.page.lines if line.words > 1]
        is_copy = sum(line in printed for line in lines) > 0.6 * len(lines) and (kind == "box" or not face.echoes)
        printed.update(lines)
        if kind != "box" and not is_copy:
            blocks += face.blocks(kind, joiner, numbers)
            continue
        for block in face.blocks(kind, joiner, Numbering()):
            known = {name for earlier in blocks for name in earlier.canonical_ids}.intersection(block.canonical_ids)
            labels = {key(text) for earlier in blocks for text in (earlier.text, earlier.title)}
            if match_key(block.text) in labels or (known and (len(block.text) < 50 or "value" in block.attributes)):
                continue
            is_new_field = not known and any(field_number(name) for name in block.canonical_ids)
            # What only a later copy prints is a notice to its reader, not a field.
            is_notice = (is_copy or known) and not is_new_field
            blocks.append(Block("paragraph", block.text, lines=block.lines) if is_notice else block)
    return blocks


def _scope_face(root: Section, doc_id: str) -> None:
    for section in root.walk():
        if (match := re.match(rf"Schedule ({SCHEDULE_NAME})", section.title)) and section.head.rank == 1:
            name = schedule_id(parent_form(doc_id), match[1])
            section.doc_id = name if " Schedule " not in doc_id else ""
        elif section.head.canonical_ids:
            section.level = "field"
            _move_out_other_fields(section, root)
        elif section is not root and re.search(r"\b(?:Worksheet|Voucher)\b", section.title):
            for block in section.blocks():
                block.canonical_ids = []


def _move_out_other_fields(field: Section, root: Section) -> None:
    """Line 5a stands under line 5, but not under line 4."""
    stem = field.head.canonical_ids[0]
    others = [s for s in field.sections if s.head.canonical_ids and s.head.canonical_ids[0][:-1] != stem]
    if others:
        parent = next(section for section in root.walk() if any(item is field for item in section.items))
        at = next(index for index, item in enumerate(parent.items) if item is field)
        parent.items[at + 1 : at + 1] = others
        field.items = [item for item in field.items if not any(item is other for other in others)]
        for other in others:
            other.level = "field"


def _without_copies(pages: list[Page]) -> list[Page]:
    kept, printed = [], set[str]()
    for page in pages:
        lines = [key for line in page.lines if (key := match_key(line.text))]
        if sum(line in printed for line in lines) < 0.7 * len(lines):
            kept.append(page)
        printed.update(lines)
    return kept


def _read_prose(pages: list[Page]) -> Section:
    for page in pages:
        page.lines = [line for line in page.lines if not re.search(r"\(continued( from .*)?\)$", line.text, re.I)]
    drop_furniture(pages)
    blocks = Layout(pages).read([]) if any(page.lines for page in pages) else []
    return nest(Block("heading", ""), blocks)
