"""Read a query: the documents that it names, the edges that it asks for, and whatever the families can tell."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from kg.errors import QueryError
from kg.family import Family, family_of
from kg.text.figures import Amount, amounts_in
from kg.text.plain import match_key, storable

MAX_QUERY_CHARACTERS, MAX_WORDINGS = 10_000, 10

# Words that ask for a type of edge to be followed. A name with "_back" is that type, from its end to its start.
_ASKED_EDGES = {
    r"\b(?:cit(?:es?|ed|ing|ations?)|references?|source (?:of|for)|wh(?:ich|at) (?:paper|study|work))\b": ("cites",),
    r"\b(?:includ\w+|makes? up|part of|adds? up|total)\b": ("includes", "excludes"),
    r"\b(?:do (?:i|we)|can (?:i|we)|is it|still|even if|what if|except\w*|exempt)\b": ("exception_to_back",),
}
_NOT_AN_AMOUNT = re.compile(r"\b(?:table|section|chapter|page) \S+")


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    # What passages are matched on by vector. It lacks any title that the query gives.
    subject: str
    # The same for BM25, with each document's number spelt as the documents spell it.
    keywords: str
    # The text with § for each such name, less what families have read. Any number left in it is an amount.
    unread: str
    doc_ids: frozenset[str]
    # The canonical ids of the fields that it may name.
    fields: tuple[str, ...] = ()
    # The years whose editions are wanted, and whether one is surely that of an edition, as in "tax year 2021".
    years: tuple[int, ...] = ()
    names_an_edition: bool = False
    # The ids of the roots of the documents that it names by title, parties or file name.
    titled: frozenset[str] = frozenset()
    amounts: tuple[Amount, ...] = ()
    asks_about_code: bool = False
    asked_edges: frozenset[str] = frozenset()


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
        asked = (name for words, names in _ASKED_EDGES.items() if re.search(words, text, re.I) for name in names)
        amounts = tuple(amounts_in(_NOT_AN_AMOUNT.sub(" ", query.unread.lower())))
        return replace(query, asked_edges=query.asked_edges.union(asked), amounts=amounts)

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
        return Query(text, text, spelt + text[done:], rest + text[done:], frozenset(found))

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


def other_wordings(query: str, also: str | Iterable[str] | None) -> list[str]:
    """Without blanks and repeats."""
    if not isinstance(query, str):
        raise QueryError(f"The query is {query!r}; give a string.")
    given = list(also) if isinstance(also, Iterable) and not isinstance(also, str) else [] if also is None else [also]
    if isinstance(also, Mapping) or not all(isinstance(text, str) for text in given):
        raise QueryError("`also` takes a list of strings, each another wording of the query.")
    texts = [text for text in dict.fromkeys(text.strip() for text in given) if text and text != query.strip()]
    if len(texts) > MAX_WORDINGS:
        raise QueryError(
            f"There are {len(texts)} other wordings and the limit is {MAX_WORDINGS}; one to three do best."
        )
    return texts
