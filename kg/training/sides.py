"""The two ways to tune an embedder: an adapter for its queries, or the whole model."""

import hashlib
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kg.errors import QueryError, writing_to
from kg.ingest import reembedding
from kg.models.adapter import ADAPTER_FILE, Adapter
from kg.models.catalog import load_embedder
from kg.models.embedder import Embedder
from kg.retrieval.search import Searcher, searcher_of
from kg.store.index import Index
from kg.store.properties import vectors_from
from kg.store.store import Store
from kg.training.batches import batches
from kg.training.corpus import Corpus
from kg.training.job import Job
from kg.training.pairs import Pairs
from kg.training.report import Training

CHECKPOINTS = ".checkpoints"
# The learning rates for an adapter and for a whole model.
_QUERY_RATE, _RATE = 1e-3, 1e-4
_TOO_FEW = "The library gives too few pairs to train on; add more documents, or widen the mix."


class Tuned(NamedTuple):
    # The search as it would be, and how to make it so.
    searcher: Searcher
    adopt: Callable[[], object]


def tune_query_side(store: Store, job: Job, before: Searcher, corpus: Corpus, pairs: Pairs, result: Training) -> Tuned:
    from kg.models.query_tuning import Example, Schedule, tune_queries

    index, recipe = corpus.index, job.recipe
    answers: dict[str, list[int]] = defaultdict(list)
    for pair in (pair for pair in pairs if pair.split == "train"):
        answers[pair.anchor] += index.rows_of(corpus.chunks[pair.positive_id])
    if len(answers) < 2 or index.size < 2:
        raise QueryError(_TOO_FEW)

    def on_step(step: int, steps: int, loss: float) -> None:
        result.steps, result.planned_steps, result.losses[step] = step, steps, round(loss, 4)
        job.progress(step / steps, "Training")

    # It goes on from the adapter that most of the answers are found through now.
    ((start, _),) = Counter(before.vectors.adapter_of(rows[0]) for rows in answers.values()).most_common(1)
    schedule = Schedule(recipe.epochs, recipe.learning_rate or _QUERY_RATE, recipe.seed, 60 * recipe.minutes)
    examples = list(itertools.starmap(Example, answers.items()))
    data = tune_queries(before.embedder.export, examples, index.vectors, schedule, start, on_step).to_bytes()
    with writing_to(job.output):
        (job.output / ADAPTER_FILE).write_bytes(data)
    adapter = Adapter.from_bytes(data)
    after = Searcher(index, before.families, before.embedder, before.code_embedder, adapter)
    return Tuned(after, lambda: reembedding.adopt_adapter(store, adapter))


def tune_both_sides(store: Store, job: Job, corpus: Corpus, pairs: Pairs, start: Embedder, result: Training) -> Tuned:
    from kg.models.finetuning import TrainingRun, finetune

    recipe, progress, rate = job.recipe, job.progress, job.recipe.learning_rate or _RATE
    planned = list(batches(corpus, [pair for pair in pairs if pair.split == "train"], recipe))
    if not any(any(row) for batch in planned for row in batch.rivals):
        raise QueryError(_TOO_FEW)

    def on_step(step: int, loss: float) -> None:
        result.losses[step] = round(loss, 4)
        progress(step / len(planned), "Training")

    plan = repr((start.export.identity, recipe.loss, rate, recipe.seed, planned))
    checkpoints = job.output / CHECKPOINTS / hashlib.sha256(plan.encode()).hexdigest()[:16]
    run = TrainingRun(recipe.loss, rate, recipe.seed, 60 * recipe.minutes, checkpoints, on_step)
    progress(0, "Training")
    with writing_to(job.output):
        result.planned_steps, result.steps = len(planned), finetune(start.export, planned, run, job.output)
    trained, index = load_embedder(str(job.output)), Index(corpus.index.snapshot)
    vectors = reembedding.embed_library(index, trained, {}, lambda done: progress(done, "Validating"))
    index.vectors = np.zeros((index.size, trained.export.dimension), np.float32)
    index.generated = [], index.vectors[:0]
    for name, chunk in corpus.chunks.items():
        rows, own = index.rows_of(chunk), vectors_from(vectors[name].vectors)
        index.vectors[rows.start : rows.stop] = np.resize(own, (len(rows), trained.export.dimension))
    after = Searcher(index, store.families, trained, searcher_of(store, index).code_embedder)
    return Tuned(after, lambda: reembedding.adopt(store, trained, progress, dict(vectors.values())))
