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
from kg.errors import QueryError
from kg.evaluation.check import Check, check
from kg.families import BUILT_IN
from kg.family import Families, Family
from kg.ingest import reembedding
from kg.ingest import run as ingest
from kg.ingest.changes import Given, checked_identity, checked_metadata
from kg.ingest.files import as_list
from kg.ingest.glossary import change_glossary
from kg.ingest.report import AddReport
from kg.models.claude_settings import Claude
from kg.retrieval import lookup, walking
from kg.retrieval.concepts import all_concepts
from kg.retrieval.context import Context, as_context
from kg.retrieval.experimental.steering import ConceptMode
from kg.retrieval.filters import Where
from kg.retrieval.lookup import Shown, Step
from kg.retrieval.query import other_wordings
from kg.retrieval.search import Options, Searchers
from kg.schema import (
    BUDGET_WORDS,
    MAX_HIT_WORDS,
    Chunk,
    Concept,
    Hit,
    Metadata,
    Password,
    PathLike,
    Progress,
    Results,
    no_progress,
)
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
        self, query: str, k: int = 10, *, also: Iterable[str] | None = None, rewrite: Claude | None = None,
        where: Where | None = None, per_document: int | None = None, expand: bool | Literal["pagerank"] = True,
        lexical: bool = True, rerank: bool | str | None = None, instruction: str = "", code_instruction: str = "",
        concepts: ConceptMode = "beside", hyde: Claude | None = None, merge_words: int = MAX_HIT_WORDS,
    ) -> Results:  # fmt: skip
        """The `k` passages that a question needs most, as a list of `Hit`s with the best first.

        The list's `confidence` and `likely_answered` say whether the library seems to hold an answer.

        Args:
            also: One to three other wordings of the query, in the documents' terms. They help more than anything else.
            rewrite: A `kg.Claude` that is sent the query, and writes such wordings.
            where: Filters, each a value or a list: `{"doc_id": "W-2", "year": 2021}`. The keys are doc_id, doc_type,
                revision, year, source, level, section_type and your metadata's. `"revision": "all"` adds old editions.
            per_document: The most hits to take from one file.
            expand: Follow the graph's edges from the best matches. "pagerank" weighs them by a random walk.
            lexical: Match words and the names of documents and fields, as well as vectors.
            rerank: Read the best passages again with a cross-encoder: True for the usual one, or a model's name.
            instruction, code_instruction: Words that the reranker reads before the query, for text and for code.
                They turn it on.
            concepts: "beside" only lists those that match, in `results.concepts`. "merge" raises their sources a
                little, "sources" puts those first, and "route" also what stands under them.
            hyde: A `kg.Claude` that is sent the query, and imagines an answer to search for as one more wording.
            merge_words: Neighbouring chunks become one hit up to so many words. With 0, each hit is one chunk.
        """
        options = Options(expand, lexical, rerank, instruction, code_instruction, concepts, per_document, merge_words)
        texts, notes = [query, *other_wordings(query, also)], []
        if rewrite or hyde:
            from kg.generation.rewording import written_wordings

            written = written_wordings(self._store, query, rewrite, hyde)
            texts, notes = texts + written.texts, written.notes
        results = self._read(lambda index: self._searcher_for(index).search(texts, k, where or {}, options))
        results.notes += notes
        return results

    def search_many(self, queries: Iterable[str], k: int = 10, **options: Any) -> list[Results]:
        """Each query's results. `options` are those of `search`, but for `also`, which belongs to one query."""
        if options.get("also"):
            raise QueryError("`also` rewords one query; call `search` for each, or give `rewrite`.")
        return [self.search(query, k, **options) for query in ([queries] if isinstance(queries, str) else queries)]

    def context(self, query: str, budget: int = 2000, **options: Any) -> Context:
        """The best hits as one string for a prompt, within `budget` tokens. Its [n] cites `.hits[n - 1]`.

        `options` are those of `search`.
        """
        # Or the best hit might grow too long for a small budget, and be left out.
        options.setdefault("merge_words", min(MAX_HIT_WORDS, max(0, budget) // 3))
        hits = self.search(query, 10 + max(0, budget) // 100, **options)
        return self._read(lambda index: as_context(index, hits, budget, self._searcher_for(index).embedder.count))

    def warm_up(self) -> None:
        """Load the index and the local models now, so that the first search does not wait for them."""
        if self._read(self._searcher_for).is_local:
            self.search("warm up", 1)

    def ask(
        self, question: str, claude: Claude | None = None, *, k: int = 8, where: Where | None = None,
        rewrite: bool = True, dry_run: bool = False, announce: "Announce" = lambda _: None,
    ) -> "Answer":  # fmt: skip
        """An answer whose `text` cites its `sources`, and was checked against them. Claude writes it, at a cost.

        `claude` is a `kg.Claude`, with the model and the cap. It is sent the question and `k` hits, filtered by `where`
        as in `search`. With `rewrite`, it first rewords the question for that search. `announce` is given the estimate
        of the cost before anything is sent, and with `dry_run` nothing is.
        """
        from kg.generation.enriching import ask

        def search(also: list[str]) -> Results:
            return self.search(question, k, also=also, where=where)

        return ask(self._store, question, search, claude or Claude(), rewrite, dry_run, announce)

    def glossary(
        self, add: Mapping[str, str] | PathLike | None = None, *, remove: Iterable[str] = ()
    ) -> dict[str, str]:
        """Your own terms, each with the documents' words for it. A query that has a term is searched with those too.

        `add` is a mapping such as `{"write off": "deduct"}`, or a file with a term, a tab and its meaning on each line.
        `remove` lists terms to take out. The whole glossary is returned.
        """
        return change_glossary(self._store, add, remove)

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
        Evidence counts as found within `budget` words. An example of `compare` is `{"slow": {"rerank": True}}`.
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
        progress: Progress = no_progress,
    ) -> "list[Trial]":  # fmt: skip
        """Each of some chunk `sizes` and `overlaps`, in tokens, with its figures, best first.

        `questions` and `budget` are as in `evaluate`. For each setting the files are indexed in a temporary store, so
        locked ones need `password`, and a hosted embedder, which costs money, needs `embed`. `apply` indexes the
        library itself again with the best. `progress` is as in `add`.
        """
        from kg.evaluation.questions import questions_for
        from kg.evaluation.tuning import chunkings, tune

        grid, asked = chunkings(sizes, overlaps), questions_for(self._store, questions)[0]
        trials = tune(self._store, asked, grid, budget, may_spend=embed, password=password, progress=progress)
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
        self, output: PathLike = "kg-model", recipe: Recipe | None = None, *, train_on: PathLike | None = None,
        base: PathLike | None = None, questions: PathLike | None = None, adopt: bool = True,
        track: PathLike | None = None, claude: Claude | None = None, announce: "Announce" = lambda _: None,
        progress: Progress = no_progress,
    ) -> "Training":  # fmt: skip
        """Teach the embedder how this library is asked about, write the result to the folder `output`, and report.

        By default only queries are embedded differently afterwards. `kg.Recipe(sides="both")` tunes the whole embedder,
        or the model `base`. `train_on` is a file of your own questions to learn from, in place of written ones.
        With `adopt`, the library takes the result if its search then wins on `questions`, as in `evaluate`, or else on
        held-out ones. `track` is a folder to log the run to, for MLflow. The other arguments are as in `pairs`.
        """
        from kg.training.job import Job
        from kg.training.run import train

        recipe = recipe or Recipe()
        job = Job(absolute(output), recipe, train_on, base, questions, adopt, track, claude, announce, progress)
        return train(self._store, job)

    def embed(self, model: PathLike, *, progress: Progress = no_progress) -> str:
        """Take a model from the hub or a folder, such as `train` wrote, and return its name. `progress`: see `add`."""
        return reembedding.adopt_named(self._store, model, progress)

    def embed_back(self, *, progress: Progress = no_progress) -> str:
        """Undo the last `embed` or `train`, and return the embedder's name. `progress` is as in `add`."""
        return reembedding.go_back(self._store, progress)
