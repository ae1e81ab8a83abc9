"""Change a store's embedder, for all of its vectors or for none.

New vectors are staged beside the old. One write of the store's record then commits them, and from there on any client
can finish the swap.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from kg.concepts.build import with_vectors
from kg.errors import ModelError
from kg.graph.store import records
from kg.ingest.report import Progress
from kg.ingest.store import Store
from kg.ingest.vectors import Vectors, embed_chunks
from kg.models.embedder import Embedder
from kg.retrieval.index import Index
from kg.retrieval.snapshot import GENERATED
from kg.schema import Chunk


def adopt(store: Store, embedder: Embedder, progress: Progress, known: Mapping[str, str] | None = None) -> str:
    """Embed the library with a model, and return the name that the store has for it. `known` has its vectors by key."""
    embedder.check()
    with store.writing(staging=True) as record:
        if embedder.export.identity == record["embedder_identity"]:
            return str(record["embedder"])
        name = store.models.keep(embedder.export)
        earlier = [*record.get("earlier_embedders", []), [record["embedder"], record["embedder_identity"]]]
        _swap(store, embedder, name, earlier, progress, known or {})
    return name


def go_back(store: Store, progress: Progress) -> str:
    with store.writing(staging=True) as record:
        if not record.get("earlier_embedders"):
            raise ModelError(f"The store {store.location} has had no embedder but {record['embedder']}.")
        *earlier, (name, identity) = record["earlier_embedders"]
        _swap(store, store.models.load(name, identity), name, earlier, progress, {})
    if all(record["embedder"] != kept for kept, _ in [*earlier, (name, identity)]):
        store.models.drop(record["embedder"])
    return str(name)


def embed_library(
    index: Index, embedder: Embedder, known: Mapping[str, str], progress: Callable[[float], None]
) -> Vectors:
    vectors: Vectors = {}
    total, done = sum(entry.size for entry in index.entries.values()), 0
    for entry in index.entries.values():
        chunks = index.chunks_of(entry)

        def advance(part: float, done: int = done, size: int = entry.size) -> None:
            progress((done + part * size) / total)

        vectors |= embed_chunks(chunks, embedder, lambda keys: {k: known[k] for k in keys if k in known}, advance)[0]
        done += entry.size
    return vectors


def _swap(
    store: Store, embedder: Embedder, name: str, earlier: list[Any], progress: Progress, known: Mapping[str, str]
) -> None:
    with store.frozen(as_held=True) as index:
        vectors = embed_library(index, embedder, known, lambda done: progress(done, "Embedding the library"))

        def vectors_of(chunk: Chunk) -> np.ndarray:
            return records.vectors_from(vectors.get(chunk.chunk_id, ("", ""))[1])

        concepts = [("", chunk) for chunk in index.snapshot.chunks(f"document = {GENERATED}")]
        for made in with_vectors(index, embedder, concepts, vectors_of):
            vectors[made.chunk.chunk_id] = "", records.vectors_text(made.vector[None])
        names = index.snapshot.select(f"SELECT id FROM chunks WHERE document > 0 OR document = {GENERATED}")
    # A chunk with no passage must not keep a vector of the old model either.
    store.documents.update_chunks([{"chunk_id": own, "_staged": list(vectors.get(own, ("", "")))} for (own,) in names])
    store.commit_staged(name, embedder.export.identity, earlier)
