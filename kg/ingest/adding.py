"""Add files: skip what is unchanged, and write each of the rest whole."""

import contextlib
import pickle
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from pathlib import Path

from kg.errors import LockedFileError, UnreadableFileError
from kg.extraction.chunker import Chunking
from kg.family import Families
from kg.graph.model import Document
from kg.ingest.changes import Given, file_record, moved_from, prunable, unchanged_path
from kg.ingest.cluster import ray_workers
from kg.ingest.files import FoundFiles
from kg.ingest.preparing import Preparer, Task, Workers
from kg.ingest.report import Added, AddReport
from kg.ingest.workers import LocalWorkers
from kg.models.embedder import Embedder
from kg.rules import rules_version
from kg.schema import Password, Progress
from kg.store.catalog import Catalog
from kg.store.change import Change
from kg.store.graph import Graph
from kg.store.properties import Entry, File, source_among
from kg.store.store import Store
from kg.store.vectors import code_embedder
from kg.text.plain import match_key


def add_files(
    store: Store, found: FoundFiles, given: Given, report: AddReport,
    password: Password, progress: Progress, ray: str | None,
) -> None:  # fmt: skip
    # If the families cannot be sent to the workers, this says so before anything is changed.
    pickle.dumps(store.families)
    with store.writing(create=True) as write, _workers(store.embedder(write.record), store.families, ray) as workers:
        chunking, graph = given.chunking(write.record), write.graph
        store.connection.update_record(chunk_size=chunking.size, chunk_overlap=chunking.overlap)
        preparer = Preparer(workers, code_embedder(store, write), graph, chunking)
        _Adder(graph, Catalog(graph.catalog()), preparer, chunking, given, password, progress, report).add(found)


def _workers(embedder: Embedder, families: Families, ray: str | None) -> contextlib.AbstractContextManager[Workers]:
    if ray is None:
        return contextlib.nullcontext(LocalWorkers(embedder, families))
    return ray_workers(ray, embedder, families)


