"""Find a document's references to tax forms, their fields, publications and legal authorities."""

import functools
import itertools
import re
from dataclasses import replace

from kg.families.irs.amounts import StatedAmount, read_amounts
from kg.families.irs.authorities import authorities
from kg.families.irs.binding import Binder, Pointer
from kg.families.irs.mentions import find_mentions
from kg.families.irs.names import TAX_DOC_TYPES, parent_form
from kg.graph.builder import Builder
from kg.graph.headings import HeadingReference
from kg.graph.mentions import Mention, TokenizedSentence
from kg.graph.model import Reference, Target, strongest
from kg.schema import Chunk

_HEADING_IN = re.compile(
    r"(?:\b[Ss]ee(?: also)?|\bunder) (?:the )?[“\"]?([A-Z](?:(?! under | [Ss]ee ).){2,90}?)[”\"]?"
    r"(?: under .{3,80}?)?,? in (?:chapter \d+ of )?"
    r"(?:the )?(?:current |\d{4} )?(?:(?:General )?[Ii]nstructions for )?$"
)
_NAMES_THE_IRS = re.compile(r"\bIRS\b|\birs\.gov\b|Internal Revenue")
_SPEAKS_OF_TAX = re.compile(r"\b(?:income tax|tax (?:return|year)|taxpayer)", re.I)
# Any office may have a Form 27 or a Publication 12.
_COMMON_NAME = re.compile(r"(?:Pub\. )?\d\d?")


class ReferenceFinder:
    """Other documents mean the IRS's forms only if they name the IRS, or if the library has a form of that name."""

    def __init__(self, builder: Builder) -> None:
        self._builder, self._tree, self._binder = builder, builder.tree, Binder(builder.tree)
        self._entries, self._is_tax = _Entries(builder.chunks), builder.root.doc_type in TAX_DOC_TYPES
        self._is_doubtful = not self._is_tax and not any(_NAMES_THE_IRS.search(c.text) for c in builder.chunks)
        self._is_of_tax = not self._is_doubtful or any(_SPEAKS_OF_TAX.search(c.text) for c in builder.chunks)

    def run(self) -> None:
        for chunk, own in itertools.groupby(self._builder.sentences(), key=lambda pair: pair[0]):
            # The forms named so far in the chunk, and the fields of the sentence before.
            recent: list[Pointer] = []
            earlier: list[Pointer] = []
            for _, sentence in own:
                text, mentions = sentence.text, find_mentions(sentence)
                pointers = [_with_heading(text, p) for p in self._binder.bind(chunk, text, mentions, recent)]
                claimed = self._own_headings(chunk, sentence, mentions, pointers) if mentions else []
                pointers = [p for p in pointers if not any(r.start <= p.mention.start < r.end for r in claimed)]
                fields = [pointer for pointer in pointers if pointer.mention.label == "field"]
                typed = self._amounts(chunk, text, fields, earlier) if fields and chunk.role != "example" else set()
                for pointer in pointers:
                    self._point(chunk, text, pointer, typed)
                for mention in (mention for mention in mentions if mention.label == "authority"):
                    for node in authorities(text, mention, tax_document=self._is_tax):
                        self._builder.add_edge(chunk, node, "external_ref", text, 0.95, "spacy")
                recent += [pointer for pointer in pointers if pointer.mention.label in ("form", "schedule")]
                earlier = fields

    def _own_headings(
        self, chunk: Chunk, sentence: TokenizedSentence, mentions: list[Mention], pointers: list[Pointer]
    ) -> list[HeadingReference]:
        """Leave out the headings that are said to be another document's, and add divisions such as "Part II"."""
        text, found = sentence.text, self._builder.headings_named(chunk, sentence)
        foreign = [p for p in pointers if any(t.heading and t.doc_id not in self._binder.own_ids for t in p.targets)]
        # "Pub. 915 under Lump-Sum Election"
        after = [p.mention.end for p in pointers if p.mention.label == "publication"]
        found[:] = [
            r for r in found
            if not any(_is_in(text, r, pointer) for pointer in foreign)
            and not any(re.fullmatch(r",? under ", text[end : r.start]) for end in after)
        ]  # fmt: skip
        bound = {pointer.mention.start for pointer in pointers}
        for mention in (m for m in mentions if m.label == "division" and self._is_tax and text != chunk.title):
            in_title = any(r.start <= mention.start <= r.end + 5 for r in found)
            if mention.start not in bound and not in_title and not _names_a_field(text, mention):
                reference = self._builder.headings.division(chunk, text, mention)
                found += [reference] if reference.target and not self._tree.within(chunk, reference.target) else []
        return [reference for reference in found if reference.target]

    def _amounts(self, chunk: Chunk, text: str, fields: list[Pointer], earlier: list[Pointer]) -> set[int]:
        """Add the sentence's amount references, and return where the mentions that they used start."""
        entry = self._tree.field_of(chunk)
        if entry and chunk is not entry and (chunk.parent_chunk_id != entry.chunk_id or chunk.level != "paragraph"):
            entry = None
        if entry and (len(entry.canonical_ids) > 1 or entry.level == "table"):
            entry = None
        stated = read_amounts(text, fields, entry, chunk is entry, earlier)
        added = [amount for amount in stated if self._amount(chunk, text, amount, entry)]
        return {side.mention.start for amount in added for side in (amount.whole, amount.part) if side}

    def _amount(self, chunk: Chunk, text: str, amount: StatedAmount, entry: Chunk | None) -> bool:
        """One end of the edge must be an entry of this file. The other is looked up when linking."""
        for near, far, inward in ((amount.whole, amount.part, False), (amount.part, amount.whole, True)):
            anchors = [self._entries.find(chunk, target) for target in near.targets] if near else [entry]
            if far and anchors and all(anchor and len(anchor.canonical_ids) == 1 for anchor in anchors):
                confidence = round(min(amount.confidence, far.confidence + 0.08), 2)
                for anchor, target in itertools.product(filter(None, anchors), far.targets):
                    self._builder.add_reference(
                        anchor, far.mention.text, text, target, amount.edge_type, confidence, "spacy",
                        inward=inward, condition=amount.condition,
                    )  # fmt: skip
                return bool(far.targets)
        return False

    def _point(self, chunk: Chunk, text: str, pointer: Pointer, typed: set[int]) -> None:
        mention = pointer.mention
        if pointer.reason and self._is_tax:
            self._builder.add_unresolved(chunk, mention.text, pointer.reason)
        yields_to_field = mention.label == "division" and _names_a_field(text, mention)
        if pointer.absorbed or mention.start in typed or yields_to_field:
            return
        entry = self._tree.field_of(chunk)
        own_fields = {name.partition("_code_")[0] for name in entry.canonical_ids} if entry else set()
        is_heading = chunk.canonical_ids and text == chunk.title and mention.start == 0
        add = functools.partial(self._builder.add_reference, chunk, mention.text, text, is_doubtful=self._is_doubtful)
        for target in pointer.targets:
            is_own_field = f"{target.kind}_{target.first}" in own_fields
            is_this_entry = target.doc_id == chunk.doc_id and (is_heading or is_own_field)
            is_whole = not target.first and target.doc_type in ("", chunk.doc_type)
            if is_this_entry or (is_whole and target.doc_id in self._binder.own_ids):
                continue
            if self._is_of_tax or not _COMMON_NAME.fullmatch(parent_form(target.doc_id)):
                add(target, "see_also", pointer.confidence, "spacy")


