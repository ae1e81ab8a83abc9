"""Rules that read which amount is, or is not, part of which: `includes` and `excludes`."""

import re
from dataclasses import dataclass

from kg.families.irs.binding import Pointer
from kg.schema import Chunk, EdgeType
from kg.text.plain import normalize
from kg.text.terms import stem

_VERB = re.compile(r"\b(?:[Ii]nclud(?:es?|ed|ible|ing)|[Ee]xclud(?:es?|ed|ing))\b")
_NEGATED = re.compile(r"(?:\bnot|n[’']t|\bnever|\bnor|\bcannot)(?: \w+){0,3} $", re.I)
_SUM = re.compile(
    r"(?:^(?:\d+[a-z]?\.? |[a-z] )?(?:Add|Combine)|(?:^|, )[Ee]nter the (?:total|sum) of|\((?:add|combine))"
    r"(?: the amounts?)?(?: (?:in |on |from )?[Cc]olumns? \(?\w\)?,?| in the [\w ]{1,20} column)?"
    r"(?: (?:on|in|from|for))? $"
)
_OTHER_ARITHMETIC = re.compile(r"\b(?:subtract|multiply|divide|minus|less)\b")
_PORTION = re.compile(
    r"(?:Shows?|Enter|Report)(?: in this box| here)? the (?:portion|part) of (?:\w+ ){1,5}(?:in|on|from) $"
)
# The "Form 1040, " that may stand before a field.
_OWNER = r"(?:(?:Forms?|Schedule) .{1,40}, )?"
_INTO = re.compile(rf" (?:in|on|from) (?:(?:the|your) (?:[\w-]+ ){{1,4}}(?:in|on|for|of) |the |both |either )?{_OWNER}")
_FROM = re.compile(
    rf"(?:(?:shown|entered|reported|report|listed|figured|included|amounts?) (?:in|on)|\bfrom|\(see) {_OWNER}$"
)
_PLACE = re.compile(rf" (?:in|on) (?:the total (?:for|on|in) )?{_OWNER}$")
_ANAPHOR = re.compile(rf"\b(?:th(?:is|ese|at|ose|e)|such) amounts? (?:in|on) {_OWNER}$")
# What stands before the verb in "box 1 is also included", "box 1 does not include" and "Do not include".
_PASSIVE_GAP = re.compile(
    r"(?: and| that| which)? (?:(?:is|are|isn’t|aren’t|must|should|shouldn’t|not|also|be|already) )+"
)
_ACTIVE_GAP = re.compile(r" (?:(?:also|does|do|not|doesn’t|should|must|may|will) )*")
_ORDER = re.compile(
    r"(?:^|[,;:] |\band |\bbut )(?:(?:[Aa]lso,?|[Dd]o not|[Dd]on[’']t|[Yy]ou|must|should|[Bb]e sure to) )*$"
)
_THIS = re.compile(
    r"\b(?:th(?:is|ese|at)(?: \w+)? (?:amounts?|tax(?:es)?|total|payments?)|the (?:amount|total)|it|they|them"
    r"|this)\b(?! (?:of|from|is the)\b)",
    re.I,
)
_CONDITIONS = (
    re.compile(
        r"^(?:However, |But |Also, )?((?:[Ii]f|[Ww]hen|[Uu]nless) .+?),(?= (?:then |also |do not |don’t )?[a-z]+ )"
    ),
    re.compile(r"\b((?:only )?(?:if|unless|to the extent|when) .+?)(?:[.;]$|; |, (?=or \(|\w+ed )|$)"),
    re.compile(r"\b((?:over|in excess of|above|up to) (?:\$|your |the ).+?) (?:is|are|must|should|will)\b"),
)
_EMPTY = frozenset("box line boxes lines total amount amounts other and the for from with not this that your".split())


@dataclass(frozen=True, slots=True)
class StatedAmount:
    """A stated relation. None stands for the field whose entry the sentence is in."""

    whole: Pointer | None
    part: Pointer | None
    edge_type: EdgeType
    confidence: float
    condition: str = ""


