"""The nodes and edges that users make with Cypher. They have none of kg's bookkeeping, and may lack any property."""

import json
from dataclasses import fields

from kg.schema import Chunk, Edge
from kg.store.properties import Properties, chunk_from, edge_from


def name_of(variable: str) -> str:
    """Cypher for the `chunk_id` that the Python API knows a node by."""
    return f"coalesce({variable}.chunk_id, 'user:' + toString(id({variable})))"


def user_node(name: str, labels: list[str], properties: Properties) -> Chunk:
    defaults = dict.fromkeys(["chunk_id", "title", "text", "doc_id", "doc_type"], "")
    fixed = {"chunk_id": str(name), "chunk_type": "external", "level": "document"}
    return chunk_from({"labels": labels} | _fitted(properties, defaults, Chunk) | fixed)


def user_edge(start: str, end: str, kind: str, doc_id: str, properties: Properties) -> Edge:
    defaults = {"doc_id": str(doc_id), "source_evidence": "", "confidence": 1.0, "created_by": "user", "condition": ""}
    own = {key: value for key, value in properties.items() if (key, value) != ("edge_type", kind.lower())}
    return edge_from(str(start), str(end), _fitted(own, defaults, Edge) | {"edge_type": kind.lower()})


def _fitted(properties: Properties, defaults: Properties, kind: type) -> Properties:
    """A property that has the name of one of kg's but another meaning, such as a person's `position`, gets a prefix."""
    fitted, taken = dict(defaults), {field.name for field in fields(kind)}
    # Dates and durations become text.
    for key, value in json.loads(json.dumps(properties, default=str)).items():
        fits = key in defaults and isinstance(value, str if isinstance(defaults[key], str) else int | float)
        fitted[key if fits or key not in taken else f"user_{key}"] = value
    return fitted
