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
from kg.schema import Chunk, Hit, Metadata, Pull

if TYPE_CHECKING:
    from kg.graph.builder import Builder

_OF_CODE = re.compile(
    r"(?i:\b(?:call(?:s|ed|ers?|ees?)|invok\w+|implement\w*|functions?|methods?|class|struct|code|helpers?)\b)"
    r"|\w_\w|[a-z][A-Z][a-z]|\w\(\)|::"
)
# How a query asks for what a function calls, or for what calls it; and the pull of `calls` edges then.
_CALL_DIRECTIONS = (
    (r"\b(?:does|do)\b.*\b(?:call|invoke|use|rely on|delegate)\b|\bcallees?\b|\bcalled by\b", Pull(0.85, 0.3)),
    (r"\b(?:calls|callers?|invokes|uses|call|used|called|invoked)\b", Pull(0.3, 0.85)),
)
_FORMAT = Format(has_strays=True, name_of=source_name)


class Code(Family):
    doc_types = ("code",)
    formats = dict.fromkeys(UNPARSED, _FORMAT) | dict.fromkeys(PARSED, replace(_FORMAT, needs=("tree_sitter", "code")))
    can_be_stated = is_prose = False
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
        pulls = {"implements": Pull(0.5, 0.8)} if is_of_code else {}
        pulls |= next(({"calls": pull} for words, pull in _CALL_DIRECTIONS if re.search(words, query.text, re.I)), {})
        return replace(query, asks_about_code=is_of_code, pulls={**query.pulls, **pulls})

    def indexed_path(self, chunk: Chunk, depth: int) -> list[str]:
        return super().indexed_path(chunk, depth) + ([chunk.title] if chunk.level == "symbol" else [])

    def whole_of(self, chunk: Chunk) -> str | None:
        return chunk.parent_chunk_id if chunk.level != "symbol" else None

    def topic(self, chunk: Chunk) -> str:
        return ""
