"""Try chunk sizes and overlaps: index the library's files in a temporary store, and score the search on that."""

import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kg.errors import QueryError, UnreadableFileError
from kg.evaluation.comparison import scores_of
from kg.evaluation.metrics import METRICS, Figure, figure, require_budget
from kg.evaluation.questions import Question
from kg.extraction.chunker import Chunking
from kg.ingest.changes import Given
from kg.ingest.report import AddError
from kg.ingest.run import add
from kg.retrieval.search import Searcher, searcher_of
from kg.schema import PathLike, Progress, Stated, no_progress
from kg.store.generated import ConceptChange
from kg.store.index import Index
from kg.store.location import locate
from kg.store.store import Store


@dataclass(frozen=True, slots=True)
class Trial:
    chunk_size: int
    chunk_overlap: int
    passages: int
    metrics: dict[str, Figure]


def chunkings(sizes: Sequence[int] | None, overlaps: Sequence[int] | None) -> list[Chunking]:
    sizes, overlaps = sizes or (Chunking().size, 256, 512, 1024), overlaps or (0, 50, 100)
    if not (grid := [Chunking(size, overlap) for size in sizes for overlap in overlaps if overlap < size]):
        raise QueryError("No size is above an overlap; give a larger size or a smaller overlap.")
    return grid


def tune(
    store: Store, questions: list[Question], grid: list[Chunking], budget: int, *, may_spend: bool,
    password: str | None, progress: Progress,
) -> list[Trial]:  # fmt: skip
    """Best first: by the evidence found within the budget, then by NDCG. In a tie, the library's own setting wins."""
    require_budget(budget)
    real = store.read(lambda index: searcher_of(store, index))
    if not (real.is_local or may_spend):
        raise QueryError(
            "Tuning embeds the library again, and its embedder is a paid service; add --embed to allow it."
        )
    models = (model.export.name if model else None for model in (real.embedder, real.code_embedder))
    trials = []
    with tempfile.TemporaryDirectory(prefix="kg-") as folder:
        # Concepts take no part in the default search. Text that a setting leaves as it was keeps its vector.
        trial = Store(locate(Path(folder) / "trial.kg"), store.families, lambda *_: ConceptChange([], [], {}), *models)
        try:
            for done, chunking in enumerate(grid):
                progress(done / len(grid), f"Size {chunking.size}, overlap {chunking.overlap}")
                _index_like(real.index, trial, chunking, password)
                trials.append(_scored(trial, real, chunking, questions, budget))
        finally:
            trial.close()
    now = Given().chunking(real.index.record)

    def merit(one: Trial) -> tuple[float, float, bool]:
        return (
            one.metrics["found"].mean,
            one.metrics["ndcg@10"].mean,
            Chunking(one.chunk_size, one.chunk_overlap) == now,
        )

    return sorted(trials, key=merit, reverse=True)


def _index_like(real: Index, trial: Store, chunking: Chunking, password: str | None) -> None:
    by_identity: dict[Stated, list[PathLike]] = defaultdict(list)
    for entry in real.entries.values():
        for path, file in entry.files.items():
            by_identity[file.stated].append(path)
    try:
        for stated, paths in by_identity.items():
            given = Given(None, stated._asdict(), False, chunking.size, chunking.overlap)
            add(trial, paths, given, password, no_progress, None)
    except AddError as error:
        raise UnreadableFileError(f"Tuning reads the library's files again. {error}") from error
    if real.record.glossary:
        with trial.writing():
            trial.connection.update_record(glossary=real.record.glossary)


def _scored(trial: Store, real: Searcher, chunking: Chunking, questions: list[Question], budget: int) -> Trial:
    with trial.frozen() as index:
        searcher = Searcher(index, real.families, real.embedder, real.code_embedder, real.adapter)
        rows = scores_of(searcher, questions, budget)
    metrics = {metric: figure([row[metric] for row in rows]) for metric in METRICS}
    return Trial(chunking.size, chunking.overlap, index.size, metrics)
