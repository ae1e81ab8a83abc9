"""Find the rows of a table that a query asks for: by the range that holds its number, and by their subheading."""

import numpy as np

from kg.retrieval.matching import best_rows
from kg.retrieval.query import Query
from kg.store.index import Index
from kg.text.figures import Amount
from kg.text.tables import Table, table_of
from kg.text.terms import terms

# A table is looked into if one of its passages is among so many of the best.
_POOL = 200
HOLDS_THE_NUMBER = 0.7
# What a table's other groups of rows lose. No reranking makes up for it.
OTHER_ROWS = 4.0


def with_matching_rows(index: Index, query: Query, scores: np.ndarray) -> np.ndarray:
    """Rows of figures all look alike to an embedder. So a table's best score goes to the rows that were asked for."""
    matched, words = scores.copy(), set(terms(query.text))
    tables = (index.chunk_of_row(row) for row in best_rows(scores, _POOL) if index.is_table_row[row])
    for chunk in {chunk.chunk_id: chunk for chunk in tables}.values():
        table, rows = table_of(chunk), index.rows_of(chunk)
        if len(rows) < len(table.groups) or not (query.amounts or len(table.groups) > 1):
            continue
        own = matched[rows.start : rows.start + len(table.groups)]
        holds = _holding(table, query.amounts)
        wanted = _named(table, words, holds) if holds.any() else np.ones(len(own), bool)
        wanted = wanted if holds.any() or not _is_stacked(table) else _named(table, words, wanted)
        best = own.max() + HOLDS_THE_NUMBER * holds.any()
        own[wanted] += best - own[wanted].max()
        own[~wanted] -= OTHER_ROWS
    return matched


def _holding(table: Table, amounts: tuple[Amount, ...]) -> np.ndarray:
    """Which groups hold the query's sums of money; failing those its largest number, as "2" may count people."""
    choices = [[a.value for a in amounts if a.is_money], *([v] for v in sorted({a.value for a in amounts})[::-1])]
    for values in choices[:2] if choices[0] else choices[1:]:
        rows = {row for row, spans in table.ranges.items() if any(s.holds(v) for s in spans for v in values)}
        if rows:
            return np.array([any(row in rows for row, _ in group) for group in table.groups])
    return np.zeros(len(table.groups), bool)


def _is_stacked(table: Table) -> bool:
    """Whether its blocks differ only in their subheadings and figures."""
    rows = [text for group in table.groups[1:3] for _, text in group]
    return sum(map(str.isdigit, "".join(rows))) > sum(map(str.isalpha, "".join(rows)))


def _named(table: Table, words: set[str], among: np.ndarray) -> np.ndarray:
    """Of some groups, those whose subheadings have the most of the query's words."""
    named = [
        len({term for term in terms(" ".join(table.subheadings_of(group))) if term.isalpha()} & words) if is_in else -1
        for group, is_in in zip(table.groups, among, strict=True)
    ]
    return np.array([count == max(named) for count in named])
