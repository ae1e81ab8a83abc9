"""What the parts of `Library` share: the store, and how it is opened and closed."""

import os
import weakref
from pathlib import Path
from typing import TYPE_CHECKING, Self

from kg.display import notebook
from kg.graph.store.location import locate
from kg.ingest.files import PathLike
from kg.ingest.store import Store
from kg.retrieval.index import Index
from kg.retrieval.search import Searcher

if TYPE_CHECKING:
    from kg.retrieval.evaluation.questions import Question


class Base:
    def __init__(
        self, store: PathLike, *, embedder: PathLike | None = None, code_embedder: PathLike | None = None
    ) -> None:
        self._store = Store(locate(store), *(os.fspath(name) if name else None for name in (embedder, code_embedder)))
        self._searcher: Searcher | None = None
        self._pickled_graph: tuple[str, bytes] | None = None
        notebook.register()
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

    def _questions(self, path: PathLike) -> "tuple[list[Question], list[str]]":
        from kg.retrieval.evaluation.questions import read_questions, unanswerable

        asked = read_questions(Path(path))
        return asked, self._store.read(
            lambda index: unanswerable(asked, index.snapshot.chunks("document > 0 ORDER BY document, position"))
        )

    def _searcher_for(self, index: Index) -> Searcher:
        if self._searcher is None or self._searcher.index is not index:
            record = index.snapshot.record() or {}
            for_code = self._store.models.load(*record["code_embedder"]) if record.get("code_embedder") else None
            self._searcher = Searcher(index, self._store.embedder(record), for_code)
        return self._searcher
