from typing import Annotated

from typer import Argument, Option

import kg
from kg.app.options import DEFAULT_STORE, JsonOption, StoreOption
from kg.app.output import print_concept, print_json, print_table, say


def concepts(
    name: Annotated[str | None, Argument(help="A concept's title or id. Without it, all are listed.")] = None,
    store: StoreOption = DEFAULT_STORE,
    report: Annotated[bool, Option("--report", help="Show what the gate made of each written sentence.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List the concepts, or show one with its sources."""
    with kg.open(store) as library:
        found = library.concepts(name)
    if as_json:
        return print_json(found)
    if name is None:
        rows = [(c.title, c.kind, c.scope[0][:40], len(c.sources), c.written_by, c.chunk_id) for c in found]
        return print_table(["title", "kind", "in", "sources", "written by", "id"], rows)
    for concept in found:
        print_concept(concept)
        if report:
            _print_report(concept)


def _print_report(concept: kg.Concept) -> None:
    say(f"Written by {concept.written_by}; faithfulness {concept.faithfulness_score:.3f}", bold=True)
    if concept.report is None:
        return say("Every sentence is its source's own, so no model was needed.\n", indent=3)
    for claim in concept.report["claims"]:
        say(f"{claim['outcome']}: {claim['written']}", indent=3)
        for problem in claim["problems"]:
            say(problem, indent=6, dim=True)
    for omission in concept.report["omissions"]:
        say(f"omitted: {omission}", indent=3)
    say()
