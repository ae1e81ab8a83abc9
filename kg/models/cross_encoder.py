"""Score pairs of texts with a cross-encoder: a query and a passage, or a premise and a claim."""

import threading
from pathlib import Path

import numpy as np

from kg.forking import reset_after_fork
from kg.models.cache import Export, exported
from kg.models.runtime import Runtime

_REMEMBERED = 50_000

Pair = tuple[str, str]


class CrossEncoder:
    def __init__(self, export: Export) -> None:
        self.export = export
        self._runtime = Runtime(export)
        self._known: dict[Pair, np.ndarray] = {}
        self._mutex = threading.Lock()
        reset_after_fork(self)

    def after_fork(self) -> None:
        self._mutex = threading.Lock()

    def logits(self, pairs: list[Pair]) -> np.ndarray:
        """A row for each pair, and a column for each of the model's labels."""
        with self._mutex:
            if len(self._known) > _REMEMBERED:
                self._known.clear()
            if new := [pair for pair in dict.fromkeys(pairs) if pair not in self._known]:
                # Cut first, or the tokenizer would make every pairing of the two texts' further windows.
                cut = [(self._runtime.windows(first)[0], self._runtime.windows(second)[0]) for first, second in new]
                outputs = self._runtime.run_singly(self._runtime.encode(cut, truncate=True))
                self._known.update(zip(new, outputs, strict=True))
            return np.array([self._known[pair] for pair in pairs]).reshape(len(pairs), self.export.dimension)

    def scores(self, query: str, passages: list[str]) -> np.ndarray:
        return self.logits([(query, passage) for passage in passages])[:, 0]

    def forget(self) -> None:
        with self._mutex:
            self._known.clear()


_loaded: dict[Path, CrossEncoder] = {}


def load_cross_encoder(name: str) -> CrossEncoder:
    export = exported(name, "score")
    return _loaded.setdefault(export.folder, CrossEncoder(export))
