"""Choose the passages that a search may return: by attribute, by the user's metadata, and by revision."""

import difflib
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from anyascii import anyascii

from kg.errors import QueryError
from kg.family import family_of
from kg.retrieval.query import Query
from kg.schema import Concept, Metadata, year_of
from kg.store.editions import has_editions, is_dated
from kg.store.index import Facet, Index
from kg.store.properties import Entry
from kg.text.plain import match_key

ATTRIBUTES = ("doc_id", "doc_type", "section_type", "level", "source", "revision", "year")

Where = Mapping[str, Any]


class Candidate(NamedTuple):
    """Some of a document's passages, as one of its files has them. Equal files may have different metadata."""

    facet: Facet
    path: str

    @property
    def document(self) -> str:
        return self.facet.entry.root.chunk_id

    @property
    def metadata(self) -> Metadata:
        return self.facet.entry.files[self.path].metadata


@dataclass(slots=True)
class Selection:
    facets: set[Facet]
    # For each passage, whether it is of one of those facets.
    allowed: np.ndarray
    # By a document's id, those of its files that the filters on attributes and metadata let through.
    paths: dict[str, set[str]]
    # What those filters let through, but is left out for its date.
    held_back: set[Facet]

    def files_of(self, entry: Entry) -> list[str]:
        """The one to cite comes first: a file that is still there, and then the shortest path."""
        paths = sorted(self.paths[entry.root.chunk_id], key=lambda path: (len(path), path))
        return paths if len(paths) == 1 else sorted(paths, key=lambda path: not os.path.exists(path))

    def with_own_paths(self, index: Index, concept: Concept) -> Concept:
        """A concept that cites the files that were asked for, and not others with the same content."""
        sources = [
            replace(source, source=self.files_of(entry)[0]) if entry.root.chunk_id in self.paths else source
            for source in concept.sources
            for entry in [index.entry_of(source)]
        ]
        return replace(concept, sources=sources)


def select(index: Index, where: Where, query: Query | None = None) -> Selection:
    library = [Candidate(facet, path) for facet in index.facets for path in facet.entry.files]
    candidates = library
    for key, wanted in where.items():
        if key not in ("revision", "year"):
            matching = {candidate for value in _listed(key, wanted) for candidate in _matching(library, key, value)}
            candidates = [candidate for candidate in candidates if candidate in matching]
    if dates := [
        (key, str(value)) for key in ("revision", "year") if key in where for value in _listed(key, where[key])
    ]:
        chosen = [candidate for key, date in dates for candidate in _of_date(index, library, candidates, key, date)]
        # The user asked for these dates alone, so the others are not held back but filtered out.
        candidates = chosen
    else:
        documents = _preferred(index, candidates, query)
        chosen = [candidate for candidate in candidates if candidate.document in documents]
    paths: dict[str, set[str]] = defaultdict(set)
    for candidate in candidates:
        paths[candidate.document].add(candidate.path)
    facets = {candidate.facet for candidate in chosen}
    allowed = np.array([facet in facets for facet in index.facets], bool)[index.facet_of_row]
    return Selection(facets, allowed, paths, {candidate.facet for candidate in candidates} - facets)


def _listed(key: str, wanted: Any) -> list[Any]:
    values = list(wanted) if isinstance(wanted, list | tuple | set | frozenset) else [wanted]
    if not values:
        raise QueryError(f"The filter on {key} lists no value; give one, or leave the filter out.")
    return values


def _values(candidate: Candidate, key: str) -> list[str]:
    if key == "source":
        return [candidate.path]
    stated, facts = candidate.facet.values, candidate.facet.entry.root.attributes
    name = "authors" if key == "author" and "authors" in facts else key
    is_stated = stated.get(name) or (name in stated and name not in ("author", "speaker"))
    own = [stated[name]] if is_stated else _items(facts, name)
    return [*own, *_items(candidate.metadata, key)]


def _items(metadata: Metadata, key: str) -> list[str]:
    if key not in metadata:
        return []
    return list(map(str, metadata[key] if isinstance(metadata[key], list) else [metadata[key]]))