def read_amounts(
    text: str, fields: list[Pointer], entry: Chunk | None, opening: bool, earlier: list[Pointer]
) -> list[StatedAmount]:
    """`opening` marks an entry's first chunk, and `earlier` holds the fields of the sentence before."""
    found: list[StatedAmount] = []
    for pointer in fields if entry else []:
        before, after = text[: pointer.mention.start], text[pointer.mention.end :]
        if opening and _SUM.search(before) and not _OTHER_ARITHMETIC.search(after[:40]):
            found.append(StatedAmount(None, pointer, "includes", 0.98, _condition(before)))
        elif _PORTION.match(before) and opening:
            found.append(StatedAmount(pointer, None, "includes", 0.95))
    verbs = list(_VERB.finditer(text))
    for index, verb in enumerate(verbs):
        start = verbs[index - 1].end() if index else 0
        end = verbs[index + 1].start() if index + 1 < len(verbs) else len(text)
        negated = bool(_NEGATED.search(text[: verb.start()])) != (verb[0][0] in "Ee")
        clause = _Clause(text, verb, [p for p in fields if start <= p.mention.start < end], entry, opening, earlier)
        pairs = clause.passive() if verb[0].endswith(("ded", "ible")) else clause.active(found)
        kind: EdgeType = "excludes" if negated else "includes"
        found += [StatedAmount(whole, part, kind, confidence, _condition(text)) for whole, part, confidence in pairs]
    return found


# A whole, its part, and the confidence.
Pair = tuple[Pointer | None, Pointer | None, float]


