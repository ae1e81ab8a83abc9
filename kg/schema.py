"""The data that every stage shares, and its closed sets of types."""

import hashlib
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, Literal, NamedTuple, get_args

ChunkType = Literal["atomic", "conceptual", "external"]
Level = Literal["document", "section", "field", "paragraph", "table", "reference", "post", "turn", "symbol", "concept"]
EdgeType = Literal[
    "parent_of", "same_field", "elaborates", "includes", "excludes", "see_also", "exception_to", "defines",
    "external_ref", "derived_from", "cites", "requires", "replies_to", "quotes", "calls", "implements",
]  # fmt: skip
Creator = Literal["structure", "link", "spacy", "regex", "llm", "embedding_match", "user"]
Metadata = dict[str, Any]
# A password, or a function that is asked for one with a locked file's path.
Password = str | Callable[[str], str | None] | None
# Called with the share of the work that is done, and the file or the stage at hand.
Progress = Callable[[float, str], None]
PathLike = str | os.PathLike[str]

LEVELS: tuple[Level, ...] = get_args(Level)
EDGE_TYPES: tuple[EdgeType, ...] = get_args(EdgeType)
# A year or a month, or none.
REVISION = re.compile(r"(?:[12][0-9]{3}(?:-(?:0[1-9]|1[0-2]))?)?")
MAX_HIT_WORDS = 400
# In evaluation, evidence counts as found within so many words.
BUDGET_WORDS = 1500


class Box(NamedTuple):
    """A rectangle in points from the top left of the visible page. Pages count from 1."""

    page: int
    x0: float
    y0: float
    x1: float
    y1: float


class Stated(NamedTuple):
    """What a user says that a file is. What is left blank is read from the file."""

    doc_id: str = ""
    revision: str = ""
    doc_type: str = ""


@dataclass(slots=True)
class Chunk:
    """A node of the graph. docs/graph.md describes each attribute."""

    chunk_id: str
    chunk_type: ChunkType = "atomic"
    level: Level = "paragraph"
    source: str = ""
    pages: list[int] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    doc_id: str = ""
    revision: str = ""
    doc_type: str = ""
    canonical_ids: list[str] = field(default_factory=list)
    title: str = ""
    text: str = ""
    text_normalized: str = ""
    breadcrumb: list[str] = field(default_factory=list)
    context: str = ""
    role: str = ""
    parent_chunk_id: str | None = None
    depth: int = 0
    position: int = 0
    section_type: str = ""
    token_count: int = 0
    extraction_confidence: float = 1.0
    concepts: list[str] = field(default_factory=list)
    source_chunk_ids: list[str] = field(default_factory=list)
    faithfulness_score: float | None = None
    # Words that find the chunk without being in it, such as the titles that it cites.
    keywords: str = ""
    # What only some kinds of document have, such as a paper's authors. In the graph these are attributes too.
    attributes: Metadata = field(default_factory=dict)

    @property
    def body(self) -> str:
        """The text after the heading."""
        return self.text.removeprefix(self.title).strip()


@dataclass(slots=True)
class Edge:
    """A typed link from one chunk to another, with the words that state it."""

    start: str
    end: str
    edge_type: EdgeType
    doc_id: str
    source_evidence: str
    confidence: float = 1.0
    created_by: Creator = "structure"
    condition: str = ""
    # Any further properties, which a user set through Cypher.
    attributes: Metadata = field(default_factory=dict, hash=False)

    @property
    def edge_id(self) -> str:
        stated = f"{self.start} {self.edge_type} {self.end} {self.source_evidence}"
        return hashlib.sha256(stated.encode()).hexdigest()[:16]

    @property
    def direction(self) -> str:
        return "both" if self.edge_type == "same_field" else "forward"


