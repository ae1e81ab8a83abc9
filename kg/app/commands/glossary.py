from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import kg
from kg.app import options
from kg.app.output import print_json, print_table, say

_FILE_HELP = "Entries to add: on each line a term, a tab, and the documents' words for it."


def glossary(
    file: Annotated[Path | None, Argument(help=_FILE_HELP)] = None,
    store: options.StoreOption = options.DEFAULT_STORE,
    remove: Annotated[list[str] | None, Option(help="A term to take out.")] = None,
    as_json: options.JsonOption = False,
) -> None:
    """List or change your own terms, such as "write off" for "deduct". Every search uses them."""
    with kg.open(store) as library:
        entries = library.glossary(file, remove=remove or ())
    if as_json:
        return print_json(entries)
    if entries and not (file or remove):
        print_table(["term", "searched with"], entries.items())
    say(f"Terms in the glossary: {len(entries):,}.")
