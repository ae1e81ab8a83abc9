"""A chunk's vectors as the store keeps them, with no text embedded twice."""

import uuid
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from kg.graph.store import records
from kg.graph.store.documents import Documents
from kg.ingest.store import Store
from kg.models.embedder import Embedder
from kg.retrieval.passages import embedded_texts
from kg.schema import CODE, Chunk

# By chunk id: the key of its passages, and their vectors.
Vectors = dict[str, tuple[str, str]]


def embed_chunks(
    chunks: Iterable[Chunk],
    embedder: Embedder,
    recall: Callable[[list[str]], Mapping[str, str]] = lambda _: {},
    progress: Callable[[float], None] = lambda _: None,
) -> tuple[Vectors, int]:
    """The vectors, and how many passages were embedded for them. `recall` gives those already known, by key."""
    texts = {chunk.chunk_id: found for chunk in chunks if (found := embedded_texts(chunk))}
    keys = {name: records.text_key(found) for name, found in texts.items()}
    known = {} if embedder.depends_on_neighbours else dict(recall(sorted(set(keys.values()))))
    new = {key: texts[name] for name, key in keys.items() if key not in known}
    flat = [text for found in new.values() for text in found]
    done = 0

    def advance(count: int) -> None:
        nonlocal done
        done += count
        progress(min(1.0, done / len(flat)))

    vectors, at = embedder.passages(flat, advance), 0
    for key, found in new.items():
        known[key] = records.vectors_text(vectors[at : at + len(found)])
        at += len(found)
    return {name: (key, known[key]) for name, key in keys.items()}, len(flat)


def code_vectors(chunks: Iterable[Chunk], embedder: Embedder | None, documents: Documents) -> Vectors:
    code = [chunk for chunk in chunks if chunk.doc_type == CODE]
    if not embedder or not code:
        return {}
    return embed_chunks(code, embedder, lambda keys: documents.known_vectors(keys, "_code_vectors"))[0]


def code_embedder(store: Store, record: dict[str, Any]) -> Embedder | None:
    """The store's embedder for code. When one is first named, the code that is there gets its vectors."""
    held, wanted = record.get("code_embedder"), store.wanted_code_embedder
    if held:
        return store.models.load(wanted or held[0], held[1], recorded=held[0])
    if not wanted:
        return None
    embedder, documents = store.models.load(wanted), store.documents
    embedder.check()
    for name in (name for name, entry in documents.catalog().items() if entry.root.doc_type == CODE):
        # Vectors left by an attempt that was cut short may be another model's, so none is reused.
        made, _ = embed_chunks(map(records.chunk_from, documents.properties(name)), embedder)
        documents.update_chunks([{"chunk_id": own, "_code_vectors": text} for own, (_, text) in made.items()])
    known_as = [store.models.keep(embedder.export), embedder.export.identity]
    store.connection.update_record(code_embedder=known_as, epoch=uuid.uuid4().hex)
    return embedder
