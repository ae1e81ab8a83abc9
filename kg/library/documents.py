"""Adding, removing and enriching documents."""

import time
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from kg.extraction.chunker import Chunking
from kg.ingest.changes import Given, checked_identity, checked_metadata, has_nothing_to_do
from kg.ingest.files import PathLike, as_list, find_files
from kg.ingest.report import AddError, AddReport, Progress, quietly
from kg.library.base import Base
from kg.models.claude_settings import Claude
from kg.schema import BUDGET_WORDS, Metadata

if TYPE_CHECKING:
    from kg.ingest.adding import Password
    from kg.ingest.enriching import Enrichment, Estimate
    from kg.ingest.tuning import Trial


class Documents(Base):
    def add(
        self,
        paths: PathLike | Iterable[PathLike] = (),
        *,
        metadata: Metadata | None = None,
        doc_id: str | None = None,
        revision: str | int | None = None,
        doc_type: str | None = None,
        prune: bool = False,
        password: "Password" = None,
        chunk_size: int | None = None,
        chunk_overlap: int | None = None,
        progress: Progress | None = None,
        ray: str | None = None,
    ) -> AddReport:
        """Add files and folders. When this returns, they are on disk.

        `doc_id`, `revision` and `doc_type` say what the files are, where kg would read that wrongly. They last until
        you give others, and "" takes one back.
        After an upgrade of kg, this also reads the library's other files again, by the new rules.
        If a file cannot be read, the others are added and then `AddError` is raised, with the report.
        """
        started = time.perf_counter()
        given = Given(checked_metadata(metadata), checked_identity(doc_id=doc_id, revision=revision, doc_type=doc_type))
        found = find_files(as_list(paths))
        report = AddReport(skipped=found.unsupported, ignored=found.ignored, failed=found.failed)

        def chunking(record: dict[str, Any]) -> Chunking:
            size = record.get("chunk_size", Chunking().size) if chunk_size is None else chunk_size
            return Chunking(size, record.get("chunk_overlap", 0) if chunk_overlap is None else chunk_overlap)

        if has_nothing_to_do(self._store, found, given, chunking, prune):
            report.unchanged = list(map(str, found.files))
        else:
            from kg.ingest.adding import add_files

            add_files(self._store, found, chunking, given, password, progress or quietly, report, prune, ray)
        if self._store.exists():
            self._store.read(lambda index: report.note_library(index, set(map(str, found.files))))
        report.seconds = round(time.perf_counter() - started, 2)
        if report.failed:
            raise AddError(report)
        return report

    def remove(self, paths: PathLike | Iterable[PathLike]) -> list[str]:
        """Remove files, by path, folder or file name, and return their paths. If any is unknown, none is removed."""
        from kg.graph.store.change import Change
        from kg.ingest.catalog import Catalog

        with self._store.writing():
            catalog, change = Catalog(self._store.documents.catalog()), Change(erases=True)
            removed = sorted({path for name in as_list(paths) for path in catalog.paths_named(name)})
            for path in removed:
                catalog.release(path, change)
            self._store.documents.apply(change)
        return removed

    def enrich(
        self,
        claude: Claude,
        *,
        jobs: Collection[str] = ("references", "contexts", "concepts", "summaries", "questions"),
        min_confidence: float = 0.8,
        dry_run: bool = False,
        announce: "Callable[[Estimate], None]" = lambda _: None,
    ) -> "Enrichment":
        """Have Claude do its jobs on the library. This sends the documents' text to it.

        `announce` is given the estimate before anything is sent.
        """
        from kg.ingest.enriching import enrich

        return enrich(self._store, claude, jobs, min_confidence, dry_run, announce)

    def tune(
        self,
        questions: PathLike,
        *,
        sizes: Sequence[int] | None = None,
        overlaps: Sequence[int] | None = None,
        embed: bool = False,
        budget: int = BUDGET_WORDS,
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
