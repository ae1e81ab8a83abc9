"""A change to the library's documents, and the steps of Cypher that make it. Nothing here reads the database."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from kg.graph.model import Document, Reference
from kg.schema import EDGE_TYPES, LEVELS, Chunk, Edge, document_of
from kg.store import properties
from kg.store.generated import dropping
from kg.store.properties import Entry, File, Properties, Vectors, chunk_properties, edge_properties, source_among
from kg.text.plain import match_key

# Properties that only some chunks have. In an update, null removes them.
_OPTIONAL = dict.fromkeys(["_text_key", "_vectors", "_code_vectors", "_references", "_mentions"])
# Where the rules have made again an edge that a language model had settled, the model's stands.
DROP_ANSWERED_GUESSES = (
    "MATCH (a:Chunk {_document: $document})-[e {created_by: 'llm'}]-(b) WITH a, e, b "
    "MATCH (a)-[guess {_owner: $document}]-(b) WHERE guess.created_by IN ['spacy', 'regex'] "
    "AND guess.source_evidence CONTAINS e.source_evidence AND type(guess) <> 'DEFINES' "
    "WITH DISTINCT guess DELETE guess"
)


@dataclass(slots=True)
class Change:
    """A document to create, with its vectors by chunk id; documents to drop; and new file lists for others."""

    document: Document | None = None
    entry: Entry | None = None
    vectors: Vectors = field(default_factory=dict)
    code_vectors: Vectors = field(default_factory=dict)
    dropped: list[str] = field(default_factory=list)
    refiled: dict[str, dict[str, File]] = field(default_factory=dict)
    # Whether the user takes something out, which must then leave the disk too.
    erases: bool = False
    # The document that the same bytes gave under other rules. If it is this very one, it is updated in place.
    reread: str = ""


def change_steps(change: Change, user_edges: list[Any], parameters: dict[str, Any]) -> list[str]:
    """`user_edges` are those to carry over to the new document, each as its id, its type and its ends."""
    steps = []
    if change.document and change.entry:
        is_in_place = change.reread == change.document.root.chunk_id
        steps += (_update_steps if is_in_place else _creation_steps)(change, parameters)
        owned = [("", edge) for edge in change.document.edges]
        steps += edge_steps(change.document.root.chunk_id, owned, change.document.externals, parameters)
        steps += [DROP_ANSWERED_GUESSES] if is_in_place else []
        steps += _user_edge_steps(user_edges, change.reread, change.document.root.chunk_id, parameters)
    if change.dropped:
        steps += dropping("UNWIND $dropped AS document MATCH (:Chunk {_document: document})<-[:DERIVED_FROM]-(k)")
        steps.append("UNWIND $dropped AS document MATCH (c:Chunk {_document: document}) DETACH DELETE c")
        parameters["dropped"] = change.dropped
    if change.refiled:
        steps.append("UNWIND $refiled AS row MATCH (c:Chunk {_document: row[0]}) SET c.source = row[1]")
        steps.append("UNWIND $refiled AS row MATCH (c:Chunk {chunk_id: row[0]}) SET c._files = row[2]")
        parameters["refiled"] = [
            [name, source_among(files), properties.files_json(files)] for name, files in change.refiled.items()
        ]
    return steps


def _user_edge_steps(user_edges: list[Any], old: str, new: str, parameters: dict[str, Any]) -> list[str]:
    """Copy the edges that a user made onto the chunks of the same name in a document's new reading."""
    steps = []
    for number, (edge, kind, ends) in enumerate(user_edges):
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
        row = chunk_properties(chunk) | {"source": source_among(entry.files), "_document": document.root.chunk_id}
        if chunk is document.root:
            row |= properties.entry_properties(entry) | {"_root": 1}
        if chunk.chunk_id in vectors:
            row["_text_key"], row["_vectors"] = vectors[chunk.chunk_id]
        if chunk.chunk_id in change.code_vectors:
            row["_code_vectors"] = change.code_vectors[chunk.chunk_id].vectors
        if own := references.get(chunk.chunk_id):
            row["_references"] = properties.references_json(own)
            row["_mentions"] = sorted({match_key(reference.target.doc_id) for reference in own})
        yield row


def edge_steps(
    owner: str, edges: list[tuple[str, Edge]], externals: dict[str, Chunk], parameters: dict[str, Any]
) -> list[str]:
    """Types cannot be parameters, so each comes from the closed set and has a step of its own."""
    steps = []
    if externals:
        steps.append(
            "UNWIND $externals AS row MERGE (c:Chunk {chunk_id: row.chunk_id}) ON CREATE SET c = row, c:Document"
        )
        parameters["externals"] = [chunk_properties(node) | {"_document": "external"} for node in externals.values()]
    for kind in EDGE_TYPES:
        own = ((key, edge) for key, edge in edges if edge.edge_type == kind)
        if rows := [[e.start, e.end, edge_properties(e) | {"_owner": owner, "_key": key}] for key, e in own]:
            ends = "MATCH (a:Chunk {chunk_id: row[0]}) MATCH (b:Chunk {chunk_id: row[1]})"
            steps.append(f"UNWIND $edges_{kind} AS row {ends} CREATE (a)-[e:{kind.upper()}]->(b) SET e = row[2]")
            parameters[f"edges_{kind}"] = rows
    return steps
