"""Work out which concepts a change to the library has made stale, and make those again."""

import hashlib
import itertools
from collections.abc import Callable, Iterator

import numpy as np

from kg.concepts.assembly import assemble
from kg.concepts.sources import clusters, collect
from kg.graph.store.connection import Connection
from kg.graph.store.documents import Documents
from kg.graph.store.generated import Generated
from kg.graph.topics import topic_title
from kg.models.embedder import Embedder, unit
from kg.retrieval.filters import select
from kg.retrieval.index import Index
from kg.rules import rules_version
from kg.schema import Chunk, normalize, slug

Places = list[tuple[int, int]]


def refresh_concepts(index: Index, connection: Connection, documents: Documents, embedder: Embedder) -> None:
    topics, stamps = topic_stamps(index), connection.recall("topics")
    stale = {topic for topic in topics.keys() | stamps.keys() if topics.get(topic, [None])[0] != stamps.get(topic)}
    made = [
        (topic, chunk)
        for topic in sorted(stale & topics.keys())
        for chunk in concepts_of(index, topic, topics[topic][1])
    ]
    held = {name for name, topic in index.snapshot.select("SELECT id, topic FROM generated") if topic in stale}
    # One whose sources are as they were stays as it is, which keeps any text that a model wrote for it.
    changed = [
        (topic, c)
        for topic, c in made
        if not (old := index.chunk(c.chunk_id)) or old.attributes["basis"] != c.attributes["basis"]
    ]
    documents.replace_generated(
        sorted(held - {chunk.chunk_id for _, chunk in made}), with_vectors(index, embedder, changed)
    )
    connection.remember("topics", {topic: topics[topic][0] if topic in topics else None for topic in stale})


def topic_stamps(index: Index) -> dict[str, tuple[str, Places]]:
    """Each topic's heads, and a stamp of all that its concept may draw on. Superseded revisions head nothing."""
    current = {facet.entry.root.chunk_id for facet in select(index, {}).facets}
    rows = index.snapshot.select("SELECT topic, document, position, mentions FROM topics ORDER BY topic")
    topics = {}
    for topic, group in itertools.groupby(rows, key=lambda row: row[0]):
        heads = [(row, entry) for row in group if (entry := index.entries[row[1]]).root.chunk_id in current]
        inputs = sorted(
            (e.written, e.rules, row[2], [e.linked.get(key) for key in [*e.provides, *row[3].split()]])
            for row, e in heads
        )
        if heads:
            topics[topic] = _digest([rules_version(), inputs]), [(row[1], row[2]) for row, _ in heads]
    return topics


def concepts_of(index: Index, topic: str, places: Places) -> Iterator[Chunk]:
    for heads in clusters(index, [index.chunk_at(*place) for place in places]):
        title = topic_title(heads[0])
        if assembled := assemble(index, collect(index, heads), title):
            text, sources = assembled
            name = f"concept:{slug(topic)}-{_digest(heads[0].chunk_id)[:6]}"
            yield generated_chunk(name, title, text, sources, about=heads[0])


def generated_chunk(
    chunk_id: str, title: str, text: str, sources: list[Chunk], *, about: Chunk, role: str = ""
) -> Chunk:
    cited = [source.chunk_id for source in sources]
    return Chunk(
        chunk_id, "conceptual", "concept", doc_id=about.doc_id, doc_type=about.doc_type, revision=about.revision,
        title=title, text=text, text_normalized=normalize(text), breadcrumb=about.breadcrumb, role=role,
        source_chunk_ids=cited, faithfulness_score=1.0,
        attributes={"written_by": "assembly", "about": about.chunk_id, "basis": _digest([text, cited])},
    )  # fmt: skip


def with_vectors(
    index: Index,
    embedder: Embedder,
    made: list[tuple[str, Chunk]],
    vectors_of: Callable[[Chunk], np.ndarray] | None = None,
) -> list[Generated]:
    """A concept's vector is its title's and its sources', which are embedded already."""
    generated = []
    for (topic, chunk), title in zip(made, embedder.queries([chunk.title for _, chunk in made]), strict=True):
        sources = index.sources_of(chunk)
        vectors = [vector for source in sources for vector in (vectors_of or index.vectors_of)(source)[:1]] or [title]
        chunk.token_count = embedder.count(chunk.text)
        generated.append(Generated(chunk, topic, unit(title + unit(np.mean(vectors, axis=0)))))
    return generated


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]
