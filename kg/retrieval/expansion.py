"""The chunks that a match leads to: along typed edges, through the outline, and as its family says."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kg.family import family_of
from kg.schema import Chunk, Edge, Via
from kg.store.index import Index

# Edges of the outline are told apart by what the two chunks are to each other.
TREE_RELATIONS = ("own_text", "opening", "child", "parent", "rule_of_example", "sibling", "read_with")
_NOT_FOLLOWED = ("defines", "same_field_back")
_SIBLING_REACH, _REST_OF_SECTION, _PASSAGES_OF_DOCUMENT = 8, 4, 2


class Link(NamedTuple):
    # One of TREE_RELATIONS, or an edge's type. That has "_back" where the edge is followed from its end.
    relation: str
    edge: Edge
    chunk: Chunk
    # False if the edge ends at the section or document that the chunk stands in.
    is_exact: bool = True


def links_from(index: Index, chunk: Chunk, scores: np.ndarray) -> Iterator[Link]:
    for partner in family_of(chunk).read_with(chunk, functools.partial(index.beside, chunk)):
        tree_edges = (edge for edge in index.edges_at(partner.chunk_id) if edge.edge_type == "parent_of")
        yield from (Link("read_with", edge, partner) for edge in tree_edges if edge.end == partner.chunk_id)
    for edge, forward in _edges_of(index, chunk):
        relation = edge.edge_type if forward else f"{edge.edge_type}_back"
        other = index.chunk(edge.end if forward else edge.start) if relation not in _NOT_FOLLOWED else None
        if other is None or other.chunk_type != "atomic":
            continue
        if edge.edge_type == "parent_of":
            yield from _in_tree(index, chunk, edge, other) if other.level != "document" else ()
        elif other.level != "document":
            yield Link(relation, edge, other)
            rest = index.continuation(other) if forward or other.level in ("symbol", "post") else []
            yield from (Link(relation, edge, more, is_exact=False) for more in rest[:_REST_OF_SECTION])
        elif family_of(other).is_entered_by_edges:
            rows = index.rows_in_file(other)
            best = np.argsort(-scores[rows.start : rows.stop], kind="stable")[:_PASSAGES_OF_DOCUMENT]
            yield from (Link(relation, edge, index.chunk_of_row(rows[at]), is_exact=False) for at in best)


def _edges_of(index: Index, chunk: Chunk) -> Iterator[tuple[Edge, bool]]:
    """Each edge, and whether it starts here."""
    yield from ((edge, edge.start == chunk.chunk_id) for edge in index.edges_at(chunk.chunk_id))
    if (name := family_of(chunk).whole_of(chunk)) and name != chunk.chunk_id:
        yield from ((e, e.start == name) for e in index.edges_at(name) if e.edge_type in ("calls", "implements"))


def _in_tree(index: Index, chunk: Chunk, edge: Edge, other: Chunk) -> Iterator[Link]:
    if edge.start == chunk.chunk_id:
        yield Link("own_text" if other.level == "paragraph" else "child", edge, other)
        return
    above = "opening" if chunk.level == "paragraph" else "parent"
    yield Link("rule_of_example" if chunk.role == "example" else above, edge, other)
    beside = (index.beside(chunk, step) for step in range(-_SIBLING_REACH, _SIBLING_REACH + 1) if step)
    near = {sibling.chunk_id: sibling for sibling in beside if sibling}
    for own in index.edges_at(other.chunk_id):
        if own.edge_type == "parent_of" and own.start == other.chunk_id and own.end in near:
            yield Link("sibling", own, near[own.end])


def via_of(edge: Edge, origin: Chunk) -> Via:
    name = origin.title or (origin.breadcrumb or [origin.doc_id])[-1]
    return Via(edge.edge_type, origin.chunk_id, name, edge.source_evidence, edge.condition)
