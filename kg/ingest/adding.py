"""Add files: skip what is unchanged, read the rest in workers, embed only new text, and write each document whole."""

import json
import shutil
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from kg.errors import LockedFileError, QueryError, UnreadableFileError
from kg.extraction.chunker import Chunking
from kg.graph.model import Document
from kg.graph.store import records
from kg.graph.store.documents import Change, Documents
from kg.graph.store.records import Entry, File
from kg.ingest.catalog import Catalog
from kg.ingest.files import Found, content_digest, read_source
from kg.ingest.report import Added, AddReport, Progress
from kg.ingest.vectors import code_vectors, embed_chunks
from kg.models.embedder import Embedder
from kg.models.runtime import cores
from kg.names import doc_key
from kg.retrieval.filters import ATTRIBUTES
from kg.schema import Metadata

# Raise this when files should be read again because they would now be read better.
READER_VERSION = 2

# A password, or a function that is asked for one with a locked file's path.
Password = str | Callable[[str], str | None] | None


def checked_metadata(metadata: Metadata | None) -> Metadata | None:
    if reserved := sorted(set(metadata or {}).intersection([*ATTRIBUTES, "role"]) - {"year"}):
        raise QueryError(f"The metadata key {reserved[0]!r} is one of kg's own filters; give it another name.")
    try:
        return None if metadata is None else dict(json.loads(json.dumps(metadata, allow_nan=False)))
    except (TypeError, ValueError) as error:
        raise QueryError(f"The metadata must be a dictionary of JSON values: {error}.") from error


@dataclass(slots=True)
class Adder:
    documents: Documents
    catalog: Catalog
    embedder: Embedder
    code_embedder: Embedder | None
    chunking: Chunking
    metadata: Metadata | None
    password: Password
    progress: Progress
    report: AddReport

    def add(self, found: Found, *, prune: bool) -> None:
        todo = [(path, file) for path in found.files if (file := self._changed(path))]
        total, done = sum(_size(path) for path, _ in todo), 0
        for path, file, reading in self._read_ahead(todo):
            start, share = done / total, _size(path) / total
            self.progress(start, path.name)
            try:
                document = self._unlocked(path, reading)
                self._write(path, file, document, lambda part: self.progress(start + share * part, path.name))  # noqa: B023
            except UnreadableFileError as error:
                self._fail(path, error)
            done += _size(path)
        if prune:
            self._prune(found)

    def _fail(self, path: Path, error: UnreadableFileError) -> None:
        kept = "; the library keeps its earlier version" if str(path) in self.catalog.by_path else ""
        self.report.failed[str(path)] = f"{error}{kept}"

    def _changed(self, path: Path) -> File | None:
        """The file's record if it must be read. Otherwise it is settled here."""
        try:
            source = read_source(path)
        except UnreadableFileError as error:
            self._fail(path, error)
            return None
        before = self.catalog.file(str(path))
        metadata = self.metadata if self.metadata is not None else before.metadata if before else {}
        # A scan is worth reading again once there is OCR.
        digest = content_digest(source) + "+ocr" * bool(path.suffix.lower() == ".pdf" and shutil.which("tesseract"))
        file = File(
            f"{digest} {path.suffix.lower()} {READER_VERSION} {self.chunking.size} {self.chunking.overlap}",
            metadata,
        )
        if before and before.fingerprint == file.fingerprint:
            self.report.unchanged.append(str(path))
            if before != file:
                self._refile(path, file, self.catalog.by_path[str(path)])
        elif name := self.catalog.with_fingerprint(file.fingerprint):
            self._duplicate(path, file, name)
        else:
            return file
        return None

    def _read_ahead(self, todo: list[tuple[Path, File]]) -> Iterator[tuple[Path, File, Future[Document]]]:
        if not todo:
            return
        from kg.ingest.workers import stop_busy_workers

        # Embedding is most of the work, and needs the other cores.
        workers = max(1, cores() // 4)
        password = self.password if isinstance(self.password, str) else None
        pending: deque[tuple[Path, File, Future[Document]]] = deque()
        with ThreadPoolExecutor(workers) as threads:
            try:
                for path, file in todo:
                    pending.append((path, file, threads.submit(self._read, path, password)))
                    if len(pending) > workers + 2:
                        yield pending.popleft()
                while pending:
                    yield pending.popleft()
            except GeneratorExit:
                threads.shutdown(wait=False, cancel_futures=True)
                stop_busy_workers()
                raise

    def _read(self, path: Path, password: str | None) -> Document:
        from kg.ingest.workers import read_in_worker

        return read_in_worker(read_source(path, password), self.embedder.export.folder, self.chunking)

    def _unlocked(self, path: Path, reading: Future[Document]) -> Document:
        try:
            return reading.result()
        except LockedFileError:
            if callable(self.password) and (password := self.password(str(path))):
                return self._read(path, password)
            raise

    def _write(self, path: Path, file: File, document: Document, progress: Callable[[float], None]) -> None:
        root = document.root
        if document.problems:
            self.report.problems[str(path)] = document.problems
        if self.catalog.by_path.get(str(path)) == root.chunk_id:
            self.report.unchanged.append(str(path))
            return self._refile(path, file, root.chunk_id)
        if root.chunk_id in self.catalog.entries:
            return self._duplicate(path, file, root.chunk_id)
        own = {doc_key(chunk.doc_id) for chunk in document.chunks}
        provides = sorted(own.union(map(doc_key, document.aliases)))
        linked = dict.fromkeys(sorted({*own, *(doc_key(r.target.doc_id) for r in document.references)}))
        unresolved = [[item.chunk_id, item.words, item.reason] for item in document.unresolved]
        entry = Entry(
            root,
            {},
            uuid.uuid4().hex[:12],
            len(document.chunks),
            provides,
            linked,
            document.problems + document.unplaced,
            unresolved,
        )
        vectors, embedded = embed_chunks(document.chunks, self.embedder, self.documents.known_vectors, progress)
        self.report.embedded += embedded
        change = Change(document, entry, vectors, code_vectors(document.chunks, self.code_embedder, self.documents))
        self.catalog.entries[root.chunk_id] = entry
        self.catalog.assign(str(path), file, root.chunk_id, change)
        self.documents.apply(change)
        pages = max((page for chunk in document.chunks for page in chunk.pages), default=0)
        fields = sum(chunk.level == "field" for chunk in document.chunks)
        self.report.added.append(
            Added(str(path), root.doc_id, root.doc_type, root.revision, root.title, pages, entry.size, fields)
        )

    def _duplicate(self, path: Path, file: File, name: str) -> None:
        self.report.duplicates[str(path)] = records.source_among(self.catalog.entries[name].files)
        self._refile(path, file, name)

    def _refile(self, path: Path, file: File, name: str) -> None:
        change = Change()
        self.catalog.assign(str(path), file, name, change)
        self.documents.apply(change)

    def _prune(self, found: Found) -> None:
        change = Change()
        folders, ignored, named = set(found.folders), set(map(Path, found.ignored)), set(found.files)
        for path in sorted(self.catalog.by_path):
            lineage = {Path(path), *Path(path).parents}
            if lineage & folders and Path(path) not in named and (lineage & ignored or _is_gone(Path(path))):
                self.catalog.release(path, change)
                self.report.removed.append(path)
        self.documents.apply(change)


def _size(path: Path) -> int:
    return max(1, path.stat().st_size if path.exists() else 0)


def _is_gone(path: Path) -> bool:
    """A file that merely cannot be reached is not gone."""
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
