"""The learned models of a search: which candidates are needed, and whether the library holds an answer.

Their weights are in ranker.json, which tools/fit_ranker.py writes.
"""

import functools
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from kg.retrieval.merging import Costs

WEIGHTS = Path(__file__).with_name("ranker.json")


@dataclass(frozen=True, slots=True)
class Network:
    """Logistic regression over named features, with a layer of ReLU units beside it that may be empty."""

    names: list[str]
    # A row for each feature, and a last for the bias. The first column is the regression's, and the others are units.
    weights: np.ndarray
    # What each unit adds to the log odds.
    outputs: np.ndarray

    def chances(self, features: Mapping[str, Any], count: int = 1) -> np.ndarray:
        sums = matrix_of(features, self.names, count) @ self.weights[:-1] + self.weights[-1]
        log_odds = sums[:, 0] + np.maximum(sums[:, 1:], 0) @ self.outputs
        return np.asarray(1 / (1 + np.exp(-log_odds.clip(-30, 30))))

    def to_json(self) -> dict[str, Any]:
        rows = zip([*self.names, "bias"], self.weights.round(4).tolist(), strict=True)
        return {"weights": dict(rows), "outputs": self.outputs.round(4).tolist()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(
            list(stored["weights"])[:-1], np.array(list(stored["weights"].values())), np.array(stored["outputs"])
        )


@dataclass(frozen=True, slots=True)
class Ranker:
    needed: Network
    costs: Costs
    # One for each kind of library that confidence.py tells apart.
    answered: dict[str, Network]

    def to_json(self) -> dict[str, Any]:
        answered = {kind: network.to_json() for kind, network in self.answered.items()}
        return {"costs": asdict(self.costs), "needed": self.needed.to_json(), "answered": answered}


@functools.cache
def shipped_ranker() -> Ranker:
    stored = json.loads(WEIGHTS.read_text(encoding="utf-8"))
    answered = {kind: Network.from_json(network) for kind, network in stored["answered"].items()}
    return Ranker(Network.from_json(stored["needed"]), Costs(**stored["costs"]), answered)


def matrix_of(features: Mapping[str, Any], names: list[str], count: int) -> np.ndarray:
    """A column for each name. One that is absent is 0."""
    matrix = np.zeros((count, len(names)))
    for column, name in enumerate(names):
        matrix[:, column] = features.get(name, 0)
    return matrix
