import sys
from pathlib import Path
from typing import Annotated

import typer

import kg
from kg.app.options import DEFAULT_STORE, JsonOption, StoreOption, pairs
from kg.app.output import print_json, print_table, safe, say, warn


def add(
    paths: Annotated[list[Path], typer.Argument(help="Files and folders.", readable=False)],
    store: StoreOption = DEFAULT_STORE,
    metadata: Annotated[
        list[str] | None, typer.Option("--metadata", "-m", help="KEY=VALUE to filter by later.")
    ] = None,
    prune: Annotated[bool, typer.Option("--prune", help="Remove the files that are gone from these folders.")] = False,
    password: Annotated[
        str | None, typer.Option(envvar="KG_PASSWORD", help="For locked PDFs. A terminal prompts.")
    ] = None,
    embedder: Annotated[str | None, typer.Option(help="A sentence-transformers model, for a new store.")] = None,
    chunk_size: Annotated[int | None, typer.Option(help="A chunk's greatest size, in tokens.")] = None,
    chunk_overlap: Annotated[int | None, typer.Option(help="Tokens of earlier text indexed with a chunk.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Add files and folders to the library. Unchanged files are skipped."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task("Loading the model (its first use downloads it)", total=1)

    def ask(path: str) -> str:
        bar.stop()
        typed: str = typer.prompt(
            f"Password for {safe(Path(path).name)}", "", hide_input=True, show_default=False, err=True
        )
        bar.start()
        return typed

    try:
        with bar, kg.open(store, embedder=embedder) as library:
            report = library.add(
                paths,
                metadata=pairs("--metadata", metadata) if metadata else None,
                prune=prune,
                password=password or (ask if sys.stdin and sys.stdin.isatty() else None),
                chunk_size=chunk_size,
                chunk_overlap=chunk_overlap,
                progress=lambda done, name: bar.update(task, completed=done, description=safe(name)),
            )
    except kg.AddError as error:
        _print(error.report, as_json)
        raise
    _print(report, as_json)


def _print(report: "kg.AddReport", as_json: bool) -> None:
    for path, problems in report.problems.items():
        for problem in problems:
            warn(f"Warning: {path}: {problem}.")
    if as_json:
        return print_json(report)
    if report.added:
        rows = [
            (Path(a.source).name, a.doc_id, a.doc_type, a.revision, a.pages or "", a.chunks, a.fields or "")
            for a in report.added
        ]
        print_table(["file", "document", "type", "revision", "pages", "chunks", "fields"], rows)
    for path, original in report.duplicates.items():
        say(f"{path} has the same content as {original}, and is indexed once.")
    typer.echo(str(report))
