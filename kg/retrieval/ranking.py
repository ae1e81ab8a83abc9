"""Score every passage for a query: vectors and BM25 fused by score, and what the query names."""

from dataclasses import dataclass

import numpy as np

from kg.family import family_of
from kg.models.embedder import Embedder
from kg.retrieval import weights
from kg.retrieval.query import Query
from kg.schema import Chunk, Via
from kg.store.index import Facet, Index

_FUSION_RANKS = 20


@dataclass(slots=True)
class Match:
    chunk: Chunk
    score: float
    via: Via


def relevance(index: Index, query: Query, vector: np.ndarray, *, lexical: bool) -> np.ndarray:
    scores: np.ndarray = _standard(index.vectors @ vector)
    if not lexical:
        return scores
    scores += weights.LEXICAL_SHARE * (_standard(index.bm25(query.spelt_out)) - scores)
    by_facet = [weights.NAMED_DOCUMENT * (f.values["doc_id"] in query.doc_ids) - _penalty(f) for f in index.facets]
    scores += np.array(by_facet, np.float32)[index.facet_of_row] + weights.LENGTH * index.log_lengths
    for row, boost in _named_fields(index, query).items():
        scores[row] += boost
    return scores


def fused_with_code_space(index: Index, vector: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Code trades its scores in the order of reciprocal rank fusion, so that it stays comparable with the rest."""
    rows, vectors = index.code_vectors
    allowed = scores[rows] > -np.inf
    if not allowed.any():
        return scores
    rows, rankings = rows[allowed], (scores[rows][allowed], (vectors @ vector)[allowed])
    fused = np.sum([1 / (_FUSION_RANKS + np.argsort(np.argsort(-ranking))) for ranking in rankings], axis=0)
    traded = scores.copy()
    traded[rows[np.argsort(fused)]] = np.sort(scores[rows])
    return traded


def with_field_labels(index: Index, query: Query, embedder: Embedder, scores: np.ndarray) -> np.ndarray:
    """Other documents speak of "box 11" by its label, so ask again with the label in place of the numbers."""
    faces = (c for field in query.fields for c in index.field_chunks(field) if family_of(c).is_label(c))
    named = (face for face in faces if face.doc_id in query.doc_ids and score_of(index, scores, face) > -np.inf)
    labels = sorted({face.title.partition(" ")[2] for face in named})
    if not 0 < len(labels) <= 2:
        return scores
    words = " ".join(word for word in query.text.split() if not any(map(str.isdigit, word)))
    by_label = _standard(index.vectors @ embedder.query(f"{' '.join(labels)}. {words}")) + weights.BY_LABEL
    return np.where(scores > -np.inf, np.maximum(scores, np.minimum(by_label, scores.max() - 1)), scores)


def _named_fields(index: Index, query: Query) -> dict[int, float]:
    boosts: dict[int, float] = {}
    certainty = 1.0 if query.doc_ids else 0.5
    for entry in (entry for field in query.fields for entry in index.field_chunks(field)):
        if entry.doc_id in query.doc_ids or not query.doc_ids:
            for chunk in [entry, *index.continuation(entry)]:
                explains_it = chunk is entry and entry.body and len(entry.canonical_ids) < 4
                for row in index.rows_of(chunk):
                    boost = certainty * (weights.NAMED_FIELD if explains_it else weights.UNDER_NAMED_FIELD)
                    boosts[row] = max(boosts.get(row, 0), boost)
    return boosts


def _penalty(facet: Facet) -> float:
    penalties = {("role", "example"): weights.EXAMPLE_PENALTY, **family_of(facet.values["doc_type"]).penalties}
    return sum(penalty for (name, value), penalty in penalties.items() if facet.values[name] == value)


def _standard(scores: np.ndarray) -> np.ndarray:
    standard: np.ndarray = (scores - scores.mean()) / max(float(scores.std()), 1e-6)
    return standard


def best_rows(scores: np.ndarray, count: int) -> np.ndarray:
    """Best first. Rows that a filter ruled out have a score of minus infinity, and are left out."""
    count = min(count, len(scores))
    rows = np.flatnonzero((scores >= np.partition(scores, -count)[-count]) & (scores > -np.inf))
    return rows[np.argsort(-scores[rows], kind="stable")][:count]


def score_of(index: Index, scores: np.ndarray, chunk: Chunk) -> float:
    indexed: Chunk | None = chunk
    # A bibliography's entry is indexed under the first of its group.
    while indexed and indexed.role == "grouped":
        indexed = index.beside(indexed, -1)
    rows = index.rows_of(indexed or chunk)
    return max(scores[rows.start : rows.stop].tolist(), default=-np.inf)


def best_chunks(index: Index, scores: np.ndarray, count: int) -> dict[str, Match]:
    matches: dict[str, Match] = {}
    for row in best_rows(scores, count):
        chunk = index.chunk_of_row(row)
        matches.setdefault(chunk.chunk_id, Match(chunk, float(scores[row]), Via()))
    return matches
