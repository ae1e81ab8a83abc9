from typing import Annotated, Any

import typer
from typer import Argument, Option

import kg
from kg.app.options import ALL_EDITIONS, DEFAULT_STORE, JsonOption, StoreOption, WhereOption, pairs
from kg.app.output import print_concept, print_hits, print_json, safe, say, warn
from kg.retrieval.held_back import held_back_note


def search(
    query: Annotated[str, Argument(help="A question, in quotes.")],
    store: StoreOption = DEFAULT_STORE,
    k: Annotated[int, Option("-k", "--k", help="How many hits.")] = 10,
    where: WhereOption = None,
    expand: Annotated[bool, Option(help="Follow the graph's edges from the best matches.")] = True,
    lexical: Annotated[bool, Option(help="Match words and names as well as vectors.")] = True,
    rerank: Annotated[bool, Option(help="Read the best matches again with a cross-encoder.")] = True,
    reranker: Annotated[str | None, Option(help="Another cross-encoder, or colbert:MODEL or voyage:MODEL.")] = None,
    instruction: Annotated[str, Option(help="Words for the reranker, put before the query.")] = "",
    code_instruction: Annotated[str, Option(help="The same, for source code.")] = "",
    context: Annotated[int | None, Option(help="Print cited text for a prompt, of so many tokens.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Find the passages that a question needs, each with its page and the reason that it is there."""
    options: dict[str, Any] = {"expand": expand, "lexical": lexical, "rerank": rerank and (reranker or True)}
    options |= {"where": pairs("--where", where), "instruction": instruction, "code_instruction": code_instruction}
    with kg.open(store) as library:
        if context is not None:
            block = library.context(query, context, **options)
            if as_json:
                return print_json({"context": block, "hits": block.hits, "held_back": block.held_back})
            if block.held_back:
                warn(held_back_note(block.held_back, ALL_EDITIONS))
            return typer.echo(safe(block))
        results = library.search(query, k, **options)
    if as_json:
        found = {"query": query, "hits": results, "concepts": results.concepts, "held_back": results.held_back}
        return print_json(found)
    if not results:
        warn("Nothing was found: the library is empty, or the filters leave nothing.")
    for concept in results.concepts[:1]:
        print_concept(concept, most_words=120)
    print_hits(results)
    if results.held_back:
        say(held_back_note(results.held_back, ALL_EDITIONS))
