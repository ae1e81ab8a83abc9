"""Searching, answering and measuring."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

from kg.ingest.files import PathLike
from kg.library.base import Base
from kg.models.claude_settings import Claude
from kg.retrieval.concepts import all_concepts
from kg.retrieval.context import Context, as_context
from kg.retrieval.filters import Where
from kg.retrieval.index import Index
from kg.retrieval.search import Options
from kg.retrieval.steering import ConceptMode
from kg.schema import BUDGET_WORDS, Chunk, Concept, Results

if TYPE_CHECKING:
    from kg.concepts.writing import Answer
    from kg.ingest.enriching import Estimate
    from kg.retrieval.evaluation.comparison import Evaluation


class Searching(Base):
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
        code_instruction: str = "",
        concepts: ConceptMode = "beside",
        hyde: Claude | None = None,
    ) -> Results:
        """The passages that a question needs, best first. docs/search.md explains the options."""
        options, imagined = Options(expand, lexical, rerank, instruction, code_instruction, concepts), ""
        if hyde:
            from kg.ingest.replies import SavedReplies
            from kg.models.claude import Client
            from kg.retrieval.hyde import imagined_passage

            has_code = self._store.read(lambda index: index.has_code)
            imagined = imagined_passage(Client(hyde, SavedReplies(self._store)), query, has_code=has_code)
        return self._store.read(
            lambda index: self._searcher_for(index).search(query, k, where or {}, options, imagined)
        )

    def warm_up(self) -> None:
        """Load the index and the local models now, so that the first search does not wait for them."""
        if self._store.read(self._searcher_for).is_local:
            self.search("warm up", 1)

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

    def concepts(self, name: str | None = None) -> list[Concept]:
        """All concepts and summaries, or those of a title or an id."""
        return self._store.read(lambda index: all_concepts(index, name))

    def evaluate(
        self, questions: PathLike, compare: Mapping[str, Mapping[str, Any]] | None = None, *, budget: int = BUDGET_WORDS
    ) -> "list[Evaluation]":
        """Figures for the default search, for it without the graph, and for each named set of search options."""
        from kg.retrieval.evaluation import comparison

        (asked, absent), searcher = self._questions(questions), self._store.read(self._searcher_for)
        return comparison.compare(asked, absent, compare or {}, budget, self.search, searcher.forget)
