"""Read and write documents in the graph. Each change is one query, so it happens whole or not at all."""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from kg.errors import StoreError
from kg.graph.model import Document, Reference, document_of
from kg.graph.store import edits, erasing, records
from kg.graph.store.connection import Connection
from kg.graph.store.generated import GENERATED, Generated, derivation, dropping
from kg.graph.store.records import Entry, File, Properties
from kg.names import doc_key
from kg.schema import EDGE_TYPES, LEVELS, Chunk, Edge

_INDEXED = ("chunk_id", "_document", "_text_key", "_root")
_PAGE = 1000
# What a language model's jobs add to a chunk.
_GENERATED_ATTRIBUTES = ("generated_context", "generated_questions")
# Properties that only some chunks have. In an update, null removes them.
_OPTIONAL = dict.fromkeys(["_text_key", "_vectors", "_code_vectors", "_references", "_mentions"])
# Ends one step of a query, whatever number of rows it made, and starts the next with one.
_THEN = " WITH count(*) AS done "
# Where the rules have made again an edge that a language model had settled, the model's stands.
_DROP_ANSWERED_GUESSES = (
    "MATCH (a:Chunk {_document: $document})-[e {created_by: 'llm'}]-(b) WITH a, e, b "
    "MATCH (a)-[guess {created_by: 'spacy', _owner: $document}]-(b) "
    "WHERE guess.source_evidence CONTAINS e.source_evidence AND type(guess) <> 'DEFINES' "
    "WITH DISTINCT guess DELETE guess"
)


@dataclass(slots=True)
class Change:
    """A document to create, with its vectors by chunk id; documents to drop; and new file lists for others."""

    document: Document | None = None
    entry: Entry | None = None
    vectors: dict[str, tuple[str, str]] = field(default_factory=dict)
    code_vectors: dict[str, tuple[str, str]] = field(default_factory=dict)
    dropped: list[str] = field(default_factory=list)
    refiled: dict[str, dict[str, File]] = field(default_factory=dict)
    # Whether the user takes something out, which must then leave the disk too.
    erases: bool = False
    # The document that the same bytes gave under other rules. If it is this very one, it is updated in place.
    reread: str = ""


