from pathlib import Path
from typing import Annotated, Any

from typer import Option

import kg
from kg.app import options
from kg.app.output import print_json, print_table, say, warn
from kg.schema import BUDGET_WORDS

_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def evaluate(
    questions: options.QuestionsArgument,
    store: options.StoreOption = options.DEFAULT_STORE,
    compare: Annotated[
        list[str] | None, Option(help="Search options to compare, such as rerank=true,expand=pagerank.")
    ] = None,
    budget: options.BudgetOption = BUDGET_WORDS,
    misses: Annotated[bool, Option("--misses", help="List the questions that lack some evidence.")] = False,
    as_json: options.JsonOption = False,
) -> None:
    """Measure the search on your own questions, beside the same search without the graph."""
    configurations = {text: _settings(text) for text in compare or []}
    with kg.open(store) as library:
        results = library.evaluate(Path(questions), configurations, budget=budget)
    if absent := results[0].unanswerable:
        ids = ", ".join(absent)
        warn(f"The library lacks some evidence of these questions, so check their quotes and names: {ids}")
    if as_json:
        return print_json(results)
    rows = [[name, *(result.metrics[name] for result in results)] for name in results[0].metrics]
    rows += [[f"found: {kind}", *(r.found_by_type[kind] for r in results)] for kind in results[0].found_by_type]
    rows.append(["found, less the default's", "", *(result.found_change for result in results[1:])])
    rows.append(["p50, p95 ms", *(f"{result.p50_ms}, {result.p95_ms}" for result in results)])
    print_table(["mean (95% interval)", *(result.name for result in results)], rows)
    for result in results if misses else []:
        say(f"Incomplete with {result.name}: {', '.join(result.misses) or 'none'}")


def _settings(text: str) -> dict[str, Any]:
    given = options.pairs("--compare", text.split(","))
    return {name: _value(str(value)) for name, value in given.items()}


def _value(text: str) -> bool | int | str:
    return int(text) if text.isdecimal() else _SWITCHES.get(text.lower(), text)
