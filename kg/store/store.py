"""A store and its snapshot, kept in step: how a write begins and ends, and how a reader gets a current view."""

import contextlib
import sqlite3
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kg.errors import ReadOnlyStoreError, StoreError
from kg.family import Families
from kg.forking import reset_after_fork
from kg.models import DEFAULT_EMBEDDER
from kg.models.cache import model_name
from kg.models.embedder import Embedder
from kg.rules import rules_version
from kg.schema import PathLike
from kg.store import erasing
from kg.store.copying import copy_generated, copy_graph, copy_record
from kg.store.generated import ConceptChange
from kg.store.index import Index
from kg.store.location import Folder, Server
from kg.store.models import Models
from kg.store.properties import Entry
from kg.store.record import OPEN, ModelName, Record
from kg.store.snapshot import Snapshot, temporary_snapshot

if TYPE_CHECKING:
    from kg.store.connection import Connection, QueryResult
    from kg.store.graph import Graph
    from kg.store.relinking import Linker

# Given the library as it now stands, its embedder, and each topic's stamp from the last time.
AfterWrite = Callable[[Index, Embedder, dict[str, str]], ConceptChange]

# How long a reader with no snapshot, and no right to finish a write, waits for the writer.
_WAIT_SECONDS = 60


class _OvertakenError(Exception):
    """A write began while the snapshot was being copied."""


class Write(NamedTuple):
    """What a writer works with."""

    record: Record
    graph: "Graph"


