"""Compare a text with every stored vector. Each passage is compared through the query adapter that suits it."""

import numpy as np

from kg.family import family_of
from kg.models.adapter import Adapter, load_adapter
from kg.models.embedder import Embedder
from kg.store.index import Index


class QueryVectors:
    def __init__(self, index: Index, embedder: Embedder, trained: Adapter | None) -> None:
        """An adapter that was `trained` on the library takes the place of its families' own."""
        self._index, self.embedder = index, embedder
        by_facet = [trained or shipped_adapter(facet.values["doc_type"], embedder) for facet in index.facets]
        self._rows = {
            adapter: np.array([own is adapter for own in by_facet])[index.facet_of_row]
            for adapter in dict.fromkeys(by_facet)
        }

    @property
    def is_adapted(self) -> bool:
        return any(self._rows)

    def scores(self, text: str) -> np.ndarray:
        """In standard deviations.

        An adapter draws any query towards its own family. So in a mixed library it only orders that family's passages,
        and the plain embedder says how the best of them stand against the rest.
        """
        if len(self._rows) == 1:
            return self._standard(text, next(iter(self._rows)))
        scores = self._standard(text, None)
        for adapter, rows in self._rows.items():
            if adapter:
                adapted = self._standard(text, adapter)[rows]
                scores[rows] = adapted - adapted.max() + scores[rows].max()
        return scores

    def _standard(self, text: str, adapter: Adapter | None) -> np.ndarray:
        return standard(self._index.vectors @ self.embedder.query(text, adapter))

    def vector(self, text: str, row: int) -> np.ndarray:
        """The vector that one passage is compared with."""
        return self.embedder.query(text, self.adapter_of(row))

    def plain_vector(self, text: str) -> np.ndarray:
        # The cache would take a call without the None for another query than the one that `scores` made.
        return self.embedder.query(text, None)

    def adapter_of(self, row: int) -> Adapter | None:
        return next(adapter for adapter, rows in self._rows.items() if rows[row])

    def share_known(self, text: str) -> float:
        """0 for a script that the model has hardly seen, and so spells in a token or more for each letter."""
        letters = "".join(letter for letter in text if letter.isalpha())
        foreign = "".join(letter for letter in letters if ord(letter) > 0x2E7F)
        is_spelt = foreign and self.embedder.is_local and self.embedder.count(foreign) >= len(foreign)
        return 1 - len(foreign) / len(letters) if is_spelt else 1.0


def shipped_adapter(doc_type: str, embedder: Embedder) -> Adapter | None:
    adapter = load_adapter(path) if (path := family_of(doc_type).query_adapter) else None
    return adapter if adapter and adapter.fits(embedder.export) else None


def standard(scores: np.ndarray) -> np.ndarray:
    centred: np.ndarray = (scores - scores.mean()) / max(float(scores.std()), 1e-6)
    return centred
