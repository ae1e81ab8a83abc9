"""Find the document that a query names by its title, its authors or parties, or its file's name.

In "the hosting agreement between Acme and Birch: who may terminate?", the name says where to look. The rest of the
query says what to look for, so the name is kept out of the words that passages are matched on.
"""

import functools
import math
import re
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kg.family import family_of
from kg.retrieval.query import Query
from kg.store.index import Index
from kg.store.properties import Entry
from kg.text.terms import STOP_WORDS, stem, terms

_WORD = re.compile(r"[^\W_]+")
# As in "the paper by Cohan", "what did Cohan use", "Cohan et al." and "Cohan's".
_AN_AUTHOR = re.compile(
    r"\b(?:by|did|does) (?P<after>[A-Z]\w+)(?: et al\.?)?|\b(?P<before>[A-Z]\w+)(?: et al\.?|['’]s)"
)
_OPENING_PASSAGES, _OPENING_WORDS = 4, 250
_DOCUMENTS_TRIED = 8
# A word that only one document has weighs 1, and so does a whole title.
_LEAST_WEIGHT = 1.5
# So many words that are no part of the name may stand between two that are, beside stop words.
_GAP = 1


class Mention(NamedTuple):
    weight: float
    start: int
    end: int
    document: str


class DocumentNames:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._entries = {e.root.chunk_id: e for e in index.entries.values() if family_of(e.root).is_named_in_words}
        self._titles = {name: _titles(entry) for name, entry in self._entries.items()}
        self._authors = {name: _authors(entry) for name, entry in self._entries.items()}
        self._by_term: dict[str, set[str]] = defaultdict(set)
        for name, titles in self._titles.items():
            for term in set().union(*titles):
                self._by_term[term].add(name)
        self._proper_names = functools.lru_cache(1024)(self._read_proper_names)

    def read(self, query: Query) -> Query:
        if len(self._index.entries) < 2 or query.doc_ids:
            return query
        words = [word for word in _WORD.finditer(query.subject) if word[0].lower() not in STOP_WORDS]
        stems = [stem(word[0].lower()) for word in words]
        weights = {term: self._weight(term) for term in stems}
        mentions = [self._mention(name, words, stems, weights) for name in self._likely(weights)]
        for said in _AN_AUTHOR.finditer(query.subject):
            author = stem((said["after"] or said["before"]).lower())
            mentions += [Mention(_LEAST_WEIGHT, *said.span(), n) for n, own in self._authors.items() if author in own]
        best = max(mentions, default=None)
        if not best or best.weight < _LEAST_WEIGHT:
            return query
        # Another stretch of the query may name a second document. The same stretch may fit several as well.
        named = [m for m in mentions if m.weight >= (0.9 * best.weight if _overlap(m, best) else _LEAST_WEIGHT)]
        kept = (letter for at, letter in enumerate(query.subject) if not any(m.start <= at < m.end for m in named))
        rest = "".join(kept)
        query = replace(query, titled=frozenset(mention.document for mention in named))
        return replace(query, subject=rest, keywords=rest) if terms(rest) else query

    def _weight(self, term: str) -> float:
        """IDF among documents, from 0 to 1."""
        count = len(self._index.entries)
        having = max(len(self._index.first_places(term)), len(self._by_term.get(term, ())), 1)
        return math.log(count / having) / math.log(count)

    def _likely(self, weights: dict[str, float]) -> list[str]:
        totals: Counter[str] = Counter()
        for term, weight in weights.items():
            opening = {name for name, place in self._index.first_places(term).items() if place < _OPENING_PASSAGES}
            totals.update(
                dict.fromkeys((opening & self._entries.keys()) | self._by_term.get(term, set()), weight + 0.1)
            )
        return sorted(totals, key=lambda name: (-totals[name], name))[:_DOCUMENTS_TRIED]

    def _mention(self, name: str, words: list[re.Match[str]], stems: list[str], weights: dict[str, float]) -> Mention:
        """The weightiest run of the query's words that are all in the document's names."""
        titles, proper = self._titles[name], self._proper_names(name)
        runs: list[list[int]] = []
        for at in (at for at, term in enumerate(stems) if term in proper or any(term in title for title in titles)):
            is_joined = runs and at - runs[-1][-1] <= _GAP + 1
            if is_joined and not re.search("[;:?]", words[at].string[words[runs[-1][-1]].end() : words[at].start()]):
                runs[-1].append(at)
            else:
                runs.append([at])
        best = Mention(0.0, 0, 0, name)
        for run in runs:
            said = {stems[at] for at in run}
            whole = max((len(title) for title in titles if len(title) > 1 and title <= said), default=0)
            # Words in small letters are the question's subject, unless they spell out a title.
            counted = {stems[at] for at in run if whole or not words[at][0].islower()}
            weight = sum(weights[term] for term in counted) + whole / 2
            best = max(best, Mention(weight, words[run[0]].start(), words[run[-1]].end(), name))
        return best

    def _read_proper_names(self, name: str) -> set[str]:
        """Those of a document's opening, where its parties or authors stand."""
        rows = self._index.rows_in_file(self._entries[name].root)[:_OPENING_PASSAGES]
        opening = _WORD.findall(" ".join(self._index.chunk_of_row(row).text for row in rows))[:_OPENING_WORDS]
        suffixes = {stem(Path(path).suffix[1:].lower()) for path in self._entries[name].files}
        return {stem(word.lower()) for word in opening if not word.islower()} | self._authors[name] | suffixes


def _titles(entry: Entry) -> list[set[str]]:
    """The stems of its title, and those of each of its files' names."""
    names = [entry.root.title, *(Path(path).stem for path in entry.files)]
    return [{stem(word) for word in _WORD.findall(name.lower()) if word not in STOP_WORDS} for name in names]


def _authors(entry: Entry) -> set[str]:
    words = _WORD.findall(str(entry.root.attributes.get("authors", "")))
    return {stem(word.lower()) for word in words if not word.islower()}


def _overlap(one: Mention, other: Mention) -> bool:
    return one.start < other.end and other.start < one.end
