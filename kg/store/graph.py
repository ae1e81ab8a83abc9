"""Read and write documents in the graph. Each change is one query, so it happens whole or not at all."""

import itertools
import json
import uuid
from collections import defaultdict
from typing import Any, NamedTuple

from kg.errors import StoreError
from kg.graph.linking import Links
from kg.graph.model import Pending
from kg.schema import Chunk, Edge, Metadata
from kg.store import edits, erasing
from kg.store import properties as stored
from kg.store.change import DROP_ANSWERED_GUESSES, Change, change_steps, edge_steps
from kg.store.connection import Connection, QueryResult
from kg.store.generated import GENERATED, Generated, derivation, dropping
from kg.store.properties import GENERATED_ATTRIBUTES, Entry, Properties, Vectors, chunk_from, passage_key

_INDEXED = ("chunk_id", "_document", "_text_key", "_root")
_PAGE = 1000
# Ends one step of a query, whatever number of rows it made, and starts the next with one.
_THEN = " WITH count(*) AS done "
# What linking knows of a chunk.
_LINKED = "chunk_id level doc_id doc_type revision canonical_ids title breadcrumb parent_chunk_id depth position role"


class _Linkable(NamedTuple):
    headed: list[Chunk]
    references: list[Pending]


class Graph:
    def __init__(self, connection: Connection) -> None:
        self._db = connection
        # What linking needs of the documents that this object wrote, so that they are not read back for it.
        self._written: dict[str, _Linkable] = {}

    def prepare(self) -> None:
        indexes = self._db.read("CALL db.indexes() YIELD properties") if self._db.graph_exists() else []
        for name in _INDEXED:
            if not any(name in row[0] for row in indexes):
                self._db.write(f"CREATE INDEX FOR (c:Chunk) ON (c.{name})")

    def catalog(self) -> dict[str, Entry]:
        roots = self._rows("MATCH (c:Chunk {_root: 1})", "properties(c)", "c.chunk_id")
        return {row["chunk_id"]: stored.entry_from(row) for row in roots}

    def root_ids(self) -> list[str]:
        return self._rows("MATCH (c:Chunk {_root: 1})", "c.chunk_id", "c.chunk_id")

    def properties(self, document: str) -> list[Properties]:
        """Every node of a document, in reading order."""
        return self._rows("MATCH (c:Chunk {_document: $document})", "properties(c)", "c.position", document=document)

    def edges(self, document: str, keys: list[str]) -> list[tuple[str, Edge, Chunk | None]]:
        """The document's edges of the given groups ("" is those it settled alone), each with any external end."""
        match = "MATCH (c:Chunk {_document: $document})-[e]-() WHERE e._owner = $document AND e._key IN $keys"
        external = "CASE WHEN endNode(e).chunk_type = 'external' THEN properties(endNode(e)) END"
        value = f"[startNode(e).chunk_id, endNode(e).chunk_id, properties(e), {external}]"
        rows = self._rows(f"{match} WITH DISTINCT e", value, "id(e)", document=document, keys=keys)
        return [
            (edge["_key"], stored.edge_from(start, end, edge), node and chunk_from(node))
            for start, end, edge, node in rows
        ]

    def headed_chunks(self, document: str) -> list[Chunk]:
        """What other documents can point at, without the text."""
        if document in self._written:
            return self._written[document].headed
        return list(map(chunk_from, self._chunks(document, "c.title <> ''", _LINKED.split())))

    def references(self, document: str, keys: list[str]) -> list[Pending]:
        """At least those to the documents of the given keys."""
        if document in self._written:
            return self._written[document].references
        mentions = "any(key IN c._mentions WHERE key IN $keys)"
        rows = self._chunks(document, mentions, [*_LINKED.split(), "_references"], keys=keys)
        return [Pending(chunk_from(row), own) for row in rows for own in stored.references_from(row["_references"])]

    def known_vectors(self, text_keys: list[str], space: str = "_vectors") -> dict[str, str]:
        query = (
            "UNWIND $keys AS key MATCH (c:Chunk {_text_key: key}) WITH key, "
            "collect(c[$space])[0] AS vectors WHERE vectors IS NOT NULL RETURN collect([key, vectors])"
        )
        pages = itertools.batched(text_keys, _PAGE)
        return dict(pair for page in pages for pair in self._db.read(query, keys=page, space=space)[0][0])

    def generated_attributes(self, document: str) -> dict[str, Properties]:
        """What a language model wrote for a document's chunks, by their passage keys."""
        has_any = " OR ".join(f"c.{name} IS NOT NULL" for name in GENERATED_ATTRIBUTES)
        chunks = self._passages(document, has_any, GENERATED_ATTRIBUTES)
        return {passage_key(c): c.attributes for c in chunks}

    def user_nodes(self) -> list[Chunk]:
        match = "MATCH (c) WHERE c._document IS NULL"
        return [edits.user_node(*row) for row in self._rows(match, f"[{edits.name_of('c')}, labels(c), properties(c)]")]

    def user_edges(self) -> list[Edge]:
        value = f"[{edits.name_of('a')}, {edits.name_of('b')}, type(c), coalesce(a.doc_id, ''), properties(c)]"
        return [edits.user_edge(*row) for row in self._rows("MATCH (a)-[c]->(b) WHERE c._owner IS NULL", value)]

    def size(self) -> tuple[int, int]:
        """How many nodes and edges the graph has."""
        nodes, edges = (self._db.read(f"MATCH {pattern} RETURN count(x)")[0][0] for pattern in ("(x)", "()-[x]->()"))
        return nodes, edges

    def apply(self, change: Change) -> None:
        self._note_removals(change)
        parameters: dict[str, Any] = {}
        user_edges = self._user_edges_at(change.reread) if change.reread in change.dropped else []
        if steps := change_steps(change, user_edges, parameters):
            self._db.write(_THEN.join(steps), **parameters)
        if document := change.document:
            bare = {c.chunk_id: Chunk(**{name: getattr(c, name) for name in _LINKED.split()}) for c in document.chunks}
            references = sorted(
                (Pending(bare[r.chunk_id], r) for r in document.references), key=lambda p: p.chunk.position
            )
            self._written[document.root.chunk_id] = _Linkable([c for c in bare.values() if c.title], references)

    def _note_removals(self, change: Change) -> None:
        chunks = change.document.chunks if change.document and change.dropped else []
        kept, gone = set(map(passage_key, chunks)), list[Chunk]()
        for document in change.dropped:
            passages = {passage_key(chunk): chunk for chunk in self._passages(document)}
            erasing.note_removed(self._db, document, passages.keys() - kept)
            gone += [chunk for key, chunk in passages.items() if key not in kept]
        # An edit that only adds to a file leaves nothing to erase, and so stays fast in a large library.
        new_text = "\n".join(chunk.text for chunk in chunks)
        if change.erases and (not chunks or any(line not in new_text for c in gone for line in c.text.split("\n"))):
            erasing.request_erasure(self._db, of_unfiled_replies=bool(change.dropped))

    def _passages(self, document: str, condition: str = "true", attributes: tuple[str, ...] = ()) -> list[Chunk]:
        return list(
            map(chunk_from, self._chunks(document, condition, ["chunk_id", "breadcrumb", "title", "text", *attributes]))
        )

    def _chunks(self, document: str, condition: str, names: list[str], **parameters: Any) -> list[Properties]:
        """Some properties of those of a document's chunks that meet a condition, in reading order."""
        match, wanted = f"MATCH (c:Chunk {{_document: $document}}) WHERE {condition}", ", .".join(names)
        rows = self._rows(match, f"c {{.{wanted}}}", "c.position", document=document, **parameters)
        return [{key: value for key, value in row.items() if value is not None} for row in rows]

    def _user_edges_at(self, document: str) -> list[Any]:
        match = "MATCH (:Chunk {_document: $document})-[c]-() WHERE c._owner IS NULL WITH DISTINCT c"
        value = "[id(c), type(c), [n IN [startNode(c), endNode(c)] | coalesce(n.chunk_id, '')]]"
        return self._rows(match, value, document=document)

    def relink(self, entry: Entry, groups: dict[str, Links], moved: list[str]) -> None:
        """Replace the document's edges of the given groups, and note what they were made against.

        A language model's edges go only from the `moved` groups, whose editions have changed.
        """
        document, keys = entry.root.chunk_id, list(groups)
        edges = [(key, edge) for key, links in groups.items() for edge in links.edges]
        externals = {name: node for links in groups.values() for name, node in links.externals.items()}
        parameters: dict[str, Any] = {"document": document, "keys": keys, "linked": json.dumps(entry.linked)}
        parameters["moved"] = moved
        steps = [
            "MATCH (c:Chunk {_document: $document})-[e]-() WHERE e._owner = $document AND e._key IN $keys "
            "AND (e.created_by <> 'llm' OR e._key IN $moved) WITH DISTINCT e DELETE e",
            *edge_steps(document, edges, externals, parameters),
            *([DROP_ANSWERED_GUESSES] if moved != keys else []),
            "MATCH (c:Chunk {chunk_id: $document}) SET c._linked = $linked",
        ]
        self._db.write(_THEN.join(steps), **parameters)

    def generated_versions(self) -> dict[str, str]:
        rows = self._rows("MATCH (c:Chunk {_document: $group})", "[c.chunk_id, c._written]", group=GENERATED)
        return dict(rows)

    def nodes(self, names: list[str]) -> list[Properties]:
        query = "UNWIND $names AS name MATCH (c:Chunk {chunk_id: name}) RETURN collect(properties(c))"
        return [row for page in itertools.batched(names, _PAGE) for row in self._db.read(query, names=page)[0][0]]

    def replace_generated(self, dropped: list[str], made: list[Generated]) -> None:
        names = [*dropped, *(item.chunk.chunk_id for item in made)]
        parameters: dict[str, Any] = {"names": names, "nodes": [item.properties() for item in made]}
        steps = [
            *dropping("UNWIND $names AS name MATCH (k:Chunk {chunk_id: name})"),
            "UNWIND $nodes AS row CREATE (c:Chunk:Concept) SET c = row",
            *edge_steps(GENERATED, [("", edge) for item in made for edge in derivation(item.chunk)], {}, parameters),
            "UNWIND $nodes AS row MATCH (k:Chunk {chunk_id: row.chunk_id})-[:DERIVED_FROM]->(s) "
            "WITH s, collect(k.chunk_id) AS new SET s.concepts = list.sort(s.concepts + new)",
        ]
        if names:
            self._db.write(_THEN.join(steps), **parameters)

    def mark_outdated(self) -> None:
        self._in_new_epoch().write("MATCH (c:Chunk {_root: 1}) WHERE c._rules <> '' SET c._rules = 'outdated'")

    def stage(self, vectors: Vectors) -> None:
        self._set([{"chunk_id": name, "_staged": list(embedded)} for name, embedded in vectors.items()])

    def unstage(self, *, keep: bool) -> None:
        """Put the staged vectors in place of the old, or drop them."""
        swap = "c._text_key = c._staged[0], c._vectors = c._staged[1], " if keep else ""
        self._in_new_epoch().write(f"MATCH (c:Chunk) WHERE c._staged IS NOT NULL SET {swap}c._staged = NULL")

    def update_chunks(self, attributes: dict[str, Metadata], vectors: Vectors, code_vectors: Vectors) -> None:
        """Each is by chunk id."""
        rows: dict[str, Properties] = defaultdict(dict, attributes)
        for name, embedded in vectors.items():
            rows[name] |= {"_text_key": embedded.key, "_vectors": embedded.vectors}
        for name, embedded in code_vectors.items():
            rows[name]["_code_vectors"] = embedded.vectors
        self._in_new_epoch()
        self._set([row | {"chunk_id": name} for name, row in rows.items()])

    def replace_edges(self, owner: str, dropped: list[Edge], edges: list[tuple[str, Edge]]) -> None:
        replaced = [*dropped, *(edge for _, edge in edges)]
        parameters: dict[str, Any] = {"dropped": [[edge.start, edge.edge_id] for edge in replaced]}
        steps = ["UNWIND $dropped AS row MATCH (:Chunk {chunk_id: row[0]})-[e {edge_id: row[1]}]->() DELETE e"]
        self._in_new_epoch().write(_THEN.join(steps + edge_steps(owner, edges, {}, parameters)), **parameters)

    def write_for_user(self, query: str, parameters: dict[str, Any], timeout: float | None) -> QueryResult:
        erasing.request_erasure(self._db, of_unfiled_replies=False)
        return self._in_new_epoch().user_query(query, parameters, write=True, timeout=timeout)

    def _in_new_epoch(self) -> Connection:
        """For a write that changes no document's stamps, so that snapshots could not tell what to copy."""
        self._db.update_record(epoch=uuid.uuid4().hex)
        return self._db

    def _set(self, rows: list[Properties]) -> None:
        for page in itertools.batched(rows, _PAGE):
            self._db.write("UNWIND $rows AS row MATCH (c:Chunk {chunk_id: row.chunk_id}) SET c += row", rows=page)

    def drop_unnamed_externals(self) -> None:
        self._db.write("MATCH (c:Chunk {_document: 'external'}) WHERE indegree(c) = 0 DELETE c")

    def _rows(self, match: str, value: str, order: str = "id(c)", **parameters: Any) -> list[Any]:
        """Servers may cut a result at some number of rows without a word, so each page is collected into one."""
        rows: list[Any] = []
        while True:
            query = (
                f"{match} WITH {value} AS value, {order} AS place ORDER BY place SKIP {len(rows)} LIMIT "
                f"{5 * _PAGE} RETURN collect(value)"
            )
            result = self._db.read(query, **parameters)
            if not result:
                raise StoreError(f"{self._db.location} returns no rows at all; raise its RESULTSET_SIZE.")
            rows += result[0][0]
            if len(result[0][0]) < 5 * _PAGE:
                return rows
