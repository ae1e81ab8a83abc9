"""Reading the graph."""

import pickle
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any

from kg.graph.model import document_of
from kg.library.base import Base
from kg.retrieval import lookup
from kg.retrieval.index import Index
from kg.retrieval.lookup import Step
from kg.schema import Chunk, Hit
from kg.tables import table_of

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

    from kg.ingest.check import Check


class Browsing(Base):
    @property
    def graph(self) -> "nx.MultiDiGraph":
        """The whole graph, keyed by chunk id. It is a copy: changing it does not change the store."""
        from kg.graph.views import to_networkx

        def load(index: Index) -> bytes:
            if self._pickled_graph is None or self._pickled_graph[0] != index.version:
                chunks = index.snapshot.chunks()
                chunks.sort(key=lambda chunk: (document_of(chunk.chunk_id), chunk.position, chunk.chunk_id))
                self._pickled_graph = index.version, pickle.dumps(to_networkx(chunks, index.snapshot.edges()))
            return self._pickled_graph[1]

        # Unpickling is the fastest way to a copy that shares no list with any other.
        return pickle.loads(self._store.read(load))

    def cypher(
        self, query: str, parameters: dict[str, Any] | None = None, *, write: bool = False, timeout: float | None = None
    ) -> "pd.DataFrame":
        """Run Cypher. It is read-only unless `write` is set; `timeout` is in seconds."""
        from kg.graph.views import frame, plain

        self._store.read(lambda _: None)
        if self._store.connection.record() is None:
            raise self._store.lost()
        if write:
            from kg.ingest.editing import write_with_cypher

            columns, rows = write_with_cypher(self._store, query, parameters or {}, timeout)
        else:
            columns, rows = self._store.connection.user_query(query, parameters or {}, write=False, timeout=timeout)
        return frame(plain(rows), columns)

    def chunk(self, chunk_id: str) -> Chunk:
        return self._store.read(lambda index: lookup.chunk(index, chunk_id))

    def table(self, table: Hit | Chunk | str) -> "pd.DataFrame":
        """The whole table that a hit shows, or that a chunk or a chunk id is. Its cells are text, as printed."""
        return table_of(self._store.read(lambda index: lookup.table(index, table))).frame()

    def outline(self, document: str) -> list[Chunk]:
        """The headed chunks of a document or a file, in reading order."""
        return self._store.read(lambda index: lookup.outline(index, document))

    def field(self, doc_id: str, name: str, *, revision: int | str | None = None) -> list[Chunk]:
        """A box or line in all of a form's documents: its face, the filer's and the recipient's instructions."""
        return self._store.read(lambda index: lookup.field(index, doc_id, name, revision))

    def includes(self, doc_id: str, name: str, *, revision: int | str | None = None) -> list[Step]:
        """The fields that an amount includes, directly or through others."""
        return self._store.read(lambda index: lookup.parts(index, lookup.field(index, doc_id, name, revision)))

    def edges_from(self, chunk: str | Chunk, *, edge_types: Collection[str] | None = None) -> list[Step]:
        """What a chunk points at."""
        return self._store.read(
            lambda index: lookup.steps(index, lookup.chunk(index, chunk), inward=False, edge_types=edge_types)
        )

    def edges_to(self, chunk: str | Chunk, *, edge_types: Collection[str] | None = None) -> list[Step]:
        """What points at a chunk."""
        return self._store.read(
            lambda index: lookup.steps(index, lookup.chunk(index, chunk), inward=True, edge_types=edge_types)
        )

    def path(self, start: str | Chunk, end: str | Chunk) -> list[Step]:
        """A shortest path between two chunks, along edges in either direction."""
        return self._store.read(lambda index: lookup.path(index, lookup.chunk(index, start), lookup.chunk(index, end)))

    def subgraph(
        self, chunks: str | Chunk | Iterable[str | Chunk], *, hops: int = 1, edge_types: Collection[str] | None = None
    ) -> "nx.MultiDiGraph":
        """Some chunks and all that lies within so many hops of them."""
        from kg.graph.views import to_networkx

        names = [chunks] if isinstance(chunks, str | Chunk) else list(chunks)
        return to_networkx(
            *self._store.read(
                lambda index: lookup.neighbourhood(index, [lookup.chunk(index, n) for n in names], hops, edge_types)
            )
        )

    def nodes(self) -> "pd.DataFrame":
        from kg.graph.views import node_frame

        return node_frame(self.graph)

    def edges(self) -> "pd.DataFrame":
        from kg.graph.views import edge_frame

        return edge_frame(self.graph)

    def stats(self) -> dict[str, Any]:
        return self._store.read(lookup.statistics)

    def check(self) -> "Check":
        """Unread text, fields with no counterpart and unresolved references by document, and missing documents."""
        from kg.ingest.check import check

        def run(index: Index) -> "Check":
            catalog = {entry.root.chunk_id: entry for entry in index.entries.values()}
            return check(index, self._store.linker(index.snapshot.record() or {}, catalog))

        return self._store.read(run)
