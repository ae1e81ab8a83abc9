"""Bring a snapshot up to date with the graph, document by document."""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict, astuple
from typing import TYPE_CHECKING

import numpy as np

from kg.family import topic_title
from kg.graph.topics import topic_key
from kg.rules import rules_version
from kg.schema import Chunk, Edge
from kg.store.generated import derivation
from kg.store.passages import embedded_texts, wording_keys
from kg.store.properties import Entry, Properties, chunk_from, chunk_properties, entry_properties, vectors_bytes
from kg.store.record import Record
from kg.store.snapshot import EXTERNAL, FACETS, GENERATED, LAYOUT, USER, Snapshot, TopicHead
from kg.text.acronyms import acronyms_in
from kg.text.terms import terms

if TYPE_CHECKING:
    from kg.store.graph import Graph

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
CREATE TABLE IF NOT EXISTS acronyms (short TEXT, words TEXT, document INTEGER);
CREATE TABLE IF NOT EXISTS generated (id TEXT PRIMARY KEY, written TEXT, topic TEXT, vector BLOB);
CREATE TABLE IF NOT EXISTS edges (document INTEGER, key TEXT, start TEXT, end TEXT, type TEXT, json TEXT);
CREATE INDEX IF NOT EXISTS edges_by_owner ON edges (document, key);
CREATE INDEX IF NOT EXISTS edges_by_start ON edges (start);
CREATE INDEX IF NOT EXISTS edges_by_end ON edges (end);
"""


def copy_graph(snapshot: Snapshot, graph: "Graph", catalog: dict[str, Entry], record: Record) -> None:
    """Copy what changed. The caller holds the store's write lock."""
    has_tables = snapshot.record() is not None
    with snapshot.transaction("IMMEDIATE") as db:
        before = json.loads(db.execute("SELECT json FROM record").fetchone()[0]) if has_tables else {}
        if is_rebuilt := before.get("basis") != _basis(record):
            for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                db.execute(f"DROP TABLE {table}")
        for statement in _TABLES.split(";"):
            db.execute(statement)
        held = {}
        for row, old in snapshot.entries().items():
            if (new := catalog.get(old.root.chunk_id)) and (new.written, new.rules) == (old.written, old.rules):
                held[old.root.chunk_id] = row, old
            else:
                _drop(db, row)
        for name, entry in catalog.items():
            _copy_document(db, graph, entry, *held.get(name) or (_insert(db, name, graph.properties(name)), None))
        # Only a change through Cypher adds to these, and that starts a new epoch.
        if is_rebuilt or snapshot.user_edge_types():
            _update_user_parts(db, graph)
        unnamed = "NOT EXISTS (SELECT 1 FROM edges WHERE end = chunks.id)"
        db.execute(f"DELETE FROM chunks WHERE document = ? AND {unnamed}", (EXTERNAL,))
        copied, current = dict(db.execute("SELECT id, written FROM generated")), graph.generated_versions()
        changed = graph.nodes([name for name, written in current.items() if copied.get(name) != written])
        copy_generated(snapshot, list(copied.keys() - current.keys()), changed)
        copy_record(snapshot, record)


def copy_record(snapshot: Snapshot, record: Record) -> None:
    with snapshot.transaction("IMMEDIATE") as db:
        db.execute("DELETE FROM record")
        db.execute("INSERT INTO record VALUES (?)", (json.dumps(asdict(record) | {"basis": _basis(record)}),))
        db.execute(f"PRAGMA user_version = {LAYOUT}")


def copy_generated(snapshot: Snapshot, dropped: list[str], nodes: list[Properties]) -> None:
    touched: set[str] = set()
    with snapshot.transaction("IMMEDIATE") as db:
        for name in [*dropped, *(node["chunk_id"] for node in nodes)]:
            touched.update(edge.end for edge in snapshot.edges_from(name))
            db.execute("DELETE FROM edges WHERE start = ? AND type = 'derived_from'", (name,))
            db.execute("DELETE FROM chunks WHERE id = ?", (name,))
            db.execute("DELETE FROM generated WHERE id = ?", (name,))
        for node, chunk in zip(nodes, map(chunk_from, nodes), strict=True):
            row = chunk.chunk_id, node["_written"], node["_topic"], vectors_bytes(node["_vectors"])
            db.execute("INSERT INTO generated VALUES (?, ?, ?, ?)", row)
            db.execute("INSERT INTO chunks VALUES (?, ?, ?, ?)", _chunk_row(chunk, GENERATED))
            _replace_edges(db, GENERATED, [], [("", edge, None) for edge in derivation(chunk)])
            touched.update(chunk.source_chunk_ids)
        citing = "SELECT start FROM edges WHERE end = chunks.id AND type = 'derived_from' ORDER BY start"
        concepts = f"json((SELECT json_group_array(start) FROM ({citing})))"
        db.executemany(f"UPDATE chunks SET json = json_set(json, '$.concepts', {concepts}) WHERE id = ?", zip(touched))


