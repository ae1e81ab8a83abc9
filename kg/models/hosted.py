"""Voyage's and Gemini's embedders, and Voyage's reranker. Naming one sends text to that service."""

import contextlib
import functools
import importlib
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from kg.errors import ModelError, install_hint
from kg.models import DEFAULT_EMBEDDER
from kg.models.adapter import Adapter
from kg.models.embedder import Embedder, load_local_embedder, unit

_TRIES = 5
# Voyage's scores run from 0 to 1, and the ranking expects a cross-encoder's spread.
_RERANK_SCALE = 12


class HostedEmbedder(Embedder):
    """Chunks are still measured, and labels matched, by the default local model."""

    is_local = False
    most_texts: ClassVar[int]
    # Under each service's limit on the tokens of a request, even at one token a byte.
    most_bytes: ClassVar[int] = 100_000

    def __init__(self, name: str) -> None:
        self._local, self.model = load_local_embedder(DEFAULT_EMBEDDER), name.partition(":")[2]
        super().__init__(replace(self._local.export, name=name, identity=name))

    def _send(self, texts: list[str], *, is_query: bool) -> list[list[float]]:
        raise NotImplementedError

    def passages(self, texts: list[str], progress: Callable[[int], None] | None = None) -> np.ndarray:
        return self._by_windows(texts, "", functools.partial(self._embed, progress=progress, is_query=False))

    def queries(self, texts: list[str]) -> np.ndarray:
        return self._by_windows(texts, "", functools.partial(self._embed, progress=None, is_query=True))

    def _query(self, text: str, adapter: Adapter | None = None) -> np.ndarray:
        return np.asarray(self.queries([text])[0])

    def similarity(self, left: list[str], right: list[str]) -> np.ndarray:
        return self._local.similarity(left, right)

    def _embed(self, texts: list[str], progress: Callable[[int], None] | None, *, is_query: bool) -> np.ndarray:
        batches: list[list[str]] = []
        size = 0
        for text in texts:
            size += len(text.encode())
            if not batches or len(batches[-1]) == self.most_texts or size > self.most_bytes:
                batches.append([])
                size = len(text.encode())
            batches[-1].append(text)
        vectors: list[list[float]] = []
        for batch in batches:
            with _calling(self.export.name):
                got = self._send(batch, is_query=is_query)
            if len(got) != len(batch):
                problem = f"{self.export.name} gave {len(got)} vectors for {len(batch)} texts"
                raise ModelError(f"{problem}; try another model.")
            vectors += got
            if progress:
                progress(len(batch))
        return unit(np.array(vectors, np.float32).reshape(len(texts), -1 if texts else 0))


class VoyageEmbedder(HostedEmbedder):
    most_texts = 1000

    def check(self) -> None:
        _voyage()

    def _send(self, texts: list[str], *, is_query: bool) -> list[list[float]]:
        role = "query" if is_query else "document"
        return list(_voyage().embed(texts, model=self.model, input_type=role, truncation=False).embeddings)


class GeminiEmbedder(HostedEmbedder):
    most_texts = 100

    def check(self) -> None:
        _ = self._client

    @functools.cached_property
    def _client(self) -> Any:
        genai = _sdk("google.genai", "gemini", "GEMINI_API_KEY")
        options: dict[str, Any] = {"retry_options": {"attempts": _TRIES}, "base_url": os.environ.get("KG_GEMINI_URL")}
        # A redirect would carry the key to another host.
        options["client_args"] = {"follow_redirects": False}
        return genai.Client(api_key=os.environ["GEMINI_API_KEY"], vertexai=False, http_options=options)

    def _send(self, texts: list[str], *, is_query: bool) -> list[list[float]]:
        # A plain list of strings would be embedded as one.
        contents = [{"parts": [{"text": text}]} for text in texts]
        config = {"task_type": "RETRIEVAL_QUERY" if is_query else "RETRIEVAL_DOCUMENT"}
        reply = self._client.models.embed_content(model=self.model, contents=contents, config=config)
        return [embedding.values for embedding in reply.embeddings]


class VoyageReranker:
    def __init__(self, name: str) -> None:
        self._name = name
        self._scores = functools.lru_cache(4096)(self._ask)

    def scores(self, query: str, passages: list[str]) -> np.ndarray:
        return self._scores(query, tuple(passages))

    def forget(self) -> None:
        self._scores.cache_clear()

    def _ask(self, query: str, passages: tuple[str, ...]) -> np.ndarray:
        with _calling(self._name):
            results = _voyage().rerank(query, list(passages), model=self._name.partition(":")[2]).results
        return np.array([_RERANK_SCALE * r.relevance_score for r in sorted(results, key=lambda r: r.index)])


def _voyage() -> Any:
    voyageai = _sdk("voyageai", "voyage", "VOYAGE_API_KEY")
    return voyageai.Client(os.environ["VOYAGE_API_KEY"], _TRIES, 120, base_url=os.environ.get("KG_VOYAGE_URL"))


def _sdk(module: str, extra: str, key: str) -> Any:
    if not os.environ.get(key):
        raise ModelError(f"{extra.capitalize()} needs a key; set {key}.")
    try:
        return importlib.import_module(module)
    except ImportError:
        raise ModelError(f"{extra.capitalize()} cannot be used: {install_hint(extra)}.") from None


@contextlib.contextmanager
def _calling(name: str) -> Iterator[None]:
    """The SDKs share no base error, with each other or with their transports."""
    try:
        yield
    except ModelError:
        raise
    except Exception as error:
        raise ModelError(f"{name} failed ({error}); check the key and the model's name, and run this again.") from error
