"""Pairs, triplets, and the library with its vectors, as files that other tools load."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from kg.errors import require_extra, writing_to
from kg.store.index import Index
from kg.store.passages import parts
from kg.store.properties import edge_properties
from kg.training.pairs import Pair

_TEXT, _NUMBER = pa.string(), pa.float64()
_PAIR = [("anchor", _TEXT), ("positive", _TEXT), ("kind", _TEXT), ("weight", _NUMBER), ("split", _TEXT)]
_PAIR += [("anchor_id", _TEXT), ("positive_id", _TEXT)]
_TRIPLET = [*_PAIR[:2], ("negative", _TEXT), *_PAIR[2:], ("negative_id", _TEXT), ("negative_kind", _TEXT)]
_CHUNK_TEXTS = ("chunk_id", "source", "doc_id", "doc_type", "revision", "level", "title", "parent_chunk_id")
_CHUNK = [(name, _TEXT) for name in ("passage_id", "text", "breadcrumb", *_CHUNK_TEXTS)]
_CHUNK += [("pages", pa.list_(pa.int32())), ("embedding", pa.list_(pa.float32()))]
_EDGE_TEXTS = ("edge_id", "start", "end", "edge_type", "doc_id", "source_evidence", "created_by", "condition")
_EDGE = [*((name, _TEXT) for name in _EDGE_TEXTS), ("confidence", _NUMBER)]


def write_pairs(pairs: list[Pair], folder: Path) -> list[Path]:
    """A folder of pairs and one of triplets, in each format, with a file for each split."""
    rows = [asdict(pair) for pair in pairs]
    triplets = [
        row | {"negative": other["text"], "negative_id": other["chunk_id"], "negative_kind": other["kind"]}
        for row in rows
        for other in row["negatives"]
    ]
    written = []
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for name, found, columns in (("pairs", rows, _PAIR), ("triplets", triplets, _TRIPLET)):
            for split in ("train", "validation"):
                table, stem = _table([row for row in found if row["split"] == split], columns), f"{name}-{split}"
                jsonl, parquet = folder / f"{stem}.jsonl", folder / f"{stem}.parquet"
                if not len(table):
                    # `datasets` cannot load an empty file, and an earlier run's would be stale.
                    jsonl.unlink(missing_ok=True)
                    parquet.unlink(missing_ok=True)
                    continue
                lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in table.to_pylist())
                jsonl.write_text("".join(lines), encoding="utf-8")
                pyarrow.parquet.write_table(table, parquet)
                written += [jsonl, parquet]
    return written


def library_tables(index: Index) -> dict[str, Any]:
    """A chunk has a row for each of its vectors, since a vector index takes one a row."""
    chunks = []
    for chunk in index.snapshot.file_chunks():
        shared = {name: getattr(chunk, name) for name in (*_CHUNK_TEXTS, "pages")}
        shared["breadcrumb"] = " > ".join(chunk.breadcrumb)
        for at, (row, text) in enumerate(zip(index.rows_of(chunk), parts(chunk), strict=False)):
            chunks.append(dict(shared, passage_id=f"{chunk.chunk_id}#{at}", text=text, embedding=index.vectors[row]))
    edges = [{"start": edge.start, "end": edge.end, **edge_properties(edge)} for edge in index.snapshot.all_edges()]
    return {"chunks": _table(chunks, _CHUNK), "edges": _table(edges, _EDGE)}


def write_delta(tables: dict[str, Any], pairs: Callable[[], list[Pair]], folder: Path) -> list[Path]:
    """Databricks Vector Search syncs an index from a table's change feed."""
    deltalake = require_extra("deltalake", "delta")
    tables = tables | {"pairs": _table([asdict(pair) for pair in pairs()], _PAIR)}
    with writing_to(folder, deltalake.exceptions.DeltaError):
        for name, table in tables.items():
            (folder / name).mkdir(parents=True, exist_ok=True)
            feed = {"delta.enableChangeDataFeed": "true"}
            deltalake.write_deltalake(folder / name, table, mode="overwrite", configuration=feed)
    return [folder / name for name in tables]


def _table(rows: list[dict[str, Any]], columns: list[tuple[str, Any]]) -> Any:
    return pa.Table.from_pylist(rows, pa.schema(columns))
