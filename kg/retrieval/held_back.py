"""Name the editions that a search left out, where they bear on its query."""

import numpy as np

from kg.retrieval.filters import Selection
from kg.retrieval.matching import best_rows
from kg.schema import HeldBack, Hit
from kg.store.index import Index


def held_back(index: Index, selection: Selection, scores: np.ndarray, hits: list[Hit]) -> list[HeldBack]:
    """Those that have a passage as good as the hits, or whose later edition gave a hit. The best comes first.

    The scores are those of all passages, before any filter.
    """
    if not selection.held_back:
        return []
    shown = best_rows(np.where(selection.allowed, scores, -np.inf), max(1, len(hits)))
    least = scores[shown[-1]] if len(shown) else -np.inf
    searched = {facet.entry.root.chunk_id for facet in selection.facets}
    sources = {hit.source for hit in hits}
    found = []
    for name, entry in {facet.entry.root.chunk_id: facet.entry for facet in selection.held_back}.items():
        rows = index.rows_in_file(entry.root)
        best = float(scores[rows.start : rows.stop].max(initial=-np.inf))
        successor = index.editions.successor(name, searched)
        later = selection.files_of(successor)[0] if successor else ""
        if best >= least or later in sources:
            found.append((best, HeldBack(selection.files_of(entry)[0], entry.root.doc_id, entry.root.revision, later)))
    return [item for _, item in sorted(found, key=lambda pair: (-pair[0], pair[1].source))]


def held_back_note(items: list[HeldBack], how: str) -> str:
    """One sentence for a reader of the results. `how` says how this interface searches every edition."""
    more = [f"and {len(items) - 5} more"] if len(items) > 5 else []
    listed = "; ".join([*map(str, items[:5]), *more])
    return f"Not searched: {listed}. To search another edition, name its year or {how}." if items else ""
