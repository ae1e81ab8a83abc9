"""Run the questions under several configurations of the search."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from kg.errors import QueryError
from kg.evaluation.metrics import METRICS, Figure, figure, require_budget, score
from kg.evaluation.questions import Question, Retrieved
from kg.retrieval.search import OPTIONS, Options, Searcher
from kg.schema import Hit, Results

DEPTH = 40
ALWAYS: dict[str, dict[str, Any]] = {"default": {}, "no graph": {"expand": False}}

# A row of scores for each question.
Rows = list[dict[str, float]]


@dataclass(frozen=True, slots=True)
class Evaluation:
    """One configuration's figures."""

    name: str
    metrics: dict[str, Figure]
    found_by_type: dict[str, Figure]
    # The change in `found` from the default's, question by question.
    found_change: Figure
    p50_ms: int
    p95_ms: int
    # The ids of the questions that lack some evidence within the budget.
    misses: list[str]
    # Those of them whose evidence is not all in the library.
    unanswerable: list[str]


def compare(
    questions: list[Question],
    absent: list[str],
    configurations: Mapping[str, Mapping[str, Any]],
    budget: int,
    search: Callable[..., Results],
    forget: Callable[[], None],
) -> list[Evaluation]:
    """`forget` empties the models' caches, so that no configuration is timed on another's work."""
    chosen = {**ALWAYS, **configurations, **ALWAYS}
    if unknown := {name for options in chosen.values() for name in options} - {*OPTIONS, "where", "rewrite", "hyde"}:
        raise QueryError(f"Search has no option {min(unknown)!r}; use any of: {', '.join(OPTIONS)}.")
    require_budget(budget)
    for options in chosen.values():
        search("warm up", DEPTH, **options)
    evaluations: list[Evaluation] = []
    default: Rows = []
    for name, options in chosen.items():
        forget()
        rows, seconds = [], []
        for question in questions:
            started = time.perf_counter()
            hits = search(question.query, DEPTH, **options)
            seconds.append(time.perf_counter() - started)
            rows.append(score(question, retrieved(hits), budget))
        default = default or rows
        evaluations.append(_summed(name, questions, rows, default, seconds, absent))
    return evaluations


def retrieved(hits: Iterable[Hit]) -> list[Retrieved]:
    return [Retrieved(hit.source, hit.text, hit.section_type, str(hit.metadata.get("record_id", ""))) for hit in hits]


def scores_of(searcher: Searcher, questions: list[Question], budget: int) -> Rows:
    """Of the default search."""
    searches = (searcher.search([question.query], DEPTH, {}, Options()) for question in questions)
    return [score(question, retrieved(hits), budget) for question, hits in zip(questions, searches, strict=True)]


def _summed(
    name: str, questions: list[Question], rows: Rows, default: Rows, seconds: list[float], absent: list[str]
) -> Evaluation:
    scored = list(zip(questions, rows, strict=True))
    metrics = {metric: figure([row[metric] for row in rows]) for metric in METRICS}
    if coverage := [row["recall@10"] for question, row in scored if question.type == "concept"]:
        metrics["concept_coverage"] = figure(coverage)
    kinds = sorted({question.type for question in questions} - {""})
    p50, p95 = (round(1000 * float(value)) for value in np.quantile(seconds, [0.5, 0.95]))
    by_type = {kind: figure([row["found"] for question, row in scored if question.type == kind]) for kind in kinds}
    change = figure([row["found"] - usual["found"] for row, usual in zip(rows, default, strict=True)])
    misses = [question.id for question, row in scored if not row["complete"]]
    return Evaluation(name, metrics, by_type, change, p50, p95, misses, absent)
