"""Read and embed on a Ray cluster, with the functions that one machine uses.

Files and the model travel through Ray, so workers need kg installed, and no shared disk or network access.
"""

import contextlib
import faulthandler
import itertools
import logging
import os
import socket
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from kg.errors import ClusterError, KgError, require_extra
from kg.extraction.blocks import Source
from kg.extraction.chunker import Chunking
from kg.family import Families
from kg.graph.model import Document
from kg.ingest.workers import read_or_explain, reader_failed, time_limit
from kg.models.cache import Export, cache_folder
from kg.models.embedder import Embedder
from kg.rules import rules_version
from kg.text.plain import slug

_TEXTS_A_TASK = 512
_RETRIES = 3

_loaded: dict[Path, Embedder] = {}


@contextlib.contextmanager
def ray_workers(address: str, embedder: Embedder, families: Families) -> Iterator["RayWorkers"]:
    """A program that is already connected to Ray keeps its connection."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    ray = require_extra("ray", "ray")
    connects = not ray.is_initialized()
    try:
        if connects:
            _require_listening(address)
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ValueError, ImportError) as error:
        raise ClusterError(
            f"No Ray cluster answers at {address} ({error}); give its head's HOST:PORT, or auto on one of its machines."
        ) from error
    try:
        yield RayWorkers(ray, embedder, families)
    finally:
        if connects:
            ray.shutdown()


def _require_listening(address: str) -> None:
    """Ray would try for many minutes, or take some words as an order to start a cluster."""
    if address != "auto":
        url = urlsplit(address if "://" in address else f"//{address}")
        if not url.hostname or not url.port:
            raise ValueError("it names no port")
        socket.create_connection((url.hostname, url.port), 10).close()


class RayWorkers:
    def __init__(self, ray: Any, embedder: Embedder, families: Families) -> None:
        self._ray, self._export, self._families, self._stopped = ray, embedder.export, families, False
        if not (cpus := int(ray.cluster_resources().get("CPU", 0))):
            raise ClusterError("The Ray cluster has no CPU to give; add a worker to it.")
        self.width = 2 * cpus + 1
        files = {path.name: path.read_bytes() for path in embedder.export.folder.iterdir()}
        # Inside a list, Ray leaves it to each task to fetch the model, which only a machine's first task does.
        self._model = [ray.put(files)]
        self._remote = ray.remote(max_retries=_RETRIES)(_on_worker)
        # A hosted or late-chunking embedder stays with the client.
        self.embedder = _RemoteEmbedder(embedder.export, self) if type(embedder) is Embedder else embedder

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Any:
        return self._remote.remote(rules_version(), self._export, self._model, task, *arguments)

    def result(self, reference: Any) -> Any:
        try:
            while not self._ray.wait([reference], timeout=0.2)[0]:
                if self._stopped:
                    self._ray.cancel(reference, force=True)
                    raise CancelledError
            result = self._ray.get(reference)
        except self._ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise ClusterError(f"A Ray task failed ({cause}); check the workers, and run this again.") from error
        if isinstance(result, KgError):
            raise result
        return result

    def read(self, source: Source, chunking: Chunking) -> Document:
        try:
            document: Document = self.result(self.submit(_read, source, self._families, chunking))
        except ClusterError as error:
            if isinstance(error.__cause__, self._ray.exceptions.WorkerCrashedError):
                raise reader_failed(source, timed_out=False) from error
            raise
        return document

    def stop(self) -> None:
        self._stopped = True


class _RemoteEmbedder(Embedder):
    def __init__(self, export: Export, workers: RayWorkers) -> None:
        super().__init__(export)
        self._workers = workers

    def passages(self, texts: list[str], progress: Callable[[int], None] | None = None) -> np.ndarray:
        tasks = [self._workers.submit(_embed, list(share)) for share in itertools.batched(texts, _TEXTS_A_TASK)]
        vectors = [np.zeros((0, self.export.dimension), np.float32)]
        for task in tasks:
            vectors.append(self._workers.result(task))
            if progress:
                progress(len(vectors[-1]))
        return np.concatenate(vectors)


def _on_worker(version: str, export: Export, model: list[Any], task: Callable[..., Any], *arguments: Any) -> Any:
    import ray

    if version != rules_version():
        return ClusterError("A Ray worker has another version of kg; install this one on every machine.")
    # Ray gives each task one core.
    os.environ["KG_THREADS"] = "1"
    folder = cache_folder() / "models" / f"sent-{export.folder.name}-{slug(export.identity)}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as draft:
            (whole := Path(draft) / "model").mkdir()
            for name, data in ray.get(model[0]).items():
                (whole / name).write_bytes(data)
            # Another worker of this machine may have been first.
            with contextlib.suppress(OSError):
                whole.rename(folder)
    try:
        return task(replace(export, folder=folder), *arguments)
    except KgError as error:
        return error


def _read(export: Export, source: Source, families: Families, chunking: Chunking) -> Document | KgError:
    """A reader that hangs ends its worker, which Ray replaces."""
    faulthandler.dump_traceback_later(time_limit(source), exit=True, file=2)
    try:
        return read_or_explain(source, families, export.folder, chunking)
    finally:
        faulthandler.cancel_dump_traceback_later()


def _embed(export: Export, texts: list[str]) -> np.ndarray:
    if export.folder not in _loaded:
        _loaded[export.folder] = Embedder(export)
    return _loaded[export.folder].passages(texts)
