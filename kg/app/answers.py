"""The replies that the interfaces share, with limits for a caller who is not the library's owner."""

import itertools
import json
import re
from dataclasses import dataclass, fields
from typing import Any

import kg

MOST_HITS = 100
CYPHER_SECONDS, MOST_ROWS = 5, 1000
_MOST_COUNTED = 100_000


@dataclass
class Found:
    query: str
    # The other wordings that were searched for.
    also: list[str]
    confidence: float
    likely_answered: bool
    notes: list[str]
    hits: list[kg.Hit]
    concepts: list[kg.Concept]
    held_back: list[kg.HeldBack]


def found(results: kg.Results) -> Found:
    facts = {field.name: getattr(results, field.name) for field in fields(Found) if field.name != "hits"}
    return Found(hits=results, **facts)


@dataclass
class CypherResult:
    columns: list[str]
    rows: list[list[Any]]
    # How many rows the query gave, shown or not, up to 100,000.
    total: int


def cypher(library: kg.Library, query: str, parameters: dict[str, Any] | None, most_characters: int) -> CypherResult:
    if len(query) > 20_000:
        raise kg.QueryError("A query of over 20,000 characters is not allowed here; use a parameter for long text.")
    # Otherwise every row would be fetched, only to be counted.
    if re.search(r"\bRETURN\b(?!.*(?:\bLIMIT\b|\bRETURN\b))", query, re.I | re.S):
        query = f"{query.rstrip().removesuffix(';')}\nLIMIT {_MOST_COUNTED}"
    table = library.cypher(query, parameters, timeout=CYPHER_SECONDS)
    rows = json.loads(table.head(MOST_ROWS).to_json(orient="values", double_precision=15, default_handler=str))
    sizes = itertools.accumulate(len(str(row)) for row in rows)
    return CypherResult(list(table.columns), rows[: sum(size <= most_characters for size in sizes)], len(table))
