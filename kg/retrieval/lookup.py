"""The questions that people ask of the graph, answered from the snapshot without loading all of it."""

import re
from collections import Counter, deque
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kg.errors import NotFoundError, QueryError
from kg.retrieval.filters import is_named, select
from kg.retrieval.index import Index
from kg.retrieval.snapshot import EXTERNAL, USER
from kg.rules import rules_version
from kg.schema import EDGE_TYPES, Chunk, Edge, Hit, slug

_READING_ORDER = {"form": 0, "filer_instructions": 1, "recipient_instructions": 2}


@dataclass(frozen=True, slots=True)
class Step:
    """An edge, and the chunk at its far end."""

    edge: Edge
    chunk: Chunk


def chunk(index: Index, name: str | Chunk) -> Chunk:
    chunk_id = name.chunk_id if isinstance(name, Chunk) else name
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
        or any(facet.entry is entry and is_named("doc_id", facet.values["doc_id"], name) for facet in index.facets)
    ]
    if not entries:
        raise NotFoundError(f"There is no chunk, document or file {name!r}; `kg stats` lists the documents.")
    headed = [c for entry in entries for c in index.chunks_of(entry) if c.title]
    # Of a file with several forms, only the one that is named.
    own = [c for c in headed if "form_in_file" not in c.attributes or is_named("doc_id", c.doc_id, name)]
    return own if any(is_named("doc_id", c.doc_id, name) for c in headed) else headed


def steps(index: Index, start: Chunk, *, inward: bool, edge_types: Collection[str] | None = None) -> list[Step]:
    edge_types = [edge_types] if isinstance(edge_types, str) else edge_types
    unknown = set(edge_types or ()) - set(EDGE_TYPES)
    if unknown and (unknown := unknown - index.user_edge_types):
        raise QueryError(f"There is no edge type {min(unknown)!r}; use any of: {', '.join(EDGE_TYPES)}.")
    edges = index.snapshot.edges("end = ?" if inward else "start = ?", start.chunk_id)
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
    number = re.sub(r"^(?:box|line|item|step)_?|(?<=\d)_(?=[a-z]$)", "", typed)
    for names in ([typed], [f"{kind}_{number}" for kind in ("box", "line", "item", "step")]):
        entries = {
            c.chunk_id: c
            for canonical in names
            for c in index.field_chunks(canonical)
            if (c.chunk_id.partition(":")[0], c.doc_id) in allowed
        }
        for entry in list(entries.values()):
            entries |= {
                step.chunk.chunk_id: step.chunk
                for step in steps(index, entry, inward=False, edge_types=["same_field"])
                if len(entry.canonical_ids) == 1 and entry.doc_type == "form"
            }
        if entries:
            return sorted(entries.values(), key=lambda c: (_READING_ORDER.get(c.doc_type, 9), c.source, c.position))
    raise NotFoundError(f"{doc_id} has no field {name!r}; `kg show {doc_id!r}` lists its fields.")


def parts(index: Index, entries: list[Chunk]) -> list[Step]:
    """What an amount includes, and what those include, as any of the form's documents state it. Nearest first."""
    found: dict[tuple[str, ...], Step] = {}
    seen = {(entry.doc_id, *entry.canonical_ids) for entry in entries}
    queue = deque(entries)
    while queue:
        whole = queue.popleft()
        twins = [
            step.chunk
            for step in steps(index, whole, inward=False, edge_types=["same_field"])
            if step.chunk.canonical_ids == whole.canonical_ids
        ]
        for step in (
            step for entry in [whole, *twins] for step in steps(index, entry, inward=False, edge_types=["includes"])
        ):
            if (name := (step.chunk.doc_id, *step.chunk.canonical_ids)) not in seen:
                seen.add(name)
                found[name] = step
                queue.append(step.chunk)
    return list(found.values())


def neighbourhood(
    index: Index, centres: list[Chunk], hops: int, edge_types: Collection[str] | None
) -> tuple[list[Chunk], list[Edge]]:
    chunks = {centre.chunk_id: centre for centre in centres}
    frontier = centres
    for _ in range(hops):
        reached = [
            step.chunk
            for c in frontier
            for inward in (False, True)
            for step in steps(index, c, inward=inward, edge_types=edge_types)
        ]
        frontier = list({c.chunk_id: c for c in reached if c.chunk_id not in chunks}.values())
        chunks |= {c.chunk_id: c for c in frontier}
    edges = [step.edge for c in chunks.values() for step in steps(index, c, inward=False, edge_types=edge_types)]
    return list(chunks.values()), [edge for edge in edges if edge.end in chunks]


def path(index: Index, start: Chunk, end: Chunk) -> list[Step]:
    """A shortest way between two chunks, along edges in either direction, and not through an external node."""
    ways: dict[str, list[Step]] = {start.chunk_id: []}
    queue = deque([start.chunk_id])
    while queue and end.chunk_id not in ways:
        here = queue.popleft()
        edges = index.snapshot.edges("start = ? OR end = ?", here, here)
        for edge in sorted(edges, key=lambda edge: (edge.edge_type == "parent_of", edge.start != here)):
            there = edge.end if edge.start == here else edge.start
            if there not in ways and (
                edge.edge_type not in ("external_ref", "derived_from")
                or start.chunk_id == here
                or there == end.chunk_id
            ):
                ways[there] = [*ways[here], Step(edge, chunk(index, there))]
                queue.extend([there] if ways[there][-1].chunk.chunk_type != "external" else [])
    if end.chunk_id not in ways:
        raise NotFoundError(f"No edges lead from {start.chunk_id} to {end.chunk_id}.")
    return ways[end.chunk_id]


def statistics(index: Index) -> dict[str, Any]:
    query, superseded = index.snapshot.select, index.superseded()
    record = index.snapshot.record() or {}
    files = [
        {
            "source": source,
            "chunk_id": root.chunk_id,
            "doc_id": root.doc_id,
            "doc_type": root.doc_type,
            "revision": root.revision,
        }
        | {"title": root.title, "chunks": entry.size, "metadata": file.metadata}
        | {"superseded_by": superseded.get(source, ""), "older_rules": entry.is_outdated}
        for entry in index.entries.values()
        for root in [entry.root]
        for source, file in entry.files.items()
    ]
    level = "CASE WHEN document IN (?, ?) THEN 'external' ELSE json_extract(json, '$.level') END"
    levels = Counter(dict(query(f"SELECT {level}, count(*) FROM chunks GROUP BY 1", EXTERNAL, USER)))
    edge_types = dict(query("SELECT type, count(*) FROM edges GROUP BY 1 ORDER BY 2 DESC"))
    return {
        **{key: record.get(key) for key in ("format", "embedder", "chunk_size", "chunk_overlap")},
        "older_rules": record.get("rules") != rules_version() or any(file["older_rules"] for file in files),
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