def _matching(library: list[Candidate], key: str, wanted: Any) -> list[Candidate]:
    known = {value for candidate in library for value in _values(candidate, key)}
    if not known and key not in ATTRIBUTES:
        keys = {name for c in library for name in (*c.facet.entry.root.attributes, *c.metadata)}
        keys |= {name for c in library for name in ("author", "speaker") if c.facet.values[name]}
        names = [*ATTRIBUTES, *sorted(keys.difference(ATTRIBUTES))]
        raise QueryError(f"There is no filter {key!r}; use one of: {', '.join(names)}.")
    if key == "doc_id":
        facets = (candidate.facet.values for candidate in library)
        accepted = {facet[key] for facet in facets if goes_by(facet[key], facet["doc_type"], str(wanted))}
    else:
        accepted = {value for value in known if _is_named(key, value, str(wanted))}
    if not accepted:
        choices = sorted(known - {""})
        shown = choices if len(choices) <= 12 else difflib.get_close_matches(str(wanted), choices, 8, 0)
        hint = f"use {'one of' if shown is choices else 'one like'}: {', '.join(shown)}"
        raise QueryError(f"No document has {key} {str(wanted)!r}; {hint if shown else 'no document has one'}.")
    return [candidate for candidate in library if accepted.intersection(_values(candidate, key))]


def goes_by(doc_id: str, doc_type: str, name: str) -> bool:
    """Whether a name is a document's id, a name for queries, or as printed with or without what is in brackets."""
    printed, typed = family_of(doc_type).display_name(doc_id), family_of(doc_type).query_names(doc_id, ())
    return match_key(name) in map(match_key, (doc_id, printed, printed.partition(" (")[0], *typed))


def _is_named(key: str, value: str, wanted: str) -> bool:
    if key == "source":
        return Path(value).name == wanted or Path(value).is_relative_to(Path(wanted).expanduser().resolve())
    if key in ("author", "authors", "speaker"):
        typed, printed = (set(anyascii(name).lower().replace(",", " ").split()) for name in (wanted, value))
        return typed <= printed
    if key in ("doc_type", "section_type", "level"):
        return match_key(value) == match_key(wanted)
    if key in ("status", "type", "category", "language"):
        return value.casefold() == wanted.casefold()
    return value == wanted or (value in ("True", "False") and value.lower() == wanted)


def _of_date(
    index: Index, library: list[Candidate], candidates: list[Candidate], key: str, date: str
) -> list[Candidate]:
    """A `year` in a file's metadata decides for that file. Otherwise its revision does."""
    if date == "all":
        return candidates

    def among(given: list[Candidate]) -> list[Candidate]:
        stated = [c for c in given if key in c.metadata]
        others = [c for c in given if key not in c.metadata]
        is_a_date = len(date) in (4, 7) and date[:4].isdigit()
        in_force = index.editions.latest(_issued_by(others, date)) if is_a_date else set()
        return [
            *(c for c in stated if date in _items(c.metadata, key)),
            *(c for c in others if c.document in in_force and _lasts_until(index, c.facet, date)),
        ]

    if not among(library):
        years = {str(year) for c in library if (year := year_of(c.facet.values["revision"]))}
        years |= {year for c in library for year in _items(c.metadata, key)}
        choices = ", ".join([*sorted(years), "all"])
        raise QueryError(f"No document is of {key} {date!r}; use a year such as: {choices}.")
    return among(candidates)


def _lasts_until(index: Index, facet: Facet, date: str) -> bool:
    """An edition holds until the next. A paper, or someone's return, is of its own year alone."""
    entry, revision = facet.entry, facet.values["revision"]
    if revision > f"{date}-99":
        return False
    if revision.startswith(date) or not has_editions(entry):
        return revision.startswith(date)
    return revision in ("", date[:4]) or len(revision) > 4 or index.editions.publication(entry) is not None


def _issued_by(candidates: Iterable[Candidate], date: str) -> set[str]:
    """The documents, less the editions that are later than a date."""
    return {c.document for c in candidates if c.facet.values["revision"] <= f"{date}-99" or not is_dated(c.facet.entry)}


def _preferred(index: Index, candidates: list[Candidate], query: Query | None) -> set[str]:
    """With no filter on the date: the latest editions, or those of each year that the query names."""
    editions, everything = index.editions, {candidate.document for candidate in candidates}
    chosen = set() if query and query.names_an_edition else editions.latest(everything)
    for year in query.years if query else ():
        issued = _issued_by(candidates, str(year))
        chosen |= editions.latest(issued)
        # Unless the form that was named has a revision that early, later documents are better than none.
        if query and not any(c.facet.values["doc_id"] in query.doc_ids for c in candidates if c.document in issued):
            chosen |= editions.earliest(everything) - issued
    return chosen
