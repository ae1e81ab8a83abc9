from typing import Annotated

import typer
from typer import Argument, Option

import kg
from kg.app import options
from kg.app.output import print_hits, print_json, print_sources, say, warn
from kg.retrieval.held_back import held_back_note


def ask(
    question: Annotated[str, Argument(help="A question, in quotes.")],
    store: options.StoreOption = options.DEFAULT_STORE,
    k: Annotated[int, Option("-k", "--k", help="How many hits to answer from.")] = 8,
    where: options.WhereOption = None,
    rewrite: options.RewriteOption = True,
    model: options.ModelOption = options.DEFAULTS.model,
    base_url: options.BaseUrlOption = None,
    bedrock: options.BedrockOption = False,
    max_cost: options.MaxCostOption = options.DEFAULTS.max_cost,
    dry_run: options.DryRunOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Answer from the hits, cited to file and page. This sends the question and the hits to Claude."""
    claude = options.claude(model=model, base_url=base_url, bedrock=bedrock, max_cost=max_cost)
    with kg.open(store) as library:
        filters = options.pairs("--where", where)
        answer = library.ask(question, claude, k=k, where=filters, rewrite=rewrite, dry_run=dry_run, announce=warn)
    if as_json:
        print_json(answer)
    else:
        for note in answer.hits.notes:
            warn(note)
        say(f"{answer.text}\n")
        print_sources(answer.sources)
        print_hits([] if answer.answered or dry_run else answer.hits)
        if answer.hits.held_back:
            say(held_back_note(answer.hits.held_back, options.ALL_EDITIONS))
    if not dry_run:
        warn(str(answer.usage))
    if answer.usage.failures and not answer.answered:
        raise typer.Exit(1)
