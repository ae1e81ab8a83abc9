"""Find the files under the paths that a user names, and read their bytes."""

import hashlib
import importlib.util
import os
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from kg.errors import UnreadableFileError, install_hint
from kg.extraction.blocks import Source
from kg.extraction.formats import Format, opening_of
from kg.family import format_of
from kg.ingest.folders import walk
from kg.schema import PathLike, Stated
from kg.store.location import absolute


@dataclass(slots=True)
class FoundFiles:
    files: list[Path] = field(default_factory=list)
    folders: list[Path] = field(default_factory=list)
    unsupported: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)


def as_list(paths: PathLike | Iterable[PathLike]) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def find_files(paths: Iterable[PathLike], formats: Mapping[str, Format]) -> FoundFiles:
    found = FoundFiles()
    for path in map(absolute, paths):
        if path.is_dir():
            found.folders.append(path)
            for file in walk(path, found.ignored, found.failed):
                own = formats.get(file.suffix.lower())
                if not own or _missing_extra(own) or (own.accepts and not own.accepts(file)):
                    found.unsupported.append(str(file))
                elif own.has_strays and (file.is_symlink() or _is_binary_or_blank(file)):
                    found.ignored.append(str(file))
                else:
                    found.files.append(file)
        elif not path.exists():
            found.failed[str(path)] = (
                "there is no such file or folder; check the path, or `kg remove` it if it is gone for good"
            )
        elif not (own := formats.get(path.suffix.lower())):
            found.failed[str(path)] = "kg does not read this kind of file; convert it to PDF, Markdown or plain text"
        elif extra := _missing_extra(own):
            found.failed[str(path)] = install_hint(extra)
        else:
            found.files.append(path)
    found.files = list(dict.fromkeys(found.files))
    return found


def _missing_extra(own: Format) -> str:
    return own.needs[1] if own.needs and importlib.util.find_spec(own.needs[0]) is None else ""


def _is_binary_or_blank(file: Path) -> bool:
    """UTF-16 text has NUL bytes too, and is left for the reader to name."""
    opening = opening_of(file, 8192, unreadable=b"?")
    return not opening.strip() or (b"\0" in opening and not opening.startswith((BOM_UTF16_LE, BOM_UTF16_BE)))


def content_digest(source: Source) -> str:
    return hashlib.sha256(source.data + os.fsencode(source.name)).hexdigest()[:32]


def read_source(path: Path, password: str | None = None, stated: Stated | None = None) -> Source:
    own = format_of(path.suffix.lower())
    data = _read_bytes(path, own.max_bytes)
    try:
        name = own.name_of(path) if own.name_of else ""
        return Source(data, path.suffix.lower(), password, name, path.stem, stated or Stated())
    except OSError as error:
        raise UnreadableFileError(f"{error.filename} cannot be read; check its permissions") from error


def _read_bytes(path: Path, limit: int) -> bytes:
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
