"""Concepts and summaries in the graph. One is removed in the same query as any document that it draws on."""

import re
import uuid
from dataclasses import dataclass

import numpy as np

from kg.graph.store import records
from kg.schema import Chunk, Edge

GENERATED = "generated"


@dataclass(slots=True)
class Generated:
    chunk: Chunk
    # Empty for a summary.
    topic: str
    vector: np.ndarray

    def properties(self) -> records.Properties:
        private = {"_document": GENERATED, "_topic": self.topic, "_written": uuid.uuid4().hex[:12]}
        return records.chunk_properties(self.chunk) | private | {"_vectors": records.vectors_text(self.vector[None])}


def derivation(chunk: Chunk) -> list[Edge]:
    """An edge to each source, with the first sentence that cites it."""
    cited = re.findall(r"\s*(.+?) ?((?:\[\d+\])+)", chunk.text)
    return [
        Edge(
            chunk.chunk_id, source, "derived_from", chunk.doc_id,
            next((sentence for sentence, marks in cited if f"[{number}]" in marks), chunk.title),
            created_by="structure" if chunk.attributes.get("written_by") == "assembly" else "llm",
        )
        for number, source in enumerate(chunk.source_chunk_ids, 1)
    ]  # fmt: skip


def dropping(match: str) -> list[str]:
    """The steps that remove the generated chunks `k` of a match, and their names from their sources."""
    return [
        f"{match} WITH DISTINCT k MATCH (k)-[:DERIVED_FROM]->(s) WITH s, collect(k.chunk_id) AS gone "
        "SET s.concepts = [name IN s.concepts WHERE NOT name IN gone]",
        f"{match} WITH DISTINCT k DETACH DELETE k",
    ]
