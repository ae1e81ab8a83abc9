"""Source code. Python, Go and Rust are parsed into symbols, and other languages are cut at blank lines."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from kg.extraction.blocks import Outline
from kg.extraction.formats import Content, Format
from kg.families.code import calls
from kg.families.code.lines import outline_source
from kg.families.code.modules import PARSED, UNPARSED, source_name
from kg.family import Family
from kg.graph.linking import Links
from kg.graph.model import Pending
from kg.retrieval.query import Query
from kg.schema import Chunk, Hit, Metadata

if TYPE_CHECKING:
    from kg.graph.builder import Builder

_OF_CODE = re.compile(
    r"(?i:\b(?:call(?:s|ed|ers?|ees?)|invok\w+|implement\w*|functions?|methods?|class|struct|code|helpers?)\b)"
    r"|\w_\w|[a-z][A-Z][a-z]|\w\(\)|::"
)
# How a query asks for what a function calls, or for what calls it.
_CALL_DIRECTIONS = (
    (r"\b(?:does|do)\b.*\b(?:call|invoke|use|rely on|delegate)\b|\bcallees?\b|\bcalled by\b", "calls"),
    (r"\b(?:calls|callers?|invokes|uses|call|used|called|invoked)\b", "calls_back"),
)
_FORMAT = Format(has_strays=True, name_of=source_name)


class Code(Family):
    doc_types = ("code",)
    formats = dict.fromkeys(UNPARSED, _FORMAT) | dict.fromkeys(PARSED, replace(_FORMAT, needs=("tree_sitter", "code")))
    can_be_stated = is_prose = is_named_in_words = False
    is_code = is_entered_by_edges = True

    def outline(self, content: Content) -> Outline | None:
        if content.source.suffix in PARSED:
            from kg.families.code.reader import outline_code

            return outline_code(content.text, content.source.name)
        return outline_source(content.text, content.source.name) if content.source.name else None

    def add_edges(self, builder: "Builder") -> None:
        calls.add_references(builder)

    def link(self, links: Links, references: list[Pending]) -> None:
        own = links.own.chunks if links.own else []
        others = [chunk for edition in links.editions if edition is not links.own for chunk in edition.chunks]
        for chunk, reference in references:
            if callee := calls.callee(reference.target, own, others):
                links.add_edge(chunk, reference, callee)

    def citation(self, item: Chunk | Hit, facts: Metadata, file: str) -> list[str]:
        return [item.doc_id, file, f"lines {facts['line_start']}–{facts['line_end']}" if "line_start" in facts else ""]

    def read_query(self, query: Query) -> Query:
        is_of_code = bool(_OF_CODE.search(query.text))
        asked = [name for words, name in _CALL_DIRECTIONS if re.search(words, query.text, re.I)][:1]
        asked += ["implements", "implements_back"] if is_of_code else []
        return replace(query, asks_about_code=is_of_code, asked_edges=query.asked_edges.union(asked))

    def indexed_path(self, chunk: Chunk, depth: int) -> list[str]:
        return super().indexed_path(chunk, depth) + ([chunk.title] if chunk.level == "symbol" else [])

    def whole_of(self, chunk: Chunk) -> str | None:
        return chunk.parent_chunk_id if chunk.level != "symbol" else None

    def topic(self, chunk: Chunk) -> str:
        return ""
