"""Which path holds which document. A path has one document, and a document lasts while any path has it."""

from collections import defaultdict
from pathlib import Path

from kg.errors import NotFoundError
from kg.schema import PathLike
from kg.store.change import Change
from kg.store.location import absolute
from kg.store.properties import Entry, File


class Catalog:
    def __init__(self, entries: dict[str, Entry]) -> None:
        self.entries = entries
        self.by_path = {path: name for name, entry in entries.items() for path in entry.files}
        self._by_digest: dict[str, list[str]] = defaultdict(list)
        for entry in entries.values():
            for path, file in entry.files.items():
                self._by_digest[file.digest].append(path)

    def file(self, path: str) -> File | None:
        return self.entries[self.by_path[path]].files[path] if path in self.by_path else None

    def is_outdated(self, path: str) -> bool:
        return path in self.by_path and self.entries[self.by_path[path]].is_outdated

    def with_digest(self, digest: str) -> dict[str, File]:
        files = ((path, self.file(path)) for path in self._by_digest.get(digest, []))
        return {path: file for path, file in files if file and file.digest == digest}

    def already_read(self, file: File) -> str | None:
        """The document that these bytes would give, if the library has it."""
        equal = (path for path, held in self.with_digest(file.digest).items() if held.fingerprint == file.fingerprint)
        return next((self.by_path[path] for path in equal if not self.is_outdated(path)), None)

    def release(self, path: str, change: Change) -> None:
        if (name := self.by_path.pop(path, None)) is None:
            return
        files = self.entries[name].files
        del files[path]
        if files:
            change.refiled[name] = files
        else:
            change.dropped.append(name)
            change.refiled.pop(name, None)
            del self.entries[name]

    def assign(self, path: str, file: File, name: str, change: Change) -> None:
        if self.by_path.get(path) != name:
            self.release(path, change)
        self.entries[name].files[path] = file
        self.by_path[path] = name
        self._by_digest[file.digest].append(path)
        if change.entry is not self.entries[name]:
            change.refiled[name] = self.entries[name].files

    def paths_named(self, name: PathLike) -> list[str]:
        """The library's paths at or under a path, or the one that has a file name."""
        full = absolute(name)
        paths = [path for path in self.by_path if Path(path).is_relative_to(full)] if str(name) else []
        if not paths and Path(name).name == str(name):
            paths = [path for path in self.by_path if Path(path).name == str(name)]
            if len(paths) > 1:
                raise NotFoundError(
                    f"Several files are named {name}; give one of their paths: {', '.join(sorted(paths))}."
                )
        if not paths:
            raise NotFoundError(f"The library has no file {name}; `kg stats` lists its files.")
        return sorted(paths)
