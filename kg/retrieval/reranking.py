"""Read the best passages again, each together with the query, with a cross-encoder."""

import numpy as np

from kg.family import family_of
from kg.models.catalog import Reranker
from kg.retrieval.matching import best_rows
from kg.retrieval.twins import Twins
from kg.store.index import Index
from kg.store.passages import passages

# How many passages are read again, and what a point of the cross-encoder's is worth in the first stage's scores.
_PASSAGES, _WEIGHT = 24, 0.25


def rerank(index: Index, query: str, code_query: str, scores: np.ndarray, twins: Twins, model: Reranker) -> np.ndarray:
    """The cross-encoder adjusts the scores and does not replace them. The worst quarter of the pool loses."""
    rows = best_rows(twins.ranked_once(scores), _PASSAGES)
    asked = np.array([code_query if family_of(index.chunk_of_row(row)).is_code else query for row in rows], object)
    logits = np.zeros(len(rows), np.float32)
    for text in dict.fromkeys(asked):
        logits[asked == text] = model.scores(text, [_passage(index, row) for row in rows[asked == text]])
    reranked = scores.copy()
    reranked[rows] += _WEIGHT * (logits - np.quantile(logits, 0.25))
    return reranked


def _passage(index: Index, row: int) -> str:
    chunk = index.chunk_of_row(row)
    texts = passages(chunk, depth=1) or [""]
    return texts[min(row - index.rows_of(chunk).start, len(texts) - 1)]
