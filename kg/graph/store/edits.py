"""The nodes and edges that users make with Cypher. They have none of kg's bookkeeping, and may lack any property."""

import json

from kg.graph.store import records
from kg.graph.store.records import Properties
from kg.schema import Chunk, Edge


def name_of(variable: str) -> str:
    """Cypher for the `chunk_id` that the Python API knows a node by."""
    return f"coalesce({variable}.chunk_id, 'user:' + toString(id({variable})))"


def user_node(name: str, labels: list[str], properties: Properties) -> Chunk:
    defaults = {"chunk_type": "external", "level": "document", "labels": labels}
    return records.chunk_from(defaults | _plain(properties) | {"chunk_id": name})


def user_edge(start: str, end: str, kind: str, doc_id: str, properties: Properties) -> Edge:
    defaults = {"doc_id": doc_id, "source_evidence": "", "confidence": 1.0, "created_by": "user", "condition": ""}
    return records.edge_from(start, end, defaults | _plain(properties) | {"edge_type": kind.lower()})


def _plain(properties: Properties) -> Properties:
    """Dates and durations become text."""
    plain: Properties = json.loads(json.dumps(properties, default=str))
    return plain
