"""Which of a library's files supersede which, and so which are in force at a date."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from kg.family import family_of
from kg.graph.editions import Publication, is_later, is_same_publication
from kg.schema import Chunk
from kg.store.properties import Entry

# An excerpt does not replace the whole: a later edition must have a quarter of the chunks, give or take a few.
_LEAST_SHARE, _FEW_CHUNKS = 0.25, 5


def has_editions(entry: Entry) -> bool:
    """What is stored decides too, so that an old edition stays out of a search that was not given its family."""
    return family_of(entry.root).has_editions or entry.publication is not None


def is_dated(entry: Entry) -> bool:
    return has_editions(entry) and bool(entry.root.revision)


class Editions:
    """Graph are named by the ids of their roots."""

    def __init__(self, entries: Iterable[Entry], chunks_of: Callable[[Entry], list[Chunk]]) -> None:
        self._chunks_of = chunks_of
        self._publications: dict[str, Publication | None] = {}
        namesakes: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        for entry in filter(is_dated, entries):
            namesakes[entry.root.doc_id, entry.root.doc_type].append(entry)
        self._later: dict[str, list[Entry]] = {}
        for group in namesakes.values():
            if len({entry.root.revision for entry in group}) > 1:
                editions = sorted(filter(self.publication, group), key=lambda entry: entry.root.revision, reverse=True)
                self._later |= {e.root.chunk_id: [o for o in editions if self._supersedes(o, e)] for e in editions}

    def publication(self, entry: Entry) -> Publication | None:
        """A document that was stored with no version of the rules has none on record, so its text is read."""
        name = entry.root.chunk_id
        if name not in self._publications:
            family = family_of(entry.root)
            self._publications[name] = entry.publication if entry.rules else family.publication(self._chunks_of(entry))
        return self._publications[name]

    def successor(self, name: str, among: set[str] | None = None) -> Entry | None:
        """The latest edition that supersedes a document."""
        return next((e for e in self._later.get(name, []) if among is None or e.root.chunk_id in among), None)

    def latest(self, among: set[str]) -> set[str]:
        return {name for name in among if name not in self._later or not self.successor(name, among)}

    def earliest(self, among: set[str]) -> set[str]:
        return among - {later.root.chunk_id for name in among for later in self._later.get(name, [])}

    def _supersedes(self, later: Entry, earlier: Entry) -> bool:
        one, other = self.publication(later), self.publication(earlier)
        assert one and other
        is_whole = later.size + _FEW_CHUNKS >= _LEAST_SHARE * earlier.size
        return is_whole and is_later(later.root.revision, earlier.root.revision) and is_same_publication(one, other)
