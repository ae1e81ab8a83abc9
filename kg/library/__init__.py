"""The library: it wires the stages together, and holds no logic of its own."""

from pathlib import Path

from kg.display.drawing import drawing
from kg.errors import writing_to
from kg.ingest.files import PathLike
from kg.library.browsing import Browsing
from kg.library.documents import Documents
from kg.library.learning import Learning
from kg.library.searching import Searching
from kg.library.showing import Showing
from kg.training.settings import Recipe


class Library(Documents, Searching, Browsing, Showing, Learning):
    """Documents as a typed graph, in a folder or on a FalkorDB server. Make one with `kg.open`."""

    def export(self, path: PathLike, *, format: str | None = None) -> list[Path]:
        """Write the graph as JSON, GraphML, HTML, Parquet or Delta tables; by default, as the suffix says."""
        from kg.graph import views

        form = views.export_format(Path(path), format)
        if form == "delta":
            from kg.training.tables import library_tables, write_delta

            return write_delta(
                self._store.read(library_tables), lambda: self.pairs(recipe=Recipe(writer=None)), Path(path)
            )
        if form == "html":
            in_order = "1 ORDER BY document < 1, document, position"
            page = self._store.read(lambda index: drawing(index.snapshot.chunks(in_order), index.snapshot.edges(), []))
            with writing_to(path):
                Path(path).parent.mkdir(parents=True, exist_ok=True)
                Path(path).write_text(page, encoding="utf-8")
            return [Path(path)]
        return views.export(self.graph, Path(path), form)
