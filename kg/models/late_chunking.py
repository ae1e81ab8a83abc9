"""Late chunking: neighbouring passages are embedded in one window, and each is the mean of its own tokens."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from kg.errors import ModelError
from kg.models.embedder import Embedder, unit

_MOST_WINDOW_TOKENS = 2048


class LateEmbedder(Embedder):
    depends_on_neighbours = True

    @functools.cached_property
    def _model(self) -> Any:
        from sentence_transformers import SentenceTransformer

        name = self.export.name.removeprefix("late:")
        model = SentenceTransformer(name, model_kwargs={"dtype": "float32"})
        modules = list(model.children())
        if getattr(modules[1], "pooling_mode", None) != "mean" or any(hasattr(module, "linear") for module in modules):
            raise ModelError(f"Late chunking needs a mean-pooled model, and {name} is not; try intfloat/e5-small-v2.")
        return model

    def check(self) -> None:
        _ = self._model

    def passages(self, texts: list[str], progress: Callable[[int], None] | None = None) -> np.ndarray:
        room = min(self.export.max_tokens, _MOST_WINDOW_TOKENS) - self.count(self.export.document_prompt) - 4
        windows: list[list[str]] = []
        left = 0
        for text in texts:
            if (tokens := self.count(text) + 1) > left:
                windows.append([])
                left = room
            windows[-1].append(text)
            left -= tokens
        vectors = [np.zeros((0, self.export.dimension), np.float32)]
        for window in windows:
            # Alone in its window, a passage may also be longer than one.
            vectors.append(self._pooled(window) if len(window) > 1 else super().passages(window))
            if progress:
                progress(len(window))
        return np.concatenate(vectors)

    def _pooled(self, window: list[str]) -> np.ndarray:
        prompt = self.export.document_prompt
        whole = prompt + "\n".join(window)
        states = self._model.encode(whole, prompt="", output_value="token_embeddings").cpu().numpy()
        ends = np.array([end for _, end in self._runtime.encode([whole], truncate=False)[0].offsets])
        edges = itertools.accumulate((len(text) + 1 for text in window), initial=len(prompt))
        sums = [states[(start < ends) & (ends < end)].sum(axis=0) for start, end in itertools.pairwise(edges)]
        return unit(np.array(sums))
