"""A chunk's vectors as the store keeps them, with no text embedded twice."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

from kg.family import family_of
from kg.models.embedder import Embedder
from kg.schema import Chunk
from kg.store.passages import embedded_texts
from kg.store.properties import Embedded, Vectors, chunk_from, text_key, vectors_text
from kg.store.record import ModelName
from kg.store.store import Store, Write

if TYPE_CHECKING:
    from kg.store.graph import Graph


def embed_chunks(
    chunks: Iterable[Chunk],
    embedder: Embedder,
    stored: Callable[[list[str]], Mapping[str, str]] = lambda _: {},
    progress: Callable[[float], None] = lambda _: None,
) -> tuple[Vectors, int]:
    """The vectors, and how many passages were embedded for them. `stored` gives those already known, by key."""
    texts = {chunk.chunk_id: found for chunk in chunks if (found := embedded_texts(chunk))}
    keys = {name: text_key(found) for name, found in texts.items()}
    known = {} if embedder.depends_on_neighbours else dict(stored(sorted(set(keys.values()))))
    new = {key: texts[name] for name, key in keys.items() if key not in known}
    flat = [text for found in new.values() for text in found]
    done = 0

    def advance(count: int) -> None:
        nonlocal done
        done += count
        progress(min(1.0, done / len(flat)))

    vectors, at = embedder.passages(flat, advance), 0
    for key, found in new.items():
        known[key] = vectors_text(vectors[at : at + len(found)])
        at += len(found)
    return {name: Embedded(key, known[key]) for name, key in keys.items()}, len(flat)


def code_vectors(chunks: Iterable[Chunk], embedder: Embedder | None, graph: "Graph") -> Vectors:
    code = [chunk for chunk in chunks if family_of(chunk).is_code]
    if not embedder or not code:
        return {}
    return embed_chunks(code, embedder, lambda keys: graph.known_vectors(keys, "_code_vectors"))[0]


def code_embedder(store: Store, write: Write) -> Embedder | None:
    """The store's embedder for code. When one is first named, the code that is there gets its vectors."""
    held, wanted = write.record.code_embedder, store.wanted_code_embedder
    if held:
        return store.models.load(wanted or held.name, held.identity, recorded=held.name)
    if not wanted:
        return None
    embedder = store.models.load(wanted)
    embedder.check()
    for name in (name for name, entry in write.graph.catalog().items() if family_of(entry.root).is_code):
        # Vectors left by an attempt that was cut short may be another model's, so none is reused.
        write.graph.update_chunks({}, {}, embed_chunks(map(chunk_from, write.graph.properties(name)), embedder)[0])
    store.connection.update_record(
        code_embedder=ModelName(store.models.keep(embedder.export), embedder.export.identity)
    )
    return embedder