class Documents:
    def __init__(self, connection: Connection) -> None:
        self._db = connection

    def prepare(self) -> None:
        existing = (
            {name for row in self._db.read("CALL db.indexes() YIELD properties") for name in row[0]}
            if self._db.graph_exists()
            else set()
        )
        for name in _INDEXED:
            if name not in existing:
                self._db.write(f"CREATE INDEX FOR (c:Chunk) ON (c.{name})")

    def catalog(self) -> dict[str, Entry]:
        roots = self._rows("MATCH (c:Chunk {_root: 1})", "properties(c)", "c.chunk_id")
        return {row["chunk_id"]: records.entry_from(row) for row in roots}

    def root_ids(self) -> list[str]:
        return self._rows("MATCH (c:Chunk {_root: 1})", "c.chunk_id", "c.chunk_id")

    def properties(self, document: str) -> list[Properties]:
        """Every node of a document, in reading order."""
        return self._rows("MATCH (c:Chunk {_document: $document})", "properties(c)", "c.position", document=document)

    def edges(self, document: str, keys: list[str]) -> list[tuple[str, Edge, Chunk | None]]:
        """The document's edges of the given groups ("" is those it settled alone), each with any external end."""
        rows = self._rows(
            "MATCH (c:Chunk {_document: $document})-[e]-() WHERE e._owner = $document AND e._key IN $keys "
            "WITH DISTINCT e",
            "[startNode(e).chunk_id, endNode(e).chunk_id, properties(e), "
            "CASE WHEN endNode(e).chunk_type = 'external' THEN properties(endNode(e)) END]",
            "id(e)",
            document=document,
            keys=keys,
        )
        return [
            (edge["_key"], records.edge_from(start, end, edge), node and records.chunk_from(node))
            for start, end, edge, node in rows
        ]

    def headed_chunks(self, document: str) -> list[Chunk]:
        """What other documents can point at, without the text."""
        names = (
            "chunk_id level doc_id doc_type revision canonical_ids title breadcrumb parent_chunk_id depth position role"
        )
        wanted = ", ".join(f".{name}" for name in names.split())
        rows = self._rows(
            "MATCH (c:Chunk {_document: $document}) WHERE c.title <> ''",
            f"c {{{wanted}}}",
            "c.position",
            document=document,
        )
        return [records.chunk_from(row) for row in rows]

    def references(self, document: str, keys: list[str]) -> list[tuple[Chunk, Reference]]:
        rows = self._rows(
            "MATCH (c:Chunk {_document: $document}) WHERE any(key IN c._mentions WHERE key IN $keys)",
            "c {.chunk_id, .doc_id, .doc_type, .canonical_ids, .breadcrumb, ._references}",
            "c.position",
            document=document,
            keys=keys,
        )
        return [
            (records.chunk_from(row), reference)
            for row in rows
            for reference in records.references_from(row["_references"])
        ]

    def known_vectors(self, text_keys: list[str], space: str = "_vectors") -> dict[str, str]:
        query = (
            "UNWIND $keys AS key MATCH (c:Chunk {_text_key: key}) WITH key, "
            "collect(c[$space])[0] AS vectors WHERE vectors IS NOT NULL RETURN collect([key, vectors])"
        )
        return {
            key: vectors
            for page in itertools.batched(text_keys, _PAGE)
            for key, vectors in self._db.read(query, keys=page, space=space)[0][0]
        }

    def generated_attributes(self, document: str) -> dict[str, Properties]:
        """What a language model wrote for a document's chunks, by their passage keys."""
        has_any = " OR ".join(f"c.{name} IS NOT NULL" for name in _GENERATED_ATTRIBUTES)
        chunks = self._passages(document, has_any, _GENERATED_ATTRIBUTES)
        return {records.passage_key(c): {k: v for k, v in c.attributes.items() if v is not None} for c in chunks}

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
        steps, parameters = [], dict[str, Any]()
        if change.document and change.entry:
            is_in_place = change.reread == change.document.root.chunk_id
            steps += (_update_steps if is_in_place else _creation_steps)(change, parameters)
            owned = [("", edge) for edge in change.document.edges]
            steps += _edge_steps(change.document.root.chunk_id, owned, change.document.externals, parameters)
            steps += [_DROP_ANSWERED_GUESSES] if is_in_place else []
        if change.document and change.reread in change.dropped:
            steps += self._user_edge_steps(change.reread, change.document.root.chunk_id, parameters)
        if change.dropped:
            steps += dropping("UNWIND $dropped AS document MATCH (:Chunk {_document: document})<-[:DERIVED_FROM]-(k)")
            steps.append("UNWIND $dropped AS document MATCH (c:Chunk {_document: document}) DETACH DELETE c")
            parameters["dropped"] = change.dropped
        if change.refiled:
            steps.append("UNWIND $refiled AS row MATCH (c:Chunk {_document: row[0]}) SET c.source = row[1]")
            steps.append("UNWIND $refiled AS row MATCH (c:Chunk {chunk_id: row[0]}) SET c._files = row[2]")
            parameters["refiled"] = [
                [name, records.source_among(files), records.files_json(files)] for name, files in change.refiled.items()
            ]
        if steps:
            self._db.write(_THEN.join(steps), **parameters)

    def _note_removals(self, change: Change) -> None:
        chunks = change.document.chunks if change.document and change.dropped else []
        kept, gone = set(map(records.passage_key, chunks)), list[Chunk]()
        for document in change.dropped:
            passages = {records.passage_key(chunk): chunk for chunk in self._passages(document)}
            erasing.note_removed(self._db, document, passages.keys() - kept)
            gone += [chunk for key, chunk in passages.items() if key not in kept]
        # An edit that only adds to a file leaves nothing to erase, and so stays fast in a large library.
        new_text = "\n".join(chunk.text for chunk in chunks)
        if change.erases and (not chunks or any(line not in new_text for c in gone for line in c.text.split("\n"))):
            erasing.request_erasure(self._db, of_unfiled_replies=bool(change.dropped))

    def _passages(self, document: str, condition: str = "true", attributes: tuple[str, ...] = ()) -> list[Chunk]:
        wanted = ", ".join(f".{name}" for name in ("chunk_id", "breadcrumb", "title", "text", *attributes))
        match = f"MATCH (c:Chunk {{_document: $document}}) WHERE {condition}"
        rows = self._rows(match, f"c {{{wanted}}}", document=document)
        return [records.chunk_from({key: value for key, value in row.items() if value is not None}) for row in rows]

    def _user_edge_steps(self, old: str, new: str, parameters: dict[str, Any]) -> list[str]:
        """Copy the edges that a user made onto the chunks of the same name in a document's new reading."""
        match = "MATCH (:Chunk {_document: $old})-[c]-() WHERE c._owner IS NULL WITH DISTINCT c"
        value = "[id(c), type(c), [n IN [startNode(c), endNode(c)] | coalesce(n.chunk_id, '')]]"
        steps = []
        for number, (edge, kind, ends) in enumerate(self._rows(match, value, old=old)):
            step = f"MATCH (a)-[e]->(b) WHERE id(e) = {edge}"
            nodes = ["a", "b"]
            for at, name in enumerate(ends):
                if document_of(name) == old:
                    nodes[at], parameter = f"new{at}", f"end_{number}_{at}"
                    step += f" MATCH (new{at}:Chunk {{chunk_id: ${parameter}}})"
                    parameters[parameter] = new + name.removeprefix(old)
            # A type cannot be a parameter. Without a backtick, it cannot leave its quotes.
            label = kind.replace("`", "")
            steps.append(f"{step} CREATE ({nodes[0]})-[copy:`{label}`]->({nodes[1]}) SET copy = properties(e)")
        return steps

    def relink(
        self,
        entry: Entry,
        keys: list[str],
        edges: list[tuple[str, Edge]],
        externals: dict[str, Chunk],
        moved: list[str],
    ) -> None:
        """Replace the document's edges of the given groups, and note what they were made against.

        A language model's edges go only from the `moved` groups, whose editions have changed.
        """
        document = entry.root.chunk_id
        parameters: dict[str, Any] = {"document": document, "keys": keys, "linked": json.dumps(entry.linked)}
        parameters["moved"] = moved
        steps = [
            "MATCH (c:Chunk {_document: $document})-[e]-() WHERE e._owner = $document AND e._key IN $keys "
            "AND (e.created_by <> 'llm' OR e._key IN $moved) WITH DISTINCT e DELETE e",
            *_edge_steps(document, edges, externals, parameters),
            *([_DROP_ANSWERED_GUESSES] if moved != keys else []),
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
            *_edge_steps(GENERATED, [("", edge) for item in made for edge in derivation(item.chunk)], {}, parameters),
            "UNWIND $nodes AS row MATCH (k:Chunk {chunk_id: row.chunk_id})-[:DERIVED_FROM]->(s) "
            "WITH s, collect(k.chunk_id) AS new SET s.concepts = list.sort(s.concepts + new)",
        ]
        if names:
            self._db.write(_THEN.join(steps), **parameters)

    def update_chunks(self, rows: list[Properties]) -> None:
        for page in itertools.batched(rows, _PAGE):
            self._db.write("UNWIND $rows AS row MATCH (c:Chunk {chunk_id: row.chunk_id}) SET c += row", rows=page)

    def unstage(self, *, keep: bool) -> None:
        """Put the staged vectors in place of the old, or drop them."""
        swap = "c._text_key = c._staged[0], c._vectors = c._staged[1], " if keep else ""
        self._db.write(f"MATCH (c:Chunk) WHERE c._staged IS NOT NULL SET {swap}c._staged = NULL")

    def replace_edges(self, owner: str, dropped: list[Edge], edges: list[tuple[str, Edge]]) -> None:
        replaced = [*dropped, *(edge for _, edge in edges)]
        parameters: dict[str, Any] = {"dropped": [[edge.start, edge.edge_id] for edge in replaced]}
        steps = ["UNWIND $dropped AS row MATCH (:Chunk {chunk_id: row[0]})-[e {edge_id: row[1]}]->() DELETE e"]
        self._db.write(_THEN.join(steps + _edge_steps(owner, edges, {}, parameters)), **parameters)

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


