"""Make a hit of a run of chunks: its text, the file that it is cited from, and the other places that have that text."""

import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kg.retrieval.concepts import summary_above
from kg.retrieval.filters import Selection
from kg.retrieval.merging import Run, words_in
from kg.retrieval.twins import Twins
from kg.schema import MAX_HIT_WORDS, Chunk, Hit, Metadata, document_of
from kg.store.index import Index
from kg.store.passages import parts
from kg.store.properties import GENERATED_ATTRIBUTES
from kg.text.tables import LAYOUT_ATTRIBUTES, excerpt, table_of

_MOST_TWINS = 1000
_SECOND_GROUP_REACH = 2.5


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
        return hit if not hit.also_in or os.path.exists(hit.source) else _from_a_live_twin(hit)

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
                    own = replace(run, best=replace(run.best, chunk=twin), chunks=[twin], words=words_in(twin))
                    yield from ((path, own) for path in self._files(twin))

    def _cited_from(self, source: str, run: Run) -> Hit:
        index, best = self.index, run.best.chunk
        summary = summary_above(index, best)
        text, rows = _shown(index, run, self.scores)
        shown = [excerpt(best, rows)] if rows else run.chunks
        return Hit(
            text=text,
            source=source,
            doc_id=best.doc_id,
            doc_type=best.doc_type,
            revision=best.revision,
            title=best.title or (best.breadcrumb or [""])[-1],
            breadcrumb=list(best.breadcrumb),
            pages=sorted({page for chunk in shown for page in chunk.pages}),
            boxes=[box for chunk in shown for box in chunk.boxes],
            score=round(run.score, 4),
            chunk_ids=[chunk.chunk_id for chunk in run.chunks],
            via=run.best.via,
            section_type=best.section_type,
            metadata=_facts(index, run) | index.entry_of(best).files[source].metadata,
            summary=summary.text if summary else "",
            parent_text=_parent_text(index, run.chunks[0]),
            rows=rows,
        )


def _from_a_live_twin(hit: Hit) -> Hit:
    """The same hit, cited from a file that is still there if one has all of its text."""
    twin = next((other for other in hit.also_in if other.text == hit.text and os.path.exists(other.source)), None)
    if twin is None:
        return hit
    others = [replace(hit, also_in=[], also_in_count=0), *(other for other in hit.also_in if other is not twin)]
    return replace(twin, also_in=others, also_in_count=hit.also_in_count)


def _facts(index: Index, run: Run) -> Metadata:
    best = run.best.chunk
    facts = index.entry_of(best).root.attributes | best.attributes
    for name in ("abstract", *GENERATED_ATTRIBUTES, *LAYOUT_ATTRIBUTES):
        facts.pop(name, None)
    # These are of the hit's start, or of its end, and not of its best chunk.
    for name in ("speaker", "time", "line_start", "line_end"):
        chunks = run.chunks[::-1] if name == "line_end" else run.chunks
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
        text = text + "\n" * gap + chunk.text if text else chunk.text
        last = chunk.attributes.get("line_end", 0)
    return text


def _shown(index: Index, run: Run, scores: np.ndarray) -> tuple[str, list[int]]:
    """The text. Of a long table or code block it is only the best groups of rows or lines; a table's come with it."""
    if run.words <= MAX_HIT_WORDS:
        return _joined(run.chunks), []
    best, passages = run.best.chunk, index.rows_of(run.best.chunk)
    groups = table_of(best).groups if best.level == "table" else [[(0, text)] for text in parts(best)]
    own = scores[passages.start : passages.stop][: len(groups)]
    first, *others = np.argsort(-own, kind="stable")[:2].tolist() or [0]
    both = sorted([first, *(at for at in others if own[at] > own[first] - _SECOND_GROUP_REACH)])
    if best.level != "table":
        return " ".join("\n".join(groups[at][0][1] for at in both).split(" ")[: _most_words(best)]), []
    table, chosen = table_of(best), [part for at in both for part in groups[at]]
    if len(table.written(table.under_headings(chosen)).split()) > MAX_HIT_WORDS:
        chosen = groups[first]
    return table.written(table.under_headings(chosen)), sorted({row for row, _ in chosen})


def _most_words(chunk: Chunk) -> int | None:
    """Code is cut by its lines already, and its indentation would count as words."""
    return None if chunk.role == "code" else MAX_HIT_WORDS
