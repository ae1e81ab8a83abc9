"""Build one document's graph: the edges that it settles alone, and its references to fields and documents."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from kg.extraction.document import Extracted
from kg.extraction.sentences import sentences
from kg.graph.amounts import Amount, read_amounts
from kg.graph.authorities import authorities
from kg.graph.binding import Binder, Pointer
from kg.graph.calls import call_references
from kg.graph.citations import add_citations
from kg.graph.definitions import definition_edges
from kg.graph.editions import publication_of
from kg.graph.exceptions import exception_edges
from kg.graph.headings import HeadingReference, Headings
from kg.graph.mentions import Mention, Sentence
from kg.graph.model import MAX_EVIDENCE, Document, Reference, Target, Tree, Unresolved, strongest
from kg.graph.numbered import numbered_edges
from kg.graph.replies import thread_edges
from kg.graph.specs import spec_references, thread_name
from kg.graph.titles import title_edges
from kg.schema import CODE, RECORDS, TAX_DOC_TYPES, THREAD, TRANSCRIPT, Chunk, Creator, Edge, EdgeType, match_key

_HEADING_IN = re.compile(
    r"(?:\b[Ss]ee(?: also)?|\bunder) (?:the )?[“\"]?([A-Z](?:(?! under | [Ss]ee ).){2,90}?)[”\"]?"
    r"(?: under .{3,80}?)?,? in (?:chapter \d+ of )?"
    r"(?:the )?(?:current |\d{4} )?(?:(?:General )?[Ii]nstructions for )?$"
)


def build_document(extracted: Extracted) -> Document:
    if extracted.chunks[0].doc_type == RECORDS:
        chunks = extracted.chunks
        return Document(chunks, strongest([*_parent_edges(Tree(chunks)), *title_edges(chunks)]))
    if extracted.chunks[0].doc_type == CODE:
        chunks = extracted.chunks
        references = [*call_references(chunks, extracted.outward), *spec_references(chunks, [])]
        return Document(chunks, list(_parent_edges(Tree(chunks))), references=references)
    builder = _Builder(extracted)
    for chunk in extracted.chunks:
        builder.read(chunk)
    return builder.finish()


def _parent_edges(tree: Tree) -> Iterator[Edge]:
    for chunk in tree.chunks:
        if parent := tree.parent(chunk):
            evidence = (chunk.title or parent.title or chunk.text[:80])[:MAX_EVIDENCE]
            yield Edge(parent.chunk_id, chunk.chunk_id, "parent_of", parent.doc_id, evidence, 1.0, "structure")


class _Builder:
    def __init__(self, extracted: Extracted) -> None:
        self.tree = Tree(extracted.chunks)
        self.document = Document(extracted.chunks, list(_parent_edges(self.tree)), problems=extracted.problems)
        self.document.unplaced, self.document.is_named_by_file = extracted.unplaced, extracted.is_named_by_file
        self.document.publication = None if extracted.is_unofficial else publication_of(extracted.chunks)
        self.document.references += spec_references(extracted.chunks, extracted.outward)
        self.binder, self.headings = Binder(self.tree), Headings(self.tree)
        self.sentences = {chunk.chunk_id: [Sentence(text) for text in _sentences(chunk)] for chunk in extracted.chunks}
        self.entries = {
            (c.doc_id, *_kind_and_copy(c), name): c for c in reversed(extracted.chunks) for name in c.canonical_ids
        }
        self.linked: dict[str, list[str]] = defaultdict(list)
        for link in extracted.links:
            said = (s.text for s in self.sentences[link.start] if match_key(link.label) in match_key(s.text))
            kind: EdgeType = "cites" if self.tree.by_id[link.end].level == "reference" else "see_also"
            self._edge(self.tree.by_id[link.start], link.end, kind, next(said, link.label), 1.0, "link")
            self.linked[link.start].append(match_key(link.label))

    def read(self, chunk: Chunk) -> None:
        recent: list[Pointer] = []
        earlier: list[Pointer] = []
        for sentence in self.sentences[chunk.chunk_id]:
            text, mentions = sentence.text, sentence.names()
            pointers = self.binder.bind(chunk, text, mentions, recent)
            pointers = [self._with_heading(text, pointer) for pointer in pointers]
            claimed = self._own_headings(chunk, sentence, mentions, pointers)
            pointers = [p for p in pointers if not any(r.start <= p.mention.start < r.end for r in claimed)]
            fields = [pointer for pointer in pointers if pointer.mention.label == "field"]
            typed = self._amounts(chunk, text, fields, earlier)
            for pointer in pointers:
                self._point(chunk, text, pointer, typed)
            self._authorities(chunk, text, mentions)
            recent += [pointer for pointer in pointers if pointer.mention.label in ("form", "schedule")]
            earlier = fields

    def finish(self) -> Document:
        document = self.document
        if document.root.doc_type == THREAD:
            document.edges += thread_edges(self.tree)
            document.aliases += filter(None, [thread_name(document.root.attributes.get("url", ""))])
        elif document.root.doc_type not in TAX_DOC_TYPES:
            texts = {name: [sentence.text for sentence in found] for name, found in self.sentences.items()}
            document.edges += numbered_edges(self.tree, texts)
            add_citations(document, texts)
        # What one person says in a conversation does not qualify or define what another says.
        if document.root.doc_type not in (THREAD, TRANSCRIPT):
            document.edges += [*exception_edges(self.tree), *definition_edges(self.tree, self.sentences)]
        document.edges = strongest(document.edges)
        settled = {(edge.start, edge.end) for edge in document.edges if edge.edge_type == "see_also"}
        document.references = [
            reference
            for reference in dict.fromkeys(document.references)
            if reference.edge_type != "see_also"
            or (entry := self._entry(self.tree.by_id[reference.chunk_id], reference.target)) is None
            or (reference.chunk_id, entry.chunk_id) not in settled
        ]
        document.unresolved = list(dict.fromkeys(document.unresolved))
        return document

    def _edge(
        self, start: Chunk, end: str, kind: EdgeType, evidence: str, confidence: float, by: Creator = "spacy"
    ) -> None:
        self.document.edges.append(
            Edge(start.chunk_id, end, kind, start.doc_id, evidence[:MAX_EVIDENCE], confidence, by)
        )

    def _with_heading(self, text: str, pointer: Pointer) -> Pointer:
        """ "See Wash Sales in Pub. 550" names a heading of that document."""
        named = _HEADING_IN.search(text[: pointer.mention.start]) if pointer.mention.label != "field" else None
        if named and not re.match(r"(?:Pub|Form|Schedule|Notice|Rev)\b", named[1]):
            pointer.targets = [replace(target, heading=named[1]) for target in pointer.targets]
        return pointer

    def _own_headings(
        self, chunk: Chunk, sentence: Sentence, mentions: list[Mention], pointers: list[Pointer]
    ) -> list[HeadingReference]:
        text = sentence.text
        if text == chunk.title:
            return []
        foreign = [p for p in pointers if any(t.heading and t.doc_id not in self.binder.own_ids for t in p.targets)]
        found = [
            r for r in self.headings.find(chunk, sentence) if not any(_is_in(text, r, pointer) for pointer in foreign)
        ]
        # "Pub. 915 under Lump-Sum Election" is that publication's heading.
        found = [
            r
            for r in found
            if not any(
                re.fullmatch(r",? under ", text[p.mention.end : r.start]) and p.mention.label == "publication"
                for p in pointers
            )
        ]
        bound = {pointer.mention.start for pointer in pointers}
        for mention in mentions:
            in_title = any(r.start <= mention.start <= r.end + 5 for r in found)
            if (
                mention.label == "division"
                and chunk.doc_type in TAX_DOC_TYPES
                and mention.start not in bound
                and not in_title
                and not _names_a_field(text, mention)
            ):
                reference = self.headings.division(chunk, text, mention)
                found += [reference] if reference.target and not self.tree.within(chunk, reference.target) else []
        for reference in found:
            key = match_key(reference.words)
            if any(label in key or key in label for label in self.linked[chunk.chunk_id]):
                continue
            if reference.target:
                self._edge(chunk, reference.target.chunk_id, "see_also", text, reference.confidence)
            elif not re.match(r"(?:[Ll]ine|[Bb]ox)e?s? \d", reference.words):
                self.document.unresolved.append(Unresolved(chunk.chunk_id, reference.words, "no heading has this name"))
        return [reference for reference in found if reference.target]

    def _amounts(self, chunk: Chunk, text: str, fields: list[Pointer], earlier: list[Pointer]) -> set[int]:
        """Add the sentence's amount references, and return where the mentions that they used start."""
        entry = self.tree.field_of(chunk)
        speaks_for_entry = entry is not None and (
            chunk is entry or (chunk.parent_chunk_id == entry.chunk_id and chunk.level == "paragraph")
        )
        if (
            not speaks_for_entry
            or chunk.role == "example"
            or (entry and (len(entry.canonical_ids) > 1 or entry.level == "table"))
        ):
            entry = None
        used: set[int] = set()
        for amount in (
            read_amounts(text, fields, entry, chunk is entry, earlier) if fields and chunk.role != "example" else []
        ):
            if self._amount(chunk, text, amount, entry):
                used.update(side.mention.start for side in (amount.whole, amount.part) if side)
        return used

    def _amount(self, chunk: Chunk, text: str, amount: Amount, entry: Chunk | None) -> bool:
        """One end of the edge must be an entry of this file. The other is looked up when linking."""
        for near, far, inward in ((amount.whole, amount.part, False), (amount.part, amount.whole, True)):
            anchors = [self._entry(chunk, target) for target in near.targets] if near else [entry]
            if far and anchors and all(anchor and len(anchor.canonical_ids) == 1 for anchor in anchors):
                confidence = min(amount.confidence, far.confidence + 0.08)
                self.document.references += [
                    Reference(
                        anchor.chunk_id,
                        far.mention.text,
                        text[:MAX_EVIDENCE],
                        target,
                        amount.edge_type,
                        inward,
                        round(confidence, 2),
                        amount.condition,
                    )
                    for anchor in anchors
                    for target in far.targets
                    if anchor
                ]
                return bool(far.targets)
        return False

    def _entry(self, chunk: Chunk, target: Target) -> Chunk | None:
        single = target.first == target.last
        return (
            self.entries.get((target.doc_id, *_kind_and_copy(chunk), f"{target.kind}_{target.first}"))
            if single
            else None
        )

    def _point(self, chunk: Chunk, text: str, pointer: Pointer, typed: set[int]) -> None:
        mention = pointer.mention
        if pointer.reason and chunk.doc_type in TAX_DOC_TYPES:
            self.document.unresolved.append(Unresolved(chunk.chunk_id, mention.text, pointer.reason))
        if (
            pointer.absorbed
            or mention.start in typed
            or (mention.label == "division" and _names_a_field(text, mention))
        ):
            return
        entry = self.tree.field_of(chunk)
        for target in pointer.targets:
            own = target.doc_id == chunk.doc_id
            is_this_entry = (
                entry is not None
                and own
                and any(name.partition("_code_")[0] == f"{target.kind}_{target.first}" for name in entry.canonical_ids)
            )
            is_heading = chunk.canonical_ids and own and text == chunk.title and mention.start == 0
            is_this_document = (
                target.doc_id in self.binder.own_ids and not target.first and target.doc_type in ("", chunk.doc_type)
            )
            if not (is_this_entry or is_heading or is_this_document):
                self.document.references.append(
                    Reference(chunk.chunk_id, mention.text, text[:MAX_EVIDENCE], target, confidence=pointer.confidence)
                )

    def _authorities(self, chunk: Chunk, text: str, mentions: list[Mention]) -> None:
        for mention in mentions:
            if mention.label == "authority":
                for node in authorities(text, mention, tax_document=chunk.doc_type in TAX_DOC_TYPES):
                    self.document.externals[node.chunk_id] = node
                    self._edge(chunk, node.chunk_id, "external_ref", text, 0.95)


def _kind_and_copy(chunk: Chunk) -> tuple[str, int]:
    """A file may hold several people's copies of a form."""
    return chunk.doc_type, chunk.attributes.get("form_in_file", 0)


def _sentences(chunk: Chunk) -> list[str]:
    if chunk.role in ("contents", "quote", "code") or chunk.level == "reference":
        return []
    if chunk.title and chunk.text.startswith(chunk.title) and chunk.doc_type != "form":
        return [chunk.title, *sentences(chunk.body)]
    return sentences(chunk.text)


def _is_in(text: str, reference: HeadingReference, document: Pointer) -> bool:
    return 0 <= document.mention.start - reference.end < 120 and not re.search(
        r"later|earlier", text[reference.end : document.mention.start]
    )


def _names_a_field(text: str, division: Mention) -> bool:
    """In "Part II, line 8" the line is what is meant."""
    return bool(
        re.match(r",? (?:line|box|column)", text[division.end :])
        or re.search(r"(?:line|box)e?s? \w+,? (?:of |in )?$", text[: division.start])
    )