@dataclass(slots=True)
class _Clause:
    text: str
    verb: re.Match[str]
    fields: list[Pointer]
    entry: Chunk | None
    opening: bool
    earlier: list[Pointer]

    @property
    def before(self) -> list[Pointer]:
        return [pointer for pointer in self.fields if pointer.mention.end <= self.verb.start()]

    @property
    def after(self) -> list[Pointer]:
        return [pointer for pointer in self.fields if pointer.mention.start >= self.verb.end()]

    def passive(self) -> list[Pair]:
        """ "X is included in box 1"."""
        if not self.after or not _INTO.fullmatch(self._words_up_to(self.after[0])):
            return []
        wholes, lead = self._coordinated(self.after), self.text[: self.verb.start()]
        subject = re.split(r"[;:]|, (?!and|or)", lead)[-1]
        if self.before and self.before[-1].mention.text in subject:
            stated = _PASSIVE_GAP.fullmatch(lead[self.before[-1].mention.end :])
            return [(whole, self.before[-1], 0.9) for whole in wholes] if stated else []
        is_finite = re.search(r"\b(?:is|are|was|were|be|been|isn[’']t|aren[’']t)\b(?: \w+)? $", subject)
        is_relative = re.search(r"\b(?:that|which)\b", subject)
        if is_finite and not is_relative:
            if subject.lstrip().lower().startswith(("if ", "but if ")):
                return []
            return self._entry_as_part(wholes, subject, lenient=self.opening)
        # "Enter any amount included in box 2a that…" defines the entry as a part.
        defines = re.fullmatch(r"(?:\w{1,3} )?(?:(?:Enter|Shows?) )?(?:(?!total)[\w-]+ ){1,3}\(?(?:if )?", lead)
        is_first = self.entry is not None and self.entry.text.find(self.text) <= len(self.entry.title) + 1
        # "Income included on lines 1, 2 and 5" is drawn from them all, and is no part of any one.
        names_several = len(wholes[0].targets) > 1 or any(t.first != t.last for t in wholes[0].targets)
        if names_several and " not " not in subject[-5:]:
            return []
        is_order = re.match(r"(?:\w{1,3} )?(?:Subtract|Add|Multiply|Do)\b", self.text)
        is_definition = defines and is_first and self.opening and not is_order
        return [(whole, None, 0.9) for whole in wholes] if is_definition else []

    def active(self, so_far: list[StatedAmount]) -> list[Pair]:
        """ "Box 1 includes X", "include X in box 1", "include the amount shown in box 2"."""
        sources = [p for p in self.after if _FROM.search(self._words_up_to(p)) and not self._is_anaphor(p)]
        sources = [p for source in sources for p in self._coordinated(self.after[self.after.index(source) :])]
        places = [p for p in self.after if p not in sources and _PLACE.search(self.text[: p.mention.start])]
        lead = self.text[: self.verb.start()]
        if self.before and _ACTIVE_GAP.fullmatch(lead[self.before[-1].mention.end :]):
            return [(self.before[-1], part, 0.95) for part in sources]
        if so_far and re.search(r"\band (?:it )?(?:also )?$", lead):
            return [(so_far[-1].whole, part, 0.9) for part in sources]
        is_statement = re.search(r"^(?:This|It)(?: amount| box| total)? (?:(?:also|does|not|doesn[’']t|may) )*$", lead)
        if self.verb[0].endswith("ing") or not (_ORDER.search(lead) or is_statement):
            return []
        if places and not self._is_entry(places[0]):
            wholes = self._coordinated(self.after[self.after.index(places[0]) :])
            if any(self._is_entry(pointer) for pointer in self.after if pointer not in sources):
                return []
            thing = self._words_up_to(places[0])
            if sources:
                return [(whole, part, 0.85) for whole in wholes for part in sources]
            if self.earlier and re.match(r" these amounts (?:in|on) $", thing):
                return [(whole, self.earlier[0], 0.85) for whole in wholes]
            return self._entry_as_part(wholes, thing, lenient=False) if len(thing.split()) < 12 else []
        near = [part for part in sources if len(self._words_up_to(part).split()) < 16]
        following = self.text[near[-1].mention.end :][:20] if near else ""
        elsewhere = re.search(r" (?:in|on) (?:your|the|Form|Schedule)\b", following)
        return [(None, part, 0.88) for part in near] if self.entry and not elsewhere else []

    def _words_up_to(self, pointer: Pointer) -> str:
        """The text between the verb and a field after it."""
        return self.text[self.verb.end() : pointer.mention.start]

    def _entry_as_part(self, wholes: list[Pointer], words: str, *, lenient: bool) -> list[Pair]:
        if self.entry is None:
            return []
        label = _content_words(self.entry.title)
        named = bool(label) and len(label & _content_words(words)) >= min(2, len(label))
        is_this = _THIS.search(words)
        if named or (self.opening and is_this) or (lenient and not label):
            return [(whole, None, 0.9 if named or is_this else 0.8) for whole in wholes]
        return []

    def _is_anaphor(self, pointer: Pointer) -> bool:
        """In "include this amount on line 8", the line is where it goes, not where it stands."""
        before, after = self.text[: pointer.mention.start], self.text[pointer.mention.end :]
        return _ANAPHOR.search(before) is not None and not re.match(r",? (?:in|on) ", after)

    def _is_entry(self, pointer: Pointer) -> bool:
        entry = self.entry
        return entry is not None and any(
            t.doc_id == entry.doc_id and f"{t.kind}_{t.first}" in entry.canonical_ids for t in pointer.targets
        )

    def _coordinated(self, pointers: list[Pointer]) -> list[Pointer]:
        """The first pointer and those joined to it: "in box 3 and/or box 5"."""
        run = pointers[:1]
        for pointer in pointers[1:]:
            between = self.text[run[-1].mention.end : pointer.mention.start]
            if not re.fullmatch(r",? (?:and|or|and/or) (?:in |on )?|, ", between):
                break
            run.append(pointer)
        return run


def _condition(text: str) -> str:
    return next((match[1][0].lower() + match[1][1:] for pattern in _CONDITIONS if (match := pattern.search(text))), "")


def _content_words(text: str) -> set[str]:
    return {stem(word) for word in re.findall(r"[a-z]{3,}", normalize(text)) if word not in _EMPTY}
