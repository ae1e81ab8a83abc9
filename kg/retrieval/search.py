"""A search from end to end."""

import functools
import threading
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from kg.errors import QueryError
from kg.family import Families
from kg.forking import reset_after_fork
from kg.models import DEFAULT_RERANKER
from kg.models.adapter import Adapter
from kg.models.catalog import Reranker, load_reranker
from kg.models.embedder import Embedder
from kg.retrieval.candidates import MATCHES, Candidates
from kg.retrieval.concepts import ConceptMatch, as_concept, matching_concepts
from kg.retrieval.confidence import confidence
from kg.retrieval.experimental import pagerank
from kg.retrieval.experimental.steering import ConceptMode, chosen_by_concepts, steered
from kg.retrieval.features import Described, Features
from kg.retrieval.filters import Selection, Where, select
from kg.retrieval.held_back import held_back
from kg.retrieval.hits import HitMaker
from kg.retrieval.matching import fused, match, rows_of_named_documents, with_code_space
from kg.retrieval.merging import Merger, Run
from kg.retrieval.naming import DocumentNames
from kg.retrieval.query import Query, QueryReader
from kg.retrieval.ranker import Ranker, shipped_ranker
from kg.retrieval.reranking import rerank
from kg.retrieval.rows import with_matching_rows
from kg.retrieval.spreading import first_of_each_file, spread
from kg.retrieval.twins import Twins
from kg.retrieval.vectors import QueryVectors
from kg.retrieval.vocabulary import Vocabulary
from kg.schema import MAX_HIT_WORDS, Results
from kg.store.index import Index
from kg.store.store import Store

_MOST_NAMES_SHOWN = 3


@dataclass(frozen=True, slots=True)
class Options:
    expand: bool | Literal["pagerank"] = True
    lexical: bool = True
    rerank: bool | str | None = None
    instruction: str = ""
    code_instruction: str = ""
    concepts: ConceptMode = "beside"
    per_document: int | None = None
    merge_words: int = MAX_HIT_WORDS

    def __post_init__(self) -> None:
        allowed = {"expand": (True, False, "pagerank"), "lexical": (True, False), "concepts": get_args(ConceptMode)}
        for name, values in allowed.items():
            if getattr(self, name) not in values:
                raise QueryError(f"{name} is {getattr(self, name)!r}; use one of: {', '.join(map(str, values))}.")
        if (self.instruction or self.code_instruction) and self.rerank is False:
            raise QueryError("An instruction is for the reranker; turn reranking on, or leave it out.")
        if self.per_document is not None:
            _require_count("per_document", self.per_document)
        if not isinstance(self.merge_words, int) or not 0 <= self.merge_words <= MAX_HIT_WORDS:
            raise QueryError(f"merge_words is {self.merge_words!r}; give a number from 0 to {MAX_HIT_WORDS}.")

    @property
    def reranker(self) -> str | None:
        if self.rerank and isinstance(self.rerank, str):
            return self.rerank
        return DEFAULT_RERANKER if self.rerank or self.instruction or self.code_instruction else None


OPTIONS = tuple(field.name for field in fields(Options))


@dataclass(frozen=True, slots=True)
class Gathered:
    """A search up to the point where the ranker decides."""

    options: Options
    described: Described
    features: Features
    selection: Selection
    # The first stage's scores, with minus infinity for what the filters rule out.
    scores: np.ndarray
    twins: Twins
    concepts: list[ConceptMatch]


