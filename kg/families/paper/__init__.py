"""Research papers: front matter, typed sections, a bibliography, and citations."""

import itertools
from typing import TYPE_CHECKING

from kg.extraction.blocks import Outline
from kg.extraction.formats import Content
from kg.extraction.titles import split_title
from kg.family import Family
from kg.graph.linking import Links
from kg.graph.model import Pending
from kg.schema import Chunk

if TYPE_CHECKING:
    from kg.graph.builder import Builder


class Paper(Family):
    doc_types = ("paper",)
    lookalikes = frozenset({("section_type", "references")})
    context_focus = "say which study, method, data or result it concerns, and its part in the argument"

    def outline(self, content: Content) -> Outline | None:
        from kg.families.paper.outline import outline_pdf, outline_text

        stated = content.source.stated
        return outline_pdf(content.pdf, stated) if content.pdf else outline_text(*split_title(content.blocks), stated)

    def add_edges(self, builder: "Builder") -> None:
        from kg.families.paper.citations import add_citations

        super().add_edges(builder)
        add_citations(builder)

    def link(self, links: Links, references: list[Pending]) -> None:
        """An entry of the bibliography stands for a paper that is missing, so that needs no node."""
        for (chunk, reference), edition in itertools.product(references, links.editions):
            if edition is not links.own:
                links.add_edge(chunk, reference, edition.root)

    def topic(self, chunk: Chunk) -> str:
        return "" if chunk.section_type in ("title", "abstract", "references", "appendix") else super().topic(chunk)
