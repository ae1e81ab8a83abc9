"""What models wrote, saved in the store for as long as it holds the passages that they were given."""

from collections.abc import Mapping, Sequence

from kg.schema import Chunk
from kg.store import erasing
from kg.store.index import Index
from kg.store.store import Store


class SavedReplies:
    def __init__(self, store: Store) -> None:
        self._store = store

    def note_sources(self, sources: Mapping[str, Sequence[str]]) -> None:
        """Say which chunks each reply will be about, before it is asked for."""
        chunks = self._store.read(lambda index: {key: _passages(index, names) for key, names in sources.items()})
        erasing.note_sources(self._store.connection, chunks)

    def get(self, table: str, keys: list[str] | None = None) -> dict[str, str]:
        return self._store.connection.get(table, keys)

    def put(self, table: str, values: Mapping[str, str | None]) -> None:
        db = self._store.connection
        late = erasing.keys_of_removed_text(db, list(values)) if table in erasing.WRITTEN else set()
        db.put(table, {key: value for key, value in values.items() if key not in late})


def _passages(index: Index, names: Sequence[str]) -> list[Chunk] | None:
    """A concept stands for its sources."""
    chunks = [chunk for name in names if (chunk := index.chunk(name))]
    if len(chunks) < len(names):
        return None
    return [source for chunk in chunks for source in index.sources_of(chunk) or [chunk]]
