"""Three ways to let concepts steer the ranking of passages. By default they are only shown beside it."""

from typing import Literal

import numpy as np

from kg.retrieval.concepts import ConceptMatch
from kg.schema import Chunk
from kg.store.index import Index

ConceptMode = Literal["beside", "sources", "merge", "route"]

_MERGE_GAIN = 1.5
# The chosen chunks have at least the first chance, and the others at most the second, so that those come first.
_LEAST_IF_CHOSEN, _MOST_OTHERWISE = 0.01, 0.002


def chosen_by_concepts(index: Index, mode: ConceptMode, matches: list[ConceptMatch]) -> list[Chunk]:
    sources = [source for match in matches for source in match.sources if mode != "beside"]
    return sources + [below for source in sources if mode == "route" for below in _under(index, source)]


def steered(chances: np.ndarray, is_chosen: np.ndarray, mode: ConceptMode) -> np.ndarray:
    if mode == "merge" or not is_chosen.any():
        return np.asarray(np.minimum(1, chances * np.where(is_chosen, _MERGE_GAIN, 1)))
    return np.asarray(np.where(is_chosen, np.maximum(chances, _LEAST_IF_CHOSEN), _MOST_OTHERWISE * chances))


def _under(index: Index, head: Chunk) -> list[Chunk]:
    below: list[Chunk] = []
    while (chunk := index.beside(head, len(below) + 1)) and chunk.depth > head.depth:
        below.append(chunk)
    return below
