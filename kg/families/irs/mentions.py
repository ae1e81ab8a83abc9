"""Spot the names of fields, forms, publications, divisions and legal authorities in a sentence."""

import itertools
import re

from kg.families.irs.names import FORM_NUMBER, PUBLICATION_NUMBER, SCHEDULE_NAME
from kg.graph.mentions import (
    Mention,
    Pattern,
    Patterns,
    Token,
    TokenizedSentence,
    exactly,
    like,
    without_overlaps,
    word,
)

_FIELD = r"\d{1,3}[a-z]?(?:-\d{1,3}[a-z]?)?(?:\(\w\))*"
_SECTION = r"\d{1,4}[A-Z]{0,2}(?:-\d)?(?:\(\w+\))*"
_REGULATION = r"\d+\.\d+[A-Za-z]*(?:\(\w+\))*(?:-\w+)?.*"
_DOT, _SERIAL, _SECTIONS = exactly(".", op="?"), like(r"\d{2,4}-\d+"), word("section", "sections")


def _list_of(item: str) -> list[Token]:
    """An item, and any more after commas and conjunctions. The match is later cut back to the last item."""
    return [like(item), like(rf"{item}|,|and|or|/|through|to|–", "*")]


NAMES = Patterns(
    Pattern("field", "lines 2 through 4", [word("box", "boxes", "line", "lines", "line(s)"), *_list_of(_FIELD)]),
    Pattern("form", "Forms 1099-DIV and W-2", [exactly("Form", "Forms", "Form(s)"), *_list_of(FORM_NUMBER)]),
    Pattern("schedule", "Sch. K-1", [like(r"Sch|Schedule(?:s|\(s\))?"), _DOT, like(SCHEDULE_NAME)]),
    Pattern("publication", "Pub. 590-A", [like("Pub(?:lication)?s?"), _DOT, *_list_of(PUBLICATION_NUMBER)]),
    Pattern(
        "booklet", "General Instructions for Certain Information Returns",
        [*map(exactly, ("General", "Instructions", "for")), like("(?!Forms?$)[A-Z][a-z]+", "{1,4}"),
         exactly("Returns", "Forms")],
    ),
    Pattern(
        "division", "Table 1-2",
        [word("chapter", "part", "table", "worksheet", "figure", "appendix"),
         like(r"\d{1,2}(?:-\w{1,2})?|[IVX]{1,4}|[A-Z](?:-\d)?")],
    ),
    Pattern("authority", "sections 61 and 199A(b)", [_SECTIONS, *_list_of(_SECTION)]),
    Pattern("authority", "Regulations section 1.61-1", [like("(?i:regulations?)"), _SECTIONS, *_list_of(_REGULATION)]),
    Pattern("authority", "Notice 2020-15", [word("notice", "announcement"), _SERIAL]),
    Pattern(
        "authority", "Rev. Proc. 2019-44",
        [word("rev", "revenue"), _DOT, word("proc", "rul", "procedure", "ruling"), _DOT, _SERIAL],
    ),
    Pattern("authority", "T.D. 9865", [exactly("T.D", "P.L"), _DOT, like(r"\d+(?:-\d+)?")]),
    Pattern("authority", "Public Law 116-94", [exactly("Public"), exactly("Law"), like(r"\d+-\d+")]),
)  # fmt: skip
_STREET = re.compile(r" (?:[A-Z]\w+ ){1,2}(?:Ave|Avenue|St|Street|Blvd|Road)\b")
# Most sentences name nothing, and this tells so faster than the matcher does.
_MAY_NAME = re.compile(
    r"(?:[Bb]ox(?:es)?|[Ll]ine(?:s|\(s\))?|[Ss]ections?|Notice|Announcement|Law|Procedure|Ruling) \d|Form|Sch"
    r"|Pub|Rev\.|[TP]\.[DL]\.|General Ins|(?:[Cc]hapter|[Pp]art|Table|Worksheet|Figure|Appendix) [\dA-Z]"
)


def find_mentions(sentence: TokenizedSentence) -> list[Mention]:
    found = [
        sentence.mention(label, start, end if label == "booklet" else _list_end(sentence, start, end))
        for label, start, end in (NAMES.find(sentence) if _MAY_NAME.search(sentence.text) else [])
    ]
    # "Forms and Publications 1111 Constitution Ave." is an address.
    return without_overlaps([mention for mention in found if not _STREET.match(sentence.text, mention.end)])


def _list_end(sentence: TokenizedSentence, start: int, end: int) -> int:
    """Cut a list back to its last item. After a singular ("line 5, 20% of…") a bare comma starts none."""
    words = [token[0] for token in sentence.tokens[start:end]]
    items = [at for at, word in enumerate(words) if any(c.isdigit() for c in word)] or [len(words) - 1]
    last = items[0]
    for previous, at in itertools.pairwise(items):
        between = words[previous + 1 : at]
        following = sentence.text[sentence.tokens[start + at].end() :][:9]
        is_quantity = re.match(r"%| (?:percent|days?|years?|months?|times)\b", following)
        is_year = re.fullmatch(r"(?:19|20)\d\d", words[at]) and words[0] == "Form"
        if not between or is_quantity or is_year or (between == ["to"] and not words[0].endswith("s")):
            break
        if between != [","] or words[0].endswith(("s", "(s)")):
            last = at
    return start + last + 1
