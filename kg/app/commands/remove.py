from typing import Annotated

from typer import Argument

import kg
from kg.app.options import DEFAULT_STORE, JsonOption, StoreOption
from kg.app.output import print_json, say


def remove(
    paths: Annotated[list[str], Argument(help="Paths, folders or file names.")],
    store: StoreOption = DEFAULT_STORE,
    as_json: JsonOption = False,
) -> None:
    """Remove files from the library. The files themselves are not touched."""
    with kg.open(store) as library:
        removed = library.remove(paths)
    if as_json:
        return print_json({"removed": removed})
    for path in removed:
        say(f"Removed {path}")
