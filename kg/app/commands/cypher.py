from typing import Annotated

from typer import Argument, Option

import kg
from kg.app.options import DEFAULT_STORE, JsonOption, StoreOption, pairs
from kg.app.output import print_json, print_table


def cypher(
    query: Annotated[str, Argument(help="A Cypher query, in quotes.")],
    store: StoreOption = DEFAULT_STORE,
    parameter: Annotated[list[str] | None, Option("--param", help="NAME=TEXT, for $NAME in the query.")] = None,
    write: Annotated[bool, Option("--write", help="Allow the query to change the graph.")] = False,
    timeout: Annotated[float | None, Option(help="Stop after so many seconds.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Run a Cypher query. It is read-only unless --write is given."""
    with kg.open(store) as library:
        table = library.cypher(query, pairs("--param", parameter), write=write, timeout=timeout)
    table = table.astype(object).where(table.notna(), None)
    if as_json:
        return print_json(table.to_dict("records"))
    print_table(list(table.columns), table.itertuples(index=False))
