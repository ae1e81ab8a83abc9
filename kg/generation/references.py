"""Ask Claude about the references that the rules are unsure of, or could not resolve. It only chooses among targets."""

from dataclasses import dataclass
from typing import Literal

from kg.family import family_of
from kg.models.claude import Request, Strict
from kg.schema import Chunk, Edge, EdgeType, document_of
from kg.store.index import Index
from kg.text.plain import match_key, normalize
from kg.text.sentences import sentences
from kg.text.terms import terms

CLASSIFIED = ("see_also", "includes", "excludes", "exception_to")
_TARGETS = 6
_CLASSIFY = (
    "A passage holds words that may refer to one of the numbered targets. Choose the target, "
    "or 0 if none is meant, and the relation: "
    "see_also (it points there), includes or excludes (the passage's amount does, or does not, include the target's), "
    "included_in or excluded_from (the other way round), "
    "or exception_to (the passage is an exception to the target's rule). "
    "Quote, exactly, the passage's words that show it."
)


class Choice(Strict):
    target: int
    relation: Literal["see_also", "includes", "excludes", "included_in", "excluded_from", "exception_to"]
    evidence: str


@dataclass(frozen=True, slots=True)
class UncertainReference:
    passage: Chunk
    words: str
    targets: list[Chunk]
    # The rules' own guess, and the group of edges that it is stored in.
    guess: Edge | None = None
    key: str = ""

    @property
    def request(self) -> Request[Choice]:
        targets = {at: {"where": _place(own), "text": own.text[:300]} for at, own in enumerate(self.targets, 1)}
        data = {"where": _place(self.passage), "passage": self.passage.text, "words": self.words, "targets": targets}
        return Request(_CLASSIFY, data, Choice, 80, sources=tuple(c.chunk_id for c in (self.passage, *self.targets)))

    def key_for(self, edge: Edge) -> str:
        """An edge to another document is filed with the rules' edges to it, so that it goes when they do."""
        other = next(target for target in self.targets if target.chunk_id in (edge.start, edge.end))
        is_internal = document_of(other.chunk_id) == document_of(self.passage.chunk_id)
        return self.key if self.guess or is_internal else match_key(other.doc_id)

    def edge(self, choice: Choice) -> Edge | None:
        """None where the choice is not among the targets, or its quote is not in the passage."""
        quote = normalize(choice.evidence)
        if not 1 <= choice.target <= len(self.targets) or len(quote) < 5 or quote not in self.passage.text_normalized:
            return None
        start, end = self.passage, self.targets[choice.target - 1]
        kind: EdgeType = "includes" if choice.relation == "included_in" else "excludes"
        if choice.relation == "included_in" or choice.relation == "excluded_from":
            start, end = end, start
        else:
            kind = choice.relation
        return Edge(start.chunk_id, end.chunk_id, kind, self.passage.doc_id, choice.evidence, 0.8, "llm")


def uncertain_references(index: Index, min_confidence: float) -> tuple[list[UncertainReference], int]:
    """What to ask about, and the number of references that the rules made or gave up on."""
    found, total = list[UncertainReference](), 0
    for row, entry in index.entries.items():
        headed = [chunk for chunk in index.chunks_of(entry) if chunk.title and chunk.depth]
        named = [(set(terms(chunk.title)), chunk) for chunk in headed]
        edges = [(key, edge) for key in ["", *entry.linked] for edge in index.snapshot.edges_made_by(row, key)]
        settled = {edge.start for _, edge in edges if edge.created_by == "llm"}
        guesses = [(key, e) for key, e in edges if e.created_by in ("spacy", "regex") and e.edge_type in CLASSIFIED]
        total += len(guesses)
        unsure = (_about_guess(index, e, key, entry.root, named) for key, e in guesses if e.confidence < min_confidence)
        found += filter(None, unsure)
        for chunk_id, words, _ in entry.unresolved:
            total += 1
            passage = index.chunk(chunk_id)
            if passage and chunk_id not in settled and (targets := _candidates(index, passage, words, named)):
                found.append(UncertainReference(passage, words, targets))
    return found, total


def _about_guess(
    index: Index, edge: Edge, key: str, root: Chunk, named: list[tuple[set[str], Chunk]]
) -> UncertainReference | None:
    ends = [chunk for name in (edge.start, edge.end) if (chunk := index.chunk(name))]
    quote = normalize(sentences(edge.source_evidence)[-1])
    stating = [c for c in ends if document_of(c.chunk_id) == root.chunk_id and quote in c.text_normalized]
    if len(ends) < 2 or not stating:
        return None
    passage, guessed = ends if ends[0] is stating[0] else ends[::-1]
    namesakes = [chunk for _, chunk in named if chunk.title == guessed.title and chunk not in ends]
    return UncertainReference(passage, edge.source_evidence, [guessed, *namesakes][:_TARGETS], edge, key)


def _candidates(index: Index, passage: Chunk, words: str, named: list[tuple[set[str], Chunk]]) -> list[Chunk]:
    """Fields of that number in the forms of this year that the document names, or its own headings with those words."""
    kind, _, numbers = words.lower().partition(" ")
    # "Linearity" and "Line of Credit" are headings.
    if kind in ("box", "boxes", "line", "lines", "line(s)") and numbers[:1].isdigit():
        mentioned = index.entry_of(passage).linked
        fields = index.field_chunks(f"{'box' if kind.startswith('box') else 'line'}_{numbers.split(',')[0].split()[0]}")
        of_the_year = (f for f in fields if family_of(f).is_label(f) and f.revision[:4] == passage.revision[:4])
        fields = [field for field in of_the_year if mentioned.get(match_key(field.doc_id))]
        return sorted(fields, key=lambda field: field.chunk_id)[: 2 * _TARGETS]
    wanted = set(terms(words))
    ranked = sorted(named, key=lambda pair: -len(wanted & pair[0]) / len(wanted | pair[0] or {""}))
    return [chunk for shared, chunk in ranked[:_TARGETS] if wanted & shared and chunk.chunk_id != passage.chunk_id]


def _place(chunk: Chunk) -> str:
    return " > ".join([family_of(chunk).display_name(chunk.doc_id), *chunk.breadcrumb[1:], chunk.title]).strip(" >")
