"""From a model's name to the model. A prefix chooses a service or a method; any other name is a local model."""

import functools
from dataclasses import replace
from typing import Protocol

import numpy as np

from kg.models.cache import exported, model_name
from kg.models.cross_encoder import load_cross_encoder
from kg.models.embedder import Embedder, load_local_embedder


class Reranker(Protocol):
    def scores(self, query: str, passages: list[str]) -> np.ndarray: ...
    def forget(self) -> None: ...


def load_embedder(name: str) -> Embedder:
    kind, _, model = name.partition(":")
    if kind in ("voyage", "gemini"):
        from kg.models.hosted import GeminiEmbedder, VoyageEmbedder

        return VoyageEmbedder(name) if kind == "voyage" else GeminiEmbedder(name)
    if kind == "late":
        from kg.models.late_chunking import LateEmbedder

        export = exported(model_name(model), "embed")
        return LateEmbedder(replace(export, name=f"late:{export.name}", identity=f"late:{export.identity}"))
    return load_local_embedder(name)


@functools.cache
def load_reranker(name: str) -> Reranker:
    kind, _, model = name.partition(":")
    if kind == "voyage":
        from kg.models.hosted import VoyageReranker

        return VoyageReranker(name)
    if kind == "colbert":
        from kg.models.colbert import Colbert

        return Colbert(model)
    return load_cross_encoder(model_name(name))
