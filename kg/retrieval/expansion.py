"""Pull up the chunks that the best matches are joined to: two hops at most, with decay and a cap."""

import math
from collections.abc import Iterator

import numpy as np

from kg.retrieval.index import Index
from kg.retrieval.ranking import Match, score_of
from kg.schema import Chunk, Edge, Via

W = {
    "includes>": 0.6, "includes<": 0.4, "excludes>": 0.4, "excludes<": 0.4, "same_field>": 0.5, "see_also>": 0.5, "see_also<": 0.2,
    "exception_to<": 0.6, "exception_to>": 0.5, "defines<": 0.3, "parent_of>": 0.25, "parent_of<": 0.4, "cites>": 0.2,
    "sibling": 0.25, "continues": 0.5, "seeds": 8, "decay": 0.6, "cap": 8, "fade": 3.0, "fan": 0.0, "sum": 0.0,
}  # fmt: skip


def expand(index: Index, matches: dict[str, Match], scores: np.ndarray) -> dict[str, Match]:
    """A neighbour rises from its own score towards its seed's, by the edge's weight. It never passes the seed."""
    found = dict(matches)
    seeds = list(matches.values())[: int(W["seeds"])]
    best = seeds[0].score
    for hop in range(2):
        raised: dict[str, Match] = {}
        for seed in seeds:
            offers = []
            strength = W["decay"] ** hop * math.exp((seed.score - best) / W["fade"])
            for edge, weight, neighbour in _neighbours(index, seed.chunk):
                own = score_of(index, scores, neighbour)
                if own > -np.inf and neighbour.chunk_id != seed.via.from_chunk_id:
                    own += W["sum"] * (found[neighbour.chunk_id].score - own if neighbour.chunk_id in found else 0)
                    if own < seed.score:
                        offers.append((own + weight * edge.confidence * strength * (seed.score - own), edge, neighbour))
            for score, edge, neighbour in sorted(offers, key=lambda offer: -offer[0])[: int(W["cap"])]:
                if neighbour.chunk_id not in found or score > found[neighbour.chunk_id].score:
                    via = Via(edge.edge_type, seed.chunk.chunk_id, _name(seed.chunk), edge.source_evidence, edge.condition)
                    found[neighbour.chunk_id] = raised[neighbour.chunk_id] = Match(neighbour, score, via)
        seeds = sorted(raised.values(), key=lambda match: -match.score)[: int(W["seeds"])]
    return dict(sorted(found.items(), key=lambda item: -item[1].score))


def _neighbours(index: Index, chunk: Chunk) -> Iterator[tuple[Edge, float, Chunk]]:
    edges = index.edges_at(chunk.chunk_id)
    for edge in edges:
        forward = edge.start == chunk.chunk_id
        weight = W.get(edge.edge_type + (">" if forward else "<"), 0)
        neighbour = index.chunk(edge.end if forward else edge.start) if weight else None
        if neighbour is None or neighbour.level == "document":
            continue
        fan = sum(other.edge_type == edge.edge_type and (other.start == chunk.chunk_id) == forward for other in edges)
        weight *= fan ** -W["fan"]
        if edge.edge_type == "parent_of":
            is_own_text = (neighbour if forward else chunk).level == "paragraph"
            yield edge, W["continues"] if is_own_text else weight, neighbour
            if not forward:
                for other in index.edges_at(neighbour.chunk_id):
                    sibling = index.chunk(other.end) if other.edge_type == "parent_of" and other.start == neighbour.chunk_id else None
                    if sibling and sibling is not chunk and abs(sibling.position - chunk.position) <= 8:
                        yield other, W["sibling"], sibling
        else:
            yield edge, weight, neighbour
            # An edge leads to a section, not only to its first chunk.
            for rest in index.continuation(neighbour)[:4] if forward else []:
                yield edge, 0.8 * weight, rest


def _name(chunk: Chunk) -> str:
    return chunk.title or (chunk.breadcrumb or [chunk.doc_id])[-1]
