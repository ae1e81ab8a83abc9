"""The limits that the web API and the MCP server share, since neither's caller is the library's owner."""

import itertools
import json
import re
from dataclasses import dataclass
from typing import Any

import kg

MOST_HITS = 100
CYPHER_SECONDS, MOST_ROWS = 5, 1000
_MOST_COUNTED = 100_000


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
