"""Find the sections of an instruction text that are the entries for a form's boxes, lines and codes."""

import re

from kg.extraction.blocks import Section
from kg.families.irs.identity import Identity
from kg.families.irs.names import FORM_NUMBER, SCHEDULE_NAME, form_id, parent_form, schedule_id
from kg.text.fields import FIELD_LIST, expand_range, field_ranges

_NUMBERED = re.compile(rf"(?:Part [IVX\d]+[,.—] ?)?(Box(?:es)?|Lines?|Questions?) ((?>{FIELD_LIST}))(?! of\b)")
_OF_SCHEDULE = re.compile(rf"Lines? {FIELD_LIST} of Schedule ({SCHEDULE_NAME})(?: \(Form ({FORM_NUMBER})\))?")
_WORKSHEET_FOR = re.compile(rf".*Worksheet ?[—–] ?(Lines?) ({FIELD_LIST})$")
_LETTERED = re.compile(r"(Box(?:es)?|Items?) ([A-Za-z]\d?(?:(?:,| and|, and) [A-Za-z]\d?)*)(?:[.—]|$)")
_BARE = re.compile(rf"({FIELD_LIST})\. [A-Z]")
_CODE = re.compile(r"(?:Code ([A-Z]{1,2}|\d{1,2})(?:[.—]|$)|([A-Z]{1,2}|\d{1,2})—)")
_FOR_FORM = re.compile(rf"(?:Instructions|Situations) for Forms? ({FORM_NUMBER})(?: and {FORM_NUMBER})?$")
_FOR_SCHEDULE = re.compile(
    rf"(?:(?:Specific )?Instructions (?:for |\())?Schedules? ({SCHEDULE_NAME})(?: \(Form ({FORM_NUMBER})\))?"
    rf"(?:$|[.,—:]| and | [A-Z(])"
)


def mark_entries(root: Section, identity: Identity) -> None:
    # Some booklets head an entry with its number alone: "5a. Taxable wages".
    bare = not any(_NUMBERED.match(section.title) for section in root.walk())
    _mark(root, identity.doc_ids[0], bare=bare, in_part=False)
    for section in root.walk():
        if section.level == "table" and _WORKSHEET_FOR.match(section.title):
            section.head.canonical_ids = _entry_ids(section.title, bare=False)
        _gather_codes(section)


def _mark(parent: Section, doc_id: str, *, bare: bool, in_part: bool) -> None:
    schedule = ""
    for section in parent.sections:
        title = section.title
        # A schedule's parts may be set in the same type as its own heading.
        schedule = schedule if title.startswith("Part ") else ""
        if match := _OF_SCHEDULE.match(title):
            section.doc_id = schedule_id(match[2] or parent_form(doc_id), match[1])
        if ids := _entry_ids(title.partition(" of Schedule ")[0], bare and in_part):
            section.head.canonical_ids = ids
            section.level = "table" if section.level == "table" else "field"
        elif match := _FOR_FORM.search(title):
            section.doc_id = form_id(match[1])
        elif (match := _FOR_SCHEDULE.match(title)) and " Schedule " not in doc_id and not title.endswith("."):
            schedule = schedule_id(match[2] or parent_form(doc_id), match[1])
        if schedule and _has_entries(section):
            section.doc_id = schedule
        # A worksheet numbers its own lines, and so does a lettered item.
        if "Worksheet" not in title and not (ids and ids[0].startswith("item")):
            starts_part = re.match(r"Part \w+\b|Specific Instr", title) is not None
            _mark(section, doc_id, bare=bare, in_part=in_part or starts_part)


def _entry_ids(title: str, bare: bool) -> list[str]:
    if match := _NUMBERED.match(title) or _WORKSHEET_FOR.match(title):
        kind, numbers = "box" if match[1].startswith("Box") else "line", match[2]
    elif bare and (match := _BARE.match(title)):
        kind, numbers = "line", match[1]
    elif match := _LETTERED.match(title):
        kind = "box" if match[1].startswith("Box") else "item"
        # A capital letter after "Box" is a choice to tick, not a field.
        letters = re.findall(r"\b[a-z]\d?\b" if kind == "box" else r"\b[A-Z]\d?\b", match[2])
        return [f"{kind}_{letter.lower()}" for letter in letters]
    else:
        return []
    return [f"{kind}_{number}" for first, last in field_ranges(numbers) for number in expand_range(first, last)]


def _has_entries(section: Section) -> bool:
    return any(_NUMBERED.match(inner.title) or _LETTERED.match(inner.title) for inner in section.walk())


def _gather_codes(parent: Section) -> None:
    """Each code of a coded box is a field under that box, whatever type it is set in."""
    box = parent if _is_one_field(parent) else None
    for section in parent.sections:
        code = _CODE.match(section.title)
        if code and box:
            section.head.canonical_ids = [f"{box.head.canonical_ids[0]}_code_{(code[1] or code[2]).lower()}"]
            section.level = "field"
            if box is not parent:
                parent.items = [item for item in parent.items if item is not section]
                box.items.append(section)
        elif box is not parent:
            box = section if _is_one_field(section) else None


def _is_one_field(section: Section) -> bool:
    return len(section.head.canonical_ids) == 1 and "_code_" not in section.head.canonical_ids[0]
