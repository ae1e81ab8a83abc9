"""Describe each candidate to the ranker by named numbers. None depends on the scale of an embedder's cosines.

A feature that a search does not work out, such as the edges' with `expand=False`, is 0.
"""

import functools
import itertools
import math
import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from kg.models.embedder import unit
from kg.retrieval.candidates import MATCHES, SEEDS, Candidate, adjacent, text_unit
from kg.retrieval.expansion import TREE_RELATIONS
from kg.retrieval.matching import Scores, is_lookalike, score_of
from kg.retrieval.merging import words_in
from kg.retrieval.query import Query
from kg.schema import document_of
from kg.store.index import Index
from kg.text.terms import terms

Features = dict[str, np.ndarray]

# A score so far below the best is as good as none.
_FLOOR = 6.0
_FIGURE = re.compile(r"\$ ?\d|\d ?%")


@dataclass(frozen=True, slots=True)
class Described:
    index: Index
    # The query, and then its other wordings, each with its scores.
    queries: list[Query]
    wordings: list[Scores]
    scores: Scores
    # The best first.
    candidates: list[Candidate]

    def features(self, *, lexical: bool, expand: bool) -> Features:
        by_words = self._words() | self._names() if lexical else {}
        settings = {"without_words": not lexical, "without_edges": not expand, "reworded": len(self.queries) > 1}
        features = {name: np.full(len(self.candidates), value) for name, value in settings.items()} | by_words
        return features | self._match() | self._shape() | self._place() | self._likeness() | self._edges()

    @property
    def _rows(self) -> np.ndarray:
        return np.array([candidate.row for candidate in self.candidates])

    @property
    def _weights(self) -> np.ndarray:
        """Each candidate's share of the first stage's belief."""
        weights = np.exp([candidate.score - self.candidates[0].score for candidate in self.candidates])
        return np.asarray(weights / weights.sum())

    @property
    def _in_one_document(self) -> np.ndarray:
        """For each two candidates that are not the same."""
        documents = np.unique([text_unit(c.chunk) for c in self.candidates], return_inverse=True)[1]
        return np.asarray((documents[:, None] == documents) & ~np.eye(len(documents), dtype=bool))

    def _best_of_chunks(self, scores: np.ndarray) -> np.ndarray:
        best: np.ndarray = scores[self._rows]
        for at, candidate in enumerate(self.candidates):
            if len(rows := self.index.rows_of(candidate.chunk)) > 1:
                best[at] = scores[rows.start : rows.stop].max()
        return best

    def _match(self) -> Features:
        total, by_vector = self.scores.total[self._rows], self._best_of_chunks(self.scores.by_vector)
        ranks = np.array([_log_ranks(own.total[self._rows]) for own in self.wordings])
        gaps = np.array([_gaps(own.total[self._rows]) for own in self.wordings])
        return {
            "few_candidates": np.full(len(total), max(0, math.log(MATCHES / len(total)))),
            "few_query_words": np.full(len(total), 1 / max(1, len(terms(self.queries[0].keywords)))),
            "score": _gaps(total),
            "rank": _log_ranks(total),
            "vector_score": _gaps(by_vector),
            "vector_rank": _log_ranks(by_vector),
            "best_rank_of_any_wording": ranks.min(axis=0) - _log_ranks(total),
            "mean_score_of_wordings": gaps.mean(axis=0) - _gaps(total),
        }

    def _words(self) -> Features:
        index, rows = self.index, self._rows
        asked = {term: idf for query in self.queries for term in terms(query.keywords) if (idf := index.idf(term))}
        if not asked:
            return {}
        has = np.array([index.have_term(term, rows) for term in asked], np.float32).T
        total = sum(asked.values())
        shares = np.array(list(asked.values())) / total
        # How far each term is covered by the better candidates.
        covered = np.vstack([np.zeros(len(asked)), np.maximum.accumulate(has)[np.arange(len(rows) - 1).clip(max=2)]])
        # A term that few of the candidates have tells them apart.
        telling = shares * -np.log((has.sum(axis=0) + 1) / (len(rows) + 1))
        by_words = np.maximum(self._best_of_chunks(self.scores.by_words), 0)
        pairs = {pair for query in self.queries for pair in itertools.pairwise(terms(query.keywords))}
        headings = [_terms(c.chunk.title or "".join(c.chunk.breadcrumb[-1:])) for c in self.candidates]
        paths = [_terms(" ".join(c.chunk.breadcrumb[1:])) for c in self.candidates]
        openings = [_terms(c.chunk.text[:150]) for c in self.candidates]

        def share_of_query(texts: list[frozenset[str]]) -> np.ndarray:
            return np.array([sum(asked[term] for term in own & asked.keys()) / total for own in texts])

        return {
            "word_score": by_words / max(by_words.max(), 1e-6),
            "word_rank": _log_ranks(by_words),
            "query_covered": has @ shares,
            "telling_words": has @ telling / max(float((has @ telling).max()), 1e-6),
            "words_that_the_best_lack": (has * (1 - covered)) @ shares,
            "phrases": np.log1p([len(pairs & _pairs(candidate.chunk.text[:1500])) for candidate in self.candidates]),
            "query_in_heading": share_of_query(headings),
            "query_in_path": share_of_query(paths),
            "query_in_opening": share_of_query(openings),
            "heading_in_query": np.array([len(own & asked.keys()) / max(len(own), 1) for own in headings]),
        }

    def _names(self) -> Features:
        numbered = frozenset().union(*(query.doc_ids for query in self.queries))
        titled = frozenset().union(*(query.titled for query in self.queries))
        by_number = np.array([c.chunk.doc_id in numbered for c in self.candidates])
        by_title = np.array([document_of(c.chunk.chunk_id) in titled for c in self.candidates])
        return {
            "document_named_by_number": by_number,
            "document_named_by_title": by_title,
            "best_of_a_named_document": (by_number | by_title) / (1 + np.tril(self._in_one_document).sum(axis=1)),
            "field_named": self.scores.named_field[self._rows],
        }

    def _shape(self) -> Features:
        index, chunks = self.index, [candidate.chunk for candidate in self.candidates]
        lengths = np.log([min(words_in(chunk), 300) + 5 for chunk in chunks])
        return {
            "length": lengths - lengths.mean(),
            "is_a_few_words": lengths < math.log(20),
            "usual_length": np.full(len(chunks), lengths.mean() - math.log(80)),
            "is_lookalike": np.array([is_lookalike(index.facets[at].values) for at in index.facet_of_row[self._rows]]),
            "is_example": np.array([chunk.role == "example" for chunk in chunks]),
            "is_table": np.array([chunk.level == "table" for chunk in chunks]),
            "is_field": np.array([chunk.level == "field" for chunk in chunks]),
            "has_heading": np.array([chunk.level not in ("paragraph", "table") for chunk in chunks]),
            "has_figures": np.array([bool(_FIGURE.search(chunk.text)) for chunk in chunks]),
            "depth": np.log1p([chunk.depth for chunk in chunks]),
        }

    def _place(self) -> Features:
        """How well the passages around it match."""
        total, weights, best = self.scores.total, self._weights, self.candidates[0].score
        positions = np.array([candidate.chunk.position for candidate in self.candidates])
        in_one_file, ahead = self._in_one_document, positions - positions[:, None]

        def beside(step: int) -> np.ndarray:
            chunks = (adjacent(self.index, candidate.chunk, step) for candidate in self.candidates)
            own = [score_of(self.index, total, chunk) if chunk else -np.inf for chunk in chunks]
            return np.asarray(np.maximum(np.array(own) - best, -_FLOOR))

        return {
            "score_before": beside(-1),
            "score_after": beside(1),
            "belief_in_document": np.sqrt(in_one_file @ weights),
            "belief_just_before": np.sqrt((in_one_file * (ahead < 0) * np.exp(-abs(ahead) / 3)) @ weights),
            "belief_just_after": np.sqrt((in_one_file * (ahead > 0) * np.exp(-abs(ahead) / 3)) @ weights),
            "belief_nearby": np.sqrt((in_one_file * np.exp(-abs(ahead) / 20)) @ weights),
            "rank_in_document": np.log1p(np.tril(in_one_file).sum(axis=1)),
        }

    def _likeness(self) -> Features:
        vectors = unit(self.index.vectors[self._rows] - self.index.mean_vector)
        cosines = vectors @ vectors.T
        others = (1 - np.eye(len(cosines))) * self._weights
        others[:, SEEDS:] = 0
        return {
            "like_the_best": (cosines * others).sum(axis=1) / np.maximum(others.sum(axis=1), 1e-6),
            "like_a_better_one": np.tril(cosines, -1).max(axis=1),
            "like_the_rest": cosines.mean(axis=1) - cosines.mean(),
        }

    def _edges(self) -> Features:
        features: Features = defaultdict(lambda: np.zeros(len(self.candidates)))
        asked = {term: self.index.idf(term) for query in self.queries for term in terms(query.keywords)}
        asked_edges = frozenset().union(*(query.asked_edges for query in self.queries))
        for at, candidate in enumerate(self.candidates):
            for lead in candidate.leads:
                link = lead.link
                shares = {f"edge_{link.relation}": 1.0} if lead.hops == 1 else {"second_hop": 1.0}
                if link.relation not in TREE_RELATIONS and lead.hops == 1:
                    said = sum(asked[term] for term in asked.keys() & _terms(link.edge.source_evidence))
                    shares |= {
                        "typed_edge_back" if link.relation.endswith("_back") else "typed_edge": 1.0,
                        "edge_to_its_section": not link.is_exact,
                        "edge_asked_for": link.relation in asked_edges,
                        "edge_speaks_of_query": said / max(sum(asked.values()), 1e-6),
                        "edge_from_another_document": text_unit(lead.origin.chunk) != text_unit(candidate.chunk),
                    }
                elif link.relation == "read_with":
                    shares["typed_edge"] = 1.0
                for name, share in shares.items():
                    features[name][at] = max(features[name][at], share * lead.weight)
        return dict(features)


def _gaps(scores: np.ndarray) -> np.ndarray:
    return np.asarray(np.maximum(scores - scores.max(), -_FLOOR))


def _log_ranks(scores: np.ndarray) -> np.ndarray:
    return np.asarray(np.log1p((scores[:, None] < scores).sum(axis=1)))


@functools.lru_cache(1 << 15)
def _terms(text: str) -> frozenset[str]:
    return frozenset(terms(text))


@functools.lru_cache(4096)
def _pairs(text: str) -> frozenset[tuple[str, str]]:
    return frozenset(itertools.pairwise(terms(text)))
