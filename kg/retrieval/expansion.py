"""Pull up the chunks that the best matches are joined to: two hops at most, with decay and a cap."""

import functools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kg.family import family_of
from kg.retrieval import weights
from kg.retrieval.query import Query
from kg.retrieval.ranking import Match, score_of
from kg.schema import Chunk, Edge, Pull, Via
from kg.store.index import Index
from kg.text.terms import terms


def expand(index: Index, query: Query, matches: dict[str, Match], scores: np.ndarray) -> dict[str, Match]:
    """A neighbour rises from its own score towards its seed's, and never passes it."""
    found = dict(matches)
    asked = {term: index.idf(term) for term in terms(query.text)}
    seeds = list(matches.values())[: weights.SEEDS]
    best, top = seeds[0].score, list(matches)[: weights.SEEDS]
    for hop in range(2):
        raised: dict[str, Match] = {}
        for seed in seeds:
            offers = []
            strength = weights.SECOND_HOP_SHARE**hop * math.exp((seed.score - best) / weights.SEED_GAP_SCALE)
            for edge, pull, neighbour in neighbours(index, seed.chunk, query, scores):
                if edge.edge_type in ("see_also", "cites"):
                    # Of the many things that a passage points to, prefer those whose sentence speaks of the question.
                    said = sum(asked[term] for term in asked.keys() & _terms(edge.source_evidence))
                    share = weights.UNRELATED_REFERENCE_SHARE + said / max(sum(asked.values()), 1e-6)
                    pull = min(weights.STRONGEST_PULL, pull * share)
                own = score_of(index, scores, neighbour)
                if neighbour.chunk_id in found:
                    own += weights.EARLIER_RAISE_SHARE * (found[neighbour.chunk_id].score - own)
                if -math.inf < own < seed.score and neighbour.chunk_id != seed.via.from_chunk_id:
                    offers.append((own + pull * edge.confidence * strength * (seed.score - own), edge, neighbour))
            for score, edge, neighbour in sorted(offers, key=lambda offer: -offer[0])[: weights.MOST_NEIGHBOURS]:
                if neighbour.chunk_id not in found or score > found[neighbour.chunk_id].score:
                    via = via_of(edge, seed.chunk)
                    found[neighbour.chunk_id] = raised[neighbour.chunk_id] = Match(neighbour, score, via)
        seeds = sorted(raised.values(), key=lambda match: -match.score)[: weights.SEEDS]
    # The best matches would be there without any edge, unless one says more than that they stand near each other.
    for name in top:
        if found[name].via.edge_type in ("parent_of", "see_also", "same_field"):
            found[name] = replace(found[name], via=Via())
    return dict(sorted(found.items(), key=lambda item: -item[1].score))


@functools.lru_cache(4096)
def _terms(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def neighbours(index: Index, chunk: Chunk, query: Query, scores: np.ndarray) -> Iterator[tuple[Edge, float, Chunk]]:
    """Each chunk that this one may raise, with the edge that is the reason and its pull."""
    pulls = weights.PULLS | weights.PULLS_BY_KIND_OF_QUERY.get(query.kind, {}) | dict(query.pulls)
    for pull, other in family_of(chunk).read_with(chunk, functools.partial(index.beside, chunk)):
        tree_edges = (edge for edge in index.edges_at(other.chunk_id) if edge.edge_type == "parent_of")
        yield from ((edge, pull, other) for edge in tree_edges if edge.end == other.chunk_id)
    for edge, forward in _edges_of(index, chunk):
        both = pulls.get(edge.edge_type, Pull(0, 0))
        pull = both.forward if forward else both.backward
        neighbour = index.chunk(edge.end if forward else edge.start) if pull else None
        if neighbour and neighbour.level == "document" and family_of(neighbour).is_entered_by_edges:
            rows = index.rows_in_file(neighbour) if edge.edge_type != "parent_of" else range(0)
            best = np.argsort(-scores[rows.start : rows.stop], kind="stable")[:2]
            yield from ((edge, weights.WHOLE_DOCUMENT_SHARE * pull, index.chunk_of_row(rows[at])) for at in best)
        if neighbour is None or neighbour.level == "document" or neighbour.chunk_type != "atomic":
            continue
        if edge.edge_type != "parent_of":
            yield edge, pull, neighbour
            # An edge leads to a section, not only to its first chunk.
            if forward or neighbour.level in ("symbol", "post"):
                share = weights.REST_OF_SECTION_SHARE
                yield from ((edge, share * pull, rest) for rest in index.continuation(neighbour)[:4])
        elif forward:
            yield edge, weights.OWN_TEXT_PULL if neighbour.level == "paragraph" else pull, neighbour
        else:
            pull = weights.OWN_TEXT_PULL if chunk.level == "paragraph" else pull
            yield edge, weights.RULE_OF_EXAMPLE_PULL if chunk.role == "example" else pull, neighbour
            yield from _siblings(index, chunk, neighbour)


def _edges_of(index: Index, chunk: Chunk) -> Iterator[tuple[Edge, bool]]:
    """Each edge, and whether it starts here."""
    yield from ((edge, edge.start == chunk.chunk_id) for edge in index.edges_at(chunk.chunk_id))
    if (name := family_of(chunk).whole_of(chunk)) and name != chunk.chunk_id:
        yield from ((e, e.start == name) for e in index.edges_at(name) if e.edge_type in ("calls", "implements"))


def _siblings(index: Index, chunk: Chunk, parent: Chunk) -> Iterator[tuple[Edge, float, Chunk]]:
    near = {other.chunk_id: other for step in range(-8, 9) if step and (other := index.beside(chunk, step))}
    for edge in index.edges_at(parent.chunk_id):
        if edge.edge_type == "parent_of" and edge.start == parent.chunk_id and edge.end in near:
            yield edge, weights.SIBLING_PULL, near[edge.end]


def via_of(edge: Edge, origin: Chunk) -> Via:
    name = origin.title or (origin.breadcrumb or [origin.doc_id])[-1]
    return Via(edge.edge_type, origin.chunk_id, name, edge.source_evidence, edge.condition)
