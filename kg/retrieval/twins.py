"""Twins are passages with equal text in different places. A search ranks one, and its hit names the others."""

from collections import defaultdict

import numpy as np

from kg.retrieval.filters import Selection
from kg.schema import Chunk
from kg.store.editions import has_editions
from kg.store.index import Index


class Twins:
    def __init__(self, index: Index, selection: Selection, scores: np.ndarray) -> None:
        self._index = index
        rows = index.repeated_rows[selection.allowed[index.repeated_rows]]
        keys = index.wordings[rows] ^ _edition_marks(index, selection)[index.facet_of_row[rows]]
        # Each wording's rows stand together, the best first.
        order = np.lexsort((-scores[rows], keys))
        self._rows, self._keys = rows[order], keys[order]
        self._key_of_row = np.zeros(index.size, np.int64)
        self._key_of_row[rows] = keys
        self._others = self._rows[1:][self._keys[1:] == self._keys[:-1]]

    def ranked_once(self, scores: np.ndarray) -> np.ndarray:
        """The scores with all but the best of each wording ruled out, so that copies do not fill a pool."""
        once = scores.copy()
        once[self._others] = -np.inf
        return once

    def key(self, chunk: Chunk) -> int | str:
        """Equal for twins, and for no other two chunks."""
        rows = self._index.rows_of(chunk)
        return (int(self._key_of_row[rows.start]) if rows else 0) or chunk.chunk_id

    def rows_like(self, chunk: Chunk) -> list[int]:
        """The first row of each of a chunk's twins, the best first."""
        if isinstance(key := self.key(chunk), str):
            return []
        rows = self._rows[self._keys.searchsorted(key) : self._keys.searchsorted(key, "right")]
        return [row for row in rows.tolist() if row != self._index.rows_of(chunk).start]


def _edition_marks(index: Index, selection: Selection) -> np.ndarray:
    """A number for each facet, which keeps apart the editions of one document when several are searched."""
    revisions: dict[tuple[str, str], set[str]] = defaultdict(set)
    for root in (facet.entry.root for facet in selection.facets if has_editions(facet.entry)):
        revisions[root.doc_id, root.doc_type].add(root.revision)
    if all(len(found) == 1 for found in revisions.values()):
        return np.zeros(len(index.facets), np.int64)
    roots = (facet.entry.root for facet in index.facets)
    marks = [root.revision if len(revisions.get((root.doc_id, root.doc_type), ())) > 1 else "" for root in roots]
    return np.array([int(mark.replace("-", "") or 0) for mark in marks], np.int64)
