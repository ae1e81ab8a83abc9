"""Score every passage for a query: vectors and BM25 fused by score, and what the query names."""

from dataclasses import dataclass

import numpy as np

from kg.retrieval.index import Index
from kg.retrieval.query import Query
from kg.schema import Chunk, Via

W = dict(lexical=0.3, doc=0.12, field=0.25, floor=200)


@dataclass(slots=True)
class Match:
    chunk: Chunk
    score: float
    via: Via


def relevance(index: Index, query: Query, vector: np.ndarray, allowed: np.ndarray, *, lexical: bool) -> np.ndarray:
    """About 1 for the best passage and 0 for one far down the list. What is not allowed is minus infinity."""
    scores = _scaled(index.vectors @ vector, allowed)
    if lexical:
        scores = (1 - W["lexical"]) * scores + W["lexical"] * _scaled(index.bm25(query.spelt_out), allowed)
        named = np.array([facet.values["doc_id"] in query.doc_ids for facet in index.facets])[index.facet_of_row]
        scores += W["doc"] * named
        for field in query.fields:
            rows = [row for row in index.field_rows(field) if named[row] or not query.doc_ids]
            scores[rows] += W["field"] * (1 if query.doc_ids else 0.4)
    return np.where(allowed, scores / max(float(scores[allowed].max()), 1e-6), -np.inf)


def _scaled(scores: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    candidates = scores if allowed.all() else scores[allowed]
    depth = min(int(W["floor"]), len(candidates))
    top = np.partition(candidates, -depth)[-depth:]
    scaled: np.ndarray = (scores - top[0]) / max(float(top.max() - top[0]), 1e-6)
    return scaled if len(candidates) > 1 else np.ones_like(scores)


def best_chunks(index: Index, scores: np.ndarray, count: int) -> dict[str, Match]:
    """The chunks of the best passages, best first."""
    count = min(count, int(np.isfinite(scores).sum()))
    rows = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    matches: dict[str, Match] = {}
    for row in rows[np.argsort(-scores[rows], kind="stable")][:count]:
        chunk = index.chunk_of_row(row)
        matches.setdefault(chunk.chunk_id, Match(chunk, float(scores[row]), Via()))
    return matches
