"""A search from end to end."""

import numpy as np

from kg.errors import QueryError
from kg.models import DEFAULT_RERANKER
from kg.models.cross_encoder import load_cross_encoder
from kg.models.embedder import Embedder
from kg.retrieval import expansion, reranking
from kg.retrieval.concepts import as_concept, matching_concepts
from kg.retrieval.filters import Where, allowed_rows
from kg.retrieval.index import Index
from kg.retrieval.merging import Merger
from kg.retrieval.query import QueryReader
from kg.retrieval.ranking import best_chunks, relevance
from kg.schema import Results

# The ranking is made from this many passages whatever k is, so that k only cuts it.
_POOL = 60


class Searcher:
    def __init__(self, index: Index, embedder: Embedder) -> None:
        self.index, self._embedder = index, embedder
        self._reader = QueryReader({facet.values["doc_id"] for facet in index.facets})

    def search(self, text: str, *, k: int, where: Where, expand: bool, lexical: bool, rerank: bool) -> Results:
        if not isinstance(k, int) or k < 1:
            raise QueryError(f"k is {k!r}; ask for 1 hit or more.")
        index, query = self.index, self._reader.read(text)
        allowed = allowed_rows(index, where, query)
        if not allowed.any():
            return Results(text, [])
        scores = np.where(allowed, relevance(index, query, self._embedder, lexical=lexical), -np.inf)
        if rerank:
            scores = reranking.rerank(index, query.text, scores, load_cross_encoder(DEFAULT_RERANKER))
        matches = best_chunks(index, scores, _POOL)
        if expand:
            matches = expansion.expand(index, query, matches, scores)
        merger = Merger(index, matches, scores)
        hits = merger.hits()
        if len(hits) < k:
            hits += merger.further_hits(best_chunks(index, scores, 8 * k + _POOL).values(), hits[-1].score)
        concepts = matching_concepts(index, query.text, self._embedder.query(query.text), scores, allowed)
        return Results(text, hits[:k], [as_concept(index, match.chunk) for match in concepts])
