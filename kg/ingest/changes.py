"""Tell which files differ from what the library holds. Nothing here needs the database."""

import json
import shutil
from collections.abc import Callable
from dataclasses import astuple
from pathlib import Path
from typing import Any

from kg.errors import QueryError, UnreadableFileError
from kg.extraction.chunker import Chunking
from kg.graph.store.records import File
from kg.ingest.catalog import Catalog
from kg.ingest.files import Found, content_digest, read_source
from kg.ingest.store import Store
from kg.retrieval.filters import ATTRIBUTES
from kg.schema import Metadata

# Raise this when files should be read again because they would now be read better.
READER_VERSION = 2


def checked_metadata(metadata: Metadata | None) -> Metadata | None:
    if reserved := sorted(set(metadata or {}).intersection([*ATTRIBUTES, "role"]) - {"year"}):
        raise QueryError(f"The metadata key {reserved[0]!r} is one of kg's own filters; give it another name.")
    try:
        return None if metadata is None else dict(json.loads(json.dumps(metadata, allow_nan=False)))
    except (TypeError, ValueError) as error:
        raise QueryError(f"The metadata must be a dictionary of JSON values: {error}.") from error


def file_record(path: Path, before: File | None, metadata: Metadata | None, chunking: Chunking) -> File:
    source = read_source(path)
    # A scan is worth reading again once there is OCR.
    digest = content_digest(source) + "+ocr" * bool(source.suffix == ".pdf" and shutil.which("tesseract"))
    kept = metadata if metadata is not None else before.metadata if before else {}
    return File(f"{digest} {source.suffix} {READER_VERSION} {chunking.size} {chunking.overlap}", kept)


def has_nothing_to_do(
    store: Store, found: Found, metadata: Metadata | None, chunking: Callable[[dict[str, Any]], Chunking], prune: bool
) -> bool:
    """Told from the snapshot alone, so that adding an unchanged folder starts no server and loads no model."""
    if not found.files and not (prune and found.folders):
        return True
    record, entries = store.if_current()
    if not record or astuple(chunking(record)) != (record.get("chunk_size"), record.get("chunk_overlap")):
        return False
    catalog = Catalog({entry.root.chunk_id: entry for entry in entries})
    held = [(path, catalog.file(str(path))) for path in found.files]
    try:
        same = all(file for _, file in held) and all(
            file == file_record(path, file, metadata, chunking(record)) for path, file in held
        )
    except UnreadableFileError:
        return False
    return same and not (prune and prunable(catalog, found))


def prunable(catalog: Catalog, found: Found) -> list[str]:
    """The library's files that are gone from the folders, or are now left out of them."""
    folders, ignored, named = set(found.folders), set(map(Path, found.ignored)), set(found.files)
    return [
        str(path)
        for path in sorted(set(map(Path, catalog.by_path)) - named)
        if (lineage := {path, *path.parents}) & folders and (lineage & ignored or _is_gone(path))
    ]


def _is_gone(path: Path) -> bool:
    """A file that merely cannot be reached is not gone."""
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
