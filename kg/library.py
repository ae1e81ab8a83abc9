"""The library. It joins the stages, and leaves all the work to them.

A stage that is slow to import is imported by the method that needs it, so that a command starts fast.
"""

import weakref
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from kg.concepts.build import refresh_concepts
from kg.display import export, notebook, pages
from kg.display.drawing import Drawing, neighbourhood_drawing
from kg.evaluation.check import Check, check
from kg.families import BUILT_IN
from kg.family import Families, Family
from kg.ingest import reembedding
from kg.ingest import run as ingest
from kg.ingest.changes import Given, checked_identity, checked_metadata
from kg.ingest.files import as_list
from kg.ingest.report import AddReport
from kg.models.cache import model_name
from kg.models.catalog import load_embedder
from kg.models.claude_settings import Claude
from kg.retrieval import lookup, walking
from kg.retrieval.concepts import all_concepts
from kg.retrieval.context import Context, as_context
from kg.retrieval.experimental.steering import ConceptMode
from kg.retrieval.filters import Where
from kg.retrieval.lookup import Shown, Step
from kg.retrieval.search import Options, Searchers
from kg.schema import BUDGET_WORDS, Chunk, Concept, Hit, Metadata, Password, PathLike, Progress, Results, no_progress
from kg.store.location import absolute, locate
from kg.store.store import Store
from kg.text.tables import table_of
from kg.training.settings import Recipe

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

    from kg.evaluation.comparison import Evaluation
    from kg.evaluation.tuning import Trial
    from kg.generation.enriching import Announce, Enrichment
    from kg.generation.writing import Answer
    from kg.training.pairs import Pairs
    from kg.training.report import Training