class Searcher:
    def __init__(
        self, index: Index, families: Families, embedder: Embedder, code_embedder: Embedder | None = None,
        adapter: Adapter | None = None,
    ) -> None:  # fmt: skip
        self.index, self.families, self.embedder, self.code_embedder = index, families, embedder, code_embedder
        self.adapter, self.vectors = adapter, QueryVectors(index, embedder, adapter)
        documents = {(f.values["doc_id"], f.values["doc_type"], tuple(f.entry.files)) for f in index.facets}
        self._reader, self._names = QueryReader(families, documents), DocumentNames(index)
        self._vocabulary = Vocabulary(index, embedder)
        self._rerankers: set[Reranker] = set()

    def search(self, texts: Sequence[str], k: int, where: Where, options: Options) -> Results:
        """`texts` are the query and its other wordings."""
        _require_count("k", k)
        if not (gathered := self.gather(texts, where, options)):
            return Results(texts[0], [], also=texts[1:])
        index, selection, ranker = self.index, gathered.selection, shipped_ranker()
        runs = self.rank(gathered, k, ranker)
        hits = list(map(HitMaker(index, selection, gathered.twins, gathered.scores).hit, runs))
        concepts = [selection.with_own_paths(index, as_concept(index, match.chunk)) for match in gathered.concepts]
        left_out = held_back(index, selection, gathered.described.scores.total, hits)
        corrections = self._vocabulary.corrections(texts[0]) if options.lexical else {}
        notes = [f"“{typed}” was read as “{mended}”." for typed, mended in corrections.items()]
        if 0 < len(titled := gathered.described.queries[0].titled) <= _MOST_NAMES_SHOWN:
            names = sorted(Path(root.source).name for root in map(index.chunk, titled) if root)
            notes.append(f"The query was taken to name {' and '.join(names)}.")
        sureness = confidence(gathered.described, self.vectors, ranker)
        return Results(texts[0], hits, concepts, left_out, confidence=sureness, also=texts[1:], notes=notes)

    def gather(self, texts: Sequence[str], where: Where, options: Options) -> Gathered | None:
        """None if the filters leave nothing."""
        index, queries = self.index, [self._read(text, options) for text in texts]
        query = queries[0]
        selection = select(index, where, query) if where or query.years else self._usual_selection
        if not (allowed := selection.allowed).any():
            return None
        wordings = [match(index, own, self.vectors, allowed, lexical=options.lexical) for own in queries]
        matched = fused(wordings, allowed)
        if self.code_embedder and index.has_code:
            matched = with_code_space(index, self.code_embedder.query("\n".join(texts)), matched)
        scores = np.where(allowed, matched.total, -np.inf)
        if options.lexical:
            scores = with_matching_rows(index, query, scores)
        twins = Twins(index, selection, scores)
        if options.reranker:
            self._rerankers.add(model := load_reranker(options.reranker))
            instructions = options.instruction, options.code_instruction or options.instruction
            for_text, for_code = (f"{instruction} {query.text}".strip() for instruction in instructions)
            scores = rerank(index, for_text, for_code, scores, twins, model)
        vector = self.vectors.vector(query.subject, int(scores.argmax()))
        concepts = matching_concepts(index, query.text, vector, scores, allowed)
        candidates = Candidates(index, scores, spread(index, twins.ranked_once(scores), options.per_document))
        for rows in rows_of_named_documents(index, query) if options.lexical else ():
            candidates.add_best_of(rows)
        candidates.add_adjacent()
        candidates.add(chosen_by_concepts(index, options.concepts, concepts))
        if options.expand:
            candidates.expand()
            if options.expand == "pagerank":
                pagerank.reweigh(candidates)
            candidates.explain()
        matched = replace(matched, total=np.where(allowed, scores, matched.total))
        described = Described(index, queries, wordings, matched, candidates.best_first())
        features = described.features(lexical=options.lexical, expand=bool(options.expand))
        return Gathered(options, described, features, selection, scores, twins, concepts)

    def rank(self, gathered: Gathered, k: int, ranker: Ranker) -> list[Run]:
        index, options, candidates = self.index, gathered.options, gathered.described.candidates
        chances = ranker.needed.chances(gathered.features, len(candidates))
        chosen = {chunk.chunk_id for chunk in chosen_by_concepts(index, options.concepts, gathered.concepts)}
        chances = steered(chances, np.array([c.chunk.chunk_id in chosen for c in candidates]), options.concepts)
        for candidate, chance in zip(candidates, chances.tolist(), strict=True):
            candidate.chance = chance
        merger = Merger(index, candidates, gathered.scores, gathered.twins, ranker.costs, options.merge_words)
        runs = first_of_each_file(merger.runs(), options.per_document)
        if len(runs) < k:
            pool = spread(index, gathered.twins.ranked_once(gathered.scores), options.per_document)
            further = Candidates(index, gathered.scores, pool, 8 * k + MATCHES).best_first()
            runs = first_of_each_file(runs + merger.further_runs(further), options.per_document)
        return runs[:k]

    def _read(self, text: str, options: Options) -> Query:
        query = self._reader.read(text)
        if not options.lexical:
            return query
        query, rewritten = self._names.read(query), self._vocabulary.rewritten
        return replace(query, subject=rewritten(query.subject), keywords=rewritten(query.keywords))

    @functools.cached_property
    def _usual_selection(self) -> Selection:
        return select(self.index, {})

    @property
    def is_local(self) -> bool:
        return all(model.is_local for model in (self.embedder, self.code_embedder) if model)

    def forget(self) -> None:
        self.embedder.query.cache_clear()
        for reranker in self._rerankers:
            reranker.forget()


def searcher_of(store: Store, index: Index) -> Searcher:
    record, models = index.record, store.models
    for_code = models.load(*record.code_embedder) if record.code_embedder else None
    adapter = models.load_adapter(record.query_adapter) if record.query_adapter else None
    return Searcher(index, store.families, store.embedder(record), for_code, adapter)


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
                self._latest = searcher_of(self._store, index)
                # Loaded here, or each of the threads that search first would load a copy.
                _ = index.vectors
            return self._latest


def _require_count(name: str, count: object) -> None:
    if not isinstance(count, int) or count < 1:
        raise QueryError(f"{name} is {count!r}; ask for 1 hit or more.")
