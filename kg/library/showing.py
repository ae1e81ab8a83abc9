"""Pages and drawings."""

from collections.abc import Collection, Iterable
from typing import Any

from kg.display import notebook
from kg.display.drawing import Drawing, drawing
from kg.display.pages import Picture, highlighted, original
from kg.errors import NotFoundError, QueryError, StoreError
from kg.library.base import Base
from kg.retrieval import lookup
from kg.schema import Chunk, Concept, Hit
from kg.tables import excerpt

One = str | Chunk | Hit | Concept
Shown = One | Iterable[One]


class Showing(Base):
    def draw(self, shown: Shown, *, hops: int = 1, edge_types: Collection[str] | None = None) -> Drawing:
        """The neighbourhood of chunks or hits, interactive: for a notebook, or to save as an HTML file."""
        centres = self._chunks(shown)
        found = self._store.read(lambda index: lookup.neighbourhood(index, centres, hops, edge_types))
        return drawing(*found, [centre.chunk_id for centre in centres])

    def page(
        self, shown: Shown, number: int | None = None, *, password: str | None = None, rows: Collection[int] = ()
    ) -> Picture:
        """A hit's or a chunk's PDF page as a PNG, with the passage highlighted. By default, its first page.

        Of a table that is not given as a hit, `rows` are those to highlight.
        """
        items = [shown] if isinstance(shown, One) else shown
        chunks = [
            excerpt(c, item.rows if isinstance(item, Hit) else rows) for item in items for c in self._chunks(item)
        ]
        if not chunks or chunks[0].chunk_type != "atomic":
            raise QueryError("Only text from a file has a page; give a hit, or one of a concept's sources.")
        entry = self._store.read(lambda index: index.entry_of(chunks[0]))
        own = [chunk for chunk in chunks if chunk.source == chunks[0].source]
        first = next((page for chunk in own for page in chunk.pages), 1)
        return highlighted(entry, first if number is None else number, [b for c in own for b in c.boxes], password)

    def source_note(self, shown: Shown) -> str:
        """Empty, unless the file that a passage came from has moved or changed."""
        chunk = self._chunks(shown)[0]
        try:
            if chunk.chunk_type == "atomic":
                original(self._store.read(lambda index: index.entry_of(chunk)))
        except NotFoundError as error:
            return str(error)
        return ""

    def _repr_html_(self) -> str | None:
        try:
            return notebook.overview(repr(self), self._store.read(lookup.statistics))
        except StoreError:
            return None

    def _chunks(self, shown: Shown) -> list[Chunk]:
        items = [shown] if isinstance(shown, One) else shown
        names: list[Any] = [
            name
            for item in items
            for name in (item.chunk_ids if isinstance(item, Hit) else [getattr(item, "chunk_id", item)])
        ]
        return self._store.read(lambda index: [lookup.chunk(index, name) for name in names])