class Store:
    def __init__(
        self, location: Folder | Server, families: Families, after_write: AfterWrite,
        embedder: PathLike | None, code_embedder: PathLike | None,
    ) -> None:  # fmt: skip
        self.location, self.families, self._after_write = location, families, after_write
        self.wanted_code_embedder = model_name(code_embedder) if code_embedder else None
        self._wanted_embedder = model_name(embedder) if embedder else None
        self._snapshot = Snapshot(location.snapshot_path)
        self._connection: Connection | None = None
        self._index: Index | None = None
        self.models = Models(location, lambda: self.connection)
        self._mutex = threading.RLock()
        reset_after_fork(self)

    def after_fork(self) -> None:
        if self._connection:
            self._connection.abandon()
        self._connection, self._mutex = None, threading.RLock()

    def close(self) -> None:
        with self._mutex:
            self._snapshot.close()
            # Let go of first, so that a close that is interrupted is not tried again.
            connection, self._connection, self._index = self._connection, None, None
            if connection:
                connection.close()

    @property
    def connection(self) -> "Connection":
        # The client takes longer to import than a search takes.
        from kg.store.connection import Connection

        with self._mutex, self._disk_errors():
            if isinstance(self.location, Folder) and self.location.version() is None:
                raise self._missing()
            self._connection = self._connection or Connection(self.location)
            return self._connection

    @property
    def graph(self) -> "Graph":
        from kg.store.graph import Graph

        return Graph(self.connection)

    def embedder(self, record: Record | None) -> Embedder:
        """The store's own model, or the one for a new store."""
        if record is None:
            return self.models.load(self._wanted_embedder or DEFAULT_EMBEDDER)
        name = record.embedder
        return self.models.load(self._wanted_embedder or name, record.embedder_identity, recorded=name)

    def linker(self, record: Record, graph: "Graph", catalog: dict[str, Entry]) -> "Linker":
        """Labels are matched by the store's first embedder, so that a later one changes no edge."""
        from kg.store.relinking import Linker

        def similarity(left: list[str], right: list[str]) -> np.ndarray:
            earlier = record.earlier_embedders
            return (self.models.load(*earlier[0]) if earlier else self.embedder(record)).similarity(left, right)

        return Linker(graph, catalog, similarity)

    def exists(self) -> bool:
        return bool(self.location.version() if isinstance(self.location, Folder) else self.connection.record())

    def if_current(self) -> tuple[Record | None, list[Entry]]:
        """The record and the documents, if the snapshot is current and no other model or family is asked for."""
        with contextlib.suppress(StoreError, OSError, sqlite3.Error):
            if not (version := self._version()).startswith(OPEN) and self._snapshot.path.exists():
                with self._snapshot.transaction():
                    record = self._snapshot.record()
                    if record and record.version == version and self._asks_for_nothing_new(record):
                        return record, list(self._snapshot.entries().values())
        return None, []

    def _asks_for_nothing_new(self, record: Record) -> bool:
        has_code_embedder = self.wanted_code_embedder in (None, record.code_embedder and record.code_embedder.name)
        has_embedder = self._wanted_embedder in (None, record.embedder)
        return has_embedder and has_code_embedder and record.families == self.families.versions

    def query(self, cypher: str, parameters: dict[str, Any], timeout: float | None) -> "QueryResult":
        """A user's read-only query. Any write that was cut short is finished first."""
        self.read(lambda _: None)
        if self.connection.record() is None:
            raise self._lost()
        return self.connection.user_query(cypher, parameters, write=False, timeout=timeout)

    def read[Result](self, reader: Callable[[Index], Result]) -> Result:
        """Run a reader on one version of the library. A damaged snapshot is rebuilt."""
        with self._disk_errors():
            try:
                return self._read(reader)
            except sqlite3.DatabaseError:
                self._snapshot.discard()
                self._index = None
                return self._read(reader)

    def _read[Result](self, reader: Callable[[Index], Result]) -> Result:
        version, held = self._version(), self._snapshot.record()
        if held is None or held.version != version:
            # Another process may have replaced the file.
            self._snapshot.close()
            held = self._snapshot.record()
        if held is None or held.version != version:
            if self._connection and self._connection.has_lost_its_folder():
                self.close()
            # During another's write, the library as it stood before is the one to read.
            may_lag = held is not None and version.startswith(OPEN)
            # So it is after a failed write to a folder, while a full disk keeps that from being finished.
            faults = (StoreError, sqlite3.OperationalError) if may_lag and isinstance(self.location, Folder) else ()
            try:
                with contextlib.suppress(*faults), self.connection.lock(wait=not may_lag) as locked:
                    if locked:
                        self._settle(self.graph)
            except ReadOnlyStoreError:
                self._copy_without_lock(may_lag=held is not None)
        return self.read_as_held(reader)

    def _copy_without_lock(self, *, may_lag: bool) -> None:
        """For a replica or a read-only user. The copy stands only if no write began while it was made."""
        deadline = time.monotonic() + _WAIT_SECONDS
        while time.monotonic() < deadline:
            record = self.connection.record()
            if record and not record.is_open:
                with contextlib.suppress(_OvertakenError), self._updating():
                    try:
                        copy_graph(self._snapshot, self.graph, self.graph.catalog(), record)
                    finally:
                        if self._version() != record.version:
                            raise _OvertakenError
                    return
            if may_lag:
                return
            time.sleep(0.2)
        raise StoreError(
            f"A write to {self.location} is under way or was cut short, and this client may not finish it; "
            "try again later, or run `kg stats` as a user who may write."
        )

    def read_as_held[Result](self, reader: Callable[[Index], Result]) -> Result:
        """Read the snapshot as it is: within a write, the library as it was before that write."""
        with self._snapshot.transaction():
            record, index = self._snapshot.record(), self._index
            if index is None or index.record != record:
                index = self._index = Index(self._snapshot)
            return reader(index)

    @contextlib.contextmanager
    def frozen(self, *, as_held: bool = False) -> Iterator[Index]:
        """A copy of the library as it is now, for work so long that it must not hold up others."""
        with temporary_snapshot() as copy:
            (self.read_as_held if as_held else self.read)(lambda index: index.snapshot.copy_to(copy.path))
            yield Index(copy)

    def _version(self) -> str:
        if isinstance(self.location, Folder):
            version = self.location.version()
        else:
            version = record.version if (record := self.connection.record()) else None
        if not version:
            raise self._missing()
        return version

    def _missing(self) -> StoreError:
        return StoreError(
            f"There is no store at {self.location}; make one with `kg add`, or name another with --store."
        )

    @contextlib.contextmanager
    def writing(self, *, create: bool = False, staging: bool = False) -> Iterator[Write]:
        """Hold the write lock. When this ends, all is linked and on disk.

        A write that stages new vectors starts from a current snapshot, and drops them unless it calls `commit_staged`.
        """
        with self._disk_errors():
            self._require_same_folder()
            if create and isinstance(self.location, Folder) and not self.location.version():
                self.embedder(None).check()
                self.location.create()
            db, graph = self.connection, self.graph
            with db.lock():
                record = db.record() or self._first_record(create)
                if staging or record.staging:
                    self._settle(graph)
                    record = db.record() or record
                if not staging:
                    self.embedder(record)
                self._require_families(record)
                record = db.save_record(
                    replace(record, version=OPEN + uuid.uuid4().hex, staging="begun" if staging else "")
                )
                graph.prepare()
                if not record.rules:
                    # Such a store's log may still hold text that was removed from it.
                    erasing.request_erasure(db, of_unfiled_replies=False)
                if create and record.families != self.families.versions:
                    graph.mark_outdated()
                    record = db.update_record(families=self.families.versions)
                try:
                    yield Write(record, graph)
                except StoreError:
                    raise
                except Exception:
                    self._settle(graph)
                    raise
                self._settle(graph)

    def _require_families(self, record: Record) -> None:
        """Without its family, a document would be read again as an ordinary one."""
        absent = record.families.keys() - self.families.versions.keys()
        if absent and (held := absent & {entry.root.doc_type for entry in self.graph.catalog().values()}):
            raise StoreError(
                f"The store {self.location} has documents of the type {min(held)}, whose family was not given, so "
                "nothing was changed; pass it in `kg.open(families=[...])`, or name it in KG_FAMILIES."
            )

    def _require_same_folder(self) -> None:
        if self._connection is None:
            # Its file may have been deleted since a search opened it.
            self._snapshot.close()
        elif self._connection.has_lost_its_folder():
            self.close()
            raise StoreError(
                f"The store {self.location} was deleted or replaced while it was open, so nothing was changed; "
                "run this again to use what is there now, or to make a new store."
            )

    def commit_staged(self, model: ModelName, earlier: tuple[ModelName, ...]) -> None:
        self._wanted_embedder = None
        changes = {"embedder": model.name, "embedder_identity": model.identity, "earlier_embedders": earlier}
        self.connection.update_record(**changes, staging="complete")

    def _first_record(self, create: bool) -> Record:
        if not create:
            raise self._missing()
        if self.connection.graph_exists():
            raise StoreError(f"{self.location} is a graph that kg did not make; give another name.")
        if isinstance(self.location, Folder) and not (self.location.version() or OPEN).startswith(OPEN):
            raise self._lost()
        self.embedder(None).check()
        export = self.embedder(None).export
        return Record(export.name, export.identity, epoch=uuid.uuid4().hex, rules=rules_version())

    def _lost(self) -> StoreError:
        return StoreError(
            f"The store {self.location} has lost its database files; restore them from a copy, or build a new store."
        )

    def _settle(self, graph: "Graph") -> None:
        """Finish the last write, whoever began it, and bring the snapshot up to date. The caller holds the lock.

        Data goes one way: documents are linked, the graph is copied to the snapshot, and concepts are made from that.
        """
        db = self.connection
        record = db.record()
        if record is None:
            raise self._missing() if self._version().startswith(OPEN) else self._lost()
        if not record.is_open and record.version == self._version():
            with self._updating():
                return copy_graph(self._snapshot, graph, graph.catalog(), record)
        graph.prepare()
        if record.staging:
            graph.unstage(keep=record.staging == "complete")
            record = db.update_record(staging="")
        catalog = graph.catalog()
        self.linker(record, graph, catalog).relink_stale(everything=record.rules != rules_version())
        record = replace(record, rules=rules_version())
        # In one transaction, so that no reader sees a concept that is stale.
        with self._updating():
            copy_graph(self._snapshot, graph, catalog, record)
            change = self._after_write(Index(self._snapshot), self.embedder(record), db.get("topics"))
            graph.replace_generated(change.dropped, change.made)
            db.put("topics", change.stamps)
            copy_generated(self._snapshot, change.dropped, [item.properties() for item in change.made])
            db.drop_trial_copy()
            if not erasing.delete_replies(db):
                return self._close_write()
        # The write stays open until this is done, so that an add that was cut short here is not taken for finished.
        with db.rewriting_files():
            self._snapshot.rewrite()
        erasing.finish_erasure(db)
        with self._updating():
            self._close_write()

    def _close_write(self) -> None:
        record = self.connection.update_record(version=uuid.uuid4().hex, rules=rules_version())
        self.connection.flush()
        copy_record(self._snapshot, record)

    def _updating(self) -> contextlib.AbstractContextManager[object]:
        try:
            self._snapshot.record()
        except sqlite3.DatabaseError:
            self._snapshot.discard()
        return self._snapshot.transaction("IMMEDIATE")

    @contextlib.contextmanager
    def _disk_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            raise StoreError(
                f"The store {self.location} cannot be written ({error}); check its permissions and free space."
            ) from error
