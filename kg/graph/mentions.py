"""spaCy matchers that spot the names of fields, documents, divisions and legal authorities in a sentence."""

import functools
import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import spacy
from spacy.matcher import Matcher, PhraseMatcher
from spacy.tokens import Doc

from kg.names import FORM_NUMBER, PUBLICATION_NUMBER, SCHEDULE_NAME

Label = Literal["field", "form", "schedule", "publication", "booklet", "division", "authority", "phrase"]

# spaCy's own tokenizer would cut "1099-DIV" and "1.199A-3(d)" to pieces.
_TOKEN = re.compile(r"\d{1,3}(?:,\d{3})+|\w+(?:(?:-|\.(?=\d)|(?<=\b[A-Z])\.(?=[A-Z]\b))\w+)*(?:\(\w{1,4}\))*|\S")
_PLAIN = str.maketrans("’‘“”", "''\"\"")


def _is(pattern: str, op: str = "{1}") -> dict[str, Any]:
    return {"TEXT": {"REGEX": f"^(?:{pattern})$"}, "OP": op}


def _word(*words: str, op: str = "{1}") -> dict[str, Any]:
    return {"LOWER": {"IN": list(words)}, "OP": op}


def _list_of(item: str) -> list[dict[str, Any]]:
    """Further items, each after a comma or a conjunction. The match is cut back to the last item."""
    return [_is(rf"{item}|,|and|or|/|through|to|–", "*")]


_NUMBER = r"\d{1,3}[a-z]?(?:-\d{1,3}[a-z]?)?(?:\(\w\))*"
_SECTION = r"\d{1,4}[A-Z]{0,2}(?:-\d)?(?:\(\w+\))*"
_REGULATION = r"\d+\.\d+[A-Za-z]*(?:\(\w+\))*(?:-\w+)?.*"
_DOT = {"ORTH": ".", "OP": "?"}
_PATTERNS: dict[Label, list[list[dict[str, Any]]]] = {
    "field": [[_word("box", "boxes", "line", "lines", "line(s)"), _is(_NUMBER), *_list_of(_NUMBER)]],
    "form": [[{"ORTH": {"IN": ["Form", "Forms", "Form(s)"]}}, _is(FORM_NUMBER), *_list_of(FORM_NUMBER)]],
    "schedule": [[{"ORTH": {"IN": ["Schedule", "Schedules", "Schedule(s)", "Sch"]}}, _DOT, _is(SCHEDULE_NAME)]],
    "publication": [
        [
            {"ORTH": {"IN": ["Pub", "Pubs", "Publication", "Publications"]}},
            _DOT,
            _is(PUBLICATION_NUMBER),
            *_list_of(PUBLICATION_NUMBER),
        ]
    ],
    "booklet": [
        [
            {"ORTH": "General"},
            {"ORTH": "Instructions"},
            {"ORTH": "for"},
            _is("(?!Forms?$)[A-Z][a-z]+", "{1,4}"),
            _is("Returns|Forms"),
        ]
    ],
    "division": [
        [
            _word("chapter", "part", "table", "worksheet", "figure", "appendix"),
            _is(r"\d{1,2}(?:-\w{1,2})?|[IVX]{1,4}|[A-Z](?:-\d)?"),
        ]
    ],
    "authority": [
        [_word("section", "sections"), _is(_SECTION), *_list_of(_SECTION)],
        [_word("regulations", "regulation"), _word("section", "sections"), _is(_REGULATION), *_list_of(_REGULATION)],
        [_word("notice", "announcement"), _is(r"\d{2,4}-\d+")],
        [_word("rev", "revenue"), _DOT, _word("proc", "rul", "procedure", "ruling"), _DOT, _is(r"\d{2,4}-\d+")],
        [{"ORTH": {"IN": ["T.D", "P.L"]}}, _DOT, _is(r"\d+(?:-\d+)?")],
        [{"ORTH": "Public"}, {"ORTH": "Law"}, _is(r"\d+-\d+")],
    ],
}
_STREET = re.compile(r" (?:[A-Z]\w+ ){1,2}(?:Ave|Avenue|St|Street|Blvd|Road)\b")
_CUE = re.compile(
    r"(?:[Bb]ox(?:es)?|[Ll]ine(?:s|\(s\))?|[Ss]ections?|Notice|Announcement|Law|Procedure|Ruling) \d|Form|Sch"
    r"|Pub|Rev\.|[TP]\.[DL]\."
    r"|General Ins|(?:[Cc]hapter|[Pp]art|Table|Worksheet|Figure|Appendix) [\dA-Z]"
)


