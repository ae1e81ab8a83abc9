"""What a family works with when it resolves references. The result depends only on what the library holds."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from kg.graph.divisions import division_of
from kg.graph.model import Reference, Target, Unresolved, external
from kg.schema import Chunk, Edge, year_of
from kg.text.plain import match_key

# The cosine of each text in one list with each in another.
Similarity = Callable[[list[str], list[str]], np.ndarray]


@dataclass(slots=True)
class Edition:
    """What one file says about one document: its root, and its chunks that have a heading."""

    root: Chunk
    chunks: list[Chunk]

    @property
    def year(self) -> int:
        return year_of(self.root.revision)

    @property
    def is_continuous(self) -> bool:
        """A revision that is dated by month stays in use until the next."""
        return len(self.root.revision) > 4


@dataclass(slots=True)
class Links:
    """The edges from one file to the documents of one name."""

    # The library's documents of that name, and which of them is the file itself, if any is.
    editions: list[Edition]
    own: Edition | None
    similarity: Similarity
    edges: list[Edge] = field(default_factory=list)
    externals: dict[str, Chunk] = field(default_factory=dict)
    unresolved: list[Unresolved] = field(default_factory=list)

    def add_edge(self, chunk: Chunk, reference: Reference, other: Chunk) -> None:
        start, end = (other, chunk) if reference.inward else (chunk, other)
        said = reference.evidence, reference.confidence, reference.created_by, reference.condition
        self.edges.append(Edge(start.chunk_id, end.chunk_id, reference.edge_type, chunk.doc_id, *said))

    def add_external(self, chunk: Chunk, reference: Reference, name: str, doc_type: str) -> None:
        """An edge to a node that stands for a document that the library lacks."""
        if not reference.is_doubtful:
            node = external(name, reference.target.doc_id, doc_type)
            self.externals[node.chunk_id] = node
            is_plain = reference.edge_type == "see_also"
            self.add_edge(chunk, replace(reference, edge_type="external_ref") if is_plain else reference, node)


def titled(target: Target, candidates: list[Chunk], doc_type: str = "") -> list[Chunk]:
    """The chunk that has a target's heading or division, if any has. Of several, one of `doc_type` is preferred."""
    if target.heading:
        key = match_key(target.heading)
        named = [c for c in candidates if key in (match_key(c.title), match_key(re.sub(r"\(.*?\)", "", c.title)))]
    else:
        named = [c for c in candidates if target.division and division_of(c) == target.division.lower()]
    return sorted(named, key=lambda c: (c.doc_type != doc_type, c.depth, c.chunk_id))[:1]
