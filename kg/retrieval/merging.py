"""Match small, return merged: matches that stand side by side in a file become one hit."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from kg.family import family_of
from kg.retrieval import weights
from kg.retrieval.ranking import Match, score_of
from kg.retrieval.twins import Twins
from kg.schema import MAX_HIT_WORDS, Chunk
from kg.store.index import Index
from kg.text.tables import table_words


@dataclass(slots=True)
class Run:
    best: Match
    chunks: list[Chunk]
    words: int
    score: float = 0.0


class Merger:
    def __init__(self, index: Index, matches: dict[str, Match], scores: np.ndarray, twins: Twins) -> None:
        self._index, self._matches, self._scores, self._twins = index, matches, scores, twins
        self._shown: set[int | str] = set()
        words = itertools.accumulate(min(words_in(match.chunk), 200) for match in matches.values())
        self._cut = min(
            m.score for m, total in zip(matches.values(), [0, *words], strict=False) if total <= weights.MERGE_TOP_WORDS
        )

    def runs(self) -> list[Run]:
        runs = [self._grown(match) for match in self._matches.values() if self._claim(match.chunk)]
        return sorted(runs, key=lambda run: -run.score)

    def further_runs(self, matches: Iterable[Match], ceiling: float) -> list[Run]:
        """Single chunks to follow `runs`, when more are asked for than the pool gave."""
        return [Run(m, [m.chunk], words_in(m.chunk), min(m.score, ceiling)) for m in matches if self._claim(m.chunk)]

    def _claim(self, chunk: Chunk) -> bool:
        """Mark a chunk as shown. False if it, or a twin of it, already is."""
        key = self._twins.key(chunk)
        is_new = key not in self._shown
        self._shown.add(key)
        return is_new

    def _score(self, chunk: Chunk) -> float:
        match = self._matches.get(chunk.chunk_id)
        return match.score if match else score_of(self._index, self._scores, chunk)

    def _grown(self, match: Match) -> Run:
        run = Run(match, [match.chunk], words_in(match.chunk))
        if match.chunk.level == "reference":
            run.score = match.score
            return self._group(run) if match.via.direct else run
        while offers := [offer for step in (1, -1) if (offer := self._offer(run, step))]:
            _, step, chunks = max(offers, key=lambda offer: offer[0])
            run.chunks = [*run.chunks, *chunks] if step > 0 else [*reversed(chunks), *run.chunks]
            run.words += sum(map(words_in, chunks))
            self._shown.update(map(self._twins.key, chunks))
        others = sum(
            math.exp(min(0, self._score(chunk) - match.score)) for chunk in run.chunks if chunk is not match.chunk
        )
        penalty = weights.BARE_LABEL_PENALTY if run.words < 15 else 0
        run.score = match.score + weights.SUPPORT_GAIN * math.log1p(others) - penalty
        return run

    def _group(self, run: Run) -> Run:
        """Bibliography entries are indexed under the first of their group."""
        while (chunk := self._index.beside(run.chunks[-1], 1)) and chunk.role == "grouped":
            if run.words + words_in(chunk) > MAX_HIT_WORDS or not self._claim(chunk):
                break
            run.chunks.append(chunk)
            run.words += words_in(chunk)
        return run

    def _offer(self, run: Run, step: int) -> tuple[float, int, list[Chunk]] | None:
        """The next chunk on one side that is worth joining, with any few words that stand between."""
        edge = run.chunks[-1 if step > 0 else 0]
        passed: list[Chunk] = []
        words = 0
        for distance in (1, 2, 3):
            if words > weights.BRIDGE_WORDS or not (chunk := self._index.beside(edge, step * distance)):
                break
            words += words_in(chunk)
            alike = _belonging(chunk) == _belonging(edge)
            ruled_out = bool(self._index.rows_of(chunk)) and self._score(chunk) == -math.inf
            is_taken = self._twins.key(chunk) in self._shown
            if is_taken or ruled_out or not alike or chunk.level == "reference" or run.words + words > MAX_HIT_WORDS:
                break
            passed.append(chunk)
            slack = weights.MERGE_SLACK_IN_SECTION if (chunk if step > 0 else edge).level == "paragraph" else 0
            among_the_best = min(self._cut, run.best.score - weights.MERGE_SMALL_GAP) - 0.6 * slack
            least = max(run.best.score - weights.MERGE_GAP - slack, among_the_best)
            if (margin := self._score(chunk) - least) >= 0:
                return margin, step, passed
        return None


def _belonging(chunk: Chunk) -> tuple[object, ...]:
    """A hit stays within one thing of its file, such as a record, a form, or what one author wrote in one post."""
    within = map(chunk.attributes.get, family_of(chunk).parted_by)
    return chunk.doc_id, chunk.doc_type, chunk.section_type, chunk.role == "quote", *within


def words_in(chunk: Chunk) -> int:
    return int(table_words(chunk.text)) if chunk.level == "table" else len(chunk.text.split())
