"""One document's graph while the families build it."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Self

from kg.extraction.document import Extracted
from kg.extraction.links import ChunkLink
from kg.graph.carve_outs import exception_edges
from kg.graph.definitions import definition_edges
from kg.graph.headings import HeadingReference, Headings
from kg.graph.mentions import TokenizedSentence
from kg.graph.model import MAX_EVIDENCE, Document, Reference, Target, Tree, Unresolved, strongest
from kg.graph.numbered import numbered_edges
from kg.schema import EDGE_TYPES, Chunk, Creator, Edge, EdgeType
from kg.text.plain import match_key
from kg.text.sentences import sentences


class Builder:
    """It starts with the document's tree and its publisher's links."""

    def __init__(self, extracted: Extracted, is_label: Callable[[Chunk], bool]) -> None:
        self.chunks, self.root, self.tree = extracted.chunks, extracted.chunks[0], Tree(extracted.chunks)
        # The links that leave the document. Each ends in an address.
        self.outward = extracted.outward
        self.document = Document(self.chunks, problems=extracted.problems, unplaced=extracted.unplaced)
        self.document.is_named_by_file, self._is_label = extracted.is_named_by_file, is_label
        self._family = ""
        self._linked: dict[str, list[str]] = defaultdict(list)
        self._named_headings: dict[TokenizedSentence, list[HeadingReference]] = {}
        for chunk in self.chunks:
            if parent := self.tree.parent(chunk):
                self.add_edge(
                    parent, chunk, "parent_of", chunk.title or parent.title or chunk.text[:80], 1.0, "structure"
                )
        for link in extracted.links:
            start, end = self.tree.by_id[link.start], self.tree.by_id[link.end]
            said = (s.text for s in self._sentences[link.start] if match_key(link.label) in match_key(s.text))
            self.add_edge(
                start, end, "cites" if end.level == "reference" else "see_also", next(said, link.label), 1.0, "link"
            )
            self._linked[link.start].append(match_key(link.label))

    def working_for(self, doc_type: str) -> Self:
        """From now on, a target that names no family is of this one."""
        self._family = doc_type
        return self

    def sentences(self) -> Iterator[tuple[Chunk, TokenizedSentence]]:
        """Each sentence, with its chunk. Code, quotations and lists of contents have none."""
        return ((chunk, sentence) for chunk in self.chunks for sentence in self._sentences[chunk.chunk_id])

    def add_edge(
        self,
        start: Chunk,
        end: Chunk,
        edge_type: EdgeType,
        evidence: str,
        confidence: float = 0.95,
        created_by: Creator = "regex",
    ) -> None:
        """An edge between two of the document's chunks, or to a node from `external`."""
        _require_known(edge_type)
        if end.chunk_type == "external":
            self.document.externals[end.chunk_id] = end
        self.document.edges.append(
            Edge(start.chunk_id, end.chunk_id, edge_type, start.doc_id, evidence[:MAX_EVIDENCE], confidence, created_by)
        )

    def add_reference(
        self, chunk: Chunk, words: str, evidence: str, target: Target, edge_type: EdgeType = "see_also",
        confidence: float = 0.95, created_by: Creator = "regex", **more: Any,
    ) -> None:  # fmt: skip
        """Words that point at another document. They become an edge once that is in the library, in any order."""
        _require_known(edge_type)
        if not isinstance(target, Target):
            raise TypeError(f"the target is {target!r}, and must be a kg.Target")
        target = target if target.family else replace(target, family=self._family)
        more |= {"confidence": confidence, "created_by": created_by}
        self.document.references.append(
            Reference(chunk.chunk_id, words, evidence[:MAX_EVIDENCE], target, edge_type, **more)
        )

    def add_link(self, link: ChunkLink, target: Target) -> None:
        """One of the `outward` links, whose address names a document."""
        start = self.tree.by_id[link.start]
        self.add_reference(start, link.label, self.sentence_with(start, link.label), target, "see_also", 1.0, "link")

    def add_unresolved(self, chunk: Chunk, words: str, reason: str) -> None:
        """Words that point somewhere, but cannot be followed. `kg check` lists them."""
        self.document.unresolved.append(Unresolved(chunk.chunk_id, words, reason))

    def sentence_with(self, chunk: Chunk, words: str) -> str:
        return next((text for text in sentences(chunk.text) if words.lower() in text.lower()), words)

    @functools.cached_property
    def headings(self) -> Headings:
        return Headings(self.tree)

    def headings_named(self, chunk: Chunk, sentence: TokenizedSentence) -> list[HeadingReference]:
        """The document's own headings that a sentence points at. A family that knows better may change the list."""
        if sentence not in self._named_headings:
            self._named_headings[sentence] = [] if sentence.text == chunk.title else self.headings.find(chunk, sentence)
        return self._named_headings[sentence]

    def add_heading_edges(self) -> None:
        for chunk, sentence in self.sentences():
            for named in self.headings_named(chunk, sentence):
                key = match_key(named.words)
                if any(label in key or key in label for label in self._linked[chunk.chunk_id]):
                    continue
                if named.target:
                    self.add_edge(chunk, named.target, "see_also", sentence.text, named.confidence, named.created_by)
                elif not re.match(r"(?:[Ll]ine|[Bb]ox)e?s? \d", named.words):
                    self.add_unresolved(chunk, named.words, "no heading has this name")

    def add_numbered_edges(self) -> None:
        self.document.edges += numbered_edges(self.tree, [(chunk, said.text) for chunk, said in self.sentences()])

    def add_exceptions_and_definitions(self) -> None:
        self.document.edges += [*exception_edges(self.tree), *definition_edges(self.tree, self._sentences)]

    def finish(self) -> Document:
        document = self.document
        document.edges, document.references = strongest(document.edges), list(dict.fromkeys(document.references))
        document.unresolved = list(dict.fromkeys(document.unresolved))
        return document

    @functools.cached_property
    def _sentences(self) -> dict[str, list[TokenizedSentence]]:
        return {chunk.chunk_id: list(map(TokenizedSentence, self._split(chunk))) for chunk in self.chunks}

    def _split(self, chunk: Chunk) -> list[str]:
        if chunk.role in ("contents", "quote", "code") or chunk.level == "reference":
            return []
        if chunk.title and chunk.text.startswith(chunk.title) and not self._is_label(chunk):
            return [chunk.title, *sentences(chunk.body)]
        return sentences(chunk.text)


def _require_known(edge_type: str) -> None:
    if edge_type not in EDGE_TYPES:
        raise ValueError(f"there is no edge type {edge_type!r}; use one of: {', '.join(EDGE_TYPES)}")
