"""A document as the graph stage hands it to the store: chunks, settled edges, and references still open."""

import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from kg.graph.editions import Publication
from kg.schema import Chunk, Creator, Edge, EdgeType
from kg.text.plain import slug

MAX_EVIDENCE = 500
_MOST_NAMESAKES = 20


@dataclass(frozen=True, slots=True)
class Target:
    """What a reference names: a document, and perhaps a heading, a division or a range of fields in it.

    `year` chooses among its editions. `family` is a `doc_type` of the family that resolves it, if that is another.
    """

    doc_id: str
    kind: str = ""  # "box" or "line"
    first: str = ""
    last: str = ""
    heading: str = ""
    division: str = ""  # "chapter 4", "Part II"
    doc_type: str = ""
    year: int = 0
    family: str = ""


@dataclass(frozen=True, slots=True)
class Reference:
    """Words that point at a named document or field. Where they lead depends on what the library holds."""

    chunk_id: str
    words: str
    evidence: str
    target: Target
    edge_type: EdgeType = "see_also"
    # The edge runs from the target to this chunk: "included in box 1a".
    inward: bool = False
    confidence: float = 0.95
    condition: str = ""
    created_by: Creator = "spacy"
    # The words may mean something else, so they count only if the library has a document of that name.
    is_doubtful: bool = False


class Pending(NamedTuple):
    """A reference that waits to be linked, and the chunk that makes it."""

    chunk: Chunk
    reference: Reference


class Unresolved(NamedTuple):
    chunk_id: str
    words: str
    reason: str


@dataclass(slots=True)
class Document:
    chunks: list[Chunk]
    edges: list[Edge] = field(default_factory=list)
    externals: dict[str, Chunk] = field(default_factory=dict)
    references: list[Reference] = field(default_factory=list)
    unresolved: list[Unresolved] = field(default_factory=list)
    # Other names that a reference may call the document by.
    aliases: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    unplaced: list[str] = field(default_factory=list)
    publication: Publication | None = None
    # Its title is its file's name, so it must be read again when that changes.
    is_named_by_file: bool = False

    @property
    def root(self) -> Chunk:
        return self.chunks[0]


def external(name: str, doc_id: str, doc_type: str) -> Chunk:
    """The node for something that is named but not in the library."""
    return Chunk(
        f"external:{slug(doc_id, limit=80)}", "external", "document", doc_id=doc_id, doc_type=doc_type, title=name
    )


def strongest(edges: Iterable[Edge]) -> list[Edge]:
    """One edge for each start, type and end: the surest, then the first. None is a loop."""
    best: dict[tuple[str, str, str], Edge] = {}
    for edge in edges:
        key = edge.start, edge.edge_type, edge.end
        if edge.start != edge.end and (key not in best or edge.confidence > best[key].confidence):
            best[key] = edge
    return list(best.values())


def around(namesakes: list[Chunk], chunk: Chunk) -> list[Chunk]:
    """Of chunks in reading order, those on either side of one. To weigh thousands for each mention is quadratic."""
    at = bisect.bisect_left(namesakes, chunk.position, key=lambda other: other.position)
    return namesakes[max(0, at - _MOST_NAMESAKES) : at + _MOST_NAMESAKES]


class Tree:
    """Look-ups among the chunks of one document."""

    def __init__(self, chunks: list[Chunk]) -> None:
        self.chunks = chunks
        self.by_id = {chunk.chunk_id: chunk for chunk in chunks}
        self.children: dict[str | None, list[Chunk]] = defaultdict(list)
        for chunk in chunks:
            self.children[chunk.parent_chunk_id].append(chunk)

    def parent(self, chunk: Chunk) -> Chunk | None:
        return self.by_id.get(chunk.parent_chunk_id or "")

    def lineage(self, chunk: Chunk) -> Iterator[Chunk]:
        """The chunk, its parent, and so on up to the root."""
        current: Chunk | None = chunk
        while current:
            yield current
            current = self.parent(current)

    def within(self, chunk: Chunk, ancestor: Chunk) -> bool:
        return any(above is ancestor for above in self.lineage(chunk))

    def field_of(self, chunk: Chunk) -> Chunk | None:
        return next((above for above in self.lineage(chunk) if above.canonical_ids), None)
