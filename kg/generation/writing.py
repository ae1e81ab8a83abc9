"""What Claude is asked to write: concepts, summaries of sections and documents, and answers."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace

from kg.concepts.build import generated_chunk
from kg.family import family_of
from kg.generation.gate import Prompt, Written
from kg.models.claude_settings import Usage
from kg.schema import Chunk, Hit, Results
from kg.store.index import Index
from kg.text.plain import normalize

_CONCEPT = (
    "Explain the subject in at most 12 sentences: what it is, the rules, the exceptions, and where it is reported."
)
_SUMMARY = "Summarise the section or document that the subject names in at most 4 sentences."
_ANSWER = "The subject is a question. Answer it in at most 6 sentences, with the exceptions that bear on it."
_SUMMARY_WORDS = 2500
_LEAST_CHUNKS = 5
# The fractional parts of its multiples are evenly spread, so sorting by them picks from all over a section.
_GOLDEN_RATIO = 0.618


@dataclass(frozen=True, slots=True)
class WritingTask:
    """A generated chunk as it stands or will stand, and the sources to write its text from."""

    chunk: Chunk
    sources: list[Chunk]
    # The places among them of the exceptions, which the text must not leave out.
    exceptions: tuple[int, ...] = ()

    @property
    def prompt(self) -> Prompt:
        task, chunk_ids = (
            _SUMMARY if self.chunk.role == "summary" else _CONCEPT,
            tuple(s.chunk_id for s in self.sources),
        )
        return Prompt(task, self.chunk.title, list(map(_as_source, self.sources)), chunk_ids)

    def outcome(self, written: Written, model: str) -> Chunk | None:
        """The written chunk. If it fails the gate, a concept stays as assembled, and a summary is not made."""
        text, used = written.cited()
        missed = [f"the exception in source {at + 1}" for at in self.exceptions if at not in used]
        report = replace(written, omissions=[*written.omissions, *missed])
        attributes = self.chunk.attributes | {"report": json.dumps(asdict(report))}
        if missed or not written.passes:
            return None if self.chunk.role == "summary" else replace(self.chunk, attributes=attributes)
        cited = [self.sources[at].chunk_id for at in used]
        attributes["written_by"] = model
        chunk = replace(self.chunk, text=text, text_normalized=normalize(text), attributes=attributes)
        return replace(chunk, source_chunk_ids=cited, faithfulness_score=written.score)


def concept_tasks(index: Index) -> Iterator[WritingTask]:
    for chunk in index.snapshot.generated_chunks():
        if chunk.role != "summary" and chunk.attributes["written_by"] == "assembly":
            sources = index.sources_of(chunk)
            edges = (edge for source in sources for edge in index.edges_at(source.chunk_id))
            excepting = {edge.start for edge in edges if edge.edge_type == "exception_to"}
            yield WritingTask(chunk, sources, tuple(at for at, s in enumerate(sources) if s.chunk_id in excepting))


def summary_tasks(index: Index) -> Iterator[WritingTask]:
    """Each document, and each section near its top that is long enough to need a summary."""
    for entry in index.entries.values():
        chunks, is_boilerplate = index.chunks_of(entry), family_of(entry.root).is_boilerplate
        for head in chunks:
            name = f"summary:{head.chunk_id}"
            if head.depth > 2 or head.level not in ("document", "section") or is_boilerplate(head) or index.chunk(name):
                continue
            end = next((c.position for c in chunks[head.position + 1 :] if c.depth <= head.depth), len(chunks))
            indexed = (c for c in chunks[head.position : end] if index.rows_of(c) and c.level != "reference")
            under = list(itertools.filterfalse(is_boilerplate, indexed))
            if len(under) >= _LEAST_CHUNKS or (under and not head.depth):
                yield WritingTask(generated_chunk(name, head.title, "", [], about=head, role="summary"), _spread(under))


def _spread(chunks: list[Chunk]) -> list[Chunk]:
    """The highest chunks that fit, from all over the section and not only its start."""
    kept, words = [], 0
    for chunk in sorted(chunks, key=lambda chunk: (not chunk.title, chunk.depth, chunk.position * _GOLDEN_RATIO % 1)):
        if words + len(chunk.text.split()) <= _SUMMARY_WORDS:
            kept.append(chunk)
            words += len(chunk.text.split())
    return sorted(kept, key=lambda chunk: chunk.position)


def _as_source(item: Chunk | Hit) -> str:
    context = f"{item.context}\n" if isinstance(item, Chunk) and item.role == "list" else ""
    name = family_of(item).display_name(item.doc_id)
    place = ", ".join(filter(None, [f"{name} {item.revision[:4]}".strip(), *item.breadcrumb[-1:]]))
    return f"{' '.join(place.split())}.\n{context}{item.text}"


@dataclass(slots=True)
class Answer:
    """`text` cites `sources` as [n]. Where no answer passed the gate it says why, and `hits` remain to read."""

    question: str
    answered: bool
    text: str
    sources: list[Hit]
    hits: Results
    report: Written | None = None
    usage: Usage = field(default_factory=Usage)


def answer_prompt(hits: Results) -> Prompt:
    chunk_ids = tuple(name for hit in hits for name in hit.chunk_ids)
    return Prompt(_ANSWER, hits.query, [_as_source(hit) for hit in hits], chunk_ids)


def answer(hits: Results, written: Written | None, usage: Usage) -> Answer:
    if written and written.passes:
        text, used = written.cited()
        return Answer(hits.query, True, text, [hits[at] for at in used], hits, written, usage)
    if hits and written is None:
        why = f"Claude gave no usable reply ({', '.join(usage.failures)})."
    elif written and written.claims:
        why = "No answer passed the check against its sources."
    else:
        why = "The library does not hold the answer."
    return Answer(hits.query, False, why, [], hits, written, usage)
