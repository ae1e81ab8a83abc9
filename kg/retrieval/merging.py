"""Choose hits by the chance that they are needed for each of their words. Neighbours in a file become one hit."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from kg.family import family_of
from kg.models.embedder import unit
from kg.retrieval.candidates import Candidate
from kg.retrieval.matching import score_of
from kg.retrieval.twins import Twins
from kg.schema import BUDGET_WORDS, MAX_HIT_WORDS, Chunk
from kg.store.index import Index
from kg.text.tables import table_words

# So many words that are not needed may stand between two chunks of a hit.
_BRIDGE_WORDS = 20


@dataclass(frozen=True, slots=True)
class Costs:
    """These are fitted with the ranker."""

    # What a reader pays for one more hit, in words.
    hit: float
    # A neighbour joins a hit if its chance per word is this many times that of the last chunk to fit the usual budget,
    join: float
    # and at least this share of the hit's own. The second is for a chunk of another section.
    join_share: float
    join_share_across: float
    # The share of its chance that a chunk loses for saying the same as an earlier hit, and from what cosine.
    restatement: float
    restated_from: float


@dataclass(slots=True)
class Run:
    best: Candidate
    chunks: list[Chunk]
    words: int
    # How many of its chunks are expected to be needed.
    chance: float = 0.0
    score: float = 0.0


class Merger:
    def __init__(
        self, index: Index, candidates: list[Candidate], scores: np.ndarray, twins: Twins, costs: Costs, most_words: int
    ) -> None:
        self._most_words = most_words
        self._index, self._scores, self._twins, self._costs = index, scores, twins, costs
        self._candidates, self._shown = candidates, set[int | str]()
        self._words = np.array([_shown_words(candidate.chunk) for candidate in candidates])
        self._chances = self._without_restatements()
        self._at = {candidate.chunk.chunk_id: at for at, candidate in enumerate(candidates)}
        densities = self._chances / self._words
        order = np.argsort(-densities, kind="stable")
        # All of a small library would fit the budget, and then anything would join.
        last = np.cumsum(self._words[order]).searchsorted(min(BUDGET_WORDS, self._words.sum() / 4))
        self._least_density = costs.join * densities[order[last]]

    def _without_restatements(self) -> np.ndarray:
        chances, costs = np.array([candidate.chance for candidate in self._candidates]), self._costs
        vectors = unit(self._index.vectors[[c.row for c in self._candidates]] - self._index.mean_vector)
        alike = np.clip((vectors @ vectors.T - costs.restated_from) / (1 - costs.restated_from), 0, 1)
        parents = np.unique([c.chunk.parent_chunk_id or "" for c in self._candidates], return_inverse=True)[1]
        restated = (alike * (chances > chances[:, None]) * (parents != parents[:, None])).max(axis=1)
        return np.asarray(chances * (1 - costs.restatement * restated))

    def runs(self) -> list[Run]:
        order = np.argsort(-self._chances / (self._words + self._costs.hit), kind="stable").tolist()
        runs = [self._grown(at) for at in order if self._claim(self._candidates[at].chunk)]
        return sorted(runs, key=lambda run: -run.score)

    def further_runs(self, candidates: Iterable[Candidate]) -> list[Run]:
        """Single chunks to follow `runs`, when more are asked for than the ranker saw."""
        return [Run(other, [other.chunk], words_in(other.chunk)) for other in candidates if self._claim(other.chunk)]

    def _claim(self, chunk: Chunk) -> bool:
        """Mark a chunk as shown. False if it, or a twin of it, already is."""
        key = self._twins.key(chunk)
        is_new = key not in self._shown
        self._shown.add(key)
        return is_new

    def _chance(self, chunk: Chunk) -> float:
        return float(self._chances[self._at[chunk.chunk_id]]) if chunk.chunk_id in self._at else 0.0

    def _grown(self, at: int) -> Run:
        best = self._candidates[at]
        run = Run(best, [best.chunk], words_in(best.chunk), float(self._chances[at]))
        if best.chunk.level == "reference" and best.via.direct:
            self._add_group(run)
        while best.chunk.level != "reference" and (
            offers := list(filter(None, (self._offer(run, s) for s in (1, -1))))
        ):
            _, step, chunks = max(offers, key=lambda offer: offer[0])
            run.chunks = [*run.chunks, *chunks] if step > 0 else [*reversed(chunks), *run.chunks]
            run.words += sum(map(words_in, chunks))
            run.chance += sum(map(self._chance, chunks))
            self._shown.update(map(self._twins.key, chunks))
        words = run.words if len(run.chunks) > 1 else int(self._words[at])
        run.score = run.chance * self._costs.hit / (words + self._costs.hit)
        return run

    def _add_group(self, run: Run) -> None:
        """Bibliography entries are indexed under the first of their group."""
        while (chunk := self._index.beside(run.chunks[-1], 1)) and chunk.role == "grouped":
            if run.words + words_in(chunk) > MAX_HIT_WORDS or not self._claim(chunk):
                break
            run.chunks.append(chunk)
            run.words += words_in(chunk)

    def _offer(self, run: Run, step: int) -> tuple[float, int, list[Chunk]] | None:
        """The next chunk on one side that is worth joining, with any few words that stand between."""
        edge = run.chunks[-1 if step > 0 else 0]
        passed: list[Chunk] = []
        words = 0
        for distance in (1, 2, 3):
            if words > _BRIDGE_WORDS or not (chunk := self._index.beside(edge, step * distance)):
                break
            words += words_in(chunk)
            alike = _belonging(chunk) == _belonging(edge)
            ruled_out = bool(self._index.rows_of(chunk)) and score_of(self._index, self._scores, chunk) == -np.inf
            is_taken = self._twins.key(chunk) in self._shown
            if is_taken or ruled_out or not alike or chunk.level == "reference" or run.words + words > self._most_words:
                break
            passed.append(chunk)
            density = self._chance(chunk) / max(words, 1)
            share = self._costs.join_share if _in_one_section(chunk, run.best.chunk) else self._costs.join_share_across
            if density >= max(self._least_density, share * run.chance / max(run.words, 1)):
                return density, step, passed
        return None


def _in_one_section(one: Chunk, other: Chunk) -> bool:
    """Whether the headings of one lead on to those of the other."""
    paths = ([*chunk.breadcrumb, *filter(None, [chunk.title])] for chunk in (one, other))
    return all(left == right for left, right in zip(*paths, strict=False))


def _belonging(chunk: Chunk) -> tuple[object, ...]:
    """A hit stays within one thing of its file, such as a record, a form, or what one author wrote in one post."""
    within = map(chunk.attributes.get, family_of(chunk).parted_by)
    return chunk.doc_id, chunk.doc_type, chunk.section_type, chunk.role == "quote", *within


def _shown_words(chunk: Chunk) -> int:
    """Of a long table or block of code, a hit has only a part."""
    return max(words, 1) if (words := words_in(chunk)) <= MAX_HIT_WORDS else MAX_HIT_WORDS // 2


def words_in(chunk: Chunk) -> int:
    return int(table_words(chunk.text)) if chunk.level == "table" else len(chunk.text.split())
