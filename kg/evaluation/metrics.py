"""Score one ranking, and sum up many with confidence intervals."""

import math
from dataclasses import dataclass, replace

import numpy as np

from kg.errors import QueryError
from kg.evaluation.questions import Evidence, Question, Retrieved

METRICS = ("found", "complete", "mrr", "recall@5", "recall@10", "precision@5", "ndcg@10")
_RESAMPLES = 2000


@dataclass(frozen=True, slots=True)
class Figure:
    """A mean over the questions, and its 95% bootstrap interval."""

    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.mean:.3f} ({self.low:.2f} to {self.high:.2f})"


def require_budget(budget: int) -> None:
    if budget < 1:
        raise QueryError(f"The budget is {budget}; give 1 word or more.")


def figure(values: list[float]) -> Figure:
    means = np.random.default_rng(0).choice(values, (_RESAMPLES, len(values))).mean(axis=1)
    return Figure(*(round(float(value), 4) for value in (np.mean(values), *np.quantile(means, [0.025, 0.975]))))


def score(question: Question, passages: list[Retrieved], budget: int) -> dict[str, float]:
    needs, read = question.evidence, _first_words(passages, budget)
    if all(option.record_id for need in needs for option in need):
        # Records are judged whole, so each is ranked once.
        passages = [replace(passages[0], record_id=name) for name in dict.fromkeys(p.record_id for p in passages)]
    top = passages[:10]
    ranks = [next((at for at, passage in enumerate(top, 1) if _meets(need, passage)), math.inf) for need in needs]
    met = [any(_meets(need, passage) for passage in read) for need in needs]
    recalls = [sum(rank <= depth for rank in ranks) / len(needs) for depth in (5, 10)]
    precision = sum(any(_meets(need, passage) for need in needs) for passage in top[:5]) / 5
    ndcg = _ndcg(ranks, [need[0].grade for need in needs])
    values = sum(met) / len(needs), float(all(met)), 1 / min(ranks), *recalls, precision, ndcg
    return dict(zip(METRICS, values, strict=True))


def _meets(need: list[Evidence], passage: Retrieved) -> bool:
    return any(option.is_in(passage) for option in need)


def _first_words(passages: list[Retrieved], budget: int) -> list[Retrieved]:
    read = []
    for passage in passages:
        if words := passage.text.split()[:budget]:
            read.append(replace(passage, text=" ".join(words)))
            budget -= len(words)
    return read


def _ndcg(ranks: list[float], grades: list[float]) -> float:
    """One passage that meets several needs counts once, in the ideal ranking too."""
    graded = sorted(zip(grades, ranks, strict=True))
    gains = {rank: grade for grade, rank in graded if rank < math.inf}
    ideal = sorted([*gains.values(), *(grade for grade, rank in graded if rank == math.inf)], reverse=True)[:10]
    gained = sum(grade / math.log2(rank + 1) for rank, grade in gains.items())
    return gained / sum(grade / math.log2(rank + 1) for rank, grade in enumerate(ideal, 1))
