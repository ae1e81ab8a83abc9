"""Expansion by personalised PageRank: a walk that restarts at the best matches, over what lies within two edges."""

import math

import numpy as np

from kg.retrieval.expansion import neighbours, via_of
from kg.retrieval.query import Query
from kg.retrieval.ranking import Match, score_of
from kg.retrieval.weights import SEEDS
from kg.schema import Via
from kg.store.index import Index

DAMPING, WEIGHT = 0.5, 3.0
_FOLLOWED = 12


def expand(index: Index, query: Query, matches: dict[str, Match], scores: np.ndarray) -> dict[str, Match]:
    import networkx as nx

    seeds = list(matches.values())[:SEEDS]
    best, graph, reached = seeds[0].score, nx.DiGraph(), dict(matches)
    graph.add_nodes_from(seed.chunk.chunk_id for seed in seeds)
    reasons: dict[str, Via] = {}
    frontier = [seed.chunk for seed in seeds]
    for _ in range(2):
        following = []
        for chunk in frontier:
            steps = [
                (pull * edge.confidence * math.exp((own - best) / 3), edge, other, own)
                for edge, pull, other in neighbours(index, chunk, query, scores)
                if (own := score_of(index, scores, other)) > -math.inf
            ]
            for weight, edge, other, own in sorted(steps, key=lambda step: -step[0])[:_FOLLOWED]:
                if other.chunk_id not in graph:
                    reached[other.chunk_id], reasons[other.chunk_id] = Match(other, own, Via()), via_of(edge, chunk)
                    following.append(other)
                graph.add_edge(chunk.chunk_id, other.chunk_id, weight=weight)
        frontier = following
    restarts = {seed.chunk.chunk_id: math.exp(seed.score - best) for seed in seeds}
    visits = nx.pagerank(graph, DAMPING, restarts)
    most = max(visits.values())
    for name, share in visits.items():
        match = reached[name]
        rise = min(0.9, WEIGHT * share / most) * max(0, best - match.score)
        reached[name] = Match(match.chunk, match.score + rise, reasons.get(name, Via()))
    return dict(sorted(reached.items(), key=lambda item: -item[1].score))
