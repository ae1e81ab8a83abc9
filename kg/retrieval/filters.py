"""Choose the passages that a search may return: by attribute, by the user's metadata, and by revision."""

import difflib
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from anyascii import anyascii

from kg.errors import QueryError
from kg.names import display_name, doc_key
from kg.retrieval.index import Facet, Index
from kg.retrieval.query import Query
from kg.schema import TAX_DOC_TYPES, year_of

ATTRIBUTES = ("doc_id", "doc_type", "section_type", "level", "source", "revision", "year")

Where = Mapping[str, Any]


def allowed_rows(index: Index, where: Where, query: Query) -> np.ndarray:
    chosen = allowed_facets(index, where, query)
    allowed: np.ndarray = np.array([facet in chosen for facet in index.facets], bool)[index.facet_of_row]
    return allowed


def allowed_facets(index: Index, where: Where, query: Query | None = None) -> set[Facet]:
    facets = index.facets
    for key, wanted in where.items():
        if key not in ("revision", "year"):
            matching = {facet for value in _listed(key, wanted) for facet in _matching(index.facets, key, value)}
            facets = [facet for facet in facets if facet in matching]
    years = [value for key in ("revision", "year") if key in where for value in _listed(key, where[key])]
    if years:
        chosen = {facet for year in years for facet in _of_revision(index.facets, facets, str(year))}
    elif query and query.year:
        chosen = _in_force(facets, f"{query.year}-99")
        # Unless the form that was named has a revision that early, later documents are better than none.
        if not any(facet.values["doc_id"] in query.doc_ids for facet in chosen):
            chosen = _in_force(facets, f"{query.year}-99", or_earliest=True)
    else:
        chosen = _in_force(facets, "9999")
    return chosen


def _listed(key: str, wanted: Any) -> list[Any]:
    values = list(wanted) if isinstance(wanted, list | tuple | set | frozenset) else [wanted]
    if not values:
        raise QueryError(f"The filter on {key} lists no value; give one, or leave the filter out.")
    return values


def _values(facet: Facet, key: str) -> list[Any]:
    if key == "source":
        return list(facet.entry.files)
    key = "authors" if key == "author" and "authors" in facet.entry.root.attributes else key
    if facet.values.get(key) or (key in facet.values and key not in ("author", "speaker")):
        return [facet.values[key]]
    held = [
        source[key]
        for source in (facet.entry.root.attributes, *(file.metadata for file in facet.entry.files.values()))
        if key in source
    ]
    return [item for value in held for item in (value if isinstance(value, list) else [value])]


def _matching(facets: list[Facet], key: str, wanted: Any) -> list[Facet]:
    known = {str(value) for facet in facets for value in _values(facet, key)}
    if not known and key not in ATTRIBUTES:
        keys = {
            name
            for facet in facets
            for source in (facet.entry.root.attributes, *(f.metadata for f in facet.entry.files.values()))
            for name in source
        } | {name for facet in facets for name in ("author", "speaker") if facet.values[name]}
        raise QueryError(f"There is no filter {key!r}; use one of: {', '.join([*ATTRIBUTES, *sorted(keys)])}.")
    accepted = {value for value in known if is_named(key, value, str(wanted))}
    if not accepted:
        choices = sorted(known - {""})
        shown = choices if len(choices) <= 12 else difflib.get_close_matches(str(wanted), choices, 8, 0)
        hint = (
            f"use {'one of' if shown is choices else 'one like'}: {', '.join(shown)}"
            if shown
            else "no document has one"
        )
        raise QueryError(f"No document has {key} {str(wanted)!r}; {hint}.")
    return [facet for facet in facets if any(str(value) in accepted for value in _values(facet, key))]


def is_named(key: str, value: str, wanted: str) -> bool:
    if key == "doc_id":
        return doc_key(wanted) in (
            doc_key(value),
            doc_key(display_name(value)),
            doc_key(display_name(value).partition(" (")[0]),
        )
    if key == "source":
        return Path(value).name == wanted or Path(value).is_relative_to(Path(wanted).expanduser().resolve())
    if key in ("author", "authors", "speaker"):
        return set(anyascii(wanted).lower().replace(",", " ").split()) <= set(
            anyascii(value).lower().replace(",", " ").split()
        )
    if key in ("doc_type", "section_type", "level"):
        return doc_key(value) == doc_key(wanted)
    if key in ("status", "type", "category", "language"):
        return value.casefold() == wanted.casefold()
    return value == wanted or (value in ("True", "False") and value.lower() == wanted)


def _of_revision(library: list[Facet], facets: list[Facet], wanted: str) -> set[Facet]:
    """For a tax document, the revision in force in that year. For any other, that year's alone."""
    if wanted == "all":
        return set(facets)

    def among(candidates: list[Facet]) -> set[Facet]:
        in_force = _in_force(candidates, f"{wanted}-99")
        return {f for f in in_force if f.values["revision"].startswith(wanted) or f.values["doc_type"] in TAX_DOC_TYPES}

    if not (len(wanted) in (4, 7) and wanted[:4].isdigit() and among(library)):
        years = sorted({str(year) for facet in library if (year := year_of(facet.values["revision"]))})
        raise QueryError(f"No document is of revision {wanted!r}; use a year such as: {', '.join([*years, 'all'])}.")
    return among(facets)


def _in_force(facets: list[Facet], until: str, *, or_earliest: bool = False) -> set[Facet]:
    """Of each tax document, the latest revision up to a date. Undated documents and other kinds all stay."""
    revisions: dict[tuple[str, str], set[str]] = defaultdict(set)
    dated = {
        f: (f.values["doc_id"], f.values["doc_type"])
        for f in facets
        if f.values["doc_type"] in TAX_DOC_TYPES and f.values["revision"]
    }
    for facet, name in dated.items():
        revisions[name].add(facet.values["revision"])
    best = {
        name: max((r for r in found if r <= until), default=min(found) if or_earliest else "")
        for name, found in revisions.items()
    }
    return {facet for facet in facets if facet not in dated or facet.values["revision"] == best[dated[facet]]}
