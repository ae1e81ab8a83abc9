"""Spread the hits over the files, for a question such as "what does each paper use?"."""

from collections import Counter

import numpy as np

from kg.retrieval.merging import Run
from kg.schema import document_of
from kg.store.index import Index

# The ranker chooses each hit of a file among so many of its passages.
_PASSAGES_FOR_A_HIT = 4


def spread(index: Index, scores: np.ndarray, hits: int | None) -> np.ndarray:
    """The scores with all but each file's best passages ruled out."""
    if hits is None:
        return scores
    order = np.lexsort((-scores, index.document_of_row))
    documents = index.document_of_row[order]
    places = np.arange(len(order)) - documents.searchsorted(documents)
    kept = scores.copy()
    kept[order[places >= min(hits, len(order)) * _PASSAGES_FOR_A_HIT]] = -np.inf
    return kept


def first_of_each_file(runs: list[Run], hits: int | None) -> list[Run]:
    counts: Counter[str] = Counter()
    kept = []
    for run in runs:
        counts[document := document_of(run.best.chunk.chunk_id)] += 1
        if hits is None or counts[document] <= hits:
            kept.append(run)
    return kept
