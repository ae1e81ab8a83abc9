"""Match a query to the concepts and summaries, which are shown beside the hits and never among them."""

import json
from dataclasses import dataclass

import numpy as np

from kg.errors import NotFoundError
from kg.family import family_of
from kg.graph.topics import topic_key
from kg.retrieval.matching import score_of
from kg.schema import Chunk, Concept
from kg.store.index import Index
from kg.text.terms import terms

_CANDIDATES, _SHOWN = 12, 2
# A concept's best source must stand this close to the best passage, in the units of the passages' scores.
_NEAR_IF_NAMED, _NEAR_OTHERWISE = 2.5, 0.5


@dataclass(frozen=True, slots=True)
class ConceptMatch:
    chunk: Chunk
    sources: list[Chunk]
    score: float


def matching_concepts(
    index: Index, query: str, vector: np.ndarray, scores: np.ndarray, allowed: np.ndarray
) -> list[ConceptMatch]:
    """One matches if the query names it, or if its sources are the best passages. All its sources must be allowed."""
    names, vectors = index.generated
    if not names:
        return []
    asked, best, found = set(terms(query)), float(scores.max()), []
    for row in np.argsort(-(vectors @ vector), kind="stable")[:_CANDIDATES]:
        chunk = index.chunk(names[row])
        sources = index.sources_of(chunk) if chunk else []
        if not chunk or not sources or not all(allowed[at] for source in sources for at in index.rows_of(source)):
            continue
        title = {term: index.idf(term) for term in terms(chunk.title)}
        named = sum(title[term] for term in asked & title.keys()) / max(sum(title.values()), 1e-6)
        own = sorted((score_of(index, scores, source) for source in sources), reverse=True)
        is_named = named > 0.7 and own[0] > best - _NEAR_IF_NAMED
        if is_named or (own[0] > best - _NEAR_OTHERWISE and own[min(1, len(own) - 1)] > best - 1.5 and named > 0):
            found.append(ConceptMatch(chunk, sources, own[0] + 2 * named + 0.3 * len(asked & title.keys())))
    ranked = sorted(found, key=lambda match: -match.score)
    return [match for match in ranked[:_SHOWN] if match.score > ranked[0].score - 1]


def as_concept(index: Index, chunk: Chunk) -> Concept:
    sources = index.sources_of(chunk)
    report = json.loads(chunk.attributes.get("report", "null"))
    scope, score = [family_of(chunk).document_title(chunk), *chunk.breadcrumb[1:]], chunk.faithfulness_score or 0
    written_by = chunk.attributes["written_by"]
    return Concept(
        chunk.chunk_id, chunk.role or "concept", chunk.title, scope, chunk.text, sources, score, written_by, report
    )


def all_concepts(index: Index, name: str | None) -> list[Concept]:
    """Every concept and summary, or those with an id or a title. Failing that, those with its words in their title."""
    chunks = sorted(index.snapshot.generated_chunks(), key=lambda chunk: (chunk.role, chunk.title.lower()))
    if name is not None:
        exact = [chunk for chunk in chunks if name == chunk.chunk_id or topic_key(name) == topic_key(chunk.title)]
        chunks = exact or [chunk for chunk in chunks if terms(name) and set(terms(name)) <= set(terms(chunk.title))]
        if not chunks:
            raise NotFoundError(f"There is no concept {name!r}; `kg concepts` lists them.")
    return [as_concept(index, chunk) for chunk in chunks]


def summary_above(index: Index, chunk: Chunk) -> Chunk | None:
    """The summary of the nearest section, or else the document, that a chunk stands in."""
    above: Chunk | None = chunk
    while above:
        if summary := index.chunk(f"summary:{above.chunk_id}"):
            return summary
        above = index.chunk(above.parent_chunk_id) if above.parent_chunk_id else None
    return None
