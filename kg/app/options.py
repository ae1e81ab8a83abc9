"""The options that the commands share."""

from typing import Annotated

import typer

from kg.errors import QueryError

StoreOption = Annotated[str, typer.Option("--store", envvar="KG_STORE", help="A folder, or falkor://host:6379/name.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]

DEFAULT_STORE = ".kg"


def pairs(option: str, items: list[str] | None) -> dict[str, str | list[str]]:
    """Repeated KEY=VALUE options as a dictionary. A key that is repeated gets a list."""
    values: dict[str, list[str]] = {}
    for item in items or []:
        key, equals, value = item.partition("=")
        if not key.strip() or not equals:
            raise QueryError(f"{option} {item!r} is not a pair; write it as KEY=VALUE.")
        values.setdefault(key.strip(), []).append(value.strip())
    return {key: found[0] if len(found) == 1 else found for key, found in values.items()}
