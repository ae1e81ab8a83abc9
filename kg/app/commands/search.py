from typing import Annotated

import typer

import kg
from kg.app.options import DEFAULT_STORE, JsonOption, StoreOption, WhereOption, pairs
from kg.app.output import print_concept, print_hits, print_json, warn


def search(
    query: Annotated[str, typer.Argument(help="A question, in quotes.")],
    store: StoreOption = DEFAULT_STORE,
    k: Annotated[int, typer.Option("-k", "--k", help="How many hits.")] = 10,
    where: WhereOption = None,
    expand: Annotated[bool, typer.Option(help="Follow the graph's edges from the best matches.")] = True,
    lexical: Annotated[bool, typer.Option(help="Match words and names as well as vectors.")] = True,
    rerank: Annotated[bool, typer.Option(help="Read the best matches again with a cross-encoder.")] = True,
    as_json: JsonOption = False,
) -> None:
    """Find the passages that a question needs, each with its page and the reason that it is there."""
    with kg.open(store) as library:
        results = library.search(query, k, where=pairs("--where", where), expand=expand, lexical=lexical, rerank=rerank)
    if as_json:
        return print_json({"query": query, "hits": results, "concepts": results.concepts})
    if not results:
        warn("Nothing was found: the library is empty, or the filters leave nothing.")
    for concept in results.concepts[:1]:
        print_concept(concept, most_words=120)
    print_hits(results)
