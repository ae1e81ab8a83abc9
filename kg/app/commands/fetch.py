from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import kg
from kg.app.options import JsonOption
from kg.app.output import print_json, say, warn


def fetch(
    name: Annotated[str, Argument(help='A form, schedule or publication: 1099-DIV, "1040 Schedule D", "Pub. 550".')],
    year: Annotated[int | None, Option(min=1864, max=2999, help="An earlier revision.")] = None,
    to: Annotated[Path, Option(help="The folder to save in.")] = Path(),
    as_json: JsonOption = False,
) -> None:
    """Download a form and its instructions from irs.gov. Then add them with `kg add`."""
    fetched = kg.fetch(name, year=year, to=to)
    for url in fetched.absent:
        warn(f"Warning: the site has no {url}; some forms have no booklet, or revise it in other years.")
    for path, title in fetched.unconfirmed.items():
        warn(f"Warning: {path} may not be {name}: its title is {title or 'missing'}. Open it to check.")
    if as_json:
        return print_json(fetched)
    for file in fetched.files:
        say(f"Saved {file}")
