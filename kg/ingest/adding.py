"""Add files: skip what is unchanged, and write each of the rest whole."""

import contextlib
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kg.errors import LockedFileError, UnreadableFileError
from kg.extraction.chunker import Chunking
from kg.graph.store import records
from kg.graph.store.documents import Change, Documents
from kg.graph.store.records import Entry, File
from kg.ingest.catalog import Catalog
from kg.ingest.changes import file_record, prunable
from kg.ingest.cluster import ray_workers
from kg.ingest.files import Found
from kg.ingest.preparing import Preparer, Workers
from kg.ingest.report import Added, AddReport, Progress
from kg.ingest.store import Store
from kg.ingest.vectors import code_embedder
from kg.ingest.workers import LocalWorkers
from kg.models.embedder import Embedder
from kg.names import doc_key
from kg.schema import Metadata

# A password, or a function that is asked for one with a locked file's path.
Password = str | Callable[[str], str | None] | None


def add_files(
    store: Store,
    found: Found,
    chunking_for: Callable[[dict[str, Any]], Chunking],
    metadata: Metadata | None,
    password: Password,
    progress: Progress,
    report: AddReport,
    prune: bool,
    ray: str | None,
) -> None:
    with store.writing(create=True) as record, _workers(store.embedder(record), ray) as workers:
        chunking, documents = chunking_for(record), store.documents
        store.connection.update_record(chunk_size=chunking.size, chunk_overlap=chunking.overlap)
        preparer = Preparer(workers, code_embedder(store, record), documents, chunking)
        adder = _Adder(
            documents, Catalog(documents.catalog()), preparer, chunking, metadata, password, progress, report
        )
        adder.add(found, prune=prune)


def _workers(embedder: Embedder, ray: str | None) -> contextlib.AbstractContextManager[Workers]:
    return contextlib.nullcontext(LocalWorkers(embedder)) if ray is None else ray_workers(ray, embedder)


@dataclass(slots=True)
class _Adder:
    documents: Documents
    catalog: Catalog
    preparer: Preparer
    chunking: Chunking
    metadata: Metadata | None
    password: Password
    progress: Progress
    report: AddReport

    def add(self, found: Found, *, prune: bool) -> None:
        todo = [(path, file) for path in found.files if (file := self._changed(path))]
        sizes = {path: _size(path) for path, _ in todo}
        total, parts, done, counting = sum(sizes.values()), dict[Path, float](), 0.0, threading.Lock()

        def advance(path: Path, part: float) -> None:
            nonlocal done
            with counting:
                done += (part - parts.get(path, 0)) * sizes[path]
                parts[path] = part
                self.progress(min(1.0, done / total), path.name)

        password = self.password if isinstance(self.password, str) else None
        with self.preparer.ahead(list(sizes), password, advance) as prepared:
            for (path, file), preparing in zip(todo, prepared, strict=True):
                try:
                    self._write(path, file, self._unlocked(path, preparing))
                except UnreadableFileError as error:
                    self._fail(path, error)
                advance(path, 1)
        self.report.embedded = self.preparer.embedded
        change = Change()
        for name in prunable(self.catalog, found) if prune else []:
            self.catalog.release(name, change)
            self.report.removed.append(name)
        self.documents.apply(change)

    def _fail(self, path: Path, error: UnreadableFileError) -> None:
        kept = "; the library keeps its earlier version" if str(path) in self.catalog.by_path else ""
        self.report.failed[str(path)] = f"{error}{kept}"

    def _changed(self, path: Path) -> File | None:
        """The file's record if it must be read. Otherwise it is settled here."""
        try:
            before = self.catalog.file(str(path))
            file = file_record(path, before, self.metadata, self.chunking)
        except UnreadableFileError as error:
            self._fail(path, error)
            return None
        if before and before.fingerprint == file.fingerprint:
            self.report.unchanged.append(str(path))
            if before != file:
                self._refile(path, file, self.catalog.by_path[str(path)])
        elif name := self.catalog.with_fingerprint(file.fingerprint):
            self._duplicate(path, file, name)
        else:
            return file
        return None

    def _unlocked(self, path: Path, preparing: Future[Change]) -> Change:
        try:
            return preparing.result()
        except LockedFileError:
            if callable(self.password) and (password := self.password(str(path))):
                return self.preparer.prepare(path, password)
            raise

    def _write(self, path: Path, file: File, change: Change) -> None:
        assert change.document
        document, root = change.document, change.document.root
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
        change.entry = entry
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


def _size(path: Path) -> int:
    return max(1, path.stat().st_size if path.exists() else 0)
