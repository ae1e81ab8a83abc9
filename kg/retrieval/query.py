"""Read a query: the documents that it names, what kind of question it is, and whatever the families can tell."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from kg.errors import QueryError
from kg.family import Family, family_of
from kg.schema import Pull
from kg.text.figures import Amount, amounts_in
from kg.text.plain import match_key, storable

MAX_QUERY_CHARACTERS = 10_000

Kind = Literal["field", "amount", "concept", "procedural", "comparative", "edge_case", "citation"]

# The first that fits is the query's kind.
_KINDS: dict[Kind, str] = {
    "citation": r"\b(?:cit(?:es?|ed|ing|ations?)|references?|source (?:of|for)|wh(?:ich|at) (?:paper|study|work))\b",
    "comparative": r"\b(?:vs|versus|differ\w*|compar\w+|(?:lower|higher|more|less) than)\b",
    "amount": r"\b(?:includ\w+|makes? up|part of|adds? up|total)\b",
    "procedural": r"\b(?:how|where|when) (?:do|does|should|can|to|would)\b",
    "edge_case": r"\b(?:do (?:i|we)|can (?:i|we)|is it|still|even if|what if|except\w*|exempt)\b",
}


_NOT_AN_AMOUNT = re.compile(r"\b(?:table|section|chapter|page) \S+")


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    # The text with each document's name spelt as the documents spell it.
    spelt_out: str
    # The text with § for each such name, less what families have read. Any number left in it is an amount.
    unread: str
    doc_ids: frozenset[str]
    # The canonical ids of the fields that it may name.
    fields: tuple[str, ...] = ()
    # The years whose editions are wanted, and whether one is surely that of an edition, as in "tax year 2021".
    years: tuple[int, ...] = ()
    names_an_edition: bool = False
    kind: Kind = "concept"
    amounts: tuple[Amount, ...] = ()
    asks_about_code: bool = False
    # By edge type, in place of the usual ones.
    pulls: Mapping[str, Pull] = field(default_factory=dict)


class QueryReader:
    """Knows the library's documents, so that "1099div", "sched D" and "W2" are recognised."""

    def __init__(self, families: Iterable[Family], documents: Iterable[tuple[str, str, Iterable[str]]] = ()) -> None:
        """Each document is given as its `doc_id`, its `doc_type` and its files."""
        self._families = tuple(families)
        # By the key of a name: each document that goes by it, with the words to search for.
        self._named: dict[str, dict[str, str]] = defaultdict(dict)
        for doc_id, doc_type, files in documents:
            for name, spelling in family_of(doc_type).query_names(doc_id, files).items():
                self._named[match_key(name)][doc_id] = spelling

    def read(self, text: str) -> Query:
        if not text.strip():
            raise QueryError("The query is empty; give some words to search for.")
        if len(text) > MAX_QUERY_CHARACTERS:
            raise QueryError(
                f"The query has {len(text):,} characters and the limit is {MAX_QUERY_CHARACTERS:,}; shorten it."
            )
        query = self._with_documents(storable(text))
        for family in self._families:
            query = family.read_query(query)
        kind = next((kind for kind, pattern in _KINDS.items() if re.search(pattern, query.text, re.I)), query.kind)
        return replace(query, kind=kind, amounts=tuple(amounts_in(_NOT_AN_AMOUNT.sub(" ", query.unread.lower()))))

    def _with_documents(self, text: str) -> Query:
        tokens = list(re.finditer(r"[^\W_]+", text))
        spelt, rest, found, at, done = "", "", set[str](), 0, 0
        while at < len(tokens):
            length, named = next(
                ((n, ids) for n in (4, 3, 2, 1) if (ids := self._lookup(text, tokens[at : at + n], n))), (1, {})
            )
            if named:
                start, end = tokens[at].start(), tokens[at + length - 1].end()
                name = (min(named.values()) if len(named) == 1 else "") or text[start:end]
                before = _without_last_word(text[done:start], of=name)
                spelt, rest, done = f"{spelt}{before}{name}", f"{rest}{before}§", end
                found.update(named)
            at += length
        return Query(text, spelt + text[done:], rest + text[done:], frozenset(found))

    def _lookup(self, text: str, tokens: list[re.Match[str]], length: int) -> dict[str, str]:
        if len(tokens) < length or text[: tokens[0].start()].endswith("$"):
            return {}
        typed = text[tokens[0].start() : tokens[-1].end()]
        # In "a 1099 a year", the "a" is a word.
        if re.search(r"\d (?:a|s)$|[,?;]", typed):
            return {}
        return self._named.get(match_key(typed)) or self._named.get(match_key(typed.removesuffix("s")), {})


def _without_last_word(text: str, *, of: str) -> str:
    """
    >>> _without_last_word("my form ", of="Form W-2"), _without_last_word("my ", of="Form W-2")
    ('my ', 'my ')
    """
    last = re.search(r"\b(\w+) $", text)
    return text[: last.start()] if last and last[1].capitalize() in re.findall(r"[A-Z][a-z]+", of) else text
