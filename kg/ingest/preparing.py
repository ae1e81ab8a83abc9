"""Read and embed the next few files while the one before them is written."""

import contextlib
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, Protocol

from kg.errors import ModelError, UnreadableFileError
from kg.extraction.blocks import Source
from kg.extraction.chunker import Chunking
from kg.graph.model import Document
from kg.ingest.files import read_source
from kg.models.embedder import Embedder
from kg.schema import Stated
from kg.store.change import Change
from kg.store.graph import Graph
from kg.store.properties import passage_key
from kg.store.vectors import code_vectors, embed_chunks


class Task(NamedTuple):
    path: Path
    stated: Stated
    # The document that these bytes gave under other rules or under another name, or "".
    reread: str


class Workers(Protocol):
    """Where files are read and embedded: on this machine, or on a cluster."""

    # How many files to have under way.
    width: int
    embedder: Embedder

    def read(self, source: Source, chunking: Chunking) -> Document: ...
    def stop(self) -> None: ...


class Preparer:
    def __init__(self, workers: Workers, for_code: Embedder | None, graph: Graph, chunking: Chunking) -> None:
        self._workers, self._for_code, self._graph, self._chunking = workers, for_code, graph, chunking
        self._counts: list[int] = []
        self._stopped = False
        # Files of like content that are under way together take turns, so that no text is embedded twice.
        self._turns: dict[tuple[str, str], threading.Lock] = defaultdict(threading.Lock)
        self._unwritten: dict[Path, Change] = {}

    @property
    def embedded(self) -> int:
        return sum(self._counts)

    @contextlib.contextmanager
    def ahead(
        self, tasks: list[Task], password: str | None, advance: Callable[[Path, float], None]
    ) -> Iterator[Iterator[Future[Change]]]:
        """Each task's change, in order. The caller writes one before it asks for the next."""

        def in_order() -> Iterator[Future[Change]]:
            pending: deque[tuple[Path, Future[Change]]] = deque()
            if tasks:
                # Embedding nothing loads the model, while the first file is read.
                threads.submit(self._workers.embedder.passages, [])
            for at, task in enumerate(tasks, 1):
                pending.append((task.path, threads.submit(self.prepare, task, password, advance)))
                while pending and (len(pending) >= self._workers.width or at == len(tasks)):
                    yield pending[0][1]
                    self._unwritten.pop(pending.popleft()[0], None)

        with ThreadPoolExecutor(self._workers.width) as threads:
            try:
                yield in_order()
            except BaseException:
                self._stopped = True
                threads.shutdown(wait=False, cancel_futures=True)
                self._workers.stop()
                raise

    def prepare(
        self, task: Task, password: str | None, advance: Callable[[Path, float], None] = lambda *_: None
    ) -> Change:
        path, stated, reread = task

        def progress(part: float) -> None:
            if self._stopped:
                raise CancelledError
            advance(path, part)

        progress(0)
        document = self._workers.read(read_source(path, password, stated), self._chunking)
        # What a language model wrote for a passage was paid for, and still holds.
        if generated := self._graph.generated_attributes(reread) if reread else {}:
            for chunk in document.chunks:
                chunk.attributes |= generated.get(passage_key(chunk), {})
        with self._turns[document.root.doc_id, document.root.title]:
            progress(0)
            with _failing_alone(self._workers.embedder):
                vectors, count = embed_chunks(document.chunks, self._workers.embedder, self._known, progress)
            with _failing_alone(self._for_code):
                of_code = code_vectors(document.chunks, self._for_code, self._graph)
            self._unwritten[path] = change = Change(document, None, vectors, of_code)
        self._counts.append(count)
        return change

    def _known(self, keys: list[str]) -> dict[str, str]:
        waiting = {key: text for change in list(self._unwritten.values()) for key, text in change.vectors.values()}
        return waiting | self._graph.known_vectors(keys)


@contextlib.contextmanager
def _failing_alone(embedder: Embedder | None) -> Iterator[None]:
    """If the model still embeds other text, its failure is this file's alone. Otherwise it stops the add."""
    try:
        yield
    except ModelError as error:
        assert embedder
        embedder.passages(["a"])
        raise UnreadableFileError(f"it could not be embedded: {str(error).rstrip('.')}") from error