@dataclass(frozen=True, slots=True)
class Via:
    """Why a hit was returned: a direct match, or an edge followed from another chunk."""

    edge_type: EdgeType | None = None
    from_chunk_id: str = ""
    from_title: str = ""
    evidence: str = ""
    condition: str = ""

    @property
    def direct(self) -> bool:
        return self.edge_type is None

    def __str__(self) -> str:
        if self.direct:
            return "direct match"
        if self.edge_type == "parent_of":
            return f"near {self.from_title} in the outline"
        condition = f" ({self.condition})" if self.condition else ""
        return f"{self.edge_type}{condition}, from {self.from_title}: “{self.evidence}”"


@dataclass(slots=True)
class Hit:
    """Word-for-word text from one file: one chunk, or neighbours merged."""

    text: str
    source: str
    doc_id: str
    doc_type: str
    revision: str
    title: str
    breadcrumb: list[str]
    pages: list[int]
    boxes: list[Box]
    score: float
    chunk_ids: list[str]
    via: Via
    section_type: str = ""
    metadata: Metadata = field(default_factory=dict)
    # Generated text about the section or document that the hit stands in, where there is any.
    summary: str = ""
    # The opening of the section that the hit stands under, or the lead-in of its list, if that is not in the text.
    parent_text: str = ""
    # The other files and records that have this passage word for word, up to a thousand; and how many there are.
    also_in: list["Hit"] = field(default_factory=list)
    also_in_count: int = 0
    # Of a long table, the rows that matched, as numbers from 0 of the lines of its chunk's text.
    rows: list[int] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Concept:
    """Generated text in which [n] cites `sources[n - 1]`."""

    chunk_id: str
    # "concept" or "summary".
    kind: str
    title: str
    # The document and the headings under which the topic is treated most fully.
    scope: list[str]
    text: str
    sources: list[Chunk]
    faithfulness_score: float
    # "assembly" where it is the sources' own sentences, and otherwise the model.
    written_by: str
    # What the gate made of each sentence that a model wrote.
    report: Metadata | None = None

    @property
    def source_chunk_ids(self) -> list[str]:
        return [source.chunk_id for source in self.sources]


@dataclass(frozen=True, slots=True)
class HeldBack:
    """A file that bears on a query, but that the search left out for its date."""

    source: str
    doc_id: str
    revision: str
    # The path of the later edition. It is empty where the file is later than the year that was asked for.
    superseded_by: str

    def __str__(self) -> str:
        if self.superseded_by:
            return (
                f"{PurePath(self.source).name} ({self.revision}) is superseded by {PurePath(self.superseded_by).name}"
            )
        return f"{PurePath(self.source).name} ({self.revision}) is later than the year asked for"


class Results(list[Hit]):
    """The hits of one search, best first, and what else the search found out."""

    def __init__(
        self, query: str, hits: list[Hit], concepts: list[Concept] | None = None,
        held_back: list[HeldBack] | None = None, *, confidence: float = 0.0, also: Sequence[str] = (),
        notes: Sequence[str] = (),
    ) -> None:  # fmt: skip
        super().__init__(hits)
        self.query = query
        self.concepts = concepts or []
        self.held_back = held_back or []
        # From 0 to 1: how likely it is that the hits hold an answer. It can be compared between searches.
        self.confidence = confidence
        # The query's other wordings that were searched for.
        self.also = list(also)
        # Sentences for the user: a word that was taken as misspelt, or a rewording that failed.
        self.notes = list(notes)

    @property
    def likely_answered(self) -> bool:
        return self.confidence >= 0.5

    @property
    def doubt(self) -> str:
        """A sentence for a reader if there are hits that probably hold no answer, and otherwise ""."""
        doubt = f"The library may not hold the answer (confidence {self.confidence:.2f})."
        return doubt if self and not self.likely_answered else ""


def document_of(chunk_id: str) -> str:
    """The id of the root of the document that a chunk belongs to."""
    return chunk_id.partition(":")[0]


def year_of(revision: str) -> int:
    """The year of a revision ("2024" or "2024-01"), or 0 where there is none."""
    return int(revision[:4]) if revision else 0


def no_progress(done: float, name: str) -> None:
    """Progress that is not shown."""
