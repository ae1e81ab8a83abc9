"""Three ways to let concepts steer the ranking of passages. By default they are only shown beside it."""

from typing import Literal

import numpy as np

from kg.retrieval.concepts import ConceptMatch
from kg.schema import Chunk
from kg.store.index import Index

ConceptMode = Literal["beside", "sources", "merge", "route"]

_MERGE_GAIN = 0.4
# More than any two passages differ by, so that the chosen ones come first and the rest still follow.
_FIRST = 20.0


def with_concepts(index: Index, mode: ConceptMode, matches: list[ConceptMatch], scores: np.ndarray) -> np.ndarray:
    if mode == "beside":
        return scores
    chosen = [source for match in matches for source in match.sources]
    if mode == "route":
        chosen += [below for source in chosen for below in _under(index, source)]
    raised = scores.copy()
    raised[sorted({row for chunk in chosen for row in index.rows_of(chunk)})] += (
        _MERGE_GAIN if mode == "merge" else _FIRST
    )
    return raised


def _under(index: Index, head: Chunk) -> list[Chunk]:
    below: list[Chunk] = []
    while (chunk := index.beside(head, len(below) + 1)) and chunk.depth > head.depth:
        below.append(chunk)
    return below
