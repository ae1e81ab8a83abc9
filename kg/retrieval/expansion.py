"""Pull up the chunks that the best matches are joined to: two hops at most, with decay and a cap."""

import functools
import math
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kg.graph.model import document_of
from kg.retrieval.index import Index
from kg.retrieval.passages import terms
from kg.retrieval.query import Query
from kg.retrieval.ranking import Match, score_of
from kg.schema import CODE, SPEC, THREAD, TRANSCRIPT, Chunk, Edge, Via

Pulls = dict[str, tuple[float, float]]

# How much of the gap to its seed a neighbour makes up: along the edge, and against it.
PULL: Pulls = {
    "includes": (0.7, 0.4),
    "excludes": (0.4, 0.4),
    "same_field": (0.5, 0.0),
    "see_also": (0.5, 0.2),
    "exception_to": (0.5, 0.6),
    "defines": (0.0, 0.3),
    "parent_of": (0.25, 0.4),
    "cites": (0.2, 0.0),
    "replies_to": (0.3, 0.3),
    "quotes": (0.5, 0.6),
    "requires": (0.3, 0.0),
    "calls": (0.4, 0.3),
    "implements": (0.3, 0.4),
}
PULL_BY_CALL_DIRECTION: dict[str, Pulls] = {"callers": {"calls": (0.3, 0.85)}, "callees": {"calls": (0.85, 0.3)}}
PULL_BY_KIND: dict[str, Pulls] = {
    "citation": {"cites": (0.85, 0.5)},
    "amount": {"includes": (0.85, 0.4), "excludes": (0.6, 0.4)},
    "field": {"same_field": (0.7, 0.0)},
    "edge_case": {"exception_to": (0.5, 0.75)},
    "concept": {"defines": (0.0, 0.45)},
}
APTNESS = 1.0
OWN_TEXT, RULE_OF_EXAMPLE, SIBLING = 0.5, 0.7, 0.25
WHOLE_DOCUMENT, OPENING, NEXT_SAID = 0.6, 0.5, 0.6
_OPENING = re.compile(r"(?:\d\.? )?(?:Abstract|Motivation|Introduction)\b")
SEEDS, CAP, DECAY = 8, 8, 0.6
# A seed's pull falls by e for each so many points that it stands below the best.
FADE = 4.0
# The share of one seed's pull that still counts when another pulls too.
ACCRUAL = 0.6


def expand(index: Index, query: Query, matches: dict[str, Match], scores: np.ndarray) -> dict[str, Match]:
    """A neighbour rises from its own score towards its seed's, and never passes it."""
    found = dict(matches)
    pulls, asked = pulls_for(query), {term: index.rarity(term) for term in terms(query.text)}
    seeds = list(matches.values())[:SEEDS]
    best, top = seeds[0].score, list(matches)[:SEEDS]
    for hop in range(2):
        raised: dict[str, Match] = {}
        for seed in seeds:
            offers = []
            strength = DECAY**hop * math.exp((seed.score - best) / FADE)
            for edge, pull, neighbour in neighbours(index, seed.chunk, pulls, scores):
                if edge.edge_type in ("see_also", "cites"):
                    # Of the many things that a passage points to, prefer those whose sentence speaks of the question.
                    said = sum(asked[term] for term in asked.keys() & _terms(edge.source_evidence)) / max(
                        sum(asked.values()), 1e-6
                    )
                    pull = min(0.95, pull * (1 - APTNESS / 4 + APTNESS * said))
                own = score_of(index, scores, neighbour)
                if neighbour.chunk_id in found:
                    own += ACCRUAL * (found[neighbour.chunk_id].score - own)
                if -math.inf < own < seed.score and neighbour.chunk_id != seed.via.from_chunk_id:
                    offers.append((own + pull * edge.confidence * strength * (seed.score - own), edge, neighbour))
            for score, edge, neighbour in sorted(offers, key=lambda offer: -offer[0])[:CAP]:
                if neighbour.chunk_id not in found or score > found[neighbour.chunk_id].score:
                    via = via_of(edge, seed.chunk)
                    found[neighbour.chunk_id] = raised[neighbour.chunk_id] = Match(neighbour, score, via)
        seeds = sorted(raised.values(), key=lambda match: -match.score)[:SEEDS]
    # The best matches would be there without any edge, unless one says more than that they stand near each other.
    for name in top:
        if found[name].via.edge_type in ("parent_of", "see_also", "same_field"):
            found[name] = replace(found[name], via=Via())
    return dict(sorted(found.items(), key=lambda item: -item[1].score))


