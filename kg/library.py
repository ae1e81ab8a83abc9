"""The library: it wires the stages together, and holds no logic of its own."""

import os
import time
import uuid
import weakref
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from kg.extraction.chunker import Chunking
from kg.graph.store.location import locate
from kg.ingest.files import PathLike, as_list, find_files
from kg.ingest.report import AddError, AddReport
from kg.ingest.store import Store
from kg.models.claude_settings import Claude
from kg.retrieval import lookup
from kg.retrieval.concepts import all_concepts
from kg.retrieval.context import Context, as_context
from kg.retrieval.filters import Where
from kg.retrieval.index import Index
from kg.retrieval.lookup import Step
from kg.retrieval.search import Options, Searcher
from kg.retrieval.steering import ConceptMode
from kg.schema import Chunk, Concept, Metadata, Results

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

    from kg.concepts.writing import Answer
    from kg.ingest.adding import Password, Progress
    from kg.ingest.check import Check
    from kg.ingest.enriching import Enrichment, Estimate
    from kg.ingest.tuning import Trial
    from kg.retrieval.evaluation.comparison import Evaluation
    from kg.retrieval.evaluation.questions import Question


class Library:
    """Documents as a typed graph, in a folder or on a FalkorDB server. Make one with `kg.open`."""

    def __init__(self, store: PathLike, *, embedder: PathLike | None = None) -> None:
        self._store = Store(locate(store), os.fspath(embedder) if embedder else None)
        self._searcher: Searcher | None = None
        self._graph: tuple[str, nx.MultiDiGraph] | None = None
        weakref.finalize(self, self._store.close)

    def __repr__(self) -> str:
        return f"Library({str(self._store.location)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the store. An embedded server stops when its last client does this."""
        self._store.close()

    def add(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        metadata: Metadata | None = None,
        prune: bool = False,
        password: "Password" = None,
        chunk_size: int | None = None,
        chunk_overlap: int | None = None,
        progress: "Progress | None" = None,
    ) -> AddReport:
        """Add files and folders. When this returns, they are on disk.

        If a file cannot be read, the others are added and then `AddError` is raised, with the report.
        """
        from kg.ingest.adding import Adder, checked_metadata
        from kg.ingest.catalog import Catalog

        started, metadata = time.perf_counter(), checked_metadata(metadata)
        found = find_files(as_list(paths))
        report = AddReport(skipped=found.unsupported, failed=found.failed)
        if found.files or (prune and found.folders):
            with self._store.writing(create=True) as record:
                size = record.get("chunk_size", Chunking().size) if chunk_size is None else chunk_size
                chunking = Chunking(size, record.get("chunk_overlap", 0) if chunk_overlap is None else chunk_overlap)
                self._store.connection.update_record(chunk_size=chunking.size, chunk_overlap=chunking.overlap)
                documents, embedder = self._store.documents, self._store.embedder(record)
                catalog = Catalog(documents.catalog())
                Adder(
                    documents, catalog, embedder, chunking, metadata, password, progress or (lambda *_: None), report
                ).add(found, prune=prune)
        report.seconds = round(time.perf_counter() - started, 2)
        if report.failed:
            raise AddError(report)
        return report

    def remove(self, paths: PathLike | Iterable[PathLike]) -> list[str]:
        """Remove files, by path, folder or file name, and return their paths. If any is unknown, none is removed."""
        from kg.graph.store.documents import Change
        from kg.ingest.catalog import Catalog

        with self._store.writing():
            catalog, change = Catalog(self._store.documents.catalog()), Change()
            removed = sorted({path for name in as_list(paths) for path in catalog.paths_named(name)})
            for path in removed:
                catalog.release(path, change)
            self._store.documents.apply(change)
        return removed

    def search(
        self,
        query: str,
        k: int = 10,
        *,
        where: Where | None = None,
        expand: bool | Literal["pagerank"] = True,
        lexical: bool = True,
        rerank: bool | str = True,
        instruction: str = "",
        concepts: ConceptMode = "beside",
        hyde: Claude | None = None,
    ) -> Results:
        """The passages that a question needs, best first. docs/search.md explains the options."""
        options, imagined = Options(expand, lexical, rerank, instruction, concepts), ""
        if hyde:
            from kg.models.claude import Client
            from kg.retrieval.hyde import imagined_passage

            imagined = imagined_passage(Client(hyde, self._store.connection), query)
        return self._store.read(
            lambda index: self._searcher_for(index).search(query, k, where or {}, options, imagined)
        )

    def search_many(self, queries: Iterable[str], k: int = 10, **options: Any) -> list[Results]:
        """Each query's results, as `search` gives them."""
        return [self.search(query, k, **options) for query in ([queries] if isinstance(queries, str) else queries)]

    def context(self, query: str, budget: int = 2000, **options: Any) -> Context:
        """The best hits as cited text for a prompt, within a budget of the embedder's tokens."""
        hits = self.search(query, 10 + max(0, budget) // 100, **options)

        def write(index: Index) -> Context:
            count = self._searcher_for(index).embedder.count
            return as_context(hits, budget, count, lambda hit: (index.chunk(hit.chunk_ids[0]) or Chunk("")).position)

        return self._store.read(write)

    def evaluate(
        self, questions: PathLike, compare: Mapping[str, Mapping[str, Any]] | None = None, *, budget: int = 1500
    ) -> "list[Evaluation]":
        """Figures for the default search, for it without the graph, and for each named set of search options."""
        from kg.retrieval.evaluation import comparison

        (asked, absent), searcher = self._questions(questions), self._store.read(self._searcher_for)
        return comparison.compare(asked, absent, compare or {}, budget, self.search, searcher.forget)

    def tune(
        self,
        questions: PathLike,
        *,
        sizes: Sequence[int] | None = None,
        overlaps: Sequence[int] | None = None,
        embed: bool = False,
        budget: int = 1500,
        apply: bool = False,
        password: str | None = None,
    ) -> "list[Trial]":
        """Each chunk size and overlap with its figures, best first. `apply` indexes the files again with the best."""
        from kg.ingest.tuning import tune

        asked, searcher = self._questions(questions)[0], self._store.read(self._searcher_for)
        entries = searcher.index.entries.values()
        grid = sizes or (Chunking().size, 256, 512, 1024), overlaps or (0, 50, 100)
        sources = [entry.root.source for entry in entries]
        trials = tune(sources, asked, *grid, budget, searcher.embedder, by_embedder=embed, password=password)
        if apply:
            files, best = [path for entry in entries for path in entry.files], trials[0]
            self.add(files, password=password, chunk_size=best.chunk_size, chunk_overlap=best.chunk_overlap)
        return trials

    def concepts(self, name: str | None = None) -> list[Concept]:
        """All concepts and summaries, or those of a title or an id."""
        return self._store.read(lambda index: all_concepts(index, name))

    def enrich(
        self,
        claude: Claude,
        *,
        jobs: Collection[str] = ("references", "contexts", "concepts", "summaries"),
        min_confidence: float = 0.8,
        dry_run: bool = False,
        announce: "Callable[[Estimate], None]" = lambda _: None,
    ) -> "Enrichment":
        """Have Claude do its jobs on the library. This sends the documents' text to it.

        `announce` is given the estimate before anything is sent.
        """
        from kg.ingest.enriching import enrich

        return enrich(self._store, claude, jobs, min_confidence, dry_run, announce)

    def ask(
        self,
        question: str,
        claude: Claude | None = None,
        *,
        k: int = 8,
        where: Where | None = None,
        dry_run: bool = False,
        announce: "Callable[[Estimate], None]" = lambda _: None,
    ) -> "Answer":
        """An answer from the hits, cited and checked. This sends the question and the hits to Claude."""
        from kg.ingest.enriching import ask

        return ask(self._store, self.search(question, k, where=where), claude or Claude(), dry_run, announce)

    def _questions(self, path: PathLike) -> "tuple[list[Question], list[str]]":
        from kg.retrieval.evaluation.questions import read_questions, unanswerable

        asked = read_questions(Path(path))
        return asked, self._store.read(
            lambda index: unanswerable(asked, index.snapshot.chunks("document > 0 ORDER BY document, position"))
        )

    def _searcher_for(self, index: Index) -> Searcher:
        if self._searcher is None or self._searcher.index is not index:
            self._searcher = Searcher(index, self._store.embedder(self._store.record()))
        return self._searcher

    @property
    def graph(self) -> "nx.MultiDiGraph":
        """The whole graph, keyed by chunk id. It is a copy: changing it does not change the store."""
        from kg.graph.views import to_networkx

        def load(index: Index) -> "nx.MultiDiGraph":
            if self._graph is None or self._graph[0] != index.version:
                chunks = sorted(
                    index.snapshot.chunks(),
                    key=lambda chunk: (chunk.chunk_id.partition(":")[0], chunk.position, chunk.chunk_id),
                )
                self._graph = index.version, to_networkx(chunks, index.snapshot.edges())
            return self._graph[1]

        return self._store.read(load)

    def cypher(
        self, query: str, parameters: dict[str, Any] | None = None, *, write: bool = False, timeout: float | None = None
    ) -> "pd.DataFrame":
        """Run Cypher. It is read-only unless `write` is set; `timeout` is in seconds."""
        from kg.graph.views import frame, plain

        self._store.read(lambda _: None)
        if write:
            with self._store.writing():
                self._store.connection.update_record(epoch=uuid.uuid4().hex)
                columns, rows = self._store.connection.user_query(query, parameters or {}, write=True, timeout=timeout)
        else:
            columns, rows = self._store.connection.user_query(query, parameters or {}, write=False, timeout=timeout)
        return frame(plain(rows), columns)

    def chunk(self, chunk_id: str) -> Chunk:
        return self._store.read(lambda index: lookup.chunk(index, chunk_id))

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
        from kg.graph.views import frame, node_rows

        return frame(node_rows(self.graph))

    def edges(self) -> "pd.DataFrame":
        from kg.graph.views import edge_rows, frame

        return frame(edge_rows(self.graph))

    def export(self, path: PathLike, *, format: str | None = None) -> list[Path]:
        """Write the graph as JSON, GraphML or Parquet. The format follows the suffix unless it is given."""
        from kg.graph.views import export

        return export(self.graph, Path(path), format)

    def stats(self) -> dict[str, Any]:
        return self._store.read(lookup.statistics)

    def check(self) -> "Check":
        """Unread text, fields with no counterpart and unresolved references by document, and missing documents."""
        from kg.graph.store.relinking import Linker
        from kg.ingest.check import check

        def run(index: Index) -> "Check":
            catalog = {entry.root.chunk_id: entry for entry in index.entries.values()}
            return check(
                index, Linker(self._store.documents, catalog, self._store.embedder(self._store.record()).similarity)
            )

        return self._store.read(run)
