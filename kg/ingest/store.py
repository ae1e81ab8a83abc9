"""A store and its snapshot, kept in step: how a write begins and ends, and how a reader gets a current view."""

import contextlib
import sqlite3
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from kg.errors import ReadOnlyStoreError, StoreError
from kg.forking import reset_after_fork
from kg.graph.store import erasing
from kg.graph.store.location import Folder, Server
from kg.ingest.models import Models
from kg.models import DEFAULT_EMBEDDER, DEFAULT_RERANKER
from kg.models.cache import exported, model_name
from kg.models.embedder import Embedder
from kg.retrieval.index import Index
from kg.retrieval.snapshot import Snapshot
from kg.rules import rules_version

if TYPE_CHECKING:
    import numpy as np

    from kg.graph.store.connection import Connection
    from kg.graph.store.documents import Documents
    from kg.graph.store.records import Entry
    from kg.graph.store.relinking import Linker

Result = TypeVar("Result")

# A version that starts so belongs to a write that is under way, or that was cut short.
_OPEN = "open-"
# How long a reader with no snapshot, and no right to finish a write, waits for the writer.
_WAIT_SECONDS = 60


class _OvertakenError(Exception):
    """A write began while the snapshot was being copied."""


class Store:
    def __init__(self, location: Folder | Server, embedder: str | None, code_embedder: str | None) -> None:
        self.location = location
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
        from kg.graph.store.connection import Connection

        with self._mutex, self._disk_errors():
            if isinstance(self.location, Folder) and self.location.version() is None:
                raise self._missing()
            self._connection = self._connection or Connection(self.location)
            return self._connection

    @property
    def documents(self) -> "Documents":
        from kg.graph.store.documents import Documents

        return Documents(self.connection)

    def embedder(self, record: dict[str, Any] | None) -> Embedder:
        """The store's own model, or the one for a new store."""
        if record is None:
            return self.models.load(self._wanted_embedder or DEFAULT_EMBEDDER)
        name = record["embedder"]
        return self.models.load(self._wanted_embedder or name, record["embedder_identity"], recorded=name)

    def linker(self, record: dict[str, Any], catalog: "dict[str, Entry]") -> "Linker":
        """Labels are matched by the store's first embedder, so that a later one changes no edge."""
        from kg.graph.store.relinking import Linker

        def similarity(left: list[str], right: list[str]) -> "np.ndarray":
            earlier = record.get("earlier_embedders")
            return (self.models.load(*earlier[0]) if earlier else self.embedder(record)).similarity(left, right)

        return Linker(self.documents, catalog, similarity)

    def exists(self) -> bool:
        return bool(self.location.version() if isinstance(self.location, Folder) else self.connection.record())

    def if_current(self) -> "tuple[dict[str, Any] | None, list[Entry]]":
        """The record and the documents, if the snapshot is current and no other model is asked for."""
        with contextlib.suppress(StoreError, OSError, sqlite3.Error):
            if not (version := self._version()).startswith(_OPEN) and self._snapshot.path.exists():
                with self._snapshot.transaction():
                    record = self._snapshot.record() or {}
                    models = record.get("embedder"), (record.get("code_embedder") or [None])[0]
                    wanted = zip((self._wanted_embedder, self.wanted_code_embedder), models, strict=True)
                    if record.get("version") == version and all(name in (None, held) for name, held in wanted):
                        return record, list(self._snapshot.entries().values())
        return None, []

    def read(self, reader: Callable[[Index], Result]) -> Result:
        """Run a reader on one version of the library. A damaged snapshot is rebuilt."""
        with self._disk_errors():
            try:
                return self._read(reader)
            except sqlite3.DatabaseError:
                self._snapshot.discard()
                self._index = None
                return self._read(reader)

    def _read(self, reader: Callable[[Index], Result]) -> Result:
        version, held = self._version(), self._snapshot.record()
        if held is None or held["version"] != version:
            # Another process may have replaced the file.
            self._snapshot.close()
            held = self._snapshot.record()
        if held is None or held["version"] != version:
            if self._connection and self._connection.has_lost_its_folder():
                self.close()
            # During another's write, the library as it stood before is the one to read.
            may_lag = held is not None and version.startswith(_OPEN)
            # So it is after a failed write to a folder, while a full disk keeps that from being finished.
            faults = (StoreError, sqlite3.OperationalError) if may_lag and isinstance(self.location, Folder) else ()
            try:
                with contextlib.suppress(*faults), self.connection.lock(wait=not may_lag) as locked:
                    if locked:
                        self._settle()
            except ReadOnlyStoreError:
                self._copy_without_lock(may_lag=held is not None)
        return self.read_as_held(reader)

    def _copy_without_lock(self, *, may_lag: bool) -> None:
        """For a replica or a read-only user. The copy stands only if no write began while it was made."""
        deadline = time.monotonic() + _WAIT_SECONDS
        while time.monotonic() < deadline:
            record = self.connection.record()
            if record and not record["version"].startswith(_OPEN):
                with contextlib.suppress(_OvertakenError), self._updating():
                    try:
                        self._snapshot.update(self.documents, self.documents.catalog(), record)
                    finally:
                        if self._version() != record["version"]:
                            raise _OvertakenError
                    return
            if may_lag:
                return
            time.sleep(0.2)
        raise StoreError(
            f"A write to {self.location} is under way or was cut short, and this client may not finish it; "
            "try again later, or run `kg stats` as a user who may write."
        )

    def read_as_held(self, reader: Callable[[Index], Result]) -> Result:
        """Read the snapshot as it is: within a write, the library as it was before that write."""
        with self._snapshot.transaction():
            record = self._snapshot.record()
            assert record
            if self._index is None or self._index.version != record["version"]:
                self._index = Index(self._snapshot, record["version"])
            return reader(self._index)

    @contextlib.contextmanager
    def frozen(self, *, as_held: bool = False) -> Iterator[Index]:
        """A copy of the library as it is now, for work so long that it must not hold up others."""
        with tempfile.TemporaryDirectory(prefix="kg-") as folder:
            path = Path(folder) / "snapshot.sqlite"
            (self.read_as_held if as_held else self.read)(lambda index: index.snapshot.copy_to(path))
            with contextlib.closing(Snapshot(path)) as snapshot:
                yield Index(snapshot, "")

    def _version(self) -> str:
        version = (
            self.location.version()
            if isinstance(self.location, Folder)
            else (self.connection.record() or {}).get("version")
        )
        if not version:
            raise self._missing()
        return version

    def _missing(self) -> StoreError:
        return StoreError(
            f"There is no store at {self.location}; make one with `kg add`, or name another with --store."
        )

    @contextlib.contextmanager
    def writing(self, *, create: bool = False, staging: bool = False) -> Iterator[dict[str, Any]]:
        """Hold the write lock and yield the store's record. When this ends, all is linked and on disk.

        A write that stages new vectors starts from a current snapshot, and drops them unless it calls `commit_staged`.
        """
        with self._disk_errors():
            self._require_same_folder()
            if create and isinstance(self.location, Folder) and not self.location.version():
                self.embedder(None).check()
                self.location.create()
            if create:
                # Fetched now, so that a search never waits for a download.
                exported(DEFAULT_RERANKER, "score")
            db = self.connection
            with db.lock():
                record = db.record() or self._first_record(create)
                if staging or record.get("staged") is not None:
                    self._settle()
                    record = db.record() or record
                if not staging:
                    self.embedder(record)
                db.update_record(**record | {"version": _OPEN + uuid.uuid4().hex, "staged": {} if staging else None})
                self.documents.prepare()
                if "rules" not in record:
                    # Such a store's log may still hold text that was removed from it.
                    erasing.request_erasure(db, of_unfiled_replies=False)
                try:
                    yield record
                except StoreError:
                    raise
                except Exception:
                    self._settle()
                    raise
                self._settle()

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

    def commit_staged(self, name: str, identity: str, earlier: list[list[str]]) -> None:
        self._wanted_embedder = None
        changes = {"embedder": name, "embedder_identity": identity, "earlier_embedders": earlier}
        self.connection.update_record(staged=changes | {"epoch": uuid.uuid4().hex})

    def _first_record(self, create: bool) -> dict[str, Any]:
        if not create:
            raise self._missing()
        if self.connection.graph_exists():
            raise StoreError(f"{self.location} is a graph that kg did not make; give another name.")
        if isinstance(self.location, Folder) and not (self.location.version() or _OPEN).startswith(_OPEN):
            raise self.lost()
        self.embedder(None).check()
        export = self.embedder(None).export
        return {
            "embedder": export.name,
            "embedder_identity": export.identity,
            "epoch": uuid.uuid4().hex,
            "rules": rules_version(),
        }

    def lost(self) -> StoreError:
        return StoreError(
            f"The store {self.location} has lost its database files; restore them from a copy, or build a new store."
        )

    def _settle(self) -> None:
        """Finish the last write, whoever began it, and bring the snapshot up to date. The caller holds the lock."""
        from kg.concepts.build import refresh_concepts

        db, documents = self.connection, self.documents
        record = db.record()
        if record is None:
            raise self._missing() if self._version().startswith(_OPEN) else self.lost()
        is_unfinished = record["version"].startswith(_OPEN) or record["version"] != self._version()
        if is_unfinished:
            documents.prepare()
            if (staged := record.pop("staged", None)) is not None:
                documents.unstage(keep=bool(staged))
                record |= staged
                db.update_record(**staged, staged=None)
        catalog = documents.catalog()
        if is_unfinished:
            has_new_rules = record.get("rules") != rules_version()
            self.linker(record, catalog).relink_stale(everything=has_new_rules)
            record["rules"] = rules_version()
        # Concepts are made from the snapshot, in one transaction, so that no reader sees one that is stale.
        with self._updating():
            self._snapshot.update(documents, catalog, record)
            if not is_unfinished:
                return
            refresh_concepts(Index(self._snapshot, ""), db, documents, self.embedder(record))
            db.drop_trial_copy()
            if not erasing.delete_replies(db):
                return self._close_write(record)
            self._snapshot.update_generated(documents, record)
        # The write stays open until this is done, so that an add that was cut short here is not taken for finished.
        with db.rewriting_files():
            self._snapshot.rewrite()
        erasing.finish_erasure(db)
        with self._updating():
            self._close_write(record)

    def _close_write(self, record: dict[str, Any]) -> None:
        record["version"] = uuid.uuid4().hex
        self.connection.update_record(version=record["version"], rules=record["rules"])
        self.connection.flush()
        self._snapshot.update_generated(self.documents, record)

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
