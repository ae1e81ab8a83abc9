"""Let Cypher change a library, unless the Python API could not then show the graph as it is.

FalkorDB cannot undo a query that has run, so it is tried on a copy of the graph first.
"""

import sqlite3
from typing import Any

from kg.errors import QueryError
from kg.schema import Chunk, Edge, document_of
from kg.store.connection import Connection, QueryResult
from kg.store.copying import copy_graph
from kg.store.graph import Graph
from kg.store.index import Index
from kg.store.properties import chunk_properties, edge_properties
from kg.store.record import Record
from kg.store.snapshot import temporary_snapshot
from kg.store.store import Store


def run_cypher(
    store: Store, query: str, parameters: dict[str, Any], timeout: float | None, *, write: bool
) -> QueryResult:
    if not write:
        return store.query(query, parameters, timeout)
    with store.writing() as (record, graph):
        with store.connection.trial_copy() as copy:
            copy.user_query(query, parameters, write=True, timeout=timeout)
            changes_roots = graph.root_ids() != Graph(copy).root_ids()
            fault = "it would delete or rename a document's root" if changes_roots else _fault(copy, record)
            # A graph that is already at fault may be on its way to being mended.
            if fault and (changes_roots or not _fault(store.connection, record)):
                raise QueryError(
                    f"The query was not run, as {fault}. Cypher may add nodes and edges, and change their text and "
                    "your own properties; to take a document out, use `kg remove`."
                )
        return graph.write_for_user(query, parameters, timeout)


def _fault(db: Connection, record: Record) -> str:
    """Why a snapshot of the graph would fail, or would differ from it. Empty if it would not."""
    import pydantic

    graph = Graph(db)
    with temporary_snapshot() as snapshot:
        try:
            copy_graph(snapshot, graph, graph.catalog(), record)
            chunks, edges = snapshot.all_chunks(), snapshot.all_edges()
            _check_types(chunks, edges)
            index = Index(snapshot)
            misplaced = [chunk for chunk in chunks if chunk.chunk_type == "atomic" and not _is_in_place(index, chunk)]
            _ = index.vectors
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            return f"it would give {first['loc'][1]} a value of the wrong kind ({first['msg']})"
        except (LookupError, TypeError, ValueError, AttributeError, sqlite3.IntegrityError):
            return "it would remove, repeat or spoil a property that kg needs"
    if misplaced:
        return f"it would change the id, the position or the source of {misplaced[0].chunk_id}"
    names = {chunk.chunk_id for chunk in chunks}
    if (len(chunks), sum(edge.start in names and edge.end in names for edge in edges)) != graph.size():
        return "it would part chunks or edges from their document, or a concept from its sources"
    return ""


def _check_types(chunks: list[Chunk], edges: list[Edge]) -> None:
    import pydantic

    pydantic.TypeAdapter(list[Chunk]).validate_python([chunk_properties(chunk) for chunk in chunks])
    # An edge's type and creator may be the user's own.
    free = {"start": "", "end": "", "edge_type": "see_also", "created_by": "user"}
    stated = [edge_properties(edge) | free for edge in edges]
    pydantic.TypeAdapter(list[Edge]).validate_python(stated)


def _is_in_place(index: Index, chunk: Chunk) -> bool:
    root = index.chunk(document_of(chunk.chunk_id))
    return (
        root is not None and index.beside(root, chunk.position) == chunk and chunk.source in index.entry_of(root).files
    )
