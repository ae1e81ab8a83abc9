"""Read a query: the forms, boxes, lines and tax year that it names, however they are typed."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kg.errors import QueryError
from kg.extraction.text import storable
from kg.figures import Amount, amounts_in
from kg.names import FIELD_LIST, display_name, doc_key, expand_range, field_ranges, is_spec, parent_form
from kg.schema import normalize

MAX_QUERY_CHARACTERS = 10_000

Kind = Literal["field", "amount", "concept", "procedural", "comparative", "edge_case", "citation"]

_FIELDS = re.compile(rf"\b(box|line|ln)(?:e?s)?\.? ?#?({FIELD_LIST}(?:,? (?:vs\.?|versus) \d+[a-z]?\b)?)")
_NOT_AN_AMOUNT = re.compile(
    r"\b(?:form|schedule|pub\.?|publication|table|section|chapter|page) \S+|\b40[13] ?\(?[kb]\b"
)
_BARE_FIELD = re.compile(r"(?<![\w$.,-])(\d{1,2}[a-j])\b")
_CODE = re.compile(r"\b[Cc]odes? ([A-Z]{1,2}|\d)\b|\b([A-Z])\2\b")
# The first that fits is the query's kind.
_KINDS: tuple[tuple[Kind, str], ...] = (
    (
        "citation",
        r"\bcit(?:es?|ed|ing|ations?)\b|\breferences?\b|\bsource (?:of|for)\b|\bwh(?:ich|at) (?:paper|study|work)\b",
    ),
    ("comparative", r"\b(?:vs|versus|differ\w*|compar\w+|(?:lower|higher|more|less) than)\b"),
    ("amount", r"\b(?:includ\w+|makes? up|part of|adds? up|total)\b"),
    ("procedural", r"\b(?:how|where|when) (?:do|does|should|can|to|would)\b"),
    ("edge_case", r"\b(?:do (?:i|we)|can (?:i|we)|is it|still|even if|what if|except\w*|exempt)\b"),
)
_OF_CODE = re.compile(
    r"(?i:\b(?:call(?:s|ed|ers?|ees?)|invok\w+|implement\w*|functions?|methods?|class|struct|code|helpers?)\b)"
    r"|\w_\w|[a-z][A-Z][a-z]|\w\(\)|::"
)
_CALL_DIRECTIONS = (
    ("callees", r"\b(?:does|do)\b.*\b(?:call|invoke|use|rely on|delegate)\b|\bcallees?\b|\bcalled by\b"),
    ("callers", r"\b(?:calls|callers?|invokes|uses|call|used|called|invoked)\b"),
)
_YEAR = r"((?:19[89]|20[0-9])\d)"
# Not the amount in "$2000", nor the number in "Form 2063" or "Notice 2020-15".
_ANY_YEAR = re.compile(rf"(?<![$\d.])(?<![Ff]orm )(?<![Pp]ub\. ){_YEAR}(?!\w|[.,]\d|-\d{{1,3}}\b)")
_TAX_YEAR = re.compile(
    rf"\b(?:tax year|ty|revision|rev\.?) ?{_YEAR}\b"
    rf"|\b{_YEAR} (?:tax year|(?:tax )?(?:return|form|instructions|version|revision|edition)s?|taxes"
    rf"|sch(?:ed|edule)?|pub(?:lication)?)\b"
    rf"|\b(?:instructions|limits?|rates?|form|return|deduction|threshold)s? (?:for|in) {_YEAR}\b"
    rf"|\b{_YEAR} (?:\w+ ){{0,2}}(?:limit|rate|threshold|deduction|maximum)s?\b"
)


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    # The text with each document's name spelt as the documents spell it.
    spelt_out: str
    doc_ids: frozenset[str]
    fields: tuple[str, ...]
    # The years whose editions are wanted: all that it names, if one is a tax year or if there are several.
    years: tuple[int, ...]
    names_a_tax_year: bool
    kind: Kind = "concept"
    # Its numbers, other than those of documents, fields and years.
    amounts: tuple[Amount, ...] = ()

    @property
    def asks_about_code(self) -> bool:
        return bool(_OF_CODE.search(self.text))

    @property
    def call_direction(self) -> str:
        """ "callers" or "callees" where the query asks for one, and otherwise ""."""
        return next((name for name, pattern in _CALL_DIRECTIONS if re.search(pattern, self.text, re.I)), "")


class QueryReader:
    """Knows the library's documents, so that "1099div", "sched D" and "W2" are recognised."""

    def __init__(self, doc_ids: set[str], calls: Collection[tuple[str, str]] = ()) -> None:
        """`calls` has each transcript's file and doc_id, since a call goes by its file's name."""
        self._named: dict[str, set[str]] = {}
        for doc_id in doc_ids:
            for key in _keys(doc_id):
                self._named.setdefault(key, set()).add(doc_id)
        self._calls = {doc_id for _, doc_id in calls}
        for file, doc_id in calls:
            if numbered := re.match(r"[^\W\d]+[-_ ]?\d+(?![\d-])", Path(file).name):
                self._named.setdefault(doc_key(numbered[0]), set()).add(doc_id)

    def read(self, text: str) -> Query:
        if not text.strip():
            raise QueryError("The query is empty; give some words to search for.")
        if len(text) > MAX_QUERY_CHARACTERS:
            raise QueryError(
                f"The query has {len(text):,} characters and the limit is {MAX_QUERY_CHARACTERS:,}; shorten it."
            )
        text = storable(text)
        spelt, rest, doc_ids = self._documents(text)
        # "Schedule D" beside "Form 1120" is that form's.
        doc_ids = {
            d
            for d in doc_ids
            if parent_form(d) in doc_ids
            or not any(o != d and parent_form(o) in doc_ids and o.endswith(d[-11:]) for o in doc_ids)
        }
        year = _TAX_YEAR.search(normalize(rest)) or re.search(rf"\b{_YEAR} §|§ \(?(?:for |from )?{_YEAR}\b", rest)
        years = {*_ANY_YEAR.findall(rest), *filter(None, year.groups() if year else ())}
        wanted = tuple(sorted(map(int, years))) if year or len(years) > 1 else ()
        fields = _fields(rest, bool(doc_ids))
        usual: Kind = "field" if fields else "concept"
        kind = next((kind for kind, pattern in _KINDS if re.search(pattern, text, re.I)), usual)
        amounts = tuple(amounts_in(_NOT_AN_AMOUNT.sub(" ", _FIELDS.sub(" ", _ANY_YEAR.sub(" ", rest).lower()))))
        return Query(text, spelt, frozenset(doc_ids), fields, wanted, bool(year), kind, amounts)

    def _documents(self, text: str) -> tuple[str, str, set[str]]:
        """The text with names spelt out, the text with a mark in their place, and the documents named."""
        tokens = list(re.finditer(r"[^\W_]+", text))
        spelt, rest, found, at, done = "", "", set[str](), 0, 0
        while at < len(tokens):
            length, named = next(
                ((n, ids) for n in (4, 3, 2, 1) if (ids := self._lookup(text, tokens[at : at + n], n))), (1, set())
            )
            if named:
                start, end = tokens[at].start(), tokens[at + length - 1].end()
                name = display_name(min(named)) if len(named - self._calls) == len(named) == 1 else text[start:end]
                before = re.sub(r"\b[Ff]orm $", "", text[done:start])
                spelt, rest, done = f"{spelt}{before}{name}", f"{rest}{before}§", end
                found |= named
            at += length
        return spelt + text[done:], rest + text[done:], found

    def _lookup(self, text: str, tokens: list[re.Match[str]], length: int) -> set[str]:
        if len(tokens) < length or text[: tokens[0].start()].endswith("$"):
            return set()
        typed = text[tokens[0].start() : tokens[-1].end()]
        # In "a 1099 a year", the "a" is a word.
        if re.search(r"\d (?:a|s)$|[,?;]", typed):
            return set()
        key = doc_key(re.sub(r"^sch(?:edule|ed)?\.?\s*", "schedule", re.sub(r"^publication", "pub", typed.lower())))
        plural = key[:-1] if typed.endswith("s") else ""
        return self._named.get(key) or self._named.get(plural, set())


