import dataclasses
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import kg
from kg.app import options
from kg.app.options import DEFAULT_STORE, JsonOption, StoreOption, pairs
from kg.app.output import print_json, print_table, progress_bar, safe, say, warn
from kg.families import DEFAULT_FAMILIES


def add(
    paths: Annotated[list[Path] | None, Argument(help="Files and folders.", readable=False)] = None,
    store: StoreOption = DEFAULT_STORE,
    metadata: Annotated[list[str] | None, Option("--metadata", "-m", help="KEY=VALUE to filter by later.")] = None,
    doc_id: Annotated[str | None, Option(help="The document's name, such as OR-40, if kg misreads it.")] = None,
    revision: Annotated[str | None, Option(help="Its year or month, such as 2024 or 2024-03.")] = None,
    doc_type: Annotated[str | None, Option(help=f"One of: {', '.join(DEFAULT_FAMILIES.stated_types)}.")] = None,
    prune: Annotated[bool, Option("--prune", help="Remove the files that are gone from these folders.")] = False,
    password: Annotated[str | None, Option(envvar="KG_PASSWORD", help="For locked PDFs. A terminal prompts.")] = None,
    embedder: Annotated[str | None, Option(help="A sentence-transformers model, for a new store.")] = None,
    code_embedder: Annotated[str | None, Option(help="A second embedder, for source code.")] = None,
    chunk_size: Annotated[int | None, Option(help="A chunk's greatest size, in tokens.")] = None,
    chunk_overlap: Annotated[int | None, Option(help="Tokens of earlier text indexed with a chunk.")] = None,
    ray: Annotated[str | None, Option(help="Read and embed on the Ray cluster at this address.")] = None,
    llm: options.LlmJobsOption = False,
    job: options.JobOption = None,
    min_confidence: options.ConfidenceOption = 0.8,
    model: options.ModelOption = options.DEFAULTS.model,
    base_url: options.BaseUrlOption = None,
    bedrock: options.BedrockOption = False,
    max_cost: options.MaxCostOption = options.DEFAULTS.max_cost,
    batch: options.BatchOption = False,
    dry_run: options.DryRunOption = False,
    as_json: JsonOption = False,
) -> None:
    """Add files and folders to the library. Unchanged files are skipped.

    After an upgrade of kg, this also reads the library's files again by the new rules. It needs no path for that.
    """
    claude = options.claude(model=model, base_url=base_url, bedrock=bedrock, max_cost=max_cost, batch=batch)
    if not llm and (dry_run or job or batch or base_url or bedrock):
        raise kg.QueryError("--dry-run, --job, --batch, --base-url and --bedrock are for Claude's jobs; add --llm.")

    def ask(path: str) -> str:
        bar.stop()
        prompt = f"Password for {safe(Path(path).name)}"
        typed: str = typer.prompt(prompt, "", hide_input=True, show_default=False, err=True)
        bar.start()
        return typed

    try:
        with (
            progress_bar() as (bar, progress),
            kg.open(store, embedder=embedder, code_embedder=code_embedder) as library,
        ):
            if not paths:
                # With nothing to add, a missing store is a mistake.
                library.stats()
            report = library.add(
                paths or [],
                metadata=pairs("--metadata", metadata) if metadata else None,
                doc_id=doc_id,
                revision=revision,
                doc_type=doc_type,
                prune=prune,
                password=password or (ask if sys.stdin and sys.stdin.isatty() else None),
                chunk_size=chunk_size,
                chunk_overlap=chunk_overlap,
                progress=progress,
                ray=ray,
            )
    except kg.AddError as error:
        _print(error.report, as_json)
        raise
    if not llm:
        return _print(report, as_json)
    if not as_json:
        _print(report, as_json)
    with kg.open(store) as library:
        chosen: dict[str, Any] = {"jobs": job} if job else {}
        result = library.enrich(claude, min_confidence=min_confidence, dry_run=dry_run, announce=warn, **chosen)
    if as_json:
        print_json(dataclasses.asdict(report) | {"llm": result})
    else:
        say(f"References that the rules were unsure of: {result.unsure_share:.1%}.")
        if not dry_run:
            for name, count in result.outcomes.items():
                say(f"{count:,} {name}")
            say(str(result.usage))
    if result.usage.failures:
        raise kg.LlmError(
            f"{sum(result.usage.failures.values())} of Claude's items failed, and the rest are stored; "
            f"run this again to retry any that got no reply, or name another --model for any that it refused."
        )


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
    for path, old in report.moved.items():
        say(f"{old} has moved to {path}.")
    for path, later in report.superseded.items():
        say(f"{path} is superseded by {later}, so it is searched only when you name its year.")
    if report.outdated:
        warn(
            f"Warning: older rules built {len(report.outdated):,} of the library's files, and these are gone, edited "
            "or unreadable. They are searched as they were; `kg stats` lists them."
        )
    typer.echo(str(report))
