"""What an add did."""

from collections import Counter
from dataclasses import dataclass, field

from kg.errors import UnreadableFileError
from kg.store.index import Index


@dataclass(frozen=True, slots=True)
class Added:
    source: str
    doc_id: str
    doc_type: str
    revision: str
    title: str
    pages: int
    chunks: int
    fields: int


@dataclass(slots=True)
class AddReport:
    added: list[Added] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    # Each path whose content the library already had, and the path that it has it under.
    duplicates: dict[str, str] = field(default_factory=dict)
    # Files of an unsupported kind that were found in a folder.
    skipped: list[str] = field(default_factory=list)
    # Files and folders that are ignored by git, vendored, binary or blank.
    ignored: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    # Each path that holds one of the library's files that is gone, and the path that it had.
    moved: dict[str, str] = field(default_factory=dict)
    # Each file of this add that has a later edition, or whose later edition is of this add; and that edition.
    superseded: dict[str, str] = field(default_factory=dict)
    # Files that older rules had read, and that were read again; and those that are gone, edited or unreadable.
    upgraded: list[str] = field(default_factory=list)
    outdated: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    # What could not be read in files that were added all the same.
    problems: dict[str, list[str]] = field(default_factory=dict)
    embedded: int = 0
    seconds: float = 0.0

    def note_library(self, index: Index, paths: set[str]) -> None:
        """Say what the library now makes of the paths that were named or read again."""
        paths = paths.union(self.upgraded)
        self.superseded = {old: new for old, new in sorted(index.superseded().items()) if {old, new} & paths}
        self.outdated = sorted(path for entry in index.entries.values() if entry.is_outdated for path in entry.files)

    def __str__(self) -> str:
        counts = Counter(unchanged=len(self.unchanged), duplicate=len(self.duplicates), moved=len(self.moved))
        removed = set(self.removed) - set(self.moved.values())
        counts.update(superseded=len(self.superseded), removed=len(removed), failed=len(self.failed))
        counts["read again by newer rules"] = len(self.upgraded)
        counts["of an unsupported kind skipped"] = len(self.skipped)
        counts["ignored, vendored or blank left out"] = len(self.ignored)
        sums = {name: sum(getattr(added, name) for added in self.added) for name in ("pages", "chunks", "fields")}
        totals = (f"{total:,} {name[:-1] if total == 1 else name}" for name, total in sums.items())
        added = "Added 1 file" if len(self.added) == 1 else f"Added {len(self.added)} files"
        added += f" ({', '.join(totals)})" if self.added else ""
        others = "".join(f"; {count} {name}" for name, count in (+counts).items())
        return f"{added} in {self.seconds:.1f} s{others}."


class AddError(UnreadableFileError):
    """Some files could not be added. All the others were, and `report` has both."""

    def __init__(self, report: AddReport) -> None:
        super().__init__("\n".join(f"{path}: {cause}." for path, cause in report.failed.items()))
        self.report = report
