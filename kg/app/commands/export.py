from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import kg
from kg.app.options import DEFAULT_STORE, JsonOption, StoreOption
from kg.app.output import print_json, say


def export(
    path: Annotated[Path, Argument(help="The file to write. For Parquet and Delta, a folder.")],
    store: StoreOption = DEFAULT_STORE,
    form: Annotated[
        str | None, Option("--format", help="json, graphml, html, parquet or delta. By default, the suffix.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Write the whole graph as JSON, GraphML, one HTML page, Parquet or Delta tables."""
    with kg.open(store) as library:
        files = library.export(path, format=form)
    if as_json:
        return print_json({"files": files})
    for file in files:
        say(f"Wrote {file}")