def _keys(doc_id: str) -> list[str]:
    _, _, schedule = doc_id.partition(" Schedule ")
    if is_spec(doc_id):
        # A number of four digits names its spec alone, unless it may be a year.
        return [doc_key(doc_id), *re.findall(r"(?<=-)(?!19|20)\d{4,}$", doc_id)]
    is_a_name = any(character.isdigit() for character in doc_id) and len(doc_id) < 25
    return (
        [doc_key(doc_id), *([doc_key(f"schedule{schedule}"), doc_key(display_name(doc_id))] if schedule else [])]
        if is_a_name
        else []
    )


def _fields(text: str, names_a_form: bool) -> tuple[str, ...]:
    """People say "box" for "line" and the other way round, so a number stands for both."""
    plain = normalize(text)
    numbers = [n for match in _FIELDS.finditer(plain) for ends in field_ranges(match[2]) for n in expand_range(*ends)]
    numbers += _BARE_FIELD.findall(plain) if names_a_form else []
    fields = [f"{kind}_{number}" for number in dict.fromkeys(numbers) for kind in ("box", "line")]
    fields += [f"step_{number}{letter}" for number, letter in re.findall(r"\bstep (\d) ?\(?((?<! )[a-z]\b)?", plain)]
    codes = [(match[1] or match[0]).lower() for match in _CODE.finditer(text)]
    return (*fields, *(f"{field}_code_{code}" for field in fields for code in codes))
