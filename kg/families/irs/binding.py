"""Decide which document each name in a sentence belongs to: "line 3b of Form 1040" is not this form's line 3b."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

from kg.families.irs.names import (
    FORM_NUMBER,
    PUBLICATION_NUMBER,
    SCHEDULE_NAME,
    form_id,
    parent_form,
    publication_id,
    schedule_id,
)
from kg.graph.divisions import division_of
from kg.graph.mentions import Mention
from kg.graph.model import Target, Tree
from kg.schema import Chunk
from kg.text.fields import field_ranges

_PARENT = re.compile(rf" ?\(Forms? ({FORM_NUMBER})[^)]{{0,30}}\)")
_OF_PARENT = re.compile(rf" (?:of|\(?to) Form ({FORM_NUMBER})")
_BOOKLET_FOR = re.compile(r"[Ii]nstructions (?:for|to) (?:the )?$")
_MORE_SCHEDULES = re.compile(rf"((?:(?:,|,? and|,? or) (?:{SCHEDULE_NAME}))+){_PARENT.pattern}")
_QUALIFIED = re.compile(rf"Schedules? ({SCHEDULE_NAME}) \(Forms? ({FORM_NUMBER})")
_DETAIL = r"(?:,? \(?(?:in )?(?:(?:columns?|codes?) \(?\w{1,2}\)?|(?:Part|Section|page|Step) \w{1,4})\)?)*"
_OWNER = (
    r"(?:(?:the|your|this|that|a|an|each|their|its|his|her|any|all|current|original|amended|\w+[’']s|(?:19|20)\d\d) )*"
)
_BOOKLET = r"(?:(?:General |Specific )?[Ii]nstructions (?:for|to) (?:the )?)?"
_TITLE = r", [A-Z][\w.’'-]*(?: (?:[A-Z][\w.’'-]*|and|or|of|for|on|to|the|in)){1,9}(?=, )"
# "line 2 of your Form 1040", and in the other order "Form 1040, Part I, line 2"
_OF = re.compile(
    rf"(?: \([^)]{{1,45}}\)|\))?{_DETAIL}(?:,? \(?(?:of|on|in|from) (?:(?:Part|page) \w+ of )?{_OWNER}{_BOOKLET}| \()"
)
_IN_ORDER = re.compile(rf"(?: instructions)?(?: \([^)]{{1,30}}\)|{_TITLE})?{_DETAIL},? \(?")
# "line 2 of the Levy Worksheet", "line 2 of your return"
_ELSEWHERE = re.compile(
    rf"{_DETAIL},? (?:of|on|in|from) {_OWNER}"
    rf"(?P<place>(?:[\w%’'()-]+ ){{0,9}}?[Ww]orksheet"
    rf"|(?:\w+ ){{0,3}}?(?:forms?|returns?|schedules?|statement|chart|table)\b)"
)
# What stands just before a bare "line 4": "Worksheet 2, ", "Part II, ", "line 3) plus " and "page 1, line 3 and ".
_AFTER_WORKSHEET = re.compile(r"[Ww]orksheet(?: [\w-]{1,4})?,? $")
_AFTER_PART = re.compile(r"\b(Part \w+), $")
_AFTER_OPERAND = re.compile(r"\d[a-z]?\)?[,;]? (?:and|or|plus|minus|and/or),? (?:on |in )?$")
_AFTER_FIRST_PAGE = re.compile(r"page 1,? (?:lines? \w+,? (?:plus|and) )?$")
_NO_FORM = "it names no form"
_ALTERNATIVE = re.compile(r",? (?:or|and|and/or) |, ")


@dataclass(slots=True)
class Pointer:
    """A mention and the targets that it names. With none, `reason` says why it cannot be followed."""

    mention: Mention
    targets: list[Target] = field(default_factory=list)
    confidence: float = 0.95
    reason: str = ""
    # The mention names the owner of a field or division, and needs no edge of its own.
    absorbed: bool = False


class Binder:
    """Knows one document's habits: what it calls its fields, and which form's schedules it means."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._root = tree.chunks[0]
        self._form = self._root.doc_id
        self.own_ids = {chunk.doc_id for chunk in tree.chunks}
        self._has_fields = self._root.doc_type in ("form", "filer_instructions", "recipient_instructions")
        self._kinds: dict[str, set[str]] = defaultdict(set)
        self._parents: dict[str, Counter[str]] = defaultdict(Counter)
        for chunk in tree.chunks:
            fields = (name for name in chunk.canonical_ids if name.startswith(("box_", "line_")))
            self._kinds[chunk.doc_id].update(name.partition("_")[0] for name in fields)
            for name, form in _QUALIFIED.findall(chunk.text):
                self._parents[name][form_id(form)] += 1
        self._divisions = {division_of(chunk) for chunk in tree.chunks}

    def bind(self, chunk: Chunk, text: str, mentions: list[Mention], recent: list[Pointer]) -> list[Pointer]:
        """`recent` holds the documents named in the chunk's earlier sentences."""
        # In a file of several forms, each speaks for itself.
        self._form = chunk.doc_id if "form_in_file" in chunk.attributes else self._root.doc_id
        documents = self._documents(text, mentions)
        pointers = list(documents)
        for mention in mentions:
            if any(d.mention.start <= mention.start < d.mention.end for d in documents):
                continue
            if mention.label == "field":
                owners = _owners(text, mention, documents)
                owned = Pointer(mention, owners) if owners else self._implied(chunk, text, mention, documents, recent)
                pointers.append(_with_fields(owned))
            elif mention.label == "division" and (owners := _owners(text, mention, documents)):
                pointers.append(Pointer(mention, [replace(target, division=mention.text) for target in owners]))
        return sorted(pointers, key=lambda pointer: pointer.mention.start)

    def _documents(self, text: str, mentions: list[Mention]) -> list[Pointer]:
        pointers: list[Pointer] = []
        for mention in mentions:
            if pointers and mention.start < pointers[-1].mention.end:
                continue
            before = text[: mention.start]
            if mention.label == "form":
                doc_ids = [form_id(number) for number in re.findall(FORM_NUMBER, mention.text)]
                # A state's form calls itself by its number alone.
                issuer, _, number = self._form.rpartition(" ")
                is_federal = re.search(r"(?:[Ff]ederal|U\.S\.) $", before) or "Schedule" in issuer or issuer == "Pub."
                doc_ids = [self._form if name == number and not is_federal else name for name in doc_ids]
                # Another agency's form ("FinCEN Form 114") has a number series of its own.
                doc_ids = [] if re.search(r"\b(?:FinCEN|SSA|USCIS|State) $", before) else doc_ids
            elif mention.label == "publication":
                doc_ids = [publication_id(number) for number in re.findall(PUBLICATION_NUMBER, mention.text)]
            elif mention.label == "booklet":
                doc_ids = [mention.text]
            elif mention.label == "schedule" and not re.match(r" (?:[A-Z]\w+ ){0,3}Worksheet", text[mention.end :]):
                mention, doc_ids = self._schedule(text, mention, pointers)
            else:
                continue
            is_booklet = _BOOKLET_FOR.search(before) or text.startswith(" instructions", mention.end)
            year = re.search(r"\b((?:19|20)\d\d) (?:Instructions for )?$", before)
            edition = Target("", doc_type="filer_instructions" if is_booklet else "", year=int(year[1]) if year else 0)
            targets = [replace(edition, doc_id=doc_id, family="form") for doc_id in doc_ids]
            reason = "" if targets or mention.label == "form" else "the schedule's form is not named"
            pointers.append(Pointer(mention, targets, reason=reason))
        return pointers

    def _schedule(self, text: str, mention: Mention, earlier: list[Pointer]) -> tuple[Mention, list[str]]:
        name, after = mention.text.rpartition(" ")[2], text[mention.end :]
        if stated := _PARENT.match(text, mention.end) or _OF_PARENT.match(text, mention.end):
            whole = replace(mention, end=stated.end(), text=text[mention.start : stated.end()])
            return whole, [schedule_id(stated[1], name)]
        if listed := _MORE_SCHEDULES.match(text, mention.end):
            whole = replace(mention, end=listed.end(), text=text[mention.start : listed.end()])
            return whole, [schedule_id(listed[2], each) for each in [name, *re.findall(SCHEDULE_NAME, listed[1])]]
        before = earlier[-1].mention if earlier and earlier[-1].targets else None
        # In "Form 1, Schedule B, or Form 2" the schedule is an item of a list, and may be another form's.
        has_detail = after.startswith((", line", ", Part", ", question"))
        is_its_own = has_detail or not re.match(r",? (?:and|or|Form|Sch)", after)
        if before and before.label == "form" and text[before.end : mention.start] == ", " and is_its_own:
            earlier[-1].absorbed = True
            return mention, [schedule_id(earlier[-1].targets[0].doc_id, name)]
        if own := [doc_id for doc_id in sorted(self.own_ids) if doc_id.endswith(f" Schedule {name}")]:
            return mention, own[:1]
        named, family = self._parents.get(name, Counter()), parent_form(self._form)
        if self._has_fields and family in named:
            return mention, [schedule_id(family, name)]
        if named and named.most_common(1)[0][1] > 0.7 * named.total():
            return mention, [schedule_id(named.most_common(1)[0][0], name)]
        has_lines = "box" not in self._kinds[self._form]
        return mention, [schedule_id(family, name)] if self._has_fields and has_lines and not named else []

    def _implied(
        self, chunk: Chunk, text: str, mention: Mention, documents: list[Pointer], recent: list[Pointer]
    ) -> Pointer:
        """The document that a bare "line 4" belongs to. A worksheet's own lines lead nowhere, and need no reason."""
        kind, before = _kind_of(mention), text[: mention.start]
        elsewhere = _ELSEWHERE.match(text, mention.end)
        if (elsewhere and "this form" not in elsewhere[0]) or _AFTER_WORKSHEET.search(before):
            return Pointer(mention, reason="" if "orksheet" in text else _NO_FORM)
        in_heading = "Worksheet" in chunk.title and chunk.text.startswith(text) and mention.end <= len(chunk.title)
        if kind == "line" and not in_heading and self._in_worksheet(chunk):
            return Pointer(mention)
        if (part := _AFTER_PART.search(before)) and part[1].lower() not in self._divisions:
            return Pointer(mention, reason=_NO_FORM)
        earlier = [pointer for pointer in documents if pointer.mention.end <= mention.start and pointer.targets]
        candidates = earlier or (recent if kind == "box" else [])
        named = [pointer for pointer in candidates if pointer.mention.label != "publication" and pointer.targets]
        if self._has_fields and (kind in self._kinds[chunk.doc_id] or not self._kinds[chunk.doc_id]):
            foreign = [pointer for pointer in named if earlier and pointer.targets[0].doc_id != chunk.doc_id]
            return self._own_unless(chunk, text, mention, foreign[-1] if foreign else None)
        if len({pointer.targets[0].doc_id for pointer in named}) == 1 and len(named[-1].targets) == 1:
            return Pointer(mention, named[-1].targets, 0.75 if earlier else 0.65)
        return Pointer(mention, reason=_NO_FORM)

    def _own_unless(self, chunk: Chunk, text: str, mention: Mention, other: Pointer | None) -> Pointer:
        """In a form's own documents a bare field is its own, unless it reads "on Form 2, in line 4"."""
        before = text[: mention.start]
        is_on_other = other and re.search(r"\b(?:on|in) (?:an? |the |your )?$", text[: other.mention.start])
        if other and is_on_other and re.fullmatch(r",? (?:in|on) ", before[other.mention.end :]):
            return Pointer(mention, other.targets, 0.8)
        if other and other.absorbed and _AFTER_OPERAND.search(before):
            return Pointer(mention, reason="it may belong to this form or to the one named before it")
        on_first_page = _AFTER_FIRST_PAGE.search(before) or re.match(r",? (?:of |on )?page 1\b", text[mention.end :])
        doc_id = self._form if on_first_page and " Schedule " not in self._form else chunk.doc_id
        return Pointer(mention, [Target(doc_id, family="form")], 0.75 if other else 0.9)

    def _in_worksheet(self, chunk: Chunk) -> bool:
        numbers_its_rows = chunk.level == "table" and len(re.findall(r"^\d{1,2}\.", chunk.text, re.M)) > 2
        titles = (above.title for above in self._tree.lineage(chunk))
        return numbers_its_rows or any(re.search(r"Worksheet|Voucher|^Before you begin:", title) for title in titles)


