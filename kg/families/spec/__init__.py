"""Numbered specifications in Markdown: EIPs, BIPs, PEPs and the like."""

import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from kg.extraction.blocks import Outline
from kg.extraction.formats import Content
from kg.families.spec.outline import outline_spec
from kg.families.spec.references import add_spec_references
from kg.family import Family
from kg.schema import Chunk, document_of

if TYPE_CHECKING:
    from kg.graph.builder import Builder

_OPENING = re.compile(r"(?:\d\.? )?(?:Abstract|Motivation|Introduction)\b")


class Spec(Family):
    doc_types = ("spec",)
    can_be_stated = False
    is_entered_by_edges = True

    def outline(self, content: Content) -> Outline | None:
        return outline_spec(content) if content.is_markdown else None

    def add_references(self, builder: "Builder") -> None:
        add_spec_references(builder)

    def query_names(self, doc_id: str, files: Iterable[str]) -> dict[str, str]:
        """A number of four digits names its spec alone, unless it may be a year."""
        return dict.fromkeys([doc_id, *re.findall(r"(?<=-)(?!19|20)\d{4,}$", doc_id)], doc_id)

    def typed_names(self, chunk: Chunk) -> tuple[str, ...]:
        joined = chunk.doc_id.replace("-", "")
        return *[chunk.doc_id] * 3, joined, joined.lower(), chunk.doc_id.replace("-", " ")

    def read_with(self, chunk: Chunk, beside: Callable[[int], Chunk | None]) -> list[Chunk]:
        """Its opening says what the rest is for."""
        first = filter(None, (beside(position - chunk.position) for position in range(1, 6)))
        return [other for other in first if _OPENING.match(other.title)]

    def whole_of(self, chunk: Chunk) -> str | None:
        return document_of(chunk.chunk_id)

    def topic(self, chunk: Chunk) -> str:
        """Every spec has the same top headings: Motivation, Rationale and so on."""
        return super().topic(chunk) if chunk.depth > 1 else ""
