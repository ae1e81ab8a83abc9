"""Tax forms, their instructions and publications: the IRS's first, and forms of other issuers too."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from kg.extraction.blocks import Outline
from kg.extraction.formats import Content
from kg.families.irs import queries
from kg.families.irs.editions import publication_of
from kg.families.irs.linking import link_references
from kg.families.irs.names import TAX_DOC_TYPES, display_name, fetchable, parent_form
from kg.family import Family
from kg.graph import topics
from kg.graph.editions import Publication
from kg.graph.linking import Links
from kg.graph.model import Pending
from kg.retrieval.query import Query
from kg.schema import Chunk, Hit, Metadata
from kg.text.fields import field_number

if TYPE_CHECKING:
    from kg.graph.builder import Builder

_EMPTY_HEADING = re.compile(r"(?:General|Specific) Instructions\b")
_NOTICES = re.compile(
    r"get tax help|taxpayer advocate|need help|privacy act|paperwork|photographs|how to get|introduction", re.I
)


class Tax(Family):
    doc_types = TAX_DOC_TYPES
    has_editions = True
    parted_by = ("form_in_file",)
    lookalikes = frozenset({("doc_type", "form")})
    kind_in_words = "US tax forms, instructions and publications"
    query_adapter = Path(__file__).with_name("query_adapter.npz")
    context_focus = "say which form, box or rule it concerns, for whom, and in what situation"

    def outline(self, content: Content) -> Outline | None:
        from kg.families.irs.outline import outline_tax_document

        return outline_tax_document(content)

    def add_references(self, builder: "Builder") -> None:
        from kg.families.irs.references import ReferenceFinder

        ReferenceFinder(builder).run()

    def add_edges(self, builder: "Builder") -> None:
        from kg.families.irs.references import drop_settled_references

        builder.add_heading_edges()
        builder.add_exceptions_and_definitions()
        drop_settled_references(builder)

    def link(self, links: Links, references: list[Pending]) -> None:
        link_references(links, references)

    def publication(self, chunks: list[Chunk]) -> Publication | None:
        return publication_of(chunks)

    def display_name(self, doc_id: str) -> str:
        return display_name(doc_id)

    def document_title(self, chunk: Chunk) -> str:
        return display_name(chunk.doc_id)

    def citation(self, item: Chunk | Hit, facts: Metadata, file: str) -> list[str]:
        name, *rest = super().citation(item, facts, file)
        return [name, item.doc_type.replace("_", " ") if item.doc_type.endswith("instructions") else "", *rest]

    def how_to_get(self, doc_id: str) -> str:
        return f'kg fetch "{doc_id}"' if fetchable(doc_id) else ""

    def query_names(self, doc_id: str, files: Iterable[str]) -> dict[str, str]:
        is_a_number = super().query_names(doc_id, files)
        return dict.fromkeys(queries.spellings(doc_id), display_name(doc_id)) if is_a_number else {}

    def typed_names(self, chunk: Chunk) -> tuple[str, ...]:
        doc_id, name = chunk.doc_id, _short_name(chunk)
        if parent_form(doc_id) != doc_id:
            return name, name.lower(), name.replace("Schedule", "sched")
        if chunk.doc_type == "publication":
            return ()
        joined = doc_id.replace("-", "")
        return name, doc_id, doc_id, joined, joined.lower(), doc_id.replace("-", " ")

    def read_query(self, query: Query) -> Query:
        return queries.read_query(query)

    def indexed_path(self, chunk: Chunk, depth: int) -> list[str]:
        """Every word here is embedded once for each chunk, so a document goes by its short name."""
        title, *headings = chunk.breadcrumb or [chunk.title]
        has_subject = chunk.doc_type != "publication" and " and " not in title.partition(":")[0]
        name = f"{_short_name(chunk)} {title.partition(': ')[2] if has_subject else ''}".strip()
        ids = chunk.canonical_ids if self.is_label(chunk) else []
        fields = [field.replace("_", " ") for field in ids if field_number(field)]
        return [name, *[heading for heading in headings if not _EMPTY_HEADING.match(heading)][-depth:], *fields]

    def is_label(self, chunk: Chunk) -> bool:
        return chunk.doc_type == "form"

    def topic(self, chunk: Chunk) -> str:
        return "" if "_code_" in "".join(chunk.canonical_ids) else super().topic(chunk)

    def is_boilerplate(self, chunk: Chunk) -> bool:
        return topics.stands_under(chunk, _NOTICES)


def _short_name(chunk: Chunk) -> str:
    return display_name(chunk.doc_id).partition(" (")[0]
