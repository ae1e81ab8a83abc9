"""Turn passages and queries into unit vectors with any sentence-transformers model."""

import ctypes
import functools
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from kg.models.cache import Export, exported
from kg.models.runtime import Runtime

# Fewer passages than this are done on the CPU before torch would have loaded.
_WORTH_A_GPU = 256
_WORTH_A_BATCH = 64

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
        encodings = self._runtime.encode([self.export.query_prompt + text for text in texts], truncate=True)
        return unit(self._runtime.run(encodings, bulk=True))

    def passages(self, texts: list[str], progress: Callable[[int], None] | None = None) -> np.ndarray:
        """A passage that is longer than the model's window is embedded window by window, and averaged."""
        encodings = self._runtime.encode([self.export.document_prompt + text for text in texts], truncate=True)
        windows = [
            (row, window) for row, encoding in enumerate(encodings) for window in (encoding, *encoding.overflowing)
        ]
        if (self._on_gpu or len(windows) >= _WORTH_A_GPU) and _has_gpu():
            with _gpu:
                outputs = self._run_on_gpu([self._runtime.tokenizer.decode(window.ids) for _, window in windows])
            if progress:
                progress(len(windows))
        else:
            outputs = self._runtime.run([window for _, window in windows], bulk=True, progress=progress)
        vectors = np.zeros((len(texts), self.export.dimension), np.float32)
        for (row, window), output in zip(windows, unit(outputs), strict=True):
            vectors[row] += len(window) * output
        return unit(vectors)

    def _query(self, text: str) -> np.ndarray:
        encodings = self._runtime.encode([self.export.query_prompt + text], truncate=True)
        vector: np.ndarray = unit(self._runtime.run(encodings, bulk=False))[0]
        return vector

    def count(self, text: str) -> int:
        return len(self._runtime.tokenizer.encode(text, add_special_tokens=False))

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
