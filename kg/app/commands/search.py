from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import kg
from kg.app import answers, options
from kg.app.output import print_concept, print_hits, print_json, safe, say, warn
from kg.retrieval.held_back import held_back_note

if TYPE_CHECKING:
    from kg.retrieval.context import Context


def search(
    query: Annotated[str, Argument(help="A question, in quotes.")],
    store: options.StoreOption = options.DEFAULT_STORE,
    k: Annotated[int, Option("-k", "--k", help="How many hits.")] = 10,
    also: Annotated[list[str] | None, Option(help="Another wording, in the documents' terms. Repeat it.")] = None,
    where: options.WhereOption = None,
    per_document: Annotated[int | None, Option(help="The most hits from one file.")] = None,
    expand: Annotated[bool, Option(help="Follow the graph's edges from the best matches.")] = True,
    lexical: Annotated[bool, Option(help="Match words and names as well as vectors.")] = True,
    rerank: Annotated[bool | None, Option(help="Read the best matches again with a cross-encoder.")] = None,
    reranker: Annotated[str | None, Option(help="Another cross-encoder, or colbert:MODEL or voyage:MODEL.")] = None,
    instruction: Annotated[str, Option(help="Words for the reranker, put before the query.")] = "",
    code_instruction: Annotated[str, Option(help="The same, for source code.")] = "",
    context: Annotated[int | None, Option(help="Print cited text for a prompt, of so many tokens.")] = None,
    rewrite: options.RewriteOption = False,
    model: options.ModelOption = options.DEFAULTS.model,
    base_url: options.BaseUrlOption = None,
    bedrock: options.BedrockOption = False,
    max_cost: options.MaxCostOption = options.DEFAULTS.max_cost,
    as_json: options.JsonOption = False,
) -> None:
    """Find the passages that a question needs, each with its page and the reason that it is there."""
    settings: dict[str, Any] = {
        "also": also, "where": options.pairs("--where", where), "per_document": per_document, "expand": expand,
        "lexical": lexical, "rerank": rerank is not False and (reranker or rerank), "instruction": instruction,
        "code_instruction": code_instruction,
    }  # fmt: skip
    claude = {"model": model, "base_url": base_url, "bedrock": bedrock, "max_cost": max_cost}
    settings["rewrite"] = options.claude_if(rewrite, "--rewrite", **claude)
    with kg.open(store) as library:
        if context is not None:
            return _print_context(library.context(query, context, **settings), as_json)
        results = library.search(query, k, **settings)
    if as_json:
        return print_json(answers.found(results))
    if not results:
        warn("Nothing was found: the library is empty, or the filters leave nothing.")
    for note in filter(None, [*results.notes, results.doubt]):
        say(note, bold=True)
    if rewrite and results.also:
        say(f"Also searched for: {'; '.join(results.also)}", dim=True)
    for concept in results.concepts[:1]:
        print_concept(concept, most_words=120)
    print_hits(results)
    if results.likely_answered:
        say(f"Confidence that this holds the answer: {results.confidence:.2f}", dim=True)
    if results.held_back:
        say(held_back_note(results.held_back, options.ALL_EDITIONS))


def _print_context(block: "Context", as_json: bool) -> None:
    if as_json:
        return print_json({"context": block, **vars(block)})
    for note in filter(None, [*block.notes, held_back_note(block.held_back, options.ALL_EDITIONS)]):
        warn(note)
    typer.echo(safe(block))
