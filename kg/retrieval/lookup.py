"""The questions that people ask of the graph, answered from the snapshot without loading all of it."""

import itertools
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kg.errors import NotFoundError, QueryError
from kg.family import family_of
from kg.retrieval.filters import goes_by, select
from kg.rules import rules_version
from kg.schema import EDGE_TYPES, Chunk, Concept, Edge, Hit, document_of
from kg.store.index import Index
from kg.text.fields import FIELD_KINDS
from kg.text.plain import slug

# A chunk or its id, a hit or a concept; and one or several of those.
Item = str | Chunk | Hit | Concept
Shown = Item | Iterable[Item]


@dataclass(frozen=True, slots=True)
class Step:
    """An edge, and the chunk at its far end."""

    edge: Edge
    chunk: Chunk


def chunk(index: Index, name: str | Chunk) -> Chunk:
    chunk_id = name.chunk_id if isinstance(name, Chunk) else name
    if not isinstance(chunk_id, str):
        raise QueryError(f"A {type(name).__name__} is not a chunk; give a chunk or its id, such as `hit.chunk_ids[0]`.")
    if (found := index.chunk(chunk_id)) is None:
        raise NotFoundError(f"There is no chunk {chunk_id!r}; take an id from a hit or from a document's outline.")
    return found


def table(index: Index, item: Hit | Chunk | str) -> Chunk:
    """Of a hit that has several tables, the one that it is titled for, or else the first."""
    chunks = [chunk(index, name) for name in (item.chunk_ids if isinstance(item, Hit) else [item])]
    tables = [found for found in chunks if found.level == "table"]
    if not tables:
        raise QueryError(f"{chunks[0].chunk_id} is not a table; search with the filter level=table to find one.")
    return min(tables, key=lambda found: not isinstance(item, Hit) or found.title != item.title)


def outline(index: Index, name: str) -> list[Chunk]:
    """The headed chunks of the files that go by a document id, a file name or a path."""
    entries = [
        entry
        for entry in index.entries.values()
        if name == entry.root.chunk_id
        or any(Path(path).name == name or Path(path) == Path(name).absolute() for path in entry.files)
        or any(f.entry is entry and goes_by(f.values["doc_id"], f.values["doc_type"], name) for f in index.facets)
    ]
    if not entries:
        raise NotFoundError(f"There is no chunk, document or file {name!r}; `kg stats` lists the documents.")
    headed = [c for entry in entries for c in index.chunks_of(entry) if c.title]
    # Of a file with several forms, only the one that is named.
    own = [c for c in headed if "form_in_file" not in c.attributes or goes_by(c.doc_id, c.doc_type, name)]
    return own if any(goes_by(c.doc_id, c.doc_type, name) for c in headed) else headed


def steps(index: Index, start: Chunk, *, inward: bool, edge_types: Collection[str] | None = None) -> list[Step]:
    edge_types = [edge_types] if isinstance(edge_types, str) else edge_types
    unknown = set(edge_types or ()) - set(EDGE_TYPES)
    if unknown and (unknown := unknown - index.snapshot.user_edge_types()):
        raise QueryError(f"There is no edge type {min(unknown)!r}; use any of: {', '.join(EDGE_TYPES)}.")
    edges = (index.snapshot.edges_to if inward else index.snapshot.edges_from)(start.chunk_id)
    found = [
        Step(e, far)
        for e in edges
        # A user's edge outlasts, until the next write, a concept that it led to.
        if (edge_types is None or e.edge_type in edge_types) and (far := index.chunk(e.start if inward else e.end))
    ]
    order = {kind: at for at, kind in enumerate(EDGE_TYPES)}
    return sorted(found, key=lambda s: (order.get(s.edge.edge_type, len(order)), s.chunk.source, s.chunk.position))


def field(index: Index, doc_id: str, name: str, revision: int | str | None) -> list[Chunk]:
    """A field's entries in all of a form's documents. The name is "1a", "box 1a", "box_1a" or a label."""
    facets = select(index, {"doc_id": doc_id} | ({"revision": revision} if revision else {})).facets
    allowed = {(facet.entry.root.chunk_id, facet.values["doc_id"]) for facet in facets}
    typed = slug(str(name), "_")
    number = re.sub(rf"^(?:{'|'.join(FIELD_KINDS)})_?|(?<=\d)_(?=[a-z]$)", "", typed)
    for names in ([typed], [f"{kind}_{number}" for kind in FIELD_KINDS]):
        named = (c for canonical in names for c in index.field_chunks(canonical))
        entries = {c.chunk_id: c for c in named if (document_of(c.chunk_id), c.doc_id) in allowed}
        for label in [c for c in entries.values() if len(c.canonical_ids) == 1 and family_of(c).is_label(c)]:
            entries |= {s.chunk.chunk_id: s.chunk for s in steps(index, label, inward=False, edge_types=["same_field"])}
        if entries:
            return sorted(entries.values(), key=lambda c: (_rank_of_type(c), c.source, c.position))
    raise NotFoundError(f"{doc_id} has no field {name!r}; `kg show {doc_id!r}` lists its fields.")


def _rank_of_type(chunk: Chunk) -> int:
    """A family lists its types in the order in which they are read."""
    return [*family_of(chunk).doc_types, chunk.doc_type].index(chunk.doc_type)


def chunks_in(index: Index, shown: Shown) -> list[Chunk]:
    names = (item.chunk_ids if isinstance(item, Hit) else [getattr(item, "chunk_id", item)] for item in listed(shown))
    return [chunk(index, str(name)) for name in itertools.chain.from_iterable(names)]


def listed(shown: Shown) -> list[Item]:
    return [shown] if isinstance(shown, Item) else list(shown)


def statistics(index: Index) -> dict[str, Any]:
    record, superseded = index.record, index.superseded()
    files = [
        {"source": source, **{key: getattr(root, key) for key in ("chunk_id", "doc_id", "doc_type", "revision")}}
        | {"title": root.title, "chunks": entry.size, "metadata": file.metadata}
        | {"superseded_by": superseded.get(source, ""), "older_rules": entry.is_outdated}
        for entry in index.entries.values()
        for root in [entry.root]
        for source, file in entry.files.items()
    ]
    levels, edge_types = index.snapshot.count_levels(), index.snapshot.count_edge_types()
    return {
        **{key: getattr(record, key) for key in ("format", "embedder", "query_adapter", "chunk_size", "chunk_overlap")},
        "older_rules": record.rules != rules_version() or any(file["older_rules"] for file in files),
        "documents": len(index.entries),
        "chunks": levels.total() - levels["external"] - levels["concept"],
        "edges": sum(edge_types.values()),
        "levels": dict(levels.most_common()),
        "edge_types": edge_types,
        "filters": {
            name: sorted({facet.values[name] for facet in index.facets} - {""})
            for name in ("doc_id", "doc_type", "revision")
        },
        "files": sorted(files, key=lambda file: str(file["source"])),
    }
