"""The `kg` command."""

import itertools
import os
import re
import signal
import sys

import typer

from kg.app.commands.add import add
from kg.app.commands.ask import ask
from kg.app.commands.check import check
from kg.app.commands.concepts import concepts
from kg.app.commands.cypher import cypher
from kg.app.commands.embed import embed
from kg.app.commands.evaluate import evaluate
from kg.app.commands.export import export
from kg.app.commands.fetch import fetch
from kg.app.commands.glossary import glossary
from kg.app.commands.mcp import mcp
from kg.app.commands.pairs import pairs
from kg.app.commands.remove import remove
from kg.app.commands.search import search
from kg.app.commands.serve import serve
from kg.app.commands.show import show
from kg.app.commands.stats import stats
from kg.app.commands.train import train
from kg.app.commands.tune import tune
from kg.app.output import warn
from kg.errors import KgError, QueryError

_HELP = "Turn cross-referential documents into a typed graph, and search it."
app = typer.Typer(help=_HELP, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
_COMMANDS = (
    add, remove, search, ask, concepts, show, stats, check, cypher, export, fetch, glossary, tune, pairs, train,
    embed, serve, mcp,
)  # fmt: skip
for command in _COMMANDS:
    app.command()(command)
app.command("eval")(evaluate)


def _refuse_stray_url(arguments: list[str]) -> None:
    """Any other complaint about it would print its password."""
    for before, argument in itertools.pairwise(arguments):
        if re.match(r"falkors?:\S*@", argument) and before != "--store":
            raise QueryError("A store's URL goes after --store, or in KG_STORE.")


def main() -> None:
    try:
        _refuse_stray_url(sys.argv)
        app(prog_name="kg")
    except KgError as error:
        for line in str(error).splitlines():
            warn(f"Error: {line}")
        sys.exit(1)
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    finally:
        # From here on only workers are left to stop, and Ctrl-C would print a traceback from Python's exit.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
