"""Gather the chunks that the ranker chooses among: the best matches, and what the best of those lead to."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from kg.retrieval.expansion import TREE_RELATIONS, Link, links_from, via_of
from kg.retrieval.matching import best_row, best_rows
from kg.schema import Chunk, Via, document_of
from kg.store.index import Index

# These do not depend on k, so that k only cuts the ranking.
MATCHES, SEEDS, _LINKS_OF_A_SEED, _SECOND_SEEDS = 60, 10, 12, 4
_OF_A_NAMED_DOCUMENT = 6
# A seed's weight falls by a factor of e for each so many standard deviations that it stands below the best.
_SEED_SCALE = 1.0
_SAYS_LITTLE = ("parent_of", "see_also", "same_field")


class Lead(NamedTuple):
    """One way in which a candidate was reached."""

    origin: "Candidate"
    link: Link
    # From 0 to 1: how good a match the origin is, and how sure the edge.
    weight: float
    hops: int = 1


@dataclass(slots=True, eq=False)
class Candidate:
    chunk: Chunk
    # Its best passage, and that passage's score in the first stage.
    row: int
    score: float
    leads: list[Lead] = field(default_factory=list)
    # What the ranker makes of it.
    chance: float = 0.0
    via: Via = field(default_factory=Via)


class Candidates:
    def __init__(self, index: Index, scores: np.ndarray, ranked_once: np.ndarray, count: int = MATCHES) -> None:
        """`ranked_once` is `scores` with all but one of each set of twins ruled out."""
        self._index, self._scores = index, scores
        self._found: dict[str, Candidate] = {}
        self.add(index.chunk_of_row(row) for row in best_rows(ranked_once, count))
        self.seeds = list(self._found.values())[:SEEDS]

    def best_first(self) -> list[Candidate]:
        return sorted(self._found.values(), key=lambda candidate: -candidate.score)

    def add(self, chunks: Iterable[Chunk | None]) -> None:
        for chunk in filter(None, chunks):
            self.of(chunk)

    def of(self, chunk: Chunk) -> Candidate | None:
        """It is added if it is new. None if it is a bare heading, or a filter ruled it out."""
        if chunk.chunk_id not in self._found and (row := best_row(self._index, self._scores, chunk)) is not None:
            self._found[chunk.chunk_id] = Candidate(chunk, row, float(self._scores[row]))
        return self._found.get(chunk.chunk_id)

    def add_adjacent(self) -> None:
        self.add(adjacent(self._index, seed.chunk, step) for seed in self.seeds for step in (-1, 1, 2))

    def add_best_of(self, rows: np.ndarray) -> None:
        """A question about two documents needs both, however much better one of them matches."""
        best = best_rows(np.where(rows, self._scores, -np.inf), _OF_A_NAMED_DOCUMENT)
        self.add(map(self._index.chunk_of_row, best))

    def weight_of(self, seed: Candidate) -> float:
        return math.exp((seed.score - self.seeds[0].score) / _SEED_SCALE)

    def expand(self) -> None:
        """Two hops at most. The second goes on from the ends of the strongest typed edges."""
        reached = [pair for seed in self.seeds for pair in self._follow(seed, self.weight_of(seed), 1)]
        typed = {
            end: lead.weight
            for end, lead in sorted(reached, key=lambda pair: pair[1].weight)
            if lead.link.relation not in TREE_RELATIONS and lead.link.is_exact and end not in self.seeds
        }
        for end in sorted(typed, key=lambda end: -typed[end] * self.weight_of(end) ** 0.5)[:_SECOND_SEEDS]:
            self._follow(end, typed[end], 2)

    def _follow(self, origin: Candidate, weight: float, hops: int) -> list[tuple[Candidate, Lead]]:
        links = [
            (self._scores[row], link)
            for link in links_from(self._index, origin.chunk, self._scores)
            if (row := best_row(self._index, self._scores, link.chunk)) is not None
        ]
        links.sort(key=lambda pair: (pair[1].relation == "sibling", -pair[0]))
        reached = []
        for at, (_, link) in enumerate(links):
            end = self.of(link.chunk) if at < _LINKS_OF_A_SEED // hops else self._found.get(link.chunk.chunk_id)
            if end and end is not origin and not (hops > 1 and any(lead.origin is end for lead in origin.leads)):
                end.leads.append(lead := Lead(origin, link, weight * link.edge.confidence, hops))
                reached.append((end, lead))
        return reached

    def explain(self) -> None:
        """Give each candidate the strongest edge that leads to it from a better match."""
        for candidate in self._found.values():
            leads = [lead for lead in candidate.leads if lead.origin.score > candidate.score]
            if candidate in self.seeds:
                # It would be there without any edge, so only one that says more than "near" is worth showing.
                leads = [lead for lead in leads if lead.link.edge.edge_type not in _SAYS_LITTLE]
            if best := max(leads, key=_telling, default=None):
                candidate.via = via_of(best.link.edge, best.origin.chunk)


def text_unit(chunk: Chunk) -> str:
    """Its document, or in a file of records its record. What stands near a chunk matters only within that."""
    return f"{document_of(chunk.chunk_id)} {chunk.attributes.get('record_id', '')}"


def adjacent(index: Index, chunk: Chunk, step: int) -> Chunk | None:
    other = index.beside(chunk, step)
    return other if other and text_unit(other) == text_unit(chunk) else None


def _telling(lead: Lead) -> float:
    return lead.weight / lead.hops / (4 if lead.link.relation in TREE_RELATIONS else 1)
