"""Printing. Results go to stdout and problems to stderr, and a document's text is never markup or an escape."""

import contextlib
import csv
import dataclasses
import io
import itertools
import json
import re
import shutil
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import typer

from kg.retrieval.context import also_in, citation
from kg.schema import Chunk, Concept, Edge, Hit

if TYPE_CHECKING:
    from rich.progress import Progress

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"\s*(?:[=@]|[-+](?![$€£]?[\d,.]*%?$|0-$))")


def safe(text: object) -> str:
    return _CONTROL.sub("\ufffd", str(text))


def say(text: str = "", *, indent: int = 0, bold: bool = False, dim: bool = False) -> None:
    width = min(shutil.get_terminal_size((110, 0)).columns, 110)
    margin = " " * indent
    for line in safe(text).split("\n"):
        wrapped = textwrap.fill(
            line, width, initial_indent=margin, subsequent_indent=margin, break_long_words=False, break_on_hyphens=False
        )
        typer.secho(wrapped, bold=bold or None, dim=dim or None)


def warn(text: object) -> None:
    typer.echo(safe(text), err=True)


def print_json(value: Any) -> None:
    typer.echo(to_json(value, indent=1))


def to_json(value: Any, *, indent: int | None = None, cited: bool = False) -> str:
    def plain(item: Any) -> Any:
        if cited and isinstance(item, Hit | Chunk):
            return _jsonable(item) | {"citation": citation(item)}
        return _jsonable(item)

    return json.dumps(value, indent=indent, default=plain)


def _jsonable(value: Any) -> Any:
    if isinstance(value, Edge):
        return {"edge_id": value.edge_id, "direction": value.direction, **dataclasses.asdict(value)}
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return str(value)


def print_csv(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A cell that a spreadsheet would run as a formula gets a leading apostrophe. A negative number does not."""
    text = io.StringIO()
    for row in [columns, *rows]:
        csv.writer(text, lineterminator="\n").writerow(f"'{cell}" if _FORMULA.match(cell) else cell for cell in row)
    typer.echo(safe(text.getvalue()), nl=False)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(Text(safe(name)), overflow="fold") for name in columns), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(safe(cell)) for cell in row))
    console = Console()
    (console if console.is_terminal else Console(width=200)).print(table)


@contextlib.contextmanager
def progress_bar() -> "Iterator[tuple[Progress, Callable[[float, str], None]]]":
    """A bar on a terminal's stderr, and the function that moves it."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Loading the model (its first use downloads it)", total=1)
        yield bar, lambda done, name: bar.update(task, completed=done, description=safe(name))


def print_hits(hits: Iterable[Hit]) -> None:
    for rank, hit in enumerate(hits, 1):
        say(f"{rank}. {citation(hit)}", bold=True)
        if hit.breadcrumb[1:]:
            say(" > ".join(hit.breadcrumb[1:]), indent=3, dim=True)
        say(hit.text, indent=3)
        if hit.also_in:
            say(also_in(hit), indent=3)
        say(f"{hit.score:.2f} · {hit.via} · {hit.chunk_ids[0]}\n", indent=3, dim=True)


def print_sources(sources: Iterable[Chunk | Hit]) -> None:
    for number, source in enumerate(sources, 1):
        say(f"[{number}] {citation(source)}", indent=3, dim=True)


def print_concept(concept: Concept, most_words: int | None = None) -> None:
    """Shortened, it ends at a paragraph, so that no list is parted from its lead-in."""
    paragraphs = concept.text.split("\n\n")
    totals = itertools.accumulate(len(paragraph.split()) for paragraph in paragraphs)
    shown = paragraphs[: max(1, sum(total <= most_words for total in totals))] if most_words else paragraphs
    say(f"{concept.kind.capitalize()}: {concept.title} ({' > '.join(concept.scope)})", bold=True)
    say("\n".join(shown), indent=3)
    print_sources(concept.sources[: max(map(int, re.findall(r"\[(\d+)\]", " ".join(shown))), default=0)])
    if len(shown) < len(paragraphs):
        say(f"There is more, exceptions perhaps among it: kg concepts {concept.chunk_id}", indent=3, dim=True)
    say()
