"""Try chunk sizes and overlaps on a library's own files, without changing the store."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import bm25s  # type: ignore[import-untyped]
import numpy as np

from kg.errors import QueryError, UnreadableFileError
from kg.evaluation.metrics import METRICS, Figure, figure, require_budget, score
from kg.evaluation.questions import Question, Retrieved
from kg.extraction.blocks import Outline
from kg.extraction.chunker import Chunker, Chunking
from kg.family import Families
from kg.ingest.files import read_source
from kg.ingest.reading import read_outline
from kg.models.embedder import Embedder
from kg.retrieval.ranking import best_rows
from kg.retrieval.search import Searcher
from kg.store.passages import parts, passages
from kg.text.terms import terms

_DEPTH = 60

# Passages to a row of scores for each question.
Scorer = Callable[[list[str]], Iterable[np.ndarray]]


@dataclass(frozen=True, slots=True)
class Trial:
    chunk_size: int
    chunk_overlap: int
    passages: int
    metrics: dict[str, Figure]


def tune(
    searcher: Searcher, questions: list[Question], sizes: Sequence[int] | None, overlaps: Sequence[int] | None,
    budget: int, *, by_embedder: bool, password: str | None,
) -> list[Trial]:  # fmt: skip
    """Best first: by the evidence found within the budget, then by NDCG."""
    sizes, overlaps, embedder = sizes or (Chunking().size, 256, 512, 1024), overlaps or (0, 50, 100), searcher.embedder
    grid = [Chunking(size, overlap) for size in sizes for overlap in overlaps if overlap < size]
    if not grid:
        raise QueryError("No overlap is under a size; give a smaller overlap.")
    require_budget(budget)
    paths = [entry.root.source for entry in searcher.index.entries.values()]
    outlines = {path: _outline(Path(path), searcher.families, password) for path in paths}
    count, queries = functools.cache(embedder.count), [question.query for question in questions]
    scorer = _by_vectors(embedder, queries) if by_embedder else _by_words(queries)
    trials = []
    for chunking in grid:
        indexed, shown = [], []
        for path, outline in outlines.items():
            for chunk in Chunker(outline, count, chunking).chunks:
                for text, part in zip(passages(chunk), parts(chunk), strict=False):
                    indexed.append(text)
                    shown.append(Retrieved(path, part, chunk.section_type, chunk.attributes.get("record_id", "")))
        ranked = ([shown[row] for row in best_rows(scores, _DEPTH)] for scores in scorer(indexed))
        rows = [score(question, found, budget) for question, found in zip(questions, ranked, strict=True)]
        metrics = {metric: figure([row[metric] for row in rows]) for metric in METRICS}
        trials.append(Trial(chunking.size, chunking.overlap, len(indexed), metrics))
    return sorted(trials, key=lambda trial: (-trial.metrics["found"].mean, -trial.metrics["ndcg@10"].mean))


def _outline(path: Path, families: Families, password: str | None) -> Outline:
    try:
        return read_outline(read_source(path, password), families)[0]
    except UnreadableFileError as error:
        raise UnreadableFileError(f"Tuning reads the library's files again. {path}: {error}.") from error


def _by_words(queries: list[str]) -> Scorer:
    # Most passages are the same from one trial to the next.
    stems = functools.cache(terms)

    def scores(texts: list[str]) -> Iterable[np.ndarray]:
        index = bm25s.BM25()
        index.index([stems(text) for text in texts], show_progress=False)
        return (index.get_scores(stems(query) or [""]) for query in queries)

    return scores


def _by_vectors(embedder: Embedder, queries: list[str]) -> Scorer:
    asked, known = embedder.queries(queries), dict[str, np.ndarray]()

    def scores(texts: list[str]) -> Iterable[np.ndarray]:
        new = [text for text in dict.fromkeys(texts) if text not in known]
        known.update(zip(new, embedder.passages(new), strict=True))
        return list(asked @ np.array([known[text] for text in texts]).T)

    return scores
