"""A copy of the graph in one SQLite file, shaped for search and kept in step document by document.

It is derived from FalkorDB, stamped with the graph's version, and rebuilt if it is lost or damaged. While it is
current, reading needs no server.
"""

import contextlib
import json
import sqlite3
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kg.forking import abandon, reset_after_fork
from kg.graph.store import records
from kg.graph.store.generated import derivation
from kg.graph.store.records import Entry
from kg.graph.topics import topic_key, topic_title
from kg.retrieval.passages import embedded_texts, terms, wording_keys
from kg.rules import rules_version
from kg.schema import Chunk, Edge

if TYPE_CHECKING:
    from kg.graph.store.documents import Documents

FACETS = ("doc_id", "doc_type", "revision", "section_type", "level", "role", "author", "speaker")

_LAYOUT = 1
_TABLES = """
CREATE TABLE IF NOT EXISTS record (json TEXT);
CREATE TABLE IF NOT EXISTS documents (id INTEGER PRIMARY KEY, root TEXT UNIQUE, entry TEXT, facets TEXT, rows BLOB);
CREATE TABLE IF NOT EXISTS vectors (document INTEGER PRIMARY KEY, data BLOB);
CREATE TABLE IF NOT EXISTS code_vectors (document INTEGER PRIMARY KEY, data BLOB);
CREATE TABLE IF NOT EXISTS wordings (document INTEGER PRIMARY KEY, data BLOB);
CREATE TABLE IF NOT EXISTS vocabularies (document INTEGER PRIMARY KEY, terms TEXT);
CREATE TABLE IF NOT EXISTS postings (term TEXT, document INTEGER, data BLOB, PRIMARY KEY (term, document))
    WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS chunks (id TEXT UNIQUE, document INTEGER, position INTEGER, json TEXT);
CREATE INDEX IF NOT EXISTS chunks_in_order ON chunks (document, position);
CREATE TABLE IF NOT EXISTS fields (name TEXT, document INTEGER, position INTEGER,
    PRIMARY KEY (name, document, position)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS fields_by_document ON fields (document);
CREATE TABLE IF NOT EXISTS topics (topic TEXT, document INTEGER, position INTEGER, mentions TEXT);
CREATE INDEX IF NOT EXISTS topics_by_document ON topics (document);
CREATE TABLE IF NOT EXISTS generated (id TEXT PRIMARY KEY, written TEXT, topic TEXT, vector BLOB);
CREATE TABLE IF NOT EXISTS edges (document INTEGER, key TEXT, start TEXT, end TEXT, type TEXT, json TEXT);
CREATE INDEX IF NOT EXISTS edges_by_owner ON edges (document, key);
CREATE INDEX IF NOT EXISTS edges_by_start ON edges (start);
CREATE INDEX IF NOT EXISTS edges_by_end ON edges (end);
"""
# The documents that the chunks of no file are filed under.
EXTERNAL, GENERATED, USER = 0, -1, -2


