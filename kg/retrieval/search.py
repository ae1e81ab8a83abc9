"""A search from end to end."""

import functools
import threading
from dataclasses import dataclass, fields
from typing import Literal, get_args

import numpy as np

from kg.errors import QueryError
from kg.family import Families
from kg.forking import reset_after_fork
from kg.models import DEFAULT_RERANKER
from kg.models.catalog import Reranker, load_reranker
from kg.models.embedder import Embedder, unit
from kg.retrieval import expansion, reranking
from kg.retrieval.concepts import as_concept, matching_concepts
from kg.retrieval.experimental import pagerank
from kg.retrieval.experimental.steering import ConceptMode, with_concepts
from kg.retrieval.filters import Selection, Where, select
from kg.retrieval.held_back import held_back
from kg.retrieval.hits import HitMaker
from kg.retrieval.merging import Merger
from kg.retrieval.query import QueryReader
from kg.retrieval.ranking import best_chunks, fused_with_code_space, relevance, with_field_labels
from kg.retrieval.rows import with_matching_rows
from kg.retrieval.twins import Twins
from kg.schema import Results
from kg.store.index import Index
from kg.store.store import Store

# The ranking is made from this many passages whatever k is, so that k only cuts it.
_POOL = 60


@dataclass(frozen=True, slots=True)
class Options:
    expand: bool | Literal["pagerank"]
    lexical: bool
    rerank: bool | str
    instruction: str
    code_instruction: str
    concepts: ConceptMode

    def __post_init__(self) -> None:
        allowed = {"expand": (True, False, "pagerank"), "lexical": (True, False), "concepts": get_args(ConceptMode)}
        for name, values in allowed.items():
            if getattr(self, name) not in values:
                raise QueryError(f"{name} is {getattr(self, name)!r}; use one of: {', '.join(map(str, values))}.")
        if (self.instruction or self.code_instruction) and not self.rerank:
            raise QueryError("An instruction is for the reranker; turn reranking on, or leave it out.")


OPTIONS = tuple(field.name for field in fields(Options))


class Searcher:
    def __init__(self, index: Index, families: Families, embedder: Embedder, code_embedder: Embedder | None) -> None:
        self.index, self.families, self.embedder, self._code_embedder = index, families, embedder, code_embedder
        documents = {(f.values["doc_id"], f.values["doc_type"], tuple(f.entry.files)) for f in index.facets}
        self._reader = QueryReader(families, documents)
        self._rerankers: set[Reranker] = set()

    def search(self, text: str, k: int, where: Where, options: Options, imagined: str = "") -> Results:
        if not isinstance(k, int) or k < 1:
            raise QueryError(f"k is {k!r}; ask for 1 hit or more.")
        index, query = self.index, self._reader.read(text)
        selection = select(index, where, query) if where or query.years else self._usual_selection
        allowed = selection.allowed
        if not allowed.any():
            return Results(text, [])
        vector = self.embedder.query(query.text)
        if imagined:
            vector = unit(vector + self.embedder.passages([imagined])[0])
        unfiltered = relevance(index, query, vector, lexical=options.lexical)
        scores = np.where(allowed, unfiltered, -np.inf)
        if self._code_embedder and index.has_code:
            scores = fused_with_code_space(
                index, self._code_embedder.query(f"{query.text}\n{imagined}".strip()), scores
            )
        if options.lexical:
            scores = with_matching_rows(index, query, scores)
        twins = Twins(index, selection, scores)
        if options.rerank:
            self._rerankers.add(model := load_reranker(DEFAULT_RERANKER if options.rerank is True else options.rerank))
            instructions = options.instruction, options.code_instruction or options.instruction
            for_text, for_code = (f"{instruction} {query.text}".strip() for instruction in instructions)
            scores = reranking.rerank(index, for_text, for_code, scores, twins, model)
        if options.lexical:
            scores = with_field_labels(index, query, self.embedder, scores)
        concepts = matching_concepts(index, query.text, vector, scores, allowed)
        scores = with_concepts(index, options.concepts, concepts, scores)
        matches = best_chunks(index, twins.ranked_once(scores), _POOL)
        if options.expand:
            expand = pagerank.expand if options.expand == "pagerank" else expansion.expand
            matches = expand(index, query, matches, scores)
        merger = Merger(index, matches, scores, twins)
        runs = merger.runs()
        if len(runs) < k:
            further = best_chunks(index, twins.ranked_once(scores), 8 * k + _POOL)
            runs += merger.further_runs(further.values(), runs[-1].score)
        hits = list(map(HitMaker(index, selection, twins, scores).hit, runs[:k]))
        shown_concepts = [selection.with_own_paths(index, as_concept(index, match.chunk)) for match in concepts]
        return Results(text, hits, shown_concepts, held_back(index, selection, unfiltered, hits))

    @functools.cached_property
    def _usual_selection(self) -> Selection:
        return select(self.index, {})

    @property
    def is_local(self) -> bool:
        return all(model.is_local for model in (self.embedder, self._code_embedder) if model)

    def forget(self) -> None:
        self.embedder.query.cache_clear()
        for reranker in self._rerankers:
            reranker.forget()


class Searchers:
    """Keeps the searcher of a store's latest version."""

    def __init__(self, store: Store) -> None:
        self._store, self._mutex = store, threading.Lock()
        self._latest: Searcher | None = None
        reset_after_fork(self)

    def after_fork(self) -> None:
        self._mutex = threading.Lock()

    def of(self, index: Index) -> Searcher:
        with self._mutex:
            if not self._latest or self._latest.index is not index:
                store, for_code = self._store, index.record.code_embedder
                embedders = store.embedder(index.record), store.models.load(*for_code) if for_code else None
                self._latest = Searcher(index, store.families, *embedders)
                # Loaded here, or each of the threads that search first would load a copy.
                _ = index.vectors
            return self._latest