@dataclass(frozen=True, slots=True)
class Mention:
    label: Label
    start: int
    end: int
    text: str
    key: str = ""


@functools.cache
def _vocab() -> Any:
    return spacy.blank("xx").vocab


@functools.cache
def _matcher() -> Matcher:
    matcher = Matcher(_vocab())
    for label, patterns in _PATTERNS.items():
        matcher.add(label, patterns, greedy="LONGEST")
    return matcher


class Sentence:
    """A sentence, tokenised once for all matchers."""

    def __init__(self, text: str) -> None:
        self.text = text

    @functools.cached_property
    def _tokens(self) -> list[re.Match[str]]:
        return list(_TOKEN.finditer(self.text if self.text.isascii() else self.text.translate(_PLAIN)))

    @functools.cached_property
    def doc(self) -> Doc:
        return Doc(_vocab(), words=[token[0] for token in self._tokens])

    def mention(self, label: Label, start: int, end: int, key: str = "") -> Mention:
        first, last = self._tokens[start].start(), self._tokens[end - 1].end()
        return Mention(label, first, last, self.text[first:last], key)

    def names(self) -> list[Mention]:
        found = []
        for label, start, end in (
            sorted(_matcher()(self.doc), key=lambda match: match[1]) if _CUE.search(self.text) else []
        ):
            name = _vocab().strings[label]
            found.append(self.mention(name, start, self._list_end(start, end) if name != "booklet" else end))
        # "Forms and Publications 1111 Constitution Ave." is an address.
        return without_overlaps([mention for mention in found if not _STREET.match(self.text, mention.end)])

    def _list_end(self, start: int, end: int) -> int:
        """Cut a list back to its last item. After a singular ("line 5, 20% of…") a bare comma starts none."""
        words = [token[0] for token in self._tokens[start:end]]
        items = [at for at, word in enumerate(words) if any(c.isdigit() for c in word)] or [len(words) - 1]
        last = items[0]
        for previous, at in itertools.pairwise(items):
            between = words[previous + 1 : at]
            following = self.text[self._tokens[start + at].end() :][:9]
            is_quantity = re.match(r"%| (?:percent|days?|years?|months?|times)\b", following)
            is_year = re.fullmatch(r"(?:19|20)\d\d", words[at]) and words[0] == "Form"
            if not between or is_quantity or is_year or (between == ["to"] and not words[0].endswith("s")):
                break
            if between != [","] or words[0].endswith(("s", "(s)")):
                last = at
        return start + last + 1


class Phrases:
    """Finds any of many phrases, whatever their case. A match carries the key that its phrase was given."""

    def __init__(self, phrases: Iterable[tuple[str, str]]) -> None:
        self._matcher = PhraseMatcher(_vocab(), attr="LOWER")
        for key, phrase in phrases:
            self._matcher.add(key, [Sentence(phrase).doc])

    def find(self, sentence: Sentence) -> list[Mention]:
        matches = self._matcher(sentence.doc)
        return [sentence.mention("phrase", start, end, _vocab().strings[key]) for key, start, end in matches]


def without_overlaps(mentions: list[Mention]) -> list[Mention]:
    """Of mentions that overlap, the one that starts first, and then the longest."""
    kept: list[Mention] = []
    for mention in sorted(mentions, key=lambda mention: (mention.start, -mention.end)):
        if not kept or mention.start >= kept[-1].end:
            kept.append(mention)
    return kept
