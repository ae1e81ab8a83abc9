"""Neighbourhoods, paths and descendants. NetworkX searches, and a chunk's edges are read only when it gets there."""

import itertools
import sys
from collections.abc import Callable, Collection, Iterator

from kg.errors import NotFoundError
from kg.retrieval.lookup import Shown, Step, chunks_in, steps
from kg.schema import Chunk, Edge
from kg.store.index import Index

# A node above the chunks that a search starts from.
_START = ""


def _search(
    starts: list[Chunk], steps_at: Callable[[Chunk], list[Step]], hops: int = sys.maxsize
) -> Iterator[tuple[str, Step]]:
    """Breadth first: the step that first reaches each further chunk, with the id of the chunk that it is taken from."""
    import networkx as nx

    chunks, taken = {start.chunk_id: start for start in starts}, dict[tuple[str, str], Step]()

    def neighbours(name: str) -> Iterator[str]:
        for step in steps_at(chunks[name]) if name != _START else ():
            chunks.setdefault(step.chunk.chunk_id, step.chunk)
            taken.setdefault((name, step.chunk.chunk_id), step)
            yield step.chunk.chunk_id
        if name == _START:
            yield from (start.chunk_id for start in starts)

    edges = nx.generic_bfs_edges(nx.empty_graph([_START]), _START, neighbours, hops + 1)
    return ((parent, taken[parent, child]) for parent, child in edges if parent != _START)


def _both_ways(index: Index, chunk: Chunk, edge_types: Collection[str] | None = None) -> list[Step]:
    return [step for inward in (False, True) for step in steps(index, chunk, inward=inward, edge_types=edge_types)]


def neighbourhood(
    index: Index, shown: Shown, hops: int, edge_types: Collection[str] | None
) -> tuple[list[Chunk], list[Edge]]:
    centres = chunks_in(index, shown)
    reached = _search(centres, lambda chunk: _both_ways(index, chunk, edge_types), max(0, hops))
    chunks = {chunk.chunk_id: chunk for chunk in [*centres, *(step.chunk for _, step in reached)]}
    edges = [step.edge for c in chunks.values() for step in steps(index, c, inward=False, edge_types=edge_types)]
    return list(chunks.values()), [edge for edge in edges if edge.end in chunks]


def path(index: Index, start: Chunk, end: Chunk) -> list[Step]:
    """A shortest way between two chunks, along edges in either direction, and not through an external node."""
    import networkx as nx

    def steps_at(here: Chunk) -> list[Step]:
        found = _both_ways(index, here) if here is start or here.chunk_type != "external" else []
        aside = () if here is start else ("external_ref", "derived_from")
        usable = (step for step in found if step.edge.edge_type not in aside or step.chunk == end)
        return sorted(usable, key=lambda step: step.edge.edge_type == "parent_of")

    tree, reached = nx.empty_graph([start.chunk_id], nx.DiGraph), _search([start], steps_at)
    while end.chunk_id not in tree:
        parent, step = next(reached, ("", None))
        if step is None:
            raise NotFoundError(f"No edges lead from {start.chunk_id} to {end.chunk_id}.")
        tree.add_edge(parent, step.chunk.chunk_id, step=step)
    return [
        tree.edges[pair]["step"] for pair in itertools.pairwise(nx.shortest_path(tree, start.chunk_id, end.chunk_id))
    ]


def parts(index: Index, entries: list[Chunk]) -> list[Step]:
    """What an amount includes, and what those include, as any of the form's documents state it. Nearest first."""
    seen = {(entry.doc_id, *entry.canonical_ids) for entry in entries}

    def steps_at(whole: Chunk) -> list[Step]:
        same = (step.chunk for step in steps(index, whole, inward=False, edge_types=["same_field"]))
        own = [whole, *(twin for twin in same if twin.canonical_ids == whole.canonical_ids)]
        found = []
        for step in (step for entry in own for step in steps(index, entry, inward=False, edge_types=["includes"])):
            # A field is listed once, whichever of its entries an edge leads to.
            if (name := (step.chunk.doc_id, *step.chunk.canonical_ids)) not in seen:
                seen.add(name)
                found.append(step)
        return found

    return [step for _, step in _search(entries, steps_at)]
