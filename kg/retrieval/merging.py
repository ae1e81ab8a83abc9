"""Match small, return merged: matches that stand side by side in a file become one hit."""

from dataclasses import dataclass

import numpy as np

from kg.retrieval.index import Index
from kg.retrieval.passages import parts, table_head
from kg.retrieval.ranking import Match
from kg.schema import MAX_HIT_WORDS, Chunk, Hit

W = dict(reach=0.25)


@dataclass(slots=True)
class _Run:
    best: Match
    chunks: list[Chunk]

    @property
    def words(self) -> int:
        return sum(len(chunk.text.split()) for chunk in self.chunks)


def merge(index: Index, matches: dict[str, Match], scores: np.ndarray) -> list[Hit]:
    hits, used, shown = [], set[str](), set[str]()
    for match in matches.values():
        if match.chunk.chunk_id in used or match.chunk.text_normalized in shown:
            continue
        run = _Run(match, [match.chunk])
        used.add(match.chunk.chunk_id)
        for step in (-1, 1):
            while chunk := _next_in_run(index, run, step, matches, used):
                run.chunks.insert(0 if step < 0 else len(run.chunks), chunk)
                used.add(chunk.chunk_id)
        shown.update(chunk.text_normalized for chunk in run.chunks if len(chunk.text) > 200)
        hits.append(_hit(index, run, scores))
    return hits


def _next_in_run(index: Index, run: _Run, step: int, matches: dict[str, Match], used: set[str]) -> Chunk | None:
    edge = run.chunks[0 if step < 0 else -1]
    chunk = index.beside(edge, step)
    if chunk is None or chunk.chunk_id in used or chunk.chunk_id not in matches:
        return None
    alike = all(getattr(chunk, name) == getattr(edge, name) for name in ("doc_id", "doc_type", "section_type"))
    close = matches[chunk.chunk_id].score >= run.best.score - W["reach"]
    return chunk if alike and close and run.words + len(chunk.text.split()) <= MAX_HIT_WORDS else None


def _hit(index: Index, run: _Run, scores: np.ndarray) -> Hit:
    best = run.best.chunk
    text = (
        "\n".join(chunk.text for chunk in run.chunks)
        if run.words <= MAX_HIT_WORDS
        else _matching_rows(index, best, scores)
    )
    entry = index.entry_of(best)
    return Hit(
        text=text,
        source=best.source,
        doc_id=best.doc_id,
        doc_type=best.doc_type,
        revision=best.revision,
        title=best.title or (best.breadcrumb or [""])[-1],
        breadcrumb=list(best.breadcrumb),
        pages=sorted({page for chunk in run.chunks for page in chunk.pages}),
        boxes=[box for chunk in run.chunks for box in chunk.boxes],
        score=round(run.best.score, 4),
        chunk_ids=[chunk.chunk_id for chunk in run.chunks],
        via=run.best.via,
        section_type=best.section_type,
        metadata=entry.attributes | entry.files[entry.root.source].metadata,
    )


def _matching_rows(index: Index, table: Chunk, scores: np.ndarray) -> str:
    """Of a long table, the best row groups under its header."""
    groups, rows = parts(table), index.rows_of(table)
    if len(groups) != len(rows) or len(groups) == 1:
        return " ".join(table.text.split(" ")[:MAX_HIT_WORDS])
    head = "\n".join(table_head(table)[0])
    bodies = [group.removeprefix(head).strip() for group in groups]
    chosen, words = [], len(head.split())
    for at in np.argsort(-scores[rows.start : rows.stop], kind="stable")[:2]:
        words += len(bodies[at].split())
        if words <= MAX_HIT_WORDS:
            chosen.append(at)
    return "\n".join([head, *(bodies[at] for at in sorted(chosen))]).strip()
