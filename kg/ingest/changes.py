"""Tell which files differ from what the library holds. Nothing here needs the database."""

import contextlib
import itertools
import json
import shutil
from collections.abc import Callable
from dataclasses import astuple
from pathlib import Path
from typing import Any

from kg.errors import QueryError, UnreadableFileError
from kg.extraction.chunker import Chunking
from kg.graph.store.records import WITH_OCR, Entry, File
from kg.ingest.catalog import Catalog
from kg.ingest.files import Found, content_digest, read_source
from kg.ingest.store import Store
from kg.retrieval.filters import ATTRIBUTES
from kg.rules import rules_version
from kg.schema import Metadata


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
    ocr = WITH_OCR if source.suffix == ".pdf" and shutil.which("tesseract") else ""
    kept = metadata if metadata is not None else before.metadata if before else {}
    return File(f"{content_digest(source)}{ocr} {source.suffix} {chunking.size} {chunking.overlap}", kept)


def has_nothing_to_do(
    store: Store, found: Found, metadata: Metadata | None, chunking: Callable[[dict[str, Any]], Chunking], prune: bool
) -> bool:
    """Told from the snapshot alone, so that adding an unchanged folder starts no server and loads no model."""
    record, entries = store.if_current()
    if not record:
        return not found.files and not (prune and found.folders) and not store.exists()
    if record.get("rules") != rules_version() or any(unchanged_path(e) for e in entries if e.is_outdated):
        return False
    if astuple(chunking(record)) != (record.get("chunk_size"), record.get("chunk_overlap")):
        return False
    catalog = Catalog({entry.root.chunk_id: entry for entry in entries})
    if any(catalog.is_outdated(str(path)) for path in found.files):
        return False
    held = [(path, catalog.file(str(path))) for path in found.files]
    try:
        same = all(file for _, file in held) and all(
            file == file_record(path, file, metadata, chunking(record)) for path, file in held
        )
    except UnreadableFileError:
        return False
    return same and not (prune and prunable(catalog, found))


def unchanged_path(entry: Entry) -> Path | None:
    """One of a document's files that still has the bytes that were added."""
    for path, file in entry.files.items():
        with contextlib.suppress(UnreadableFileError):
            if content_digest(read_source(Path(path))) == file.digest:
                return Path(path)
    return None


def moved_from(catalog: Catalog, path: Path, file: File, *, may_inherit: bool) -> str | None:
    """The library's path that had these bytes and is gone, if the file at `path` can only be that file.

    Equal bytes under other metadata, such as another client's copy of a contract, are another file.
    """
    gone = {
        old: held.metadata
        for old, held in catalog.with_digest(file.digest).items()
        if Path(old).suffix.lower() == path.suffix.lower() and _is_gone(Path(old))
        if may_inherit or held.metadata == file.metadata
    }
    shared = {old: _shared_ending(Path(old), path) for old in gone}
    likeliest = sorted(old for old in gone if shared[old] == max(shared.values()))
    return likeliest[0] if likeliest and all(gone[old] == gone[likeliest[0]] for old in likeliest) else None


def _shared_ending(one: Path, other: Path) -> int:
    """How many names two paths share, counted from the end."""
    pairs = zip(reversed(one.parts), reversed(other.parts), strict=False)
    return len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)))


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