def _basis(record: Record) -> list[str]:
    """When any of these changes, so may every row: the epoch, the rules of the graph, and those of this client."""
    return [record.epoch, record.rules, rules_version()]


def _copy_document(db: sqlite3.Connection, graph: "Graph", entry: Entry, row: int, old: Entry | None) -> None:
    """What may change while a document's chunks stay: its files, and its edges to other documents."""
    if entry == old:
        return
    properties = chunk_properties(entry.root) | entry_properties(entry)
    db.execute("UPDATE documents SET entry = ? WHERE id = ?", (json.dumps(properties), row))
    if old and old.root.source != entry.root.source:
        db.execute(
            "UPDATE chunks SET json = json_set(json, '$.source', ?) WHERE document = ?", (entry.root.source, row)
        )
    keys = [key for key in entry.linked if entry.linked[key] != old.linked[key]] if old else ["", *entry.linked]
    _replace_edges(db, row, keys, graph.edges(entry.root.chunk_id, keys) if keys else [])


def _update_user_parts(db: sqlite3.Connection, graph: "Graph") -> None:
    db.execute("DELETE FROM chunks WHERE document = ?", (USER,))
    db.executemany(
        "INSERT OR IGNORE INTO chunks VALUES (?, ?, ?, ?)", [_chunk_row(c, USER) for c in graph.user_nodes()]
    )
    _replace_edges(db, USER, [""], [("", edge, None) for edge in graph.user_edges()])


def _drop(db: sqlite3.Connection, row: int) -> None:
    (vocabulary,) = db.execute("SELECT terms FROM vocabularies WHERE document = ?", (row,)).fetchone()
    db.executemany("DELETE FROM postings WHERE term = ? AND document = ?", [(term, row) for term in vocabulary.split()])
    for table in "vectors code_vectors wordings vocabularies chunks fields topics acronyms edges".split():
        db.execute(f"DELETE FROM {table} WHERE document = ?", (row,))
    db.execute("DELETE FROM documents WHERE id = ?", (row,))


def _insert(db: sqlite3.Connection, name: str, nodes: list[Properties]) -> int:
    """A document's passages are its rows: each has a chunk's position, a length in terms and a set of facets."""
    chunks = [chunk_from(node) for node in nodes]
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
        data = b"".join(vectors_bytes(text) for node in nodes for text in node.get(f"_{table}", "").split())
        db.execute(f"INSERT INTO {table} VALUES (?, ?)", (row, data))
    db.execute("INSERT INTO wordings VALUES (?, ?)", (row, np.array(wordings, "<i8").tobytes()))
    db.execute("INSERT INTO vocabularies VALUES (?, ?)", (row, " ".join(postings)))
    by_term = [(term, row, _packed(found)) for term, found in sorted(postings.items())]
    db.executemany("INSERT INTO postings VALUES (?, ?, ?)", by_term)
    db.executemany("INSERT INTO chunks VALUES (?, ?, ?, ?)", [_chunk_row(chunk, row) for chunk in chunks])
    db.executemany(
        "INSERT OR IGNORE INTO fields VALUES (?, ?, ?)", [(n, row, c.position) for c in chunks for n in c.canonical_ids]
    )
    acronyms = {(*pair, row) for chunk in chunks for pair in acronyms_in(chunk.text)}
    db.executemany("INSERT INTO acronyms VALUES (?, ?, ?)", sorted(acronyms))
    for chunk, node in zip(chunks, nodes, strict=True):
        if title := topic_title(chunk):
            head = TopicHead(topic_key(title), row, chunk.position, " ".join(node.get("_mentions", [])))
            db.execute("INSERT INTO topics VALUES (?, ?, ?, ?)", head)
    return row


def _stored_passages(chunk: Chunk, node: Properties) -> list[str]:
    """As many passages as the node has vectors, even if its text was since changed through Cypher."""
    count = len(node.get("_vectors", "").split())
    return (embedded_texts(chunk) + [""] * count)[:count]


def _replace_edges(
    db: sqlite3.Connection, row: int, keys: list[str], edges: list[tuple[str, Edge, Chunk | None]]
) -> None:
    db.executemany("DELETE FROM edges WHERE document = ? AND key = ?", [(row, key) for key in keys])
    rows = [(row, key, e.start, e.end, e.edge_type, json.dumps(astuple(e))) for key, e, _ in edges]
    db.executemany("INSERT INTO edges VALUES (?, ?, ?, ?, ?, ?)", rows)
    externals = [_chunk_row(node, EXTERNAL) for _, _, node in edges if node]
    db.executemany("INSERT OR IGNORE INTO chunks VALUES (?, ?, ?, ?)", externals)


def _chunk_row(chunk: Chunk, document: int) -> tuple[str, int, int, str]:
    return chunk.chunk_id, document, chunk.position, json.dumps(chunk_properties(chunk))


def _packed(rows: Iterable[tuple[int, ...]]) -> bytes:
    return np.array(rows, "<i4").tobytes()
