"""The limits that the web API and the MCP server share, since neither's caller is the library's owner."""

import json
import re
from typing import Any

import kg

MOST_HITS = 100
CYPHER_SECONDS, MOST_ROWS = 5, 1000


def cypher(library: kg.Library, query: str, parameters: dict[str, Any] | None) -> dict[str, Any]:
    # It counts as reading, but reads files and calls addresses.
    if len(query) > 20_000 or re.search(r"LOAD\s*(?:/[/*].*)?CSV", query, re.I | re.S):
        raise kg.QueryError("LOAD CSV, and a query of over 20,000 characters, are not allowed here; use `kg cypher`.")
    table = library.cypher(query, parameters, timeout=CYPHER_SECONDS)
    rows = json.loads(table.head(MOST_ROWS).to_json(orient="values", double_precision=15, default_handler=str))
    return {"columns": list(table.columns), "rows": rows, "total": len(table)}
