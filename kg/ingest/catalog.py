"""Which path holds which document. A path has one document, and a document lasts while any path has it."""

from pathlib import Path
from typing import TYPE_CHECKING

from kg.errors import NotFoundError
from kg.graph.store.records import Entry, File
from kg.ingest.files import PathLike, absolute

if TYPE_CHECKING:
    from kg.graph.store.documents import Change


class Catalog:
    def __init__(self, entries: dict[str, Entry]) -> None:
        self.entries = entries
        self.by_path = {path: name for name, entry in entries.items() for path in entry.files}
        self._by_fingerprint = {f.fingerprint: name for name, entry in entries.items() for f in entry.files.values()}

    def file(self, path: str) -> File | None:
        return self.entries[self.by_path[path]].files[path] if path in self.by_path else None

    def with_fingerprint(self, fingerprint: str) -> str | None:
        name = self._by_fingerprint.get(fingerprint)
        return name if name in self.entries else None

    def release(self, path: str, change: "Change") -> None:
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

    def assign(self, path: str, file: File, name: str, change: "Change") -> None:
        if self.by_path.get(path) != name:
            self.release(path, change)
        self.entries[name].files[path] = file
        self.by_path[path] = name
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
