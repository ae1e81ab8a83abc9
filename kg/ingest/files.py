"""Find the files under the paths that a user names, and read their bytes."""

import contextlib
import hashlib
import importlib.util
import os
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from kg.errors import UnreadableFileError, install_hint
from kg.extraction.blocks import Source
from kg.extraction.code.modules import PARSED, UNPARSED, source_name
from kg.ingest.folders import walk
from kg.schema import Stated

_ALWAYS_DOCUMENTS = (".pdf", ".md", ".markdown", ".jsonl", ".json", ".vtt", ".srt")
SUFFIXES = (*_ALWAYS_DOCUMENTS, ".txt", *PARSED, *UNPARSED)
MAX_PDF_BYTES = 1 << 30
MAX_TEXT_BYTES = 50 << 20

PathLike = str | os.PathLike[str]


@dataclass(slots=True)
class Found:
    files: list[Path] = field(default_factory=list)
    folders: list[Path] = field(default_factory=list)
    unsupported: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)


def as_list(paths: PathLike | Iterable[PathLike]) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def absolute(path: PathLike) -> Path:
    """A file is known by this path. A link keeps its own name."""
    expanded = Path(os.path.abspath(Path(path).expanduser()))
    return expanded.resolve() if expanded.is_dir() else expanded.parent.resolve() / expanded.name


def find_files(paths: Iterable[PathLike]) -> Found:
    found = Found()
    for path in map(absolute, paths):
        if path.is_dir():
            found.folders.append(path)
            for file in walk(path, found.ignored, found.failed):
                if not _is_a_document(file):
                    found.unsupported.append(str(file))
                elif file.suffix.lower() not in _ALWAYS_DOCUMENTS and (file.is_symlink() or _is_binary_or_blank(file)):
                    found.ignored.append(str(file))
                else:
                    found.files.append(file)
        elif not path.exists():
            found.failed[str(path)] = (
                "there is no such file or folder; check the path, or `kg remove` it if it is gone for good"
            )
        elif path.suffix.lower() in PARSED and not _has_parsers():
            found.failed[str(path)] = install_hint("code")
        elif path.suffix.lower() in SUFFIXES:
            found.files.append(path)
        else:
            found.failed[str(path)] = "kg does not read this kind of file; convert it to PDF, Markdown or plain text"
    found.files = list(dict.fromkeys(found.files))
    return found


def _has_parsers() -> bool:
    return importlib.util.find_spec("tree_sitter") is not None


def _is_a_document(file: Path) -> bool:
    suffix = file.suffix.lower()
    if suffix == ".json":
        return b'"post_stream"' in _opening(file, MAX_TEXT_BYTES)
    is_beir_questions = file.name == "queries.jsonl" and (file.parent / "qrels").is_dir()
    return suffix in SUFFIXES and not is_beir_questions and (suffix not in PARSED or _has_parsers())


def _is_binary_or_blank(file: Path) -> bool:
    """UTF-16 text has NUL bytes too, and is left for the reader to name."""
    opening = _opening(file, 8192, unreadable=b"?")
    return not opening.strip() or (b"\0" in opening and not opening.startswith((BOM_UTF16_LE, BOM_UTF16_BE)))


def _opening(file: Path, size: int, unreadable: bytes = b"") -> bytes:
    with contextlib.suppress(OSError):
        if file.is_file():
            with file.open("rb") as stream:
                return stream.read(size)
    return unreadable


def content_digest(source: Source) -> str:
    return hashlib.sha256(source.data + os.fsencode(source.name)).hexdigest()[:32]


def read_source(path: Path, password: str | None = None, stated: Stated | None = None) -> Source:
    data = _read_bytes(path)
    try:
        return Source(data, path.suffix.lower(), password, source_name(path), path.stem, stated or Stated())
    except OSError as error:
        raise UnreadableFileError(f"{error.filename} cannot be read; check its permissions") from error


def _read_bytes(path: Path) -> bytes:
    limit = MAX_PDF_BYTES if path.suffix.lower() == ".pdf" else MAX_TEXT_BYTES
    try:
        str(path).encode()
        if not path.is_file():
            raise UnreadableFileError("it is a broken link or not a regular file; check the path")
        if (size := path.stat().st_size) > limit:
            raise UnreadableFileError(f"it has {size >> 20:,} MB and the limit is {limit >> 20:,} MB; split it")
        data = path.read_bytes()
    except UnicodeEncodeError:
        raise UnreadableFileError("its name is not valid Unicode; rename it") from None
    except OSError as error:
        raise UnreadableFileError(f"it cannot be read ({error.strerror}); check its permissions") from error
    if not data:
        raise UnreadableFileError("it is empty; download or save it again")
    return data
