"""What the graph lacks: text that reached no chunk, fields with no counterpart, and references that lead nowhere."""

from dataclasses import dataclass

from kg.family import family_of
from kg.schema import Chunk, year_of
from kg.store.index import Index
from kg.store.store import Store
from kg.text.fields import field_number


@dataclass(frozen=True, slots=True)
class Gap:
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
    lone_fields: list[Gap]
    unresolved: list[Gap]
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


def check(index: Index, store: Store) -> Check:
    linker = store.linker(index.record, store.graph, {entry.root.chunk_id: entry for entry in index.entries.values()})
    documents, superseded = [], index.superseded()
    for entry in sorted(index.entries.values(), key=lambda entry: entry.root.source):
        root, chunks = entry.root, {chunk.chunk_id: chunk for chunk in index.chunks_of(entry)}
        when_linking = [item for _, links in linker.links(entry, list(entry.linked)) for item in links.unresolved]
        items = (item for item in dict.fromkeys(entry.unresolved + when_linking) if item.chunk_id in chunks)
        in_order = sorted(items, key=lambda item: chunks[item.chunk_id].position)
        unresolved = [Gap(item.chunk_id, chunks[item.chunk_id].pages, item.words, item.reason) for item in in_order]
        lone, later = _lone_fields(index, list(chunks.values())), superseded.get(root.source, "")
        documents.append(DocumentCheck(root.source, root.doc_id, root.revision, entry.unread, lone, unresolved, later))
    missing = []
    for name, count in index.snapshot.count_references_to_missing().items():
        if node := index.chunk(name):
            missing.append(Missing(node.doc_id, node.title, count, family_of(node).how_to_get(node.doc_id)))
    return Check(documents, missing)


def _lone_fields(index: Index, chunks: list[Chunk]) -> list[Gap]:
    findings = []
    for chunk in chunks:
        numbered = [name for name in chunk.canonical_ids if field_number(name)]
        if not numbered or any(edge.edge_type == "same_field" for edge in index.edges_at(chunk.chunk_id)):
            continue
        # A second entry for a field is not paired, though the field has its counterpart.
        namesakes = (other for name in numbered for other in index.field_chunks(name) if other.doc_id == chunk.doc_id)
        if any(o.doc_type != chunk.doc_type and o.revision[:4] == chunk.revision[:4] for o in namesakes):
            continue
        files = [facet.values for facet in index.facets if facet.values["doc_id"] == chunk.doc_id]
        doc_types = {file["doc_type"] for file in files if year_of(file["revision"]) == year_of(chunk.revision)}
        # Where the other documents are missing altogether, each field being alone is no news.
        if others := doc_types - {chunk.doc_type}:
            reason = f"no entry in the {' or '.join(sorted(others)).replace('_', ' ')}"
            words = f"{chunk.doc_id} {', '.join(numbered).replace('_', ' ')}"
            findings.append(Gap(chunk.chunk_id, chunk.pages, words, reason))
    return findings
