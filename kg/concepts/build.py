"""Work out which concepts a change to the library has made stale, and make those again."""

import hashlib
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from kg.concepts.assembly import assemble
from kg.concepts.sources import clusters, collect
from kg.family import topic_title
from kg.models.embedder import Embedder, unit
from kg.retrieval.filters import select
from kg.rules import rules_version
from kg.schema import Chunk
from kg.store.generated import ConceptChange, Generated
from kg.store.index import Index
from kg.store.snapshot import TopicHead
from kg.text.plain import normalize, slug


class _Topic(NamedTuple):
    # A stamp of all that its concepts may draw on.
    stamp: str
    heads: list[TopicHead]


def refresh_concepts(index: Index, embedder: Embedder, stamps: dict[str, str]) -> ConceptChange:
    topics = _topics(index)
    current = {name: topic.stamp for name, topic in topics.items()}
    stale = {name for name in current.keys() | stamps.keys() if current.get(name) != stamps.get(name)}
    made = [(name, c) for name in sorted(stale & topics.keys()) for c in concepts_of(index, name, topics[name].heads)]
    held = {name for name, topic in index.snapshot.topics_of_concepts().items() if topic in stale}
    # One whose sources are as they were stays as it is, which keeps any text that a model wrote for it.
    changed = [
        (topic, c)
        for topic, c in made
        if not (old := index.chunk(c.chunk_id)) or old.attributes["basis"] != c.attributes["basis"]
    ]
    dropped = sorted(held - {chunk.chunk_id for _, chunk in made})
    return ConceptChange(dropped, with_vectors(index, embedder, changed), {name: current.get(name) for name in stale})


def _topics(index: Index) -> dict[str, _Topic]:
    """Superseded revisions head nothing."""
    current = {facet.entry.root.chunk_id for facet in select(index, {}).facets}
    in_force = (head for head in index.snapshot.topic_heads() if index.entries[head.document].root.chunk_id in current)
    topics = {}
    for name, group in itertools.groupby(in_force, key=lambda head: head.topic):
        heads = list(group)
        inputs = sorted(
            (e.written, e.rules, head.position, [e.linked.get(key) for key in [*e.provides, *head.mentions.split()]])
            for head in heads
            for e in [index.entries[head.document]]
        )
        topics[name] = _Topic(_digest([rules_version(), index.record.families, inputs]), heads)
    return topics


def concepts_of(index: Index, topic: str, places: list[TopicHead]) -> Iterator[Chunk]:
    for heads in clusters(index, [index.chunk_at(place.document, place.position) for place in places]):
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
