"""A chunk's vectors as the store keeps them, with no text embedded twice."""

from collections.abc import Callable, Iterable, Mapping

from kg.graph.store import records
from kg.models.embedder import Embedder
from kg.retrieval.passages import passages
from kg.schema import Chunk

# By chunk id: the key of its passages, and their vectors.
Vectors = dict[str, tuple[str, str]]


def embed_chunks(
    chunks: Iterable[Chunk],
    embedder: Embedder,
    recall: Callable[[list[str]], Mapping[str, str]] = lambda _: {},
    progress: Callable[[float], None] = lambda _: None,
) -> tuple[Vectors, int]:
    """The vectors, and how many passages were embedded for them. `recall` gives those already known, by key."""
    texts = {chunk.chunk_id: found for chunk in chunks if (found := passages(chunk))}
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
