"""Find the files under the paths that a user names, and read their bytes."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from kg.errors import UnreadableFileError

SUFFIXES = (".pdf", ".md", ".markdown", ".jsonl")
MAX_PDF_BYTES = 1 << 30
MAX_TEXT_BYTES = 50 << 20

PathLike = str | os.PathLike[str]


@dataclass(slots=True)
class Found:
    files: list[Path] = field(default_factory=list)
    folders: list[Path] = field(default_factory=list)
    unsupported: list[str] = field(default_factory=list)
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
            for file in _walk(path, found):
                is_beir_questions = file.name == "queries.jsonl" and (file.parent / "qrels").is_dir()
                if file.suffix.lower() in SUFFIXES and not is_beir_questions:
                    found.files.append(file)
                else:
                    found.unsupported.append(str(file))
        elif not path.exists():
            found.failed[str(path)] = "there is no such file or folder; check the path"
        elif path.suffix.lower() in SUFFIXES:
            found.files.append(path)
        else:
            found.failed[str(path)] = f"kg does not read this kind of file; convert it to one of {', '.join(SUFFIXES)}"
    found.files = list(dict.fromkeys(found.files))
    return found


def _walk(folder: Path, found: Found) -> Iterator[Path]:
    """Hidden files, and kg's own stores, are not documents."""

    def report(error: OSError) -> None:
        found.failed[str(error.filename)] = f"the folder cannot be listed ({error.strerror}); check its permissions"

    for parent, folders, names in folder.walk(on_error=report):
        folders[:] = sorted(
            name for name in folders if not name.startswith(".") and not (parent / name / "kg.json").exists()
        )
        yield from (parent / name for name in sorted(names) if not name.startswith("."))


def read_bytes(path: Path) -> bytes:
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
