"""The first stage: score every passage by vectors, by BM25 and by what the query names.

Scores are in standard deviations over the library, so that they mean the same for any query and any model. The few
weights here only choose the candidates. The ranker decides their order.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kg.family import family_of
from kg.retrieval.query import Query
from kg.retrieval.vectors import QueryVectors, standard
from kg.schema import Chunk
from kg.store.index import Index

_LEXICAL_SHARE = 0.25
# What a passage gains if the query names its document by number; by title, parties or file name; or names its field.
_NUMBERED, _TITLED, _NAMED_FIELD = 0.7, 2.5, 2.5
# What a match gains that was found by the label of a field which the query names by number.
_BY_LABEL = 3.0
# Times the log of a passage's length: a few words match easily and answer little.
_LENGTH = 0.2
_LOOKALIKE = 0.7
# With several wordings, the query has this share of a score, and the wording that scores the passage best has the rest.
_QUERY_SHARE = 0.35
_FUSION_RANKS = 20
_MOST_COMPARED = 5


@dataclass(frozen=True, slots=True)
class Scores:
    """Each has a value for every passage."""

    total: np.ndarray
    by_vector: np.ndarray
    by_words: np.ndarray
    # 1 for the entry of a field that the query names, and less for what stands under it.
    named_field: np.ndarray


def match(index: Index, query: Query, vectors: QueryVectors, allowed: np.ndarray, *, lexical: bool) -> Scores:
    by_vector, nothing = vectors.scores(query.subject), np.zeros(index.size, np.float32)
    if not lexical:
        return Scores(by_vector, by_vector, nothing, nothing)
    by_words, named_field = standard(index.bm25(query.keywords)), _named_fields(index, query)
    # An embedder that does not know a script gives all that is written in it much the same vector.
    share = 1 - (1 - _LEXICAL_SHARE) * vectors.share_known(query.subject)
    by_vector = by_vector + (share - _LEXICAL_SHARE) / (1 - _LEXICAL_SHARE) * (by_words - by_vector)
    by_facet = [
        _NUMBERED * (facet.values["doc_id"] in query.doc_ids)
        + _TITLED * (facet.entry.root.chunk_id in query.titled)
        - _LOOKALIKE * is_lookalike(facet.values)
        for facet in index.facets
    ]
    total = by_vector + _LEXICAL_SHARE * (by_words - by_vector) + _NAMED_FIELD * named_field
    total += np.array(by_facet, np.float32)[index.facet_of_row] + _LENGTH * index.log_lengths
    return Scores(_with_field_labels(index, query, vectors, allowed, total), by_vector, by_words, named_field)


def rows_of_named_documents(index: Index, query: Query) -> Iterator[np.ndarray]:
    """A mask for each, if there are few enough to compare."""
    names = sorted(query.doc_ids | query.titled)
    for name in names if len(names) <= _MOST_COMPARED else ():
        has_it = [name in (facet.values["doc_id"], facet.entry.root.chunk_id) for facet in index.facets]
        yield np.array(has_it)[index.facet_of_row]


def is_lookalike(values: dict[str, str]) -> bool:
    """Whether a passage with these attributes resembles a question more than it answers it, as an example does."""
    return values["role"] == "example" or not family_of(values["doc_type"]).lookalikes.isdisjoint(values.items())


def fused(wordings: list[Scores], allowed: np.ndarray) -> Scores:
    """The first is the query's. Each is scaled to one maximum, so that every wording's best passages get a place."""
    if len(wordings) == 1:
        return wordings[0]

    def blend(scores: list[np.ndarray]) -> np.ndarray:
        peaks = np.maximum([own[allowed].max() for own in scores], 1.0)
        own, *others = (own * peaks.mean() / peak for own, peak in zip(scores, peaks, strict=True))
        return np.asarray(_QUERY_SHARE * own + (1 - _QUERY_SHARE) * np.max(others, axis=0), np.float32)

    total, by_vector = blend([own.total for own in wordings]), blend([own.by_vector for own in wordings])
    named_field = np.max([own.named_field for own in wordings], axis=0)
    return Scores(total, by_vector, blend([own.by_words for own in wordings]), named_field)


def with_code_space(index: Index, vector: np.ndarray, scores: Scores) -> Scores:
    """Code trades its scores in the order of reciprocal rank fusion, so that it stays comparable with the rest."""
    rows, vectors = index.code_vectors

    def traded(own: np.ndarray) -> np.ndarray:
        ranks = (np.argsort(np.argsort(-ranking)) for ranking in (own[rows], vectors @ vector))
        new = own.copy()
        new[rows[np.argsort(sum(1 / (_FUSION_RANKS + rank) for rank in ranks))]] = np.sort(own[rows])
        return new

    return replace(scores, total=traded(scores.total), by_vector=traded(scores.by_vector)) if len(rows) else scores


def _with_field_labels(
    index: Index, query: Query, vectors: QueryVectors, allowed: np.ndarray, scores: np.ndarray
) -> np.ndarray:
    """Other documents speak of "box 11" by its label, so ask again with the label in place of the numbers."""
    faces = (c for field in query.fields for c in index.field_chunks(field) if family_of(c).is_label(c))
    faces = (face for face in faces if allowed[index.rows_of(face)].any())
    labels = {face.title.partition(" ")[2] for face in faces if face.doc_id in query.doc_ids}
    if not 0 < len(labels) <= 2:
        return scores
    words = " ".join(word for word in query.text.split() if not any(map(str.isdigit, word)))
    by_label = vectors.scores(f"{' '.join(sorted(labels))}. {words}") + _BY_LABEL
    return np.asarray(np.maximum(scores, np.minimum(by_label, scores.max() - 1)))


def _named_fields(index: Index, query: Query) -> np.ndarray:
    named = np.zeros(index.size, np.float32)
    certainty = 1.0 if query.doc_ids else 0.5
    for entry in (entry for field in query.fields for entry in index.field_chunks(field)):
        if entry.doc_id in query.doc_ids or not query.doc_ids:
            for chunk in [entry, *index.continuation(entry)]:
                explains_it = chunk is entry and entry.body and len(entry.canonical_ids) < 4
                rows = index.rows_of(chunk)
                named[rows] = np.maximum(named[rows], certainty * (1.0 if explains_it else 0.5))
    return named


def best_rows(scores: np.ndarray, count: int) -> np.ndarray:
    """Best first. Rows that a filter ruled out have a score of minus infinity, and are left out."""
    count = min(count, len(scores))
    rows = np.flatnonzero((scores >= np.partition(scores, -count)[-count]) & (scores > -np.inf))
    return rows[np.argsort(-scores[rows], kind="stable")][:count]


def best_row(index: Index, scores: np.ndarray, chunk: Chunk) -> int | None:
    """None for a bare heading, and for a chunk that a filter ruled out."""
    indexed: Chunk | None = chunk
    # A bibliography's entry is indexed under the first of its group.
    while indexed and indexed.role == "grouped":
        indexed = index.beside(indexed, -1)
    rows = index.rows_of(indexed or chunk)
    if not rows:
        return None
    row = rows.start + (int(scores[rows.start : rows.stop].argmax()) if len(rows) > 1 else 0)
    return row if scores[row] > -np.inf else None


def score_of(index: Index, scores: np.ndarray, chunk: Chunk) -> float:
    return -np.inf if (row := best_row(index, scores, chunk)) is None else float(scores[row])