def _kind_of(field: Mention) -> str:
    return "box" if field.text[0] in "Bb" else "line"


def _with_fields(owners: Pointer) -> Pointer:
    """From a pointer at documents to one at the fields that its mention lists in them."""
    kind, ranges = _kind_of(owners.mention), field_ranges(re.sub(r"\(\w+\)", "", owners.mention.text))
    return replace(owners, targets=[replace(t, kind=kind, first=a, last=b) for t in owners.targets for a, b in ranges])


def _owners(text: str, mention: Mention, documents: list[Pointer]) -> list[Target]:
    """The documents that a field or division is said to be of, in either order."""
    for step, pattern in ((-1, _IN_ORDER), (1, _OF)):
        side = [d for d in documents if (d.mention.start > mention.start) == (step == 1)][::step]
        owners: list[Pointer] = []
        edge = mention
        for pointer in side:
            left, right = (edge, pointer.mention)[::step]
            between = text[left.end : right.start]
            if not (_ALTERNATIVE if owners else pattern).fullmatch(between):
                break
            # In "line 2 of Form 1, or Form 2, line 3", the second form has a line of its own.
            follows_a_field = re.search(r"(?:line|box)e?s? \w+ (?:of|on) $", text[: pointer.mention.start])
            precedes_a_field = step == 1 and re.match(r",? (?:line|box)", text[pointer.mention.end :])
            if owners and (between == ", " or follows_a_field or precedes_a_field):
                break
            owners.append(pointer)
            edge = pointer.mention
        # "If you file Form 1, line 2 of Form 3 …": the nearer "of" wins.
        if step == -1 and owners and re.match(r" of (?:\w+ )?(?:Form|Schedule)", text[mention.end :]):
            continue
        if owners:
            for pointer in owners:
                pointer.absorbed = True
            return [target for pointer in owners for target in pointer.targets]
    return []
