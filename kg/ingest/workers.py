"""Read files in worker processes: beside the embedding, and so that a crash or a hang costs one file only."""

import atexit
import functools
import queue
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import loky

from kg.errors import KgError, UnreadableFileError
from kg.extraction.blocks import Source
from kg.extraction.chunker import Chunking
from kg.graph.model import Document
from kg.models.runtime import load_tokenizer

_IDLE_SECONDS = 20
_SECONDS_A_FILE, _SECONDS_A_MEGABYTE = 120, 120

_idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
_busy: set[Any] = set()


def read_in_worker(source: Source, model: Path, chunking: Chunking) -> Document:
    try:
        worker = _idle.get_nowait()
    except queue.Empty:
        worker = loky.ProcessPoolExecutor(
            1, timeout=_IDLE_SECONDS, initializer=_start, env={"OPENBLAS_NUM_THREADS": "1"}
        )
    limit = _SECONDS_A_FILE + _SECONDS_A_MEGABYTE * len(source.data) / 1e6
    _busy.add(worker)
    try:
        result: Document | KgError = worker.submit(_read, source, model, chunking).result(limit)
    except (loky.BrokenProcessPool, TimeoutError) as error:
        worker.shutdown(wait=False, kill_workers=True)
        cause = (
            f"reading it took over {limit:.0f} s"
            if isinstance(error, TimeoutError)
            else "reading it crashed the reader"
        )
        raise UnreadableFileError(f"{cause}; it may be damaged, so export it again") from error
    finally:
        _busy.discard(worker)
    _idle.put(worker)
    if isinstance(result, KgError):
        raise result
    return result


@atexit.register
def stop_busy_workers() -> None:
    for worker in list(_busy):
        worker.shutdown(wait=False, kill_workers=True)


def _start() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # spaCy imports torch if it can, which takes seconds, and its matchers have no use for it.
    sys.modules.setdefault("torch", None)  # type: ignore[arg-type]


def _read(source: Source, model: Path, chunking: Chunking) -> Document | KgError:
    from kg.extraction.document import extract
    from kg.graph.build import build_document

    try:
        return build_document(extract(source, _counter(model), chunking))
    except KgError as error:
        return error
    except Exception as error:
        return UnreadableFileError(
            f"it could not be read ({type(error).__name__}: {error}); it may be damaged, so export it again"
        )


@functools.cache
def _counter(model: Path) -> Callable[[str], int]:
    tokenizer = load_tokenizer(model)
    return lambda text: len(tokenizer.encode_batch_fast([text], add_special_tokens=False)[0])
