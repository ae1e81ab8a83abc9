"""Change a store's embedder, for all of its vectors or for none.

New vectors are staged beside the old. One write of the store's record then commits them, and from there on any client
can finish the swap.
"""

import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path

from kg.concepts.build import with_vectors
from kg.errors import ModelError
from kg.models.adapter import ADAPTER_FILE, Adapter
from kg.models.cache import model_name
from kg.models.catalog import load_embedder
from kg.models.embedder import Embedder
from kg.schema import PathLike, Progress
from kg.store.index import Index
from kg.store.properties import Embedded, Vectors, vectors_from, vectors_text
from kg.store.record import KeptAdapter, ModelName
from kg.store.store import Store
from kg.store.vectors import embed_chunks


def adopt(store: Store, embedder: Embedder, progress: Progress, known: Mapping[str, str] | None = None) -> str:
    """Embed the library with a model, and return the name that the store has for it. `known` has its vectors by key."""
    embedder.check()
    with store.writing(staging=True) as (record, graph):
        if embedder.export.identity == record.embedder_identity:
            return record.embedder
        model = ModelName(store.models.keep(embedder.export), embedder.export.identity)
        graph.stage(_new_vectors(store, embedder, progress, known or {}))
        store.commit_staged(model, (*record.earlier_embedders, ModelName(record.embedder, record.embedder_identity)))
    return model.name


def adopt_adapter(store: Store, adapter: Adapter) -> str:
    """Embed queries through an adapter from now on. No stored vector changes."""
    with store.writing() as (record, _):
        if not adapter.fits(store.embedder(record).export):
            raise ModelError(f"That adapter was trained for another embedder than {record.embedder}; train it again.")
        kept = KeptAdapter(store.models.keep_adapter(adapter), len(record.earlier_embedders))
        if kept.name != record.query_adapter:
            store.connection.update_record(query_adapters=(*record.query_adapters, kept))
    return record.embedder


def adopt_named(store: Store, model: PathLike, progress: Progress) -> str:
    if (path := Path(model) / ADAPTER_FILE).is_file():
        try:
            adapter = Adapter.from_bytes(path.read_bytes())
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise ModelError(f"{path} cannot be read ({error}); train it again.") from error
        return adopt_adapter(store, adapter)
    return adopt(store, load_embedder(model_name(model)), progress)


def go_back(store: Store, progress: Progress) -> str:
    if store.read(lambda index: index.record.query_adapter):
        with store.writing() as (record, _):
            store.connection.update_record(query_adapters=record.query_adapters[:-1])
        if all(kept.name != record.query_adapter for kept in record.query_adapters[:-1]):
            store.models.drop(record.query_adapter)
        return record.embedder
    with store.writing(staging=True) as (record, graph):
        if not record.earlier_embedders:
            raise ModelError(f"The store {store.location} has had no embedder but {record.embedder}.")
        last = record.earlier_embedders[-1]
        graph.stage(_new_vectors(store, store.models.load(*last), progress, {}))
        store.commit_staged(last, record.earlier_embedders[:-1])
    if all(record.embedder != kept.name for kept in record.earlier_embedders):
        store.models.drop(record.embedder)
    return last.name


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


def _new_vectors(store: Store, embedder: Embedder, progress: Progress, known: Mapping[str, str]) -> Vectors:
    with store.frozen(as_held=True) as index:
        # A chunk with no passage must not keep a vector of the old model either.
        vectors = {chunk.chunk_id: Embedded("", "") for chunk in index.snapshot.file_chunks()}
        vectors |= embed_library(index, embedder, known, lambda done: progress(done, "Embedding the library"))
        concepts = [("", chunk) for chunk in index.snapshot.generated_chunks()]
        for made in with_vectors(
            index, embedder, concepts, lambda chunk: vectors_from(vectors[chunk.chunk_id].vectors)
        ):
            vectors[made.chunk.chunk_id] = Embedded("", vectors_text(made.vector[None]))
    return vectors
