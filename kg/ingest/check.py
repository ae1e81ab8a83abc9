"""What the graph lacks: text that reached no chunk, fields with no counterpart, and references that lead nowhere."""

from collections import Counter
from dataclasses import dataclass

from kg.graph.model import Unresolved
from kg.graph.store.relinking import Linker
from kg.names import display_name, fetchable, field_number
from kg.retrieval.index import Index
from kg.schema import Chunk, year_of


@dataclass(frozen=True, slots=True)
class Finding:
    chunk_id: str
    pages: list[int]
    words: str
    reason: str


@dataclass(frozen=True, slots=True)
class DocumentCheck:
    source: str
    doc_id: str
    revision: str
    unread: list[str]
    lone_fields: list[Finding]
    unresolved: list[Finding]
    # The path of its latest edition, if the library has a later one.
    superseded_by: str


@dataclass(frozen=True, slots=True)
class Missing:
    doc_id: str
    name: str
    references: int
    fetch: str


@dataclass(frozen=True, slots=True)
class Check:
    documents: list[DocumentCheck]
    missing: list[Missing]


def check(index: Index, linker: Linker) -> Check:
    documents, superseded = [], index.superseded()
    for entry in sorted(index.entries.values(), key=lambda entry: entry.root.source):
        chunks = {chunk.chunk_id: chunk for chunk in index.chunks_of(entry)}
        open_ones = [Unresolved(*item) for item in entry.unresolved]
        open_ones += [item for _, links in linker.links(entry, list(entry.linked)) for item in links.unresolved]
        unresolved = [
            Finding(item.chunk_id, chunks[item.chunk_id].pages, item.words, item.reason)
            for item in sorted(
                (item for item in dict.fromkeys(open_ones) if item.chunk_id in chunks),
                key=lambda item: chunks[item.chunk_id].position,
            )
        ]
        root = entry.root
        documents.append(
            DocumentCheck(
                root.source,
                root.doc_id,
                root.revision,
                entry.unread,
                _lone_fields(index, list(chunks.values())),
                unresolved,
                superseded.get(root.source, ""),
            )
        )
    return Check(documents, _missing(index))


def _lone_fields(index: Index, chunks: list[Chunk]) -> list[Finding]:
    findings = []
    for chunk in chunks:
        numbered = [name for name in chunk.canonical_ids if field_number(name)]
        if not numbered or any(edge.edge_type == "same_field" for edge in index.edges_at(chunk.chunk_id)):
            continue
        # A second entry for a field is not paired, though the field has its counterpart.
        namesakes = (other for name in numbered for other in index.field_chunks(name) if other.doc_id == chunk.doc_id)
        if any(o.doc_type != chunk.doc_type and o.revision[:4] == chunk.revision[:4] for o in namesakes):
            continue
        others = {
            facet.values["doc_type"]
            for facet in index.facets
            if facet.values["doc_id"] == chunk.doc_id and year_of(facet.values["revision"]) == year_of(chunk.revision)
        } - {chunk.doc_type}
        # Where the other documents are missing altogether, each field being alone is no news.
        if others:
            reason = f"no entry in the {' or '.join(sorted(others)).replace('_', ' ')}"
            findings.append(
                Finding(chunk.chunk_id, chunk.pages, f"{chunk.doc_id} {', '.join(numbered).replace('_', ' ')}", reason)
            )
    return findings


def _missing(index: Index) -> list[Missing]:
    rows = index.snapshot.select(
        "SELECT end, document, count(*) FROM edges WHERE type = 'external_ref' AND key != '' GROUP BY 1, 2"
    )
    counts: Counter[str] = Counter()
    for name, _, count in rows:
        counts[name] += count
    nodes = [(index.chunk(name), count) for name, count in sorted(counts.items(), key=lambda item: (-item[1], item[0]))]
    return [
        Missing(
            node.doc_id, display_name(node.doc_id), count, f'kg fetch "{node.doc_id}"' if fetchable(node.doc_id) else ""
        )
        for node, count in nodes
        if node
    ]
