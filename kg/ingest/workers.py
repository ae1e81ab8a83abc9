"""Read files in worker processes: beside the embedding, and so that a crash or a hang costs one file only."""

import atexit
import functools
import gc
import multiprocessing.process
import multiprocessing.resource_tracker
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

import loky

from kg.errors import KgError, UnreadableFileError
from kg.extraction.blocks import Source
from kg.extraction.chunker import Chunking
from kg.family import Families
from kg.forking import abandon
from kg.graph.model import Document
from kg.ingest.reading import read_document
from kg.models.embedder import Embedder
from kg.models.runtime import cores, count_tokens, load_tokenizer

_IDLE_SECONDS = 20
_SECONDS_A_FILE, _SECONDS_A_MEGABYTE = 120, 120

_idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
_busy: set[Any] = set()


def _forget_workers() -> None:
    """They are the parent's."""
    global _idle, _busy
    abandon(_idle, _busy)
    _idle, _busy = queue.SimpleQueue(), set()
    # At its exit the child would try to wait for them, and print a traceback.
    children = vars(multiprocessing.process)["_children"]
    children -= {child for child in children if type(child).__module__.startswith("loky")}


os.register_at_fork(after_in_child=_forget_workers)


class LocalWorkers:
    def __init__(self, embedder: Embedder, families: Families) -> None:
        # Embedding is most of the work, and takes whatever the readers leave of the cores.
        readers = max(1, cores() // 2)
        self.embedder, self.width, self._families = embedder, readers + 2, families
        self._readers, self._stopped = threading.Semaphore(readers), False

    def read(self, source: Source, chunking: Chunking) -> Document:
        with self._readers:
            if self._stopped:
                raise CancelledError
            return _read_in_worker(source, self._families, self.embedder.export.folder, chunking)

    def stop(self) -> None:
        self._stopped = True
        _stop_busy_workers()


def time_limit(source: Source) -> float:
    return _SECONDS_A_FILE + _SECONDS_A_MEGABYTE * len(source.data) / 1e6


def reader_failed(source: Source, *, timed_out: bool) -> UnreadableFileError:
    cause = f"reading it took over {time_limit(source):.0f} s" if timed_out else "reading it crashed the reader"
    return UnreadableFileError(f"{cause}; it may be damaged, so export it again")


def _read_in_worker(source: Source, families: Families, model: Path, chunking: Chunking) -> Document:
    try:
        worker = _idle.get_nowait()
    except queue.Empty:
        worker = loky.ProcessPoolExecutor(
            1, timeout=_IDLE_SECONDS, initializer=_start, env={"OPENBLAS_NUM_THREADS": "1"}
        )
    _busy.add(worker)
    try:
        reading = _submit(worker, read_or_explain, source, families, model, chunking)
        result: Document | KgError = reading.result(time_limit(source))
    except (loky.BrokenProcessPool, TimeoutError) as error:
        worker.shutdown(wait=False, kill_workers=True)
        raise reader_failed(source, timed_out=isinstance(error, TimeoutError)) from error
    finally:
        _busy.discard(worker)
    _idle.put(worker)
    if isinstance(result, KgError):
        raise result
    return result


def _submit(worker: Any, *call: Any) -> Any:
    """A new process inherits the mask, so Ctrl-C cannot reach it before it is ready to ignore that."""
    # Starting this would clear the mask.
    multiprocessing.resource_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        return worker.submit(*call)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@atexit.register
def _stop_busy_workers() -> None:
    for worker in list(_busy):
        worker.shutdown(wait=False, kill_workers=True)


def _start() -> None:
    threading.Thread(target=_end_with_parent, args=[os.getppid()], daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # spaCy imports torch if it can, which takes seconds, and its matchers have no use for it.
    sys.modules.setdefault("torch", None)  # type: ignore[arg-type]


def _end_with_parent(parent: int) -> None:
    """A worker whose client was killed would wait for ever to hand over its result."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def read_or_explain(source: Source, families: Families, model: Path, chunking: Chunking) -> Document | KgError:
    # Nearly all that a reader makes is kept, so each collection would walk a growing heap and free nothing.
    gc.disable()
    try:
        return read_document(source, families, _counter(model), chunking)
    except KgError as error:
        return error
    except RecursionError:
        return UnreadableFileError("it is nested too deeply to read; flatten it")
    except Exception as error:
        return UnreadableFileError(
            f"it could not be read ({type(error).__name__}: {error}); it may be damaged, so export it again"
        )
    finally:
        gc.enable()


@functools.cache
def _counter(model: Path) -> Callable[[str], int]:
    return functools.partial(count_tokens, load_tokenizer(model))
