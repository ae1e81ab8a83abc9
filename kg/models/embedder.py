"""Turn passages and queries into unit vectors with any sentence-transformers model."""

import ctypes
import functools
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from kg.models.adapter import Adapter
from kg.models.cache import Export, exported
from kg.models.runtime import Runtime, count_tokens

# Fewer passages than this are done on the CPU before torch would have loaded.
_WORTH_A_GPU = 256
_WORTH_A_BATCH = 64
# Bounds the memory that the tokens of a large file take.
_WINDOWS_AT_A_TIME = 4096

_gpu = threading.Lock()


class Embedder:
    # Whether a passage's vector changes with those around it, and so cannot be reused.
    depends_on_neighbours = False
    is_local = True

    def __init__(self, export: Export) -> None:
        self.export = export
        self._runtime = Runtime(self.export)
        self._on_gpu: Any = None
        self.query = functools.lru_cache(4096)(self._query)

    def check(self) -> None:
        """Raise now what would stop the model from embedding, before a store is tied to it."""

    def queries(self, texts: list[str]) -> np.ndarray:
        if len(texts) < _WORTH_A_BATCH:
            return np.array([self.query(text) for text in texts])
        return self._by_windows(texts, self.export.query_prompt, functools.partial(self._run, bulk=True))

    def passages(self, texts: list[str], progress: Callable[[int], None] | None = None) -> np.ndarray:
        def run(windows: list[str]) -> np.ndarray:
            if (self._on_gpu or len(windows) >= _WORTH_A_GPU) and _has_gpu():
                with _gpu:
                    outputs = self._run_on_gpu(windows)
                if progress:
                    progress(len(windows))
                return outputs
            return self._run(windows, bulk=True, progress=progress)

        return self._by_windows(texts, self.export.document_prompt, run)

    def _query(self, text: str, adapter: Adapter | None = None) -> np.ndarray:
        def run(windows: list[str]) -> np.ndarray:
            return self._runtime.run(self._runtime.encode(windows, truncate=True), bulk=False, adapter=adapter)

        return np.asarray(self._by_windows([text], self.export.query_prompt, run)[0])

    def _by_windows(self, texts: list[str], prompt: str, run: Callable[[list[str]], np.ndarray]) -> np.ndarray:
        """A text that is longer than the model's window is embedded window by window, and averaged."""
        reserved = self.count(prompt) if prompt else 0
        windows = [(row, window) for row, text in enumerate(texts) for window in self._runtime.windows(text, reserved)]
        outputs = unit(run([prompt + window for _, window in windows]))
        vectors = np.zeros((len(texts), outputs.shape[1]), np.float32)
        for (row, window), output in zip(windows, outputs, strict=True):
            vectors[row] += max(1, len(window)) * output
        return unit(vectors)

    def _run(self, windows: list[str], *, bulk: bool, progress: Callable[[int], None] | None = None) -> np.ndarray:
        groups = [windows[at : at + _WINDOWS_AT_A_TIME] for at in range(0, len(windows) or 1, _WINDOWS_AT_A_TIME)]
        encoded = (self._runtime.encode(group, truncate=True) for group in groups)
        return np.concatenate([self._runtime.run(encodings, bulk=bulk, progress=progress) for encodings in encoded])

    def count(self, text: str) -> int:
        return count_tokens(self._runtime.tokenizer, text)

    def similarity(self, left: list[str], right: list[str]) -> np.ndarray:
        """Cosines of short labels. Each is embedded alone, so that none depends on its batch."""
        cosines: np.ndarray = np.array(list(map(self.query, left))) @ np.array(list(map(self.query, right))).T
        return cosines

    def _run_on_gpu(self, texts: list[str]) -> np.ndarray:
        if self._on_gpu is None:
            from sentence_transformers import SentenceTransformer

            self._on_gpu = SentenceTransformer(self.export.name, device="cuda", model_kwargs={"dtype": "float32"})
        return np.asarray(self._on_gpu.encode(texts, prompt="", batch_size=64), np.float32)


_loaded: dict[Path, Embedder] = {}


def load_local_embedder(name: str) -> Embedder:
    """Libraries in one process share a model."""
    export = exported(name, "embed")
    return _loaded.setdefault(export.folder, Embedder(export))


def unit(vectors: np.ndarray) -> np.ndarray:
    scaled: np.ndarray = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled


@functools.cache
def _has_gpu() -> bool:
    """Ask the driver first, since asking torch takes seconds."""
    try:
        if ctypes.CDLL("libcuda.so.1").cuInit(0):
            return False
    except OSError:
        return False
    import torch

    return bool(torch.cuda.is_available())
