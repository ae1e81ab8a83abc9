"""Pull up the chunks that the best matches are joined to: two hops at most, with decay and a cap."""

from collections.abc import Iterator

import numpy as np

from kg.retrieval.index import Index
from kg.retrieval.ranking import Match
from kg.schema import Chunk, Edge, Via

W = {
    "includes>": 0.7, "includes<": 0.5, "excludes>": 0.4, "excludes<": 0.4, "same_field>": 0.5, "see_also>": 0.5, "see_also<": 0.2,
    "exception_to<": 0.6, "exception_to>": 0.5, "defines<": 0.3, "parent_of>": 0.4, "parent_of<": 0.4,
    "seeds": 6, "decay": 0.6, "cap": 8, "power": 2, "bottom": -0.3,
}  # fmt: skip


def expand(index: Index, matches: dict[str, Match], scores: np.ndarray) -> dict[str, Match]:
    """A neighbour rises from its own score towards its seed's, by the edge's weight. It never passes the seed."""
    found = dict(matches)
    seeds = list(matches.values())[: int(W["seeds"])]
    for hop in range(2):
        raised: dict[str, Match] = {}
        for seed in seeds:
            offers = []
            for edge, weight, neighbour in _neighbours(index, seed.chunk):
                rows = index.rows_of(neighbour)
                own = float(scores[rows.start : rows.stop].max(initial=-np.inf))
                if own > -np.inf and own < seed.score:
                    base = max(own, W["bottom"])
                    pull = weight * edge.confidence * W["decay"] ** hop * max(seed.score, 0) ** W["power"]
                    offers.append((base + pull * (seed.score - base), edge, neighbour))
            for score, edge, neighbour in sorted(offers, key=lambda offer: -offer[0])[: int(W["cap"])]:
                if neighbour.chunk_id not in found or score > found[neighbour.chunk_id].score:
                    via = Via(
                        edge.edge_type, seed.chunk.chunk_id, _name(seed.chunk), edge.source_evidence, edge.condition
                    )
                    found[neighbour.chunk_id] = raised[neighbour.chunk_id] = Match(neighbour, score, via)
        seeds = sorted(raised.values(), key=lambda match: -match.score)[: int(W["seeds"])]
    return dict(sorted(found.items(), key=lambda item: -item[1].score))


def _neighbours(index: Index, chunk: Chunk) -> Iterator[tuple[Edge, float, Chunk]]:
    for edge in index.edges_at(chunk.chunk_id):
        forward = edge.start == chunk.chunk_id
        weight = W.get(edge.edge_type + (">" if forward else "<"), 0)
        neighbour = index.chunk(edge.end if forward else edge.start) if weight else None
        if neighbour and neighbour.level != "document":
            yield edge, weight, neighbour


def _name(chunk: Chunk) -> str:
    return chunk.title or (chunk.breadcrumb or [chunk.doc_id])[-1]
