"""Score every passage for a query: vectors and BM25 fused by score, and what the query names.

Scores are in standard deviations over the library, so that the weights mean the same for any query and any model.
"""

from dataclasses import dataclass

import numpy as np

from kg.models.embedder import Embedder
from kg.retrieval.index import Index
from kg.retrieval.query import Query
from kg.schema import Chunk, Via

W = dict(lexical=0.25, doc=0.7, field=2.5, under=1.5, length=0.2, parts=0.0, prf=0.0, prfk=3)


@dataclass(slots=True)
class Match:
    chunk: Chunk
    score: float
    via: Via


def relevance(index: Index, query: Query, embedder: Embedder, *, lexical: bool) -> np.ndarray:
    def fused(text: str, words: str) -> np.ndarray:
        dense = _standard(index.vectors @ embedder.query(text))
        return (1 - W["lexical"]) * dense + W["lexical"] * _standard(index.bm25(words)) if lexical else dense

    scores = fused(query.text, query.spelt_out)
    if not lexical:
        return scores
    if query.parts and W["parts"]:
        scores = (1 - W["parts"]) * scores + W["parts"] * np.max([fused(part, part) for part in query.parts], axis=0)
    scores = scores + W["length"] * np.log(np.clip(index.lengths, 1, 50)) + _named(index, query)
    if W["prf"]:
        top = np.argsort(-scores)[: int(W["prfk"])]
        scores = scores + W["prf"] * _standard(index.vectors @ (index.vectors[top].mean(0) - index.vectors.mean(0)))
    return scores


def _named(index: Index, query: Query) -> np.ndarray:
    in_document = np.array([facet.values["doc_id"] in query.doc_ids for facet in index.facets])[index.facet_of_row]
    in_field = np.zeros(index.size, np.float32)
    for entry in (entry for field in query.fields for entry in index.field_chunks(field)):
        if entry.doc_id in query.doc_ids or not query.doc_ids:
            for chunk in [entry, *index.continuation(entry)]:
                rows = index.rows_of(chunk)
                weight = W["field"] if chunk is entry and len(entry.canonical_ids) < 4 and entry.body else W["under"]
                in_field[rows.start : rows.stop] = np.maximum(in_field[rows.start : rows.stop], weight)
    boosts: np.ndarray = W["doc"] * in_document + in_field * (1 if query.doc_ids else 0.5)
    return boosts


def _standard(scores: np.ndarray) -> np.ndarray:
    standard: np.ndarray = (scores - scores.mean()) / max(float(scores.std()), 1e-6)
    return standard


def best_rows(scores: np.ndarray, count: int) -> np.ndarray:
    """Best first. Rows that a filter ruled out have a score of minus infinity, and are left out."""
    count = min(count, len(scores))
    rows = np.flatnonzero((scores >= np.partition(scores, -count)[-count]) & (scores > -np.inf))
    return rows[np.argsort(-scores[rows], kind="stable")][:count]


def score_of(index: Index, scores: np.ndarray, chunk: Chunk) -> float:
    rows = index.rows_of(chunk)
    return float(scores[rows.start : rows.stop].max(initial=-np.inf))


def best_chunks(index: Index, scores: np.ndarray, count: int) -> dict[str, Match]:
    matches: dict[str, Match] = {}
    for row in best_rows(scores, count):
        chunk = index.chunk_of_row(row)
        matches.setdefault(chunk.chunk_id, Match(chunk, float(scores[row]), Via()))
    return matches
