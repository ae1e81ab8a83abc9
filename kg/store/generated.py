"""Concepts and summaries in the graph. One is removed in the same query as any document that it draws on."""

import re
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from kg.schema import Chunk, Creator, Edge
from kg.store.properties import Properties, chunk_properties, vectors_text

GENERATED = "generated"


@dataclass(slots=True)
class Generated:
    chunk: Chunk
    # Empty for a summary.
    topic: str
    vector: np.ndarray
    written: str = field(default_factory=lambda: uuid.uuid4().hex[:12])

    def properties(self) -> Properties:
        private = {"_document": GENERATED, "_topic": self.topic, "_written": self.written}
        return chunk_properties(self.chunk) | private | {"_vectors": vectors_text(self.vector[None])}


class ConceptChange(NamedTuple):
    """How the concepts must change after a write."""

    dropped: list[str]
    made: list[Generated]
    # By topic: a stamp of what its concepts were made from, or None for a topic that is gone.
    stamps: dict[str, str | None]


def derivation(chunk: Chunk) -> Iterator[Edge]:
    """An edge to each source, with the first sentence that cites it."""
    cited = re.findall(r"\s*(.+?) ?((?:\[\d+\])+)", chunk.text)
    creator: Creator = "structure" if chunk.attributes.get("written_by") == "assembly" else "llm"
    for number, source in enumerate(chunk.source_chunk_ids, 1):
        said = next((sentence for sentence, marks in cited if f"[{number}]" in marks), chunk.title)
        yield Edge(chunk.chunk_id, source, "derived_from", chunk.doc_id, said, created_by=creator)


def dropping(match: str) -> list[str]:
    """The steps that remove the generated chunks `k` of a match, and their names from their sources."""
    return [
        f"{match} WITH DISTINCT k MATCH (k)-[:DERIVED_FROM]->(s) WITH s, collect(k.chunk_id) AS gone "
        "SET s.concepts = [name IN s.concepts WHERE NOT name IN gone]",
        f"{match} WITH DISTINCT k DETACH DELETE k",
    ]