class Snapshot:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._db: sqlite3.Connection | None = None
        self._mutex = threading.RLock()
        reset_after_fork(self)

    def after_fork(self) -> None:
        """Closing a connection in the middle of the parent's transaction would roll that back."""
        if self._db and self._db.in_transaction:
            abandon(self._db)
        elif self._db:
            self._db.close()
        self._db, self._mutex = None, threading.RLock()

    def close(self) -> None:
        with self._mutex:
            if self._db:
                self._db.close()
            self._db = None

    def discard(self) -> None:
        self.close()
        for path in (self.path, self.path.with_name(f"{self.path.name}-journal")):
            path.unlink(missing_ok=True)

    @contextlib.contextmanager
    def transaction(self, mode: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        """Everything read within one transaction is of one version."""
        with self._mutex:
            db = self._connected()
            if db.in_transaction:
                yield db
                return
            with db:
                db.execute(f"BEGIN {mode}")
                yield db

    def _connected(self) -> sqlite3.Connection:
        if self._db is None:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._db = sqlite3.connect(self.path, timeout=600, isolation_level=None, check_same_thread=False)
            self._db.executescript("PRAGMA cache_size = -65536; PRAGMA secure_delete = ON")
        return self._db

    def rewrite(self) -> None:
        """secure_delete misses the copies that are left behind when rows move between pages."""
        with self._mutex:
            self._connected().execute("VACUUM")

    def copy_to(self, path: Path) -> None:
        with self.transaction() as db, contextlib.closing(sqlite3.connect(path)) as copy:
            db.backup(copy)

    def select(self, query: str, *parameters: Any) -> list[Any]:
        with self.transaction() as db:
            return db.execute(query, parameters).fetchall()

    def record(self) -> dict[str, Any] | None:
        """The store's record as it was when this was last brought up to date."""
        if not self.path.exists() or self.select("PRAGMA user_version")[0][0] != _LAYOUT:
            return None
        record: dict[str, Any] = json.loads(self.select("SELECT json FROM record")[0][0])
        return record

    def entries(self) -> dict[int, Entry]:
        return {
            row: records.entry_from(json.loads(entry))
            for row, entry in self.select("SELECT id, entry FROM documents ORDER BY root")
        }

    def wordings(self) -> dict[int, bytes]:
        has_table = self.select("SELECT 1 FROM sqlite_master WHERE name = 'wordings'")
        return dict(self.select("SELECT document, data FROM wordings")) if has_table else {}

    def chunks(self, where: str = "1", *parameters: Any) -> list[Chunk]:
        rows = self.select(f"SELECT json FROM chunks WHERE {where}", *parameters)
        return [records.chunk_from(json.loads(text)) for (text,) in rows]

    def edges(self, where: str = "1", *parameters: Any) -> list[Edge]:
        return [
            Edge(*json.loads(text))
            for (text,) in self.select(f"SELECT json FROM edges WHERE {where} ORDER BY json", *parameters)
        ]

    def update(self, documents: "Documents", catalog: dict[str, Entry], record: dict[str, Any]) -> None:
        """Copy what changed. The caller holds the store's write lock."""
        before = self.record()
        with self.transaction("IMMEDIATE") as db:
            is_rebuilt = before is None or before.get("basis") != _basis(record)
            if is_rebuilt:
                for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                    db.execute(f"DROP TABLE {table}")
            for statement in _TABLES.split(";"):
                db.execute(statement)
            held = {entry.root.chunk_id: (row, entry) for row, entry in self.entries().items()}
            for name, (row, old) in list(held.items()):
                if name not in catalog or (catalog[name].written, catalog[name].rules) != (old.written, old.rules):
                    _drop(db, row)
                    del held[name]
            for name, entry in catalog.items():
                if name in held and held[name][1] == entry:
                    continue
                row, old_links = (
                    (held[name][0], held[name][1].linked)
                    if name in held
                    else (_insert(db, name, documents.properties(name)), None)
                )
                properties = records.chunk_properties(entry.root) | records.entry_properties(entry)
                db.execute("UPDATE documents SET entry = ? WHERE id = ?", (json.dumps(properties), row))
                if name in held and held[name][1].root.source != entry.root.source:
                    db.execute(
                        "UPDATE chunks SET json = json_set(json, '$.source', ?) WHERE document = ?",
                        (entry.root.source, row),
                    )
                keys = (
                    ["", *entry.linked]
                    if old_links is None
                    else [key for key in entry.linked if entry.linked[key] != old_links[key]]
                )
                _replace_edges(db, row, keys, documents.edges(name, keys) if keys else [])
            # Only a change through Cypher adds to these, and that starts a new epoch.
            if is_rebuilt or db.execute("SELECT 1 FROM edges WHERE document = ?", (USER,)).fetchone():
                _update_user_parts(db, documents)
            db.execute(
                f"DELETE FROM chunks WHERE document = {EXTERNAL} AND NOT EXISTS (SELECT 1 FROM edges WHERE "
                f"end = chunks.id)"
            )
            self.update_generated(documents, record)

    def update_generated(self, documents: "Documents", record: dict[str, Any]) -> None:
        with self.transaction("IMMEDIATE") as db:
            _update_generated(db, documents)
            db.execute("DELETE FROM record")
            db.execute("INSERT INTO record VALUES (?)", (json.dumps(record | {"basis": _basis(record)}),))
            db.execute(f"PRAGMA user_version = {_LAYOUT}")


def _basis(record: dict[str, Any]) -> list[str | None]:
    """When any of these changes, so may every row: the epoch, the rules of the graph, and those of this client."""
    return [record.get("epoch"), record.get("rules"), rules_version()]


def _update_user_parts(db: sqlite3.Connection, documents: "Documents") -> None:
    db.execute("DELETE FROM chunks WHERE document = ?", (USER,))
    db.executemany(
        "INSERT OR IGNORE INTO chunks VALUES (?, ?, ?, ?)", [_chunk_row(c, USER) for c in documents.user_nodes()]
    )
    _replace_edges(db, USER, [""], [("", edge, None) for edge in documents.user_edges()])


def _drop(db: sqlite3.Connection, row: int) -> None:
    (vocabulary,) = db.execute("SELECT terms FROM vocabularies WHERE document = ?", (row,)).fetchone()
    db.executemany("DELETE FROM postings WHERE term = ? AND document = ?", [(term, row) for term in vocabulary.split()])
    for table in ("vectors", "code_vectors", "wordings", "vocabularies", "chunks", "fields", "topics", "edges"):
        db.execute(f"DELETE FROM {table} WHERE document = ?", (row,))
    db.execute("DELETE FROM documents WHERE id = ?", (row,))


def _insert(db: sqlite3.Connection, name: str, nodes: list[records.Properties]) -> int:
    """A document's passages are its rows: each has a chunk's position, a length in terms and a set of facets."""
    chunks = [records.chunk_from(node) for node in nodes]
    facets: dict[tuple[str, ...], int] = {}
    postings: dict[str, list[tuple[int, int]]] = defaultdict(list)
    rows: list[tuple[int, int, int]] = []
    wordings: list[int] = []
    for chunk, node in zip(chunks, nodes, strict=True):
        facet = facets.setdefault(tuple(str(node.get(key, "")) for key in FACETS), len(facets))
        for passage in _stored_passages(chunk, node):
            counts = Counter(terms(f"{passage} {chunk.keywords}"))
            for term, count in counts.items():
                postings[term].append((len(rows), count))
            rows.append((chunk.position, counts.total(), facet))
        wordings += wording_keys(chunk, len(rows) - len(wordings))
    row = db.execute(
        "INSERT INTO documents (root, facets, rows) VALUES (?, ?, ?)", (name, json.dumps(list(facets)), _packed(rows))
    ).lastrowid
    assert row is not None
    for table in ("vectors", "code_vectors"):
        data = b"".join(records.vectors_bytes(text) for node in nodes for text in node.get(f"_{table}", "").split())
        db.execute(f"INSERT INTO {table} VALUES (?, ?)", (row, data))
    db.execute("INSERT INTO wordings VALUES (?, ?)", (row, np.array(wordings, "<i8").tobytes()))
    db.execute("INSERT INTO vocabularies VALUES (?, ?)", (row, " ".join(postings)))
    db.executemany(
        "INSERT INTO postings VALUES (?, ?, ?)",
        [(term, row, _packed(found)) for term, found in sorted(postings.items())],
    )
    db.executemany("INSERT INTO chunks VALUES (?, ?, ?, ?)", [_chunk_row(chunk, row) for chunk in chunks])
    db.executemany(
        "INSERT OR IGNORE INTO fields VALUES (?, ?, ?)", [(n, row, c.position) for c in chunks for n in c.canonical_ids]
    )
    topics = [
        (topic_key(title), row, c.position, " ".join(n.get("_mentions", [])))
        for c, n in zip(chunks, nodes, strict=True)
        if (title := topic_title(c))
    ]
    db.executemany("INSERT INTO topics VALUES (?, ?, ?, ?)", topics)
    return row


def _update_generated(db: sqlite3.Connection, documents: "Documents") -> None:
    held, current = dict(db.execute("SELECT id, written FROM generated")), documents.generated_versions()
    touched: set[str] = set()
    for name in [name for name, written in held.items() if current.get(name) != written]:
        touched.update(end for (end,) in db.execute("SELECT end FROM edges WHERE start = ?", (name,)).fetchall())
        db.execute("DELETE FROM edges WHERE start = ? AND type = 'derived_from'", (name,))
        db.execute("DELETE FROM chunks WHERE id = ?", (name,))
        db.execute("DELETE FROM generated WHERE id = ?", (name,))
    for node in documents.nodes([name for name, written in current.items() if held.get(name) != written]):
        chunk = records.chunk_from(node)
        row = chunk.chunk_id, node["_written"], node["_topic"], records.vectors_bytes(node["_vectors"])
        db.execute("INSERT INTO generated VALUES (?, ?, ?, ?)", row)
        db.execute("INSERT INTO chunks VALUES (?, ?, ?, ?)", _chunk_row(chunk, GENERATED))
        _replace_edges(db, GENERATED, [], [("", edge, None) for edge in derivation(chunk)])
        touched.update(chunk.source_chunk_ids)
    drawn_on = (
        "SELECT json_group_array(start) FROM (SELECT start FROM edges WHERE end = chunks.id AND type = "
        "'derived_from' ORDER BY start)"
    )
    db.executemany(
        f"UPDATE chunks SET json = json_set(json, '$.concepts', json(({drawn_on}))) WHERE id = ?",
        [(name,) for name in touched],
    )


def _stored_passages(chunk: Chunk, node: records.Properties) -> list[str]:
    """As many passages as the node has vectors, even if its text was since changed through Cypher."""
    count = len(node.get("_vectors", "").split())
    return (embedded_texts(chunk) + [""] * count)[:count]


def _replace_edges(
    db: sqlite3.Connection, row: int, keys: list[str], edges: list[tuple[str, Edge, Chunk | None]]
) -> None:
    db.executemany("DELETE FROM edges WHERE document = ? AND key = ?", [(row, key) for key in keys])
    db.executemany(
        "INSERT INTO edges VALUES (?, ?, ?, ?, ?, ?)",
        [(row, key, e.start, e.end, e.edge_type, json.dumps(astuple(e))) for key, e, _ in edges],
    )
    db.executemany(
        "INSERT OR IGNORE INTO chunks VALUES (?, ?, ?, ?)",
        [_chunk_row(node, EXTERNAL) for _, _, node in edges if node],
    )


def _chunk_row(chunk: Chunk, document: int) -> tuple[str, int, int, str]:
    return chunk.chunk_id, document, chunk.position, json.dumps(records.chunk_properties(chunk))


def _packed(rows: Iterable[tuple[int, ...]]) -> bytes:
    return np.array(rows, "<i4").tobytes()
