"""Match small, return merged: matches that stand side by side in a file become one hit."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kg.retrieval.index import Index
from kg.retrieval.passages import parts, table_head
from kg.retrieval.ranking import Match, score_of
from kg.schema import MAX_HIT_WORDS, Chunk, Hit

W = dict(reach=1.6, same=0.5, child=0.0, bridge=20, max=400, mass=0.6, dup=0.0, dupat=0.9, tiny=0.7)


@dataclass(slots=True)
class _Run:
    best: Match
    chunks: list[Chunk]

    @property
    def words(self) -> int:
        return sum(len(chunk.text.split()) for chunk in self.chunks)


def merge(index: Index, matches: dict[str, Match], scores: np.ndarray) -> list[Hit]:
    runs, used, shown = [], set[str](), set[str]()

    def score(chunk: Chunk) -> float:
        return matches[chunk.chunk_id].score if chunk.chunk_id in matches else score_of(index, scores, chunk)

    for match in matches.values():
        if match.chunk.chunk_id in used or match.chunk.text_normalized in shown:
            continue
        run = _Run(match, [match.chunk])
        used.add(match.chunk.chunk_id)
        while offers := [offer for step in (1, -1) if (offer := _offer(index, run, step, used, score))]:
            _, step, chunks = max(offers, key=lambda offer: offer[0])
            run.chunks = [*run.chunks, *chunks] if step > 0 else [*reversed(chunks), *run.chunks]
            used.update(chunk.chunk_id for chunk in chunks)
        shown.update(chunk.text_normalized for chunk in run.chunks if len(chunk.text) > 200)
        runs.append(run)
    final = {}
    seen = []
    for run in runs:
        extra = sum(math.exp(min(0, score(c) - run.best.score)) for c in run.chunks if c is not run.best.chunk)
        rows = index.rows_of(run.best.chunk)
        v = index.vectors[rows.start]
        dup = max((float(v @ o) for o, s in seen[:10] if s != run.best.chunk.source), default=0)
        seen.append((v, run.best.chunk.source))
        final[id(run)] = run.best.score + W["mass"] * math.log1p(extra) - W["dup"] * max(0, dup - W["dupat"]) / (1 - W["dupat"]) - W["tiny"] * (run.words < 15)
    runs.sort(key=lambda run: -final[id(run)])
    return [_hit(index, run, scores) for run in runs]


def _offer(index: Index, run: _Run, step: int, used: set[str], score: Callable[[Chunk], float]) -> tuple[float, int, list[Chunk]] | None:
    """The next chunk on one side that is worth joining, with any few words that stand between."""
    edge = run.chunks[-1 if step > 0 else 0]
    passed: list[Chunk] = []
    words = 0
    while (chunk := index.beside(edge, step * (len(passed) + 1))) and words <= W["bridge"] and len(passed) < 3:
        alike = all(getattr(chunk, name) == getattr(edge, name) for name in ("doc_id", "doc_type", "section_type"))
        words += len(chunk.text.split())
        if chunk.chunk_id in used or not alike or run.words + words > W["max"]:
            break
        passed.append(chunk)
        later = chunk if step > 0 else edge
        reach = W["reach"] + W["same"] * (later.level == "paragraph") + W["child"] * (later.parent_chunk_id == (edge if step > 0 else chunk).chunk_id)
        if (margin := score(chunk) - run.best.score + reach) >= 0:
            return margin, step, passed
    return None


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
