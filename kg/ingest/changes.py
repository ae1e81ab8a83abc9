"""Tell which files differ from what the library holds. Nothing here needs the database."""

import contextlib
import itertools
import json
import shutil
from dataclasses import astuple, dataclass, field
from pathlib import Path

from kg.errors import QueryError, UnreadableFileError
from kg.extraction.chunker import Chunking
from kg.family import Families
from kg.ingest.files import FoundFiles, content_digest, read_source
from kg.retrieval.filters import ATTRIBUTES
from kg.rules import rules_version
from kg.schema import REVISION, Metadata, Stated
from kg.store.catalog import Catalog
from kg.store.properties import WITH_OCR, Entry, File, text_key
from kg.store.record import Record
from kg.store.store import Store
from kg.text.plain import match_key, storable

_MOST_ID_CHARACTERS = 100


def checked_metadata(metadata: Metadata | None) -> Metadata | None:
    if reserved := sorted(set(metadata or {}).intersection([*ATTRIBUTES, "role"]) - {"year"}):
        raise QueryError(f"The metadata key {reserved[0]!r} is one of kg's own filters; give it another name.")
    try:
        return None if metadata is None else dict(json.loads(json.dumps(metadata, allow_nan=False)))
    except (TypeError, ValueError) as error:
        raise QueryError(f"The metadata must be a dictionary of JSON values: {error}.") from error


@dataclass(frozen=True, slots=True)
class Given:
    """What the user gives with the files of one add. What is not given stays as the library has it."""

    metadata: Metadata | None = None
    stated: dict[str, str] = field(default_factory=dict)
    prune: bool = False
    chunk_size: int | None = None
    chunk_overlap: int | None = None

    def chunking(self, record: Record) -> Chunking:
        size = (record.chunk_size or Chunking().size) if self.chunk_size is None else self.chunk_size
        return Chunking(size, (record.chunk_overlap or 0) if self.chunk_overlap is None else self.chunk_overlap)


def checked_identity(families: Families, **given: str | int | None) -> dict[str, str]:
    stated = {name: storable(str(value)) for name, value in given.items() if value is not None}
    doc_id, revision, doc_type = Stated(**stated)
    if doc_id and not (match_key(doc_id) and len(doc_id) <= _MOST_ID_CHARACTERS):
        raise QueryError(f"The doc_id must have a letter or a digit, and at most {_MOST_ID_CHARACTERS} characters.")
    if not REVISION.fullmatch(revision):
        raise QueryError(f"The revision is {revision!r}; give a year such as 2024, or a month such as 2024-03.")
    if doc_type and doc_type not in families.stated_types:
        raise QueryError(f"The doc_type is {doc_type!r}; use one of: {', '.join(families.stated_types)}.")
    return stated


def file_record(path: Path, before: File | None, given: Given, chunking: Chunking) -> File:
    source, before = read_source(path), before or File("", {})
    # A scan is worth reading again once there is OCR.
    ocr = WITH_OCR if source.suffix == ".pdf" and shutil.which("tesseract") else ""
    fingerprint = f"{content_digest(source)}{ocr} {source.suffix} {chunking.size} {chunking.overlap}"
    stated = before.stated._replace(**given.stated)
    fingerprint += f" {text_key(list(stated))}" if any(stated) else ""
    file = File(fingerprint, before.metadata if given.metadata is None else given.metadata, stated)
    return file.titled(path.stem if before.title else "")


def has_nothing_to_do(store: Store, found: FoundFiles, given: Given) -> bool:
    """Told from the snapshot alone, so that adding an unchanged folder starts no server and loads no model."""
    record, entries = store.if_current()
    if not record:
        return not found.files and not (given.prune and found.folders) and not store.exists()
    if record.rules != rules_version() or any(unchanged_path(e) for e in entries if e.is_outdated):
        return False
    if astuple(chunking := given.chunking(record)) != (record.chunk_size, record.chunk_overlap):
        return False
    catalog = Catalog({entry.root.chunk_id: entry for entry in entries})
    if any(catalog.is_outdated(str(path)) for path in found.files):
        return False
    held = [(path, catalog.file(str(path))) for path in found.files]
    try:
        same = all(file for _, file in held) and all(f == file_record(path, f, given, chunking) for path, f in held)
    except UnreadableFileError:
        return False
    return same and not (given.prune and prunable(catalog, found))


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


def prunable(catalog: Catalog, found: FoundFiles) -> list[str]:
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
