"""Tell whether a library holds the answer, from how well its best candidates fit the query."""

import math

import numpy as np

from kg.models import DEFAULT_EMBEDDER
from kg.models.embedder import unit
from kg.retrieval.features import Described
from kg.retrieval.ranker import Ranker
from kg.retrieval.vectors import QueryVectors
from kg.store.index import Index
from kg.text.terms import terms

_BEST, _SAMPLE = 5, 2000
# Under so many passages, a library's mean and spread say little.
_SMALL = 150

_OF_ANY = (
    "standard_score", "centred_cosine", "mean_centred_cosine", "chance_of_the_best", "names_a_document",
    "words_covered", "reworded", "words_covered_if_reworded",
)  # fmt: skip
# The signs that are used for each kind of library. Cosines have a known scale only with the default embedder.
SIGNS = {
    "large": (*_OF_ANY, "cosine_of_library", "cosine_above_library", "spread", "gain_of_wordings", "is_adapted"),
    "large, another embedder": _OF_ANY,
    "small": ("plain_cosine", "words_covered"),
    "small, another embedder": ("centred_cosine", "words_covered"),
}


def size_of(index: Index) -> str:
    return "small" if index.size < _SMALL else "large"


def confidence(described: Described, vectors: QueryVectors, ranker: Ranker) -> float:
    kind = size_of(described.index) + ("" if vectors.embedder.export.name == DEFAULT_EMBEDDER else ", another embedder")
    return round(float(ranker.answered[kind].chances(signs_of_an_answer(described, vectors))[0]), 3)


def signs_of_an_answer(described: Described, vectors: QueryVectors) -> dict[str, float]:
    """The candidates have been given their chances.

    A query's length is no sign, though in labelled questions the unanswerable ones tend to be the shorter.
    """
    index, (query, *others) = described.index, described.queries
    best = sorted(described.candidates, key=lambda candidate: -candidate.chance)[:_BEST]
    rows = np.array([candidate.row for candidate in best])
    stored, mean = index.vectors[rows], index.mean_vector
    vector, *other_vectors = (vectors.vector(own.subject, best[0].row) for own in described.queries)
    cosine, cosines = float((stored @ vector).max()), index.vectors[:: 1 + index.size // _SAMPLE] @ vector
    centred = unit(stored - mean) @ unit(vector - mean)
    covered = max(_share_covered(described, own.keywords, rows) for own in described.queries)
    plain = vectors.plain_vector(query.subject)
    return {
        "plain_cosine": float((stored @ plain).max()),
        # Whether the query is about the library's subject at all. An adapter draws every query towards that.
        "cosine_of_library": float(mean @ plain),
        "cosine_above_library": cosine - float(mean @ vector),
        "spread": float(cosines.std()),
        "standard_score": min(10, (cosine - float(mean @ vector)) / max(float(cosines.std()), 1e-6)),
        "centred_cosine": float(centred.max()),
        "mean_centred_cosine": float(centred.mean()),
        "is_adapted": vectors.adapter_of(best[0].row) is not None,
        "chance_of_the_best": math.log(sum(candidate.chance for candidate in best)),
        "names_a_document": bool(query.doc_ids or query.titled),
        "words_covered": covered,
        "reworded": bool(others),
        "words_covered_if_reworded": covered if others else 0,
        "gain_of_wordings": sum((float((stored @ own).max()) - cosine) / len(others) for own in other_vectors),
    }


def _share_covered(described: Described, keywords: str, rows: np.ndarray) -> float:
    """By IDF, in the passage that has the most. A word that the library lacks counts as its rarest."""
    index = described.index
    idfs = {term: index.idf(term) or math.log(2 * index.size + 2) for term in terms(keywords)}
    covered = sum((idf * index.have_term(term, rows) for term, idf in idfs.items()), np.zeros(len(rows)))
    return float(covered.max()) / max(sum(idfs.values()), 1e-6)