class _Entries:
    """The chunks that are a file's own entries for its fields."""

    def __init__(self, chunks: list[Chunk]) -> None:
        self._named = {(c.doc_id, *_kind_and_copy(c), name): c for c in reversed(chunks) for name in c.canonical_ids}

    def find(self, beside: Chunk, target: Target) -> Chunk | None:
        key = target.doc_id, *_kind_and_copy(beside), f"{target.kind}_{target.first}"
        return self._named.get(key) if target.first == target.last else None


def drop_settled_references(builder: Builder) -> None:
    """A link or a heading may already join a passage to the entry that it names."""
    document, entries = builder.document, _Entries(builder.chunks)
    settled = {(edge.start, edge.end) for edge in strongest(document.edges) if edge.edge_type == "see_also"}

    def is_settled(reference: Reference) -> bool:
        entry = entries.find(builder.tree.by_id[reference.chunk_id], reference.target)
        return entry is not None and (reference.chunk_id, entry.chunk_id) in settled

    document.references = [r for r in document.references if r.edge_type != "see_also" or not is_settled(r)]


def _with_heading(text: str, pointer: Pointer) -> Pointer:
    """ "See Wash Sales in Pub. 550" names a heading of that document."""
    named = _HEADING_IN.search(text[: pointer.mention.start]) if pointer.mention.label != "field" else None
    if named and not re.match(r"(?:Pub|Form|Schedule|Notice|Rev)\b", named[1]):
        pointer.targets = [replace(target, heading=named[1]) for target in pointer.targets]
    return pointer


def _kind_and_copy(chunk: Chunk) -> tuple[str, int]:
    """A file may hold several people's copies of a form."""
    return chunk.doc_type, chunk.attributes.get("form_in_file", 0)


def _is_in(text: str, reference: HeadingReference, document: Pointer) -> bool:
    is_near = 0 <= document.mention.start - reference.end < 120
    return is_near and not re.search(r"later|earlier", text[reference.end : document.mention.start])


def _names_a_field(text: str, division: Mention) -> bool:
    """In "Part II, line 8" the line is what is meant."""
    is_before_field = re.match(r",? (?:line|box|column)", text[division.end :])
    return bool(is_before_field or re.search(r"(?:line|box)e?s? \w+,? (?:of |in )?$", text[: division.start]))
