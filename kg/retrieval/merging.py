"""Match small, return merged: matches that stand side by side in a file become one hit."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from kg.retrieval.concepts import summary_above
from kg.retrieval.index import Index
from kg.retrieval.passages import parts, table_head
from kg.retrieval.ranking import Match, score_of
from kg.schema import MAX_HIT_WORDS, Chunk, Hit

# A neighbour joins a hit if it scores within this of the hit's best chunk, and a little more within one section...
REACH, REACH_IN_SECTION = 1.6, 0.5
# ...and would itself be among the best so many words, or is nearly as good as that chunk.
WORTH_WORDS, NEARLY = 2600, 0.5
BRIDGE_WORDS = 20
# A hit gains from its other matching chunks, and loses for being a bare label.
SUPPORT, BARE_LABEL = 0.3, 0.7


@dataclass(slots=True)
class _Run:
    best: Match
    chunks: list[Chunk]
    words: int
    score: float = 0.0


class Merger:
    def __init__(self, index: Index, matches: dict[str, Match], scores: np.ndarray) -> None:
        self._index, self._matches, self._scores = index, matches, scores
        self._used: set[str] = set()
        self._shown: set[str] = set()
        words = itertools.accumulate(min(_words(match.chunk), 200) for match in matches.values())
        self._cut = min(
            m.score for m, total in zip(matches.values(), [0, *words], strict=False) if total <= WORTH_WORDS
        )

    def hits(self) -> list[Hit]:
        runs = [self._grown(match) for match in self._matches.values() if self._is_new(match.chunk)]
        return [_hit(self._index, run, self._scores) for run in sorted(runs, key=lambda run: -run.score)]

    def further_hits(self, matches: Iterable[Match], ceiling: float) -> list[Hit]:
        """Single chunks to follow `hits`, when more are asked for than the pool gave."""
        runs = [_Run(m, [m.chunk], _words(m.chunk), min(m.score, ceiling)) for m in matches if self._is_new(m.chunk)]
        return [_hit(self._index, run, self._scores) for run in runs]

    def _is_new(self, chunk: Chunk) -> bool:
        """Forms repeat whole notices word for word, and one copy is enough."""
        wording = f"{chunk.revision} {chunk.text_normalized}" if len(chunk.text) > 200 else chunk.chunk_id
        is_new = chunk.chunk_id not in self._used and wording not in self._shown
        self._shown.add(wording)
        return is_new

    def _score(self, chunk: Chunk) -> float:
        match = self._matches.get(chunk.chunk_id)
        return match.score if match else score_of(self._index, self._scores, chunk)

    def _grown(self, match: Match) -> _Run:
        run = _Run(match, [match.chunk], _words(match.chunk))
        self._used.add(match.chunk.chunk_id)
        if match.chunk.level == "reference":
            run.score = match.score
            return self._group(run) if match.via.direct else run
        while offers := [offer for step in (1, -1) if (offer := self._offer(run, step))]:
            _, step, chunks = max(offers, key=lambda offer: offer[0])
            run.chunks = [*run.chunks, *chunks] if step > 0 else [*reversed(chunks), *run.chunks]
            run.words += sum(map(_words, chunks))
            self._used.update(chunk.chunk_id for chunk in chunks)
        others = sum(
            math.exp(min(0, self._score(chunk) - match.score)) for chunk in run.chunks if chunk is not match.chunk
        )
        run.score = match.score + SUPPORT * math.log1p(others) - BARE_LABEL * (run.words < 15)
        return run

    def _group(self, run: _Run) -> _Run:
        """Bibliography entries are indexed under the first of their group."""
        while (chunk := self._index.beside(run.chunks[-1], 1)) and chunk.role == "grouped":
            if run.words + _words(chunk) > MAX_HIT_WORDS or chunk.chunk_id in self._used:
                break
            run.chunks.append(chunk)
            run.words += _words(chunk)
            self._used.add(chunk.chunk_id)
        return run

    def _offer(self, run: _Run, step: int) -> tuple[float, int, list[Chunk]] | None:
        """The next chunk on one side that is worth joining, with any few words that stand between."""
        edge = run.chunks[-1 if step > 0 else 0]
        passed: list[Chunk] = []
        words = 0
        while (
            words <= BRIDGE_WORDS and len(passed) < 3 and (chunk := self._index.beside(edge, step * (len(passed) + 1)))
        ):
            words += _words(chunk)
            alike = _belonging(chunk) == _belonging(edge)
            ruled_out = bool(self._index.rows_of(chunk)) and self._score(chunk) == -math.inf
            if (
                chunk.chunk_id in self._used
                or chunk.level == "reference"
                or not alike
                or ruled_out
                or run.words + words > MAX_HIT_WORDS
            ):
                break
            passed.append(chunk)
            slack = REACH_IN_SECTION * ((chunk if step > 0 else edge).level == "paragraph")
            least = max(run.best.score - REACH - slack, min(self._cut, run.best.score - NEARLY) - 0.6 * slack)
            if (margin := self._score(chunk) - least) >= 0:
                return margin, step, passed
        return None


def _belonging(chunk: Chunk) -> tuple[object, ...]:
    """A hit stays within one record, or within what one author wrote in one post."""
    within = (chunk.attributes.get(name) for name in ("record_id", "post_number", "author"))
    return chunk.doc_id, chunk.doc_type, chunk.section_type, chunk.role == "quote", *within


def _parent_text(index: Index, first: Chunk) -> str:
    parent = index.chunk(first.parent_chunk_id or "")
    return parent.text if parent and parent.depth and parent.level != "table" else ""


def _words(chunk: Chunk) -> int:
    return len(chunk.text.split())


def _hit(index: Index, run: _Run, scores: np.ndarray) -> Hit:
    best = run.best.chunk
    text = _joined(run.chunks) if run.words <= MAX_HIT_WORDS else _matching_rows(index, best, scores)
    entry, summary = index.entry_of(best), summary_above(index, best)
    facts = {
        name: value
        for name, value in (entry.root.attributes | best.attributes).items()
        if name not in ("abstract", "generated_context", "generated_questions")
    }
    for name, chunks in (
        ("speaker", run.chunks),
        ("time", run.chunks),
        ("line_start", run.chunks),
        ("line_end", run.chunks[::-1]),
    ):
        facts |= next(({name: chunk.attributes[name]} for chunk in chunks if name in chunk.attributes), {})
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
        score=round(run.score, 4),
        chunk_ids=[chunk.chunk_id for chunk in run.chunks],
        via=run.best.via,
        section_type=best.section_type,
        metadata=facts | entry.files[entry.root.source].metadata,
        summary=summary.text if summary else "",
        parent_text=_parent_text(index, run.chunks[0]),
    )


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
