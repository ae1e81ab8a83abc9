"""What a user may choose about the pairs and the training. Nothing here loads a model."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

from kg.errors import QueryError
from kg.models import DEFAULT_WRITER

Kind = Literal["question", "concept_question", "neighbour", "same_field", "parent", "concept_source"]
NegativeKind = Literal["distant", "near", "same_topic"]
Sides = Literal["query", "both"]
Loss = Literal["contrastive", "triplet"]

KINDS: tuple[Kind, ...] = get_args(Kind)
NEGATIVE_KINDS: tuple[NegativeKind, ...] = get_args(NegativeKind)
MIXES: dict[str, dict[str, float]] = {
    "default": dict(zip(KINDS, (85, 5, 4, 2, 2, 2), strict=True)),
    "graph": dict(zip(KINDS, (30, 15, 25, 10, 10, 10), strict=True)),
    "questions": {"question": 100},
}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """docs/training.md explains each setting."""

    sides: Sides | None = None
    mix: str | Mapping[str, float] = "default"
    negatives: Collection[str] = ("distant", "near")
    writer: str | None = DEFAULT_WRITER
    size: int = 20_000
    seed: int = 0
    loss: Loss = "contrastive"
    epochs: int = 2
    learning_rate: float | None = None
    minutes: float = 15.0
    shares: dict[str, float] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        _require_among("mix", [self.mix] if isinstance(self.mix, str) else [], MIXES)
        mix = MIXES[self.mix] if isinstance(self.mix, str) else self.mix
        _require_among("kind of pair", mix, KINDS)
        _require_among("kind of negative", self.negatives, NEGATIVE_KINDS)
        _require_among("loss", [self.loss], get_args(Loss))
        _require_among("choice of sides", [self.sides or "query"], get_args(Sides))
        if not all(0 <= share < math.inf for share in mix.values()) or not any(mix.values()):
            raise QueryError("The shares of the mix must be 0 or more, and one of them above 0.")
        for name in ("size", "epochs", "learning_rate", "minutes"):
            if getattr(self, name) is not None and not getattr(self, name) > 0:
                raise QueryError(f"{name} is {getattr(self, name)}; give a number above 0.")
        if not 0 <= self.seed < 2**32:
            raise QueryError(f"The seed is {self.seed}; give one from 0 to {2**32 - 1}.")
        object.__setattr__(self, "shares", {kind: share / sum(mix.values()) for kind, share in mix.items() if share})


def _require_among(what: str, given: Collection[str], known: Collection[str]) -> None:
    if unknown := set(given) - set(known):
        raise QueryError(f"There is no {what} {min(unknown)!r}; use one of: {', '.join(known)}.")