@dataclass(slots=True)
class _Adder:
    graph: Graph
    catalog: Catalog
    preparer: Preparer
    chunking: Chunking
    given: Given
    password: Password
    progress: Progress
    report: AddReport

    def add(self, found: FoundFiles) -> None:
        pruned = prunable(self.catalog, found) if self.given.prune else []
        todo = {path: file for path in found.files if (file := self._changed(path))}
        unnamed = self._outdated(todo, pruned)
        todo |= unnamed
        tasks = [Task(path, file.stated, self._reread(path, file)) for path, file in todo.items()]
        advance = _by_size(self.progress, list(todo))
        password = self.password if isinstance(self.password, str) else None
        with self.preparer.ahead(tasks, password, advance) as prepared:
            for task, preparing in zip(tasks, prepared, strict=True):
                path, file = task.path, todo[task.path]
                try:
                    change = self._unlocked(task, preparing)
                    if path not in unnamed or not self._lacks_ocr(path, file, change):
                        self._write(path, file, change)
                except UnreadableFileError as error:
                    self._fail(path, error, is_named=path not in unnamed)
                advance(path, 1)
        self.report.embedded = self.preparer.embedded
        change = Change(erases=any(name in self.catalog.by_path for name in pruned))
        for name in pruned:
            self.catalog.release(name, change)
        self.graph.apply(change)
        self.report.removed = pruned

    def _fail(self, path: Path, error: UnreadableFileError, *, is_named: bool = True) -> None:
        kept = "; the library keeps its earlier version" if str(path) in self.catalog.by_path else ""
        if is_named:
            self.report.failed[str(path)] = f"{error}{kept}"
        else:
            self.report.problems[str(path)] = [f"it could not be read by the new rules, as {error}{kept}"]

    def _changed(self, path: Path) -> File | None:
        """The file's record if it must be read. Otherwise it is settled here."""
        try:
            file = file_record(path, self.catalog.file(str(path)), self.given, self.chunking)
        except UnreadableFileError as error:
            self._fail(path, error)
            return None
        file = self._follow_move(path, file)
        before = self.catalog.file(str(path))
        if before and before.fingerprint == file.fingerprint and not self.catalog.is_outdated(str(path)):
            if str(path) not in self.report.moved:
                self.report.unchanged.append(str(path))
            if before != file:
                self._refile(path, file, self.catalog.by_path[str(path)])
        elif name := self.catalog.already_read(file):
            self._duplicate(path, file, name)
        else:
            return file
        return None

    def _follow_move(self, path: Path, file: File) -> File:
        """If the file is one of the library's under a new path, give that one this path."""
        before = self.catalog.file(str(path))
        if before and before.digest == file.digest:
            return file
        old = moved_from(self.catalog, path, file, may_inherit=self.given.metadata is None and before is None)
        if old is None or (held := self.catalog.file(old)) is None:
            return file
        change = Change(erases=before is not None)
        self.catalog.assign(str(path), held, self.catalog.by_path[old], change)
        self.catalog.release(old, change)
        self.graph.apply(change)
        self.report.moved[str(path)] = old
        return file_record(path, held, self.given, self.chunking)

    def _outdated(self, todo: dict[Path, File], pruned: list[str]) -> dict[Path, File]:
        """A file for each document that other rules read. One that was edited since waits until it is named."""
        found = {}
        for entry in (entry for entry in self.catalog.entries.values() if entry.is_outdated):
            is_read_anyway = any(self._reread(Path(name), todo.get(Path(name))) for name in entry.files)
            if not is_read_anyway and (path := unchanged_path(entry)) and str(path) not in pruned:
                with contextlib.suppress(UnreadableFileError):
                    found[path] = file_record(path, entry.files[str(path)], Given(), self.chunking)
        return found

    def _reread(self, path: Path, file: File | None) -> str:
        """The document that these very bytes gave under other rules or under another name, or ""."""
        before = self.catalog.file(str(path))
        if not file or not before or before.digest != file.digest:
            return ""
        is_renamed = before.stated != file.stated or (before.title and before.title != path.stem)
        return self.catalog.by_path[str(path)] if is_renamed or self.catalog.is_outdated(str(path)) else ""

    def _lacks_ocr(self, path: Path, file: File, change: Change) -> bool:
        """An upgrade on a machine without Tesseract must not lose the scanned pages that were read with it."""
        before = self.catalog.file(str(path))
        return bool(before and before.had_ocr and not file.had_ocr and change.document and change.document.problems)

    def _unlocked(self, task: Task, preparing: Future[Change]) -> Change:
        try:
            return preparing.result()
        except LockedFileError:
            if callable(self.password) and (password := self.password(str(task.path))):
                return self.preparer.prepare(task, password)
            raise

    def _write(self, path: Path, file: File, change: Change) -> None:
        assert change.document
        document, name = change.document, change.document.root.chunk_id
        if document.problems:
            self.report.problems[str(path)] = document.problems
        file = file.titled(path.stem if document.is_named_by_file else "")
        reread, held = self._reread(path, file), self.catalog.entries.get(name)
        is_upgrade = bool(reread) and self.catalog.is_outdated(str(path))
        if held and not held.is_outdated:
            if self.catalog.by_path.get(str(path)) != name and not reread:
                return self._duplicate(path, file, name)
            change = Change()
        else:
            change.entry = self.catalog.entries[name] = _entry(document, held)
        change.reread = name if held else reread
        # The library's other paths with these bytes come along, even those that are gone.
        equal = self.catalog.with_digest(file.digest) if is_upgrade else {}
        for other, earlier in equal.items():
            if self.catalog.by_path[other] == reread and earlier.stated == file.stated:
                self.catalog.assign(other, replace(file, metadata=earlier.metadata), name, change)
        self.catalog.assign(str(path), file, name, change)
        change.erases = bool(change.dropped) and not reread
        self.graph.apply(change)
        if is_upgrade:
            self.report.upgraded += [other for other in equal if self.catalog.by_path[other] == name]
        elif change.entry and str(path) not in self.report.moved:
            self.report.added.append(_added(path, document))
        elif str(path) not in (*self.report.upgraded, *self.report.moved):
            self.report.unchanged.append(str(path))

    def _duplicate(self, path: Path, file: File, name: str) -> None:
        self.report.duplicates[str(path)] = source_among(self.catalog.entries[name].files)
        self._refile(path, file, name)

    def _refile(self, path: Path, file: File, name: str) -> None:
        change = Change()
        self.catalog.assign(str(path), file, name, change)
        change.erases = bool(change.dropped)
        self.graph.apply(change)


def _entry(document: Document, held: Entry | None) -> Entry:
    """A document that is updated in place keeps its files, and the mark that others were linked against."""
    own = {match_key(chunk.doc_id) for chunk in document.chunks}
    return Entry(
        root=document.root,
        files=held.files if held else {},
        written=held.written if held else uuid.uuid4().hex[:12],
        size=len(document.chunks),
        provides=sorted(own.union(map(match_key, document.aliases))),
        linked=dict.fromkeys(sorted({*own, *(match_key(r.target.doc_id) for r in document.references)})),
        unread=document.problems + document.unplaced,
        unresolved=document.unresolved,
        rules=rules_version(),
        publication=document.publication,
    )


def _added(path: Path, document: Document) -> Added:
    root, chunks = document.root, document.chunks
    pages = max((page for chunk in chunks for page in chunk.pages), default=0)
    fields = sum(chunk.level == "field" for chunk in chunks)
    return Added(str(path), root.doc_id, root.doc_type, root.revision, root.title, pages, len(chunks), fields)


def _by_size(progress: Progress, paths: list[Path]) -> Callable[[Path, float], None]:
    """A function that takes the share done of one file, and reports that of all, with each counted by its size."""
    sizes = {path: max(1, path.stat().st_size if path.exists() else 0) for path in paths}
    total, parts, done, counting = sum(sizes.values()), dict[Path, float](), 0.0, threading.Lock()

    def advance(path: Path, part: float) -> None:
        nonlocal done
        with counting:
            done += (part - parts.get(path, 0)) * sizes[path]
            parts[path] = part
            progress(min(1.0, done / total), path.name)

    return advance