class Library:
    """Documents as a typed graph, in a folder or on a FalkorDB server. Make one with `kg.open`.

    It may be shared between threads, and used in a forked child. As a context manager, it closes itself.
    """

    def __init__(
        self, store: PathLike, *, embedder: PathLike | None = None, code_embedder: PathLike | None = None,
        families: Iterable[Family] = (),
    ) -> None:  # fmt: skip
        self._store = Store(locate(store), Families(BUILT_IN, families), refresh_concepts, embedder, code_embedder)
        self._read, self._searcher_for = self._store.read, Searchers(self._store).of
        notebook.register()
        weakref.finalize(self, self._store.close)

    def __repr__(self) -> str:
        return f"Library({str(self._store.location)!r})"

    def _repr_html_(self) -> str | None:
        return notebook.overview(repr(self), self.stats)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the store. An embedded server stops when its last client does this."""
        self._store.close()

    def add(
        self, paths: PathLike | Iterable[PathLike] = (), *, metadata: Metadata | None = None,
        doc_id: str | None = None, revision: str | int | None = None, doc_type: str | None = None,
        prune: bool = False, password: Password = None, chunk_size: int | None = None,
        chunk_overlap: int | None = None, progress: Progress | None = None, ray: str | None = None,
    ) -> AddReport:  # fmt: skip
        """Add files and folders, and report what was done. When this returns, they are on disk.

        Unchanged files are skipped. After an upgrade of kg, the library's other files are read again too.
        If a file cannot be read, the others are added and then `AddError` is raised, with the report.

        Args:
            metadata: Your own JSON values for these files, to filter a search by: `{"team": "ops"}`.
            doc_id, revision, doc_type: What the files are, if kg misreads that: "OR-40", "2024-03", "form".
                They last until you give others, and "" takes one back.
            prune: Also remove the library's files that are gone from these folders.
            password: For locked PDFs: a string, or a function that is given a locked file's path.
            chunk_size, chunk_overlap: In tokens. By default as in the last add, and at first 192 and 0.
            progress: Is called with the share that is done and a file's name, from any thread.
            ray: The address of a Ray cluster to read and embed on.
        """
        stated = checked_identity(self._store.families, doc_id=doc_id, revision=revision, doc_type=doc_type)
        given = Given(checked_metadata(metadata), stated, prune, chunk_size, chunk_overlap)
        return ingest.add(self._store, as_list(paths), given, password, progress or no_progress, ray)

    def remove(self, paths: PathLike | Iterable[PathLike]) -> list[str]:
        """Remove files, by path, folder or file name, and return their paths. If any is unknown, none is removed."""
        return ingest.remove(self._store, as_list(paths))

    def search(
        self, query: str, k: int = 10, *, where: Where | None = None, expand: bool | Literal["pagerank"] = True,
        lexical: bool = True, rerank: bool | str = True, instruction: str = "", code_instruction: str = "",
        concepts: ConceptMode = "beside", hyde: Claude | None = None,
    ) -> Results:  # fmt: skip
        """The `k` passages that a question needs most, as a list of `Hit`s with the best first.

        Args:
            where: Filters, each a value or a list: `{"doc_id": "W-2", "year": 2021}`. The keys are doc_id, doc_type,
                revision, year, source, level, section_type and your metadata's. `"revision": "all"` adds old editions.
            expand: Follow the graph's edges from the best matches. "pagerank" does so by a random walk.
            lexical: Match words and the names of documents and fields, as well as vectors.
            rerank: Read the best passages again with a cross-encoder: the default one, or the one named.
            instruction, code_instruction: Words that the reranker reads before the query, for text and for code.
            concepts: "beside" only lists those that match, in `results.concepts`. "merge" raises their sources a
                little, "sources" puts those first, and "route" also what stands under them.
            hyde: A `kg.Claude` that is sent a complex query, and imagines a passage to search near.
        """
        options, imagined = Options(expand, lexical, rerank, instruction, code_instruction, concepts), ""
        if hyde:
            from kg.retrieval.experimental.hyde import imagined_passage

            imagined = imagined_passage(self._store, hyde, query)
        return self._read(lambda index: self._searcher_for(index).search(query, k, where or {}, options, imagined))

    def search_many(self, queries: Iterable[str], k: int = 10, **options: Any) -> list[Results]:
        """Each query's results. `options` are those of `search`."""
        return [self.search(query, k, **options) for query in ([queries] if isinstance(queries, str) else queries)]

    def context(self, query: str, budget: int = 2000, **options: Any) -> Context:
        """The best hits as one string for a prompt, within `budget` tokens. Its [n] cites `.hits[n - 1]`.

        `options` are those of `search`.
        """
        hits = self.search(query, 10 + max(0, budget) // 100, **options)
        return self._read(lambda index: as_context(index, hits, budget, self._searcher_for(index).embedder.count))

    def warm_up(self) -> None:
        """Load the index and the local models now, so that the first search does not wait for them."""
        if self._read(self._searcher_for).is_local:
            self.search("warm up", 1)

    def ask(
        self, question: str, claude: Claude | None = None, *, k: int = 8, where: Where | None = None,
        dry_run: bool = False, announce: "Announce" = lambda _: None,
    ) -> "Answer":  # fmt: skip
        """An answer whose `text` cites its `sources`, and was checked against them. Claude writes it, at a cost.

        `claude` is a `kg.Claude`, with the model and the cap. It is sent the question and `k` hits, filtered by `where`
        as in `search`. `announce` is first given the estimate of the cost, and with `dry_run` nothing is sent.
        """
        from kg.generation.enriching import ask

        return ask(self._store, self.search(question, k, where=where), claude or Claude(), dry_run, announce)

    def enrich(
        self, claude: Claude, *,
        jobs: Collection[str] = ("references", "contexts", "concepts", "summaries", "questions"),
        min_confidence: float = 0.8, dry_run: bool = False, announce: "Announce" = lambda _: None,
    ) -> "Enrichment":  # fmt: skip
        """Have `claude`, a `kg.Claude`, do some `jobs`, and return their outcomes. This sends it the documents' text.

        The references job asks about edges that are less sure than `min_confidence`. `announce` is first given the
        estimate of the cost, and with `dry_run` nothing is sent.
        """
        from kg.generation.enriching import enrich

        return enrich(self._store, claude, jobs, min_confidence, dry_run, announce)

    def concepts(self, name: str | None = None) -> list[Concept]:
        """All concepts and summaries, or those with `name` as their id, as their title, or in their title."""
        return self._read(lambda index: all_concepts(index, name))

    def chunk(self, chunk_id: str) -> Chunk:
        """One node of the graph, by an id such as those in `hit.chunk_ids`."""
        return self._read(lambda index: lookup.chunk(index, chunk_id))

    def table(self, table: Hit | Chunk | str) -> "pd.DataFrame":
        """The whole table that a hit shows, or that a chunk or a chunk id is. Its cells are text, as printed."""
        return table_of(self._read(lambda index: lookup.table(index, table))).frame()

    def outline(self, document: str) -> list[Chunk]:
        """The chunks that have a heading, in reading order. `document` is a `doc_id`, a file's name or a path."""
        return self._read(lambda index: lookup.outline(index, document))

    def field(self, doc_id: str, name: str, *, revision: int | str | None = None) -> list[Chunk]:
        """A box or line, by its `name`, on a form and in its instructions: `field("1099-DIV", "1a", revision=2024)`."""
        return self._read(lambda index: lookup.field(index, doc_id, name, revision))

    def includes(self, doc_id: str, name: str, *, revision: int | str | None = None) -> list[Step]:
        """The fields that an amount includes, directly or through others. The arguments are those of `field`."""
        return self._read(lambda index: walking.parts(index, lookup.field(index, doc_id, name, revision)))

    def edges_from(self, chunk: str | Chunk, *, edge_types: Collection[str] | None = None) -> list[Step]:
        """What a chunk or chunk id points at, by any `edge_types` given. A step has an `edge` and its far `chunk`."""
        return self._read(
            lambda index: lookup.steps(index, lookup.chunk(index, chunk), inward=False, edge_types=edge_types)
        )

    def edges_to(self, chunk: str | Chunk, *, edge_types: Collection[str] | None = None) -> list[Step]:
        """What points at a chunk or chunk id, by any `edge_types` given. A step has an `edge` and its far `chunk`."""
        return self._read(
            lambda index: lookup.steps(index, lookup.chunk(index, chunk), inward=True, edge_types=edge_types)
        )

    def path(self, start: str | Chunk, end: str | Chunk) -> list[Step]:
        """The steps of a shortest path from a chunk or chunk id to `end`, along edges in either direction."""
        return self._read(lambda index: walking.path(index, *lookup.chunks_in(index, [start, end])))

    def subgraph(self, chunks: Shown, *, hops: int = 1, edge_types: Collection[str] | None = None) -> "nx.MultiDiGraph":
        """Some chunks, chunk ids or hits, and all that lies within `hops` edges of them, of any `edge_types` given."""
        return export.to_networkx(*self._read(lambda index: walking.neighbourhood(index, chunks, hops, edge_types)))

    @property
    def graph(self) -> "nx.MultiDiGraph":
        """The whole graph, keyed by chunk id. It is a copy: changing it does not change the store."""
        return self._read(export.whole_graph)

    def nodes(self) -> "pd.DataFrame":
        """A row for each chunk, with a column for each attribute."""
        return export.node_frame(self.graph)

    def edges(self) -> "pd.DataFrame":
        """A row for each edge, with the chunk ids of its `start` and `end`."""
        return export.edge_frame(self.graph)

    def cypher(
        self, query: str, parameters: dict[str, Any] | None = None, *, write: bool = False, timeout: float | None = None
    ) -> "pd.DataFrame":
        """Run Cypher, in which `$name` is `parameters["name"]`. Only `write` allows changes. `timeout` is in seconds.

        Every node is a `:Chunk`, and edge types are in capitals: `MATCH (a)-[:INCLUDES]->(b) RETURN b.title`.
        """
        from kg.store.editing import run_cypher

        return export.result_frame(run_cypher(self._store, query, parameters or {}, timeout, write=write))

    def export(self, path: PathLike, *, format: str | None = None) -> list[Path]:
        """Write the graph, and return the files. `format`, or the suffix, is json, graphml, html, parquet or delta."""
        if (form := export.export_format(Path(path), format)) == "delta":
            from kg.training.tables import library_tables, write_delta

            return write_delta(self._read(library_tables), lambda: self.pairs(recipe=Recipe(writer=None)), Path(path))
        return export.export(self._store, Path(path), form)

    def stats(self) -> dict[str, Any]:
        """Counts of documents, chunks and edges, the store's settings, and under "files" each file's identity."""
        return self._read(lookup.statistics)

    def check(self) -> Check:
        """Under `documents`: lost text, fields with no counterpart, unresolved references. And `missing` documents."""
        return self._read(lambda index: check(index, self._store))

    def draw(self, shown: Shown, *, hops: int = 1, edge_types: Collection[str] | None = None) -> Drawing:
        """What `subgraph` gives, as an interactive drawing: a string of HTML that a notebook shows."""
        return self._read(lambda index: neighbourhood_drawing(index, shown, hops, edge_types))

    def page(
        self, shown: Shown, number: int | None = None, *, password: str | None = None, rows: Collection[int] = ()
    ) -> pages.Picture:
        """A PDF's page as the bytes of a PNG, with hits or chunks highlighted. `number` defaults to their first.

        `password` opens a locked file. Of a table that is not given as a hit, `rows` are those to highlight.
        """
        return pages.page_of(self._store, shown, number, password, rows)

    def source_note(self, shown: Shown) -> str:
        """A sentence if the file that a hit or chunk came from has moved or changed, and otherwise ""."""
        return pages.source_note(self._store, shown)

    def evaluate(
        self, questions: PathLike, compare: Mapping[str, Mapping[str, Any]] | None = None, *, budget: int = BUDGET_WORDS
    ) -> "list[Evaluation]":
        """Figures for the default search, for it without the graph, and for each of `compare`'s sets of search options.

        `questions` is a BEIR folder, or JSON Lines such as `{"query": "…", "evidence": [[{"quote": "…"}]]}`.
        Evidence counts as found within `budget` words. An example of `compare` is `{"fast": {"rerank": False}}`.
        """
        from kg.evaluation import comparison
        from kg.evaluation.questions import questions_for

        asked, absent = questions_for(self._store, questions)
        return comparison.compare(
            asked, absent, compare or {}, budget, self.search, self._read(self._searcher_for).forget
        )

    def tune(
        self, questions: PathLike, *, sizes: Sequence[int] | None = None, overlaps: Sequence[int] | None = None,
        embed: bool = False, budget: int = BUDGET_WORDS, apply: bool = False, password: str | None = None,
    ) -> "list[Trial]":  # fmt: skip
        """Each of some chunk `sizes` and `overlaps`, in tokens, with its figures, best first.

        `questions` and `budget` are as in `evaluate`. Passages are ranked by BM25, or with `embed` by their vectors.
        `apply` indexes the library again with the best. The files are read again, so locked ones need `password`.
        """
        from kg.evaluation.questions import questions_for
        from kg.evaluation.tuning import tune

        asked = questions_for(self._store, questions)[0]
        trials = tune(
            self._read(self._searcher_for), asked, sizes, overlaps, budget, by_embedder=embed, password=password
        )
        if apply:
            files, best = [file["source"] for file in self.stats()["files"]], trials[0]
            self.add(files, password=password, chunk_size=best.chunk_size, chunk_overlap=best.chunk_overlap)
        return trials

    def pairs(
        self, output: PathLike | None = None, recipe: Recipe | None = None, *, claude: Claude | None = None,
        announce: "Announce" = lambda _: None, progress: Progress = no_progress,
    ) -> "Pairs":  # fmt: skip
        """Training pairs with their hard negatives, mixed as `recipe`, a `kg.Recipe`, says, and saved in any `output`.

        With `claude`, the passages are sent to it, and it writes the questions; `announce` is first given the estimate
        of the cost. `progress` is called with the share that is done and the name of a stage.
        """
        from kg.training.run import pairs_of

        return pairs_of(self._store, output, recipe or Recipe(), claude, announce, progress)

    def train(
        self, output: PathLike = "kg-model", recipe: Recipe | None = None, *, base: PathLike | None = None,
        questions: PathLike | None = None, adopt: bool = True, track: PathLike | None = None,
        claude: Claude | None = None, announce: "Announce" = lambda _: None, progress: Progress = no_progress,
    ) -> "Training":  # fmt: skip
        """Fine-tune the embedder, or the model `base`, into the folder `output`, and report on it.

        With `adopt`, the library takes the new model if it wins on `questions`, as in `evaluate`, or else on held-out
        pairs. `track` is a folder to log the run to, for MLflow. The other arguments are as in `pairs`.
        """
        from kg.training.run import train

        return train(
            self._store, absolute(output), recipe or Recipe(), base, questions, adopt, track, claude, announce, progress
        )

    def embed(self, model: PathLike, *, progress: Progress = no_progress) -> str:
        """Embed the library with a model from the hub or a folder, and return its name. `progress` is as in `add`."""
        return reembedding.adopt(self._store, load_embedder(model_name(model)), progress)

    def embed_back(self, *, progress: Progress = no_progress) -> str:
        """Undo the last `embed` or `train`, and return the embedder's name. `progress` is as in `add`."""
        return reembedding.go_back(self._store, progress)
