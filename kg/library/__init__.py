"""The library: it wires the stages together, and holds no logic of its own."""

from pathlib import Path

from kg.ingest.files import PathLike
from kg.library.browsing import Browsing
from kg.library.documents import Documents
from kg.library.learning import Learning
from kg.library.searching import Searching
from kg.training.settings import Recipe


class Library(Documents, Searching, Browsing, Learning):
    """Documents as a typed graph, in a folder or on a FalkorDB server. Make one with `kg.open`."""

    def export(self, path: PathLike, *, format: str | None = None) -> list[Path]:
        """Write the graph as JSON, GraphML, Parquet or Delta tables. The format follows the suffix unless given."""
        from kg.graph import views

        form = views.export_format(Path(path), format)
        if form == "delta":
            from kg.training.tables import library_tables, write_delta

            return write_delta(
                self._store.read(library_tables), lambda: self.pairs(recipe=Recipe(writer=None)), Path(path)
            )
        return views.export(self.graph, Path(path), form)