def pulls_for(query: Query) -> Pulls:
    of_code: Pulls = {"implements": (0.5, 0.8)} if query.asks_about_code else {}
    return PULL | PULL_BY_KIND.get(query.kind, {}) | of_code | PULL_BY_CALL_DIRECTION.get(query.call_direction, {})


@functools.lru_cache(4096)
def _terms(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def neighbours(index: Index, chunk: Chunk, pulls: Pulls, scores: np.ndarray) -> Iterator[tuple[Edge, float, Chunk]]:
    yield from _read_with(index, chunk)
    for edge, forward in _edges_of(index, chunk):
        pull = pulls.get(edge.edge_type, (0, 0))[not forward]
        neighbour = index.chunk(edge.end if forward else edge.start) if pull else None
        if neighbour and neighbour.level == "document" and neighbour.doc_type in (SPEC, THREAD, CODE):
            # An edge to a whole spec leads to the passages in it that suit the question best.
            rows = index.rows_in_file(neighbour) if edge.edge_type != "parent_of" else range(0)
            best = np.argsort(-scores[rows.start : rows.stop], kind="stable")[:2]
            yield from ((edge, WHOLE_DOCUMENT * pull, index.chunk_of_row(rows[at])) for at in best)
        if neighbour is None or neighbour.level == "document" or neighbour.chunk_type != "atomic":
            continue
        if edge.edge_type != "parent_of":
            yield edge, pull, neighbour
            # An edge leads to a section, not only to its first chunk.
            yield from (
                (edge, 0.8 * pull, rest)
                for rest in index.continuation(neighbour)[:4]
                if forward or neighbour.level in ("symbol", "post")
            )
        elif forward:
            yield edge, OWN_TEXT if neighbour.level == "paragraph" else pull, neighbour
        else:
            yield (
                edge,
                RULE_OF_EXAMPLE if chunk.role == "example" else OWN_TEXT if chunk.level == "paragraph" else pull,
                neighbour,
            )
            yield from _siblings(index, chunk, neighbour)


def _read_with(index: Index, chunk: Chunk) -> Iterator[tuple[Edge, float, Chunk]]:
    """A spec's opening says what the rest is for, and what is said next in a conversation often answers."""
    if chunk.doc_type == SPEC:
        following = (index.beside(index.entry_of(chunk).root, step) for step in range(1, 6))
        chosen = [(OPENING, other) for other in following if other and _OPENING.match(other.title)]
    elif chunk.doc_type in (THREAD, TRANSCRIPT):
        voice = _voice(chunk)
        following = (index.beside(chunk, step) for step in range(1, 9))
        others = [o for o in following if o and o.role != "quote" and _voice(o) != voice and len(o.text) > 80]
        chosen = [(NEXT_SAID, other) for other in others[:2]]
    else:
        return
    for pull, other in chosen:
        tree_edges = (edge for edge in index.edges_at(other.chunk_id) if edge.edge_type == "parent_of")
        yield from ((edge, pull, other) for edge in tree_edges if edge.end == other.chunk_id)


def _voice(chunk: Chunk) -> object:
    return chunk.attributes.get("speaker") or chunk.attributes.get("author")


def _edges_of(index: Index, chunk: Chunk) -> Iterator[tuple[Edge, bool]]:
    """A function's calls count for each of its parts, and what implements a spec for each of its passages."""
    yield from ((edge, edge.start == chunk.chunk_id) for edge in index.edges_at(chunk.chunk_id))
    whole = {SPEC: document_of(chunk.chunk_id), CODE: chunk.parent_chunk_id if chunk.level != "symbol" else None}
    if (name := whole.get(chunk.doc_type)) and name != chunk.chunk_id:
        yield from ((e, e.start == name) for e in index.edges_at(name) if e.edge_type in ("calls", "implements"))


def _siblings(index: Index, chunk: Chunk, parent: Chunk) -> Iterator[tuple[Edge, float, Chunk]]:
    near = {other.chunk_id: other for step in range(-8, 9) if step and (other := index.beside(chunk, step))}
    for edge in index.edges_at(parent.chunk_id):
        if edge.edge_type == "parent_of" and edge.start == parent.chunk_id and edge.end in near:
            yield edge, SIBLING, near[edge.end]


def via_of(edge: Edge, origin: Chunk) -> Via:
    name = origin.title or (origin.breadcrumb or [origin.doc_id])[-1]
    return Via(edge.edge_type, origin.chunk_id, name, edge.source_evidence, edge.condition)
