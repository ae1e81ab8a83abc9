"""Make a hit of a run of chunks: its text, the file that it is cited from, and the other places that have that text."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kg.graph.model import document_of
from kg.graph.store.records import GENERATED_ATTRIBUTES
from kg.retrieval.concepts import summary_above
from kg.retrieval.filters import Selection
from kg.retrieval.index import Index
from kg.retrieval.merging import Run, words_in
from kg.retrieval.passages import parts, table_head
from kg.retrieval.ranking import Match
from kg.retrieval.twins import Twins
from kg.schema import MAX_HIT_WORDS, Chunk, Hit, Metadata

_MOST_TWINS = 1000


@dataclass(frozen=True, slots=True)
class HitMaker:
    index: Index
    selection: Selection
    twins: Twins
    scores: np.ndarray

    def hit(self, run: Run) -> Hit:
        source, *copies = self._files(run.best.chunk)
        hit = self._cited_from(source, run)
        places = itertools.chain(((path, run) for path in copies), self._twins_of(run))
        hit.also_in = [self._cited_from(*place) for place in itertools.islice(places, _MOST_TWINS)]
        is_cut = len(hit.also_in) == _MOST_TWINS
        most_copies = max(len(self.twins.rows_like(chunk)) for chunk in run.chunks) + len(copies) if is_cut else 0
        hit.also_in_count = max(len(hit.also_in), most_copies)
        return hit

    def _files(self, chunk: Chunk) -> list[str]:
        return self.selection.files_of(self.index.entry_of(chunk))

    def _twins_of(self, run: Run) -> Iterator[tuple[str, Run]]:
        """One for each file, record or post, with the twin of the best chunk if it has that."""
        seen = set()
        for chunk in [run.best.chunk, *run.chunks]:
            for twin in map(self.index.chunk_of_row, self.twins.rows_like(chunk)):
                place = document_of(twin.chunk_id), twin.attributes.get("record_id"), twin.attributes.get("post_number")
                if place not in seen and twin not in run.chunks:
                    seen.add(place)
                    own = Run(Match(twin, run.best.score, run.best.via), [twin], words_in(twin), run.score)
                    yield from ((path, own) for path in self._files(twin))

    def _cited_from(self, source: str, run: Run) -> Hit:
        index, best = self.index, run.best.chunk
        summary = summary_above(index, best)
        return Hit(
            text=_joined(run.chunks) if run.words <= MAX_HIT_WORDS else _matching_rows(index, best, self.scores),
            source=source,
            doc_id=best.doc_id,
            doc_type=best.doc_type,
            revision=best.revision,
            title=best.title or (best.breadcrumb or [""])[-1],
            breadcrumb=list(best.breadcrumb),
            pages=sorted({page for chunk in run.chunks for page in chunk.pages}),
            boxes=[box for chunk in run.chunks for box in chunk.boxes],
            score=round(run.score, 4),
            chunk_ids=[chunk.chunk_id for chunk in run.chunks],
            via=run.best.via,
            section_type=best.section_type,
            metadata=_facts(index, run) | index.entry_of(best).files[source].metadata,
            summary=summary.text if summary else "",
            parent_text=_parent_text(index, run.chunks[0]),
        )


def _facts(index: Index, run: Run) -> Metadata:
    best = run.best.chunk
    facts = {
        name: value
        for name, value in (index.entry_of(best).root.attributes | best.attributes).items()
        if name not in ("abstract", *GENERATED_ATTRIBUTES)
    }
    for name, chunks in (
        ("speaker", run.chunks),
        ("time", run.chunks),
        ("line_start", run.chunks),
        ("line_end", run.chunks[::-1]),
    ):
        facts |= next(({name: chunk.attributes[name]} for chunk in chunks if name in chunk.attributes), {})
    return facts


def _parent_text(index: Index, first: Chunk) -> str:
    parent = index.chunk(first.parent_chunk_id or "")
    return parent.text if parent and parent.depth and parent.level != "table" else ""


def _joined(chunks: list[Chunk]) -> str:
    """Source code keeps its blank lines, so that a hit's lines can be counted."""
    text, last = "", 0
    for chunk in filter(lambda chunk: chunk.text, chunks):
        gap = chunk.attributes["line_start"] - last if "line_start" in chunk.attributes else 1
        text, last = text + "\n" * gap * bool(text) + chunk.text, chunk.attributes.get("line_end", 0)
    return text


def _matching_rows(index: Index, table: Chunk, scores: np.ndarray) -> str:
    """Of a long table, the best row groups under its header. Of a long code block, the best groups of lines."""
    groups, rows = parts(table), index.rows_of(table)
    if len(groups) != len(rows) or len(groups) == 1:
        return " ".join(table.text.split(" ")[:MAX_HIT_WORDS])
    head = "\n".join(table_head(table)[0]) if table.level == "table" else ""
    bodies = [group.removeprefix(head).strip("\n") for group in groups]
    chosen, words = [], len(head.split())
    for at in np.argsort(-scores[rows.start : rows.stop], kind="stable")[:2]:
        words += len(bodies[at].split())
        if words <= MAX_HIT_WORDS:
            chosen.append(at)
    return "\n".join([head, *(bodies[at] for at in sorted(chosen))]).strip("\n")
