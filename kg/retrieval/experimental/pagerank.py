"""Weigh what the best matches lead to by personalised PageRank: a walk that restarts at those matches."""

from kg.retrieval.candidates import Candidates

_DAMPING = 0.5
# A chunk that the walk visits a third as often as the best match has the full weight.
_FULL_SHARE = 1 / 3


def reweigh(candidates: Candidates) -> None:
    import networkx as nx

    found, graph = candidates.best_first(), nx.DiGraph()
    graph.add_nodes_from(found)
    for end in found:
        for lead in end.leads:
            graph.add_edge(lead.origin, end, weight=lead.link.edge.confidence * candidates.weight_of(end) ** (1 / 3))
    visits = nx.pagerank(graph, _DAMPING, {seed: candidates.weight_of(seed) for seed in candidates.seeds})
    full = _FULL_SHARE * max(visits.values())
    for end in found:
        end.leads = [lead._replace(weight=min(1, visits[end] / full)) for lead in end.leads]
