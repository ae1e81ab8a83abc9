from typing import Annotated

from typer import Argument, Option

import kg
from kg.app import options
from kg.app.output import print_json, progress_bar, say


def embed(
    model: Annotated[str | None, Argument(help="An embedder's name or folder.")] = None,
    store: options.StoreOption = options.DEFAULT_STORE,
    back: Annotated[bool, Option("--back", help="Undo the last change of embedder, or `kg train`.")] = False,
    as_json: options.JsonOption = False,
) -> None:
    """Embed the whole library with another model, all or nothing."""
    if bool(model) == back:
        raise kg.QueryError("Name a model or give --back, and not both.")
    with progress_bar() as (_, progress), kg.open(store) as library:
        name = library.embed(model, progress=progress) if model else library.embed_back(progress=progress)
        adapter = library.stats()["query_adapter"]
    if as_json:
        return print_json({"embedder": name, "query_adapter": adapter})
    say(f"The library is embedded with {name}{f', and queries go through the adapter {adapter}' if adapter else ''}.")
