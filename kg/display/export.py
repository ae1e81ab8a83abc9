"""The graph in the shapes that users ask for: NetworkX, DataFrames and files."""

import json
import pickle
import re
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kg.display.drawing import drawing
from kg.errors import QueryError, writing_to
from kg.schema import Chunk, Edge, document_of
from kg.store.index import Index
from kg.store.properties import chunk_properties, edge_properties
from kg.store.store import Store

if TYPE_CHECKING:
    import networkx as nx

    from kg.store.connection import QueryResult

EXPORT_FORMATS = ("json", "graphml", "parquet", "delta", "html")

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_pickled: weakref.WeakKeyDictionary[Index, bytes] = weakref.WeakKeyDictionary()


def to_networkx(chunks: Iterable[Chunk], edges: Iterable[Edge]) -> "nx.MultiDiGraph":
    import networkx as nx

    graph = nx.MultiDiGraph()
    for chunk in chunks:
        unset = {name: getattr(chunk, name) for name in ("parent_chunk_id", "faithfulness_score")}
        unset["boxes"] = [list(box) for box in chunk.boxes]
        # The chunks may be cached, so the graph gets lists of its own.
        own = {key: list(value) if isinstance(value, list) else value for key, value in chunk_properties(chunk).items()}
        graph.add_nodes_from([(chunk.chunk_id, own | unset)])
    for edge in edges:
        if edge.start in graph and edge.end in graph:
            graph.add_edges_from([(edge.start, edge.end, edge.edge_id, edge_properties(edge))])
    return graph


def whole_graph(index: Index) -> "nx.MultiDiGraph":
    """Unpickling is the fastest way to a copy that shares no list with any other."""
    if index not in _pickled:
        chunks = sorted(index.snapshot.all_chunks(), key=lambda c: (document_of(c.chunk_id), c.position, c.chunk_id))
        _pickled[index] = pickle.dumps(to_networkx(chunks, index.snapshot.all_edges()))
    return pickle.loads(_pickled[index])


def result_frame(result: "QueryResult") -> Any:
    return frame(plain(result.rows), result.columns)


def node_frame(graph: "nx.MultiDiGraph") -> Any:
    rows = [data for _, data in graph.nodes(data=True)]
    return frame(rows, None if rows else list(to_networkx([Chunk("")], []).nodes[""]))


def edge_frame(graph: "nx.MultiDiGraph") -> Any:
    rows = [{"start": start, "end": end, **data} for start, end, data in graph.edges(data=True)]
    return frame(rows, None if rows else ["start", "end", *edge_properties(Edge("", "", "see_also", "", ""))])


def frame(rows: list[Any], columns: list[str] | None = None) -> Any:
    import pandas as pd

    return pd.DataFrame(rows, columns=columns)


def plain(value: Any) -> Any:
    """A Cypher value as plain Python. A node or an edge is its properties, less kg's bookkeeping."""
    if hasattr(value, "properties"):
        return plain(value.properties)
    if hasattr(value, "nodes") and hasattr(value, "edges"):
        return {"nodes": plain(value.nodes()), "edges": plain(value.edges())}
    if isinstance(value, dict):
        is_stored = "_document" in value or "_owner" in value
        return {key: plain(item) for key, item in value.items() if not (is_stored and key.startswith("_"))}
    return [plain(item) for item in value] if isinstance(value, list) else value


def export_format(path: Path, form: str | None) -> str:
    form = form or path.suffix.removeprefix(".").lower()
    if form not in EXPORT_FORMATS:
        raise QueryError(f"The export format {form!r} is not known; use one of: {', '.join(EXPORT_FORMATS)}.")
    return form


def export(store: Store, path: Path, form: str) -> list[Path]:
    """Write the graph and return the files written. Parquet makes a folder of two tables."""
    import networkx as nx

    if form == "html":
        page = store.read(lambda index: drawing(index.snapshot.all_chunks(), index.snapshot.all_edges(), []))
    else:
        graph = store.read(whole_graph)
    with writing_to(path):
        (path if form == "parquet" else path.parent).mkdir(parents=True, exist_ok=True)
        if form == "parquet":
            node_frame(graph).to_parquet(path / "nodes.parquet")
            edge_frame(graph).to_parquet(path / "edges.parquet")
            return [path / "nodes.parquet", path / "edges.parquet"]
        if form == "graphml":
            nx.write_graphml(_flat(graph), path)
        else:
            text = page if form == "html" else json.dumps(nx.node_link_data(graph, edges="edges"), ensure_ascii=False)
            path.write_text(text, encoding="utf-8")
    return [path]


def _flat(graph: "nx.MultiDiGraph") -> "nx.MultiDiGraph":
    """GraphML has no lists, no nulls and no control characters."""
    flat = graph.copy()
    for data in [*(data for _, data in flat.nodes(data=True)), *(data for *_, data in flat.edges(data=True))]:
        for key, value in list(data.items()):
            if value is None:
                del data[key]
            elif isinstance(value, list | str):
                text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
                data[key] = _NOT_IN_XML.sub("", text)
    return flat