def _creation_steps(change: Change, parameters: dict[str, Any]) -> list[str]:
    by_level: dict[str, list[Properties]] = defaultdict(list)
    for row in _node_rows(change):
        by_level[row["level"]].append(row)
    levels = [level for level in LEVELS if level in by_level]
    parameters |= {f"nodes_{level}": by_level[level] for level in levels}
    return [f"UNWIND $nodes_{level} AS row CREATE (c:Chunk:{level.capitalize()}) SET c = row" for level in levels]


def _update_steps(change: Change, parameters: dict[str, Any]) -> list[str]:
    """Keep the nodes, and with them all that users and language models have attached, but no edge of the old rules."""
    assert change.entry
    rows = [_OPTIONAL | {key: value for key, value in row.items() if key != "concepts"} for row in _node_rows(change)]
    parameters |= {"nodes": rows, "document": change.reread, "keys": ["", *change.entry.linked]}
    return [
        "MATCH (c:Chunk {_document: $document})-[e]-() WHERE e._owner = $document "
        "AND (e.created_by <> 'llm' OR NOT e._key IN $keys) WITH DISTINCT e DELETE e",
        "UNWIND $nodes AS row MATCH (c:Chunk {chunk_id: row.chunk_id}) SET c += row",
    ]


def _node_rows(change: Change) -> Iterator[Properties]:
    document, entry, vectors = change.document, change.entry, change.vectors
    assert document and entry
    references: dict[str, list[Reference]] = defaultdict(list)
    for reference in document.references:
        references[reference.chunk_id].append(reference)
    for chunk in document.chunks:
        row = records.chunk_properties(chunk) | {
            "source": records.source_among(entry.files),
            "_document": document.root.chunk_id,
        }
        if chunk is document.root:
            row |= records.entry_properties(entry) | {"_root": 1}
        if chunk.chunk_id in vectors:
            row["_text_key"], row["_vectors"] = vectors[chunk.chunk_id]
        if chunk.chunk_id in change.code_vectors:
            row["_code_vectors"] = change.code_vectors[chunk.chunk_id][1]
        if own := references.get(chunk.chunk_id):
            row["_references"] = records.references_json(own)
            row["_mentions"] = sorted({doc_key(reference.target.doc_id) for reference in own})
        yield row


def _edge_steps(
    owner: str, edges: list[tuple[str, Edge]], externals: dict[str, Chunk], parameters: dict[str, Any]
) -> list[str]:
    """Types cannot be parameters, so each comes from the closed set and has a step of its own."""
    steps = []
    if externals:
        steps.append(
            "UNWIND $externals AS row MERGE (c:Chunk {chunk_id: row.chunk_id}) ON CREATE SET c = row, c:Document"
        )
        parameters["externals"] = [
            records.chunk_properties(node) | {"_document": "external"} for node in externals.values()
        ]
    for kind in EDGE_TYPES:
        rows = [
            [e.start, e.end, records.edge_properties(e) | {"_owner": owner, "_key": key}]
            for key, e in edges
            if e.edge_type == kind
        ]
        if rows:
            steps.append(
                f"UNWIND $edges_{kind} AS row MATCH (a:Chunk {{chunk_id: row[0]}}) MATCH (b:Chunk "
                f"{{chunk_id: row[1]}}) "
                f"CREATE (a)-[e:{kind.upper()}]->(b) SET e = row[2]"
            )
            parameters[f"edges_{kind}"] = rows
    return steps
