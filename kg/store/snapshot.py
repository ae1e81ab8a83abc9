"""A copy of the graph in one SQLite file, shaped for search and kept in step document by document.

It is derived from FalkorDB, stamped with the graph's version, and rebuilt if it is lost or damaged. While it is
current, reading needs no server.
"""

import contextlib
import json
import sqlite3
import tempfile
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from kg.forking import abandon, reset_after_fork
from kg.schema import Chunk, Edge
from kg.store.properties import Entry, chunk_from, entry_from
from kg.store.record import Record

FACETS = ("doc_id", "doc_type", "revision", "section_type", "level", "role", "author", "speaker")
LAYOUT = 1
# The documents that the chunks of no file are filed under.
EXTERNAL, GENERATED, USER = 0, -1, -2


class TopicHead(NamedTuple):
    topic: str
    document: int
    position: int
    # The keys of the documents that it refers to, parted by spaces.
    mentions: str


class Snapshot:
    """Documents go by their row numbers. Each thread reads through a connection of its own."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._idle: list[sqlite3.Connection] = []
        self._by_thread: dict[int, sqlite3.Connection] = {}
        reset_after_fork(self)

    def after_fork(self) -> None:
        """Closing a connection in the middle of the parent's transaction would roll that back."""
        abandon(self._by_thread)
        self._by_thread = {}
        self.close()

    def close(self) -> None:
        """A connection that is in use is closed when its thread is done with it."""
        idle, self._idle = self._idle, []
        with contextlib.suppress(IndexError):
            while True:
                idle.pop().close()

    def discard(self) -> None:
        self.close()
        for path in (self.path, self.path.with_name(f"{self.path.name}-journal")):
            path.unlink(missing_ok=True)

    @contextlib.contextmanager
    def transaction(self, mode: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        """Everything that a thread reads within one transaction is of one version."""
        if db := self._by_thread.get(thread := threading.get_ident()):
            yield db
            return
        with self._connection() as db:
            self._by_thread[thread] = db
            try:
                with db:
                    db.execute(f"BEGIN {mode}")
                    yield db
            finally:
                self._by_thread.pop(thread, None)

    @contextlib.contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        idle = self._idle
        try:
            db = idle.pop()
        except IndexError:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            db = sqlite3.connect(self.path, timeout=600, isolation_level=None, check_same_thread=False)
            db.executescript("PRAGMA cache_size = -65536; PRAGMA secure_delete = ON")
        try:
            yield db
        finally:
            idle.append(db) if idle is self._idle else db.close()

    def rewrite(self) -> None:
        """secure_delete misses the copies that are left behind when rows move between pages."""
        with self._connection() as db:
            db.execute("VACUUM")

    def copy_to(self, path: Path) -> None:
        with self.transaction() as db, contextlib.closing(sqlite3.connect(path)) as copy:
            db.backup(copy)

    def record(self) -> Record | None:
        """The store's record as it was when this was last brought up to date."""
        if not self.path.exists() or self._select("PRAGMA user_version")[0][0] != LAYOUT:
            return None
        return Record.from_json(self._select("SELECT json FROM record")[0][0])

    def entries(self) -> dict[int, Entry]:
        rows = self._select("SELECT id, entry FROM documents ORDER BY root")
        return {row: entry_from(json.loads(entry)) for row, entry in rows}

    def passages(self) -> Iterator[tuple[int, list[list[str]], np.ndarray]]:
        """Each document with its facets, and a row for each passage: its chunk's position, its length, its facet."""
        for document, facets, rows in self._select("SELECT id, facets, rows FROM documents ORDER BY root"):
            yield document, json.loads(facets), np.frombuffer(rows, "<i4").reshape(-1, 3)

    def vectors(self, table: Literal["vectors", "code_vectors"]) -> Iterator[tuple[int, np.ndarray]]:
        with self.transaction() as db:
            for document, data in db.execute(f"SELECT document, data FROM {table} WHERE length(data)"):
                yield document, np.frombuffer(data, "<f2")

    def some_vectors(self, document: int, rows: range, among: int) -> np.ndarray:
        with self.transaction() as db, db.blobopen("vectors", "data", document, readonly=True) as blob:
            width = len(blob) // max(1, among)
            blob.seek(rows.start * width)
            return np.frombuffer(blob.read(len(rows) * width), "<f2").reshape(len(rows), width // 2)

    def generated_vectors(self) -> dict[str, bytes]:
        return dict(self._select("SELECT id, vector FROM generated ORDER BY id"))

    def wordings(self) -> dict[int, bytes]:
        return dict(self._select("SELECT document, data FROM wordings")) if self._has_table("wordings") else {}

    def acronyms(self) -> list[tuple[str, str]]:
        return self._select("SELECT short, words FROM acronyms ORDER BY 1, 2") if self._has_table("acronyms") else []

    def _has_table(self, name: str) -> bool:
        """A snapshot of format 1 lacks some, until the next write."""
        return bool(self._select("SELECT 1 FROM sqlite_master WHERE name = ?", name))

    def count_postings(self, terms: Iterable[str]) -> dict[str, int]:
        """How many passages have each of some terms. Those that none has are left out."""
        wanted = "term IN (SELECT value FROM json_each(?))"
        query = f"SELECT term, sum(length(data)) / 8 FROM postings WHERE {wanted} GROUP BY term"
        return dict(self._select(query, json.dumps(list(terms))))

    def postings(self, term: str) -> list[tuple[int, bytes]]:
        return self._select("SELECT document, data FROM postings WHERE term = ?", term)

    def places_of_field(self, canonical_id: str) -> list[tuple[int, int]]:
        return self._select("SELECT document, position FROM fields WHERE name = ?", canonical_id)

    def topic_heads(self) -> list[TopicHead]:
        return [TopicHead(*row) for row in self._select("SELECT * FROM topics ORDER BY topic")]

    def topics_of_concepts(self) -> dict[str, str]:
        return dict(self._select("SELECT id, topic FROM generated"))

    def chunk(self, chunk_id: str) -> Chunk | None:
        return next(iter(self._chunks("id = ?", chunk_id)), None)

    def chunk_at(self, document: int, position: int) -> Chunk:
        return next(iter(self._chunks("document = ? AND position = ?", document, position)), None) or Chunk("")

    def chunks_of(self, document: int) -> list[Chunk]:
        return self._chunks("document = ? ORDER BY position", document)

    def file_chunks(self) -> list[Chunk]:
        """All that came from files, in reading order."""
        return self._chunks("document > 0 ORDER BY document, position")

    def generated_chunks(self) -> list[Chunk]:
        return self._chunks("document = ? ORDER BY id", GENERATED)

    def all_chunks(self) -> list[Chunk]:
        return self.file_chunks() + self._chunks("document < 1 ORDER BY document, position")

    def all_edges(self) -> list[Edge]:
        return self._edges("1")

    def edges_from(self, chunk_id: str) -> list[Edge]:
        return self._edges("start = ?", chunk_id)

    def edges_to(self, chunk_id: str) -> list[Edge]:
        return self._edges("end = ?", chunk_id)

    def edges_at(self, chunk_id: str) -> list[Edge]:
        """In either direction, and only those between chunks of files."""
        wanted = "type NOT IN ('external_ref', 'derived_from')"
        return self._edges(f"(start = ? OR end = ?) AND {wanted}", chunk_id, chunk_id)

    def edges_made_by(self, document: int, key: str) -> list[Edge]:
        """A document's edges to the documents of one key, or with "" those that it settled alone."""
        return self._edges("document = ? AND key = ?", document, key)

    def user_edge_types(self) -> set[str]:
        return {kind for (kind,) in self._select("SELECT DISTINCT type FROM edges WHERE document = ?", USER)}

    def count_levels(self) -> Counter[str]:
        level = "CASE WHEN document IN (?, ?) THEN 'external' ELSE json_extract(json, '$.level') END"
        return Counter(dict(self._select(f"SELECT {level}, count(*) FROM chunks GROUP BY 1", EXTERNAL, USER)))

    def count_edge_types(self) -> dict[str, int]:
        return dict(self._select("SELECT type, count(*) FROM edges GROUP BY 1 ORDER BY 2 DESC"))

    def count_references_to_missing(self) -> dict[str, int]:
        """By the id of each missing document's node, the commonest first."""
        wanted = "type = 'external_ref' AND key != ''"
        return dict(self._select(f"SELECT end, count(*) FROM edges WHERE {wanted} GROUP BY 1 ORDER BY 2 DESC, 1"))

    def _select(self, query: str, *parameters: Any) -> list[Any]:
        with self.transaction() as db:
            return db.execute(query, parameters).fetchall()

    def _chunks(self, where: str, *parameters: Any) -> list[Chunk]:
        rows = self._select(f"SELECT json FROM chunks WHERE {where}", *parameters)
        return [chunk_from(json.loads(text)) for (text,) in rows]

    def _edges(self, where: str, *parameters: Any) -> list[Edge]:
        rows = self._select(f"SELECT json FROM edges WHERE {where} ORDER BY json", *parameters)
        return [Edge(*json.loads(text)) for (text,) in rows]


@contextlib.contextmanager
def temporary_snapshot() -> Iterator[Snapshot]:
    with tempfile.TemporaryDirectory(prefix="kg-") as folder, contextlib.closing(Snapshot(Path(folder, "copy"))) as own:
        yield own
