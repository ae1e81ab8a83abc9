from typing import TYPE_CHECKING, Annotated

from typer import Option

import kg
from kg.app import options
from kg.app.output import print_json, print_table, progress_bar, say
from kg.schema import BUDGET_WORDS

if TYPE_CHECKING:
    from kg.evaluation.tuning import Trial

_SHADES = " ░▒▓█"


def tune(
    questions: options.QuestionsArgument,
    store: options.StoreOption = options.DEFAULT_STORE,
    size: Annotated[list[int] | None, Option(help="A chunk size to try. By default 192, 256, 512, 1024.")] = None,
    overlap: Annotated[list[int] | None, Option(help="An overlap to try. By default 0, 50, 100.")] = None,
    embed: Annotated[bool, Option("--embed", help="Allow a hosted embedder, which costs money.")] = False,
    budget: options.BudgetOption = BUDGET_WORDS,
    apply: Annotated[bool, Option("--apply", help="Index the library again with the best setting.")] = False,
    password: options.PasswordOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Find the chunk size and overlap that suit your questions."""
    with progress_bar() as (_, progress), kg.open(store) as library:
        trials = library.tune(
            questions, sizes=size, overlaps=overlap, embed=embed, budget=budget, apply=apply, password=password,
            progress=progress,
        )  # fmt: skip
        stats = library.stats()
    if as_json:
        return print_json(trials)
    shown = ("found", "mrr", "recall@10", "ndcg@10")
    rows = [(t.chunk_size, t.chunk_overlap, t.passages, *(t.metrics[name] for name in shown)) for t in trials]
    print_table(["size", "overlap", "passages", *shown], rows)
    say("\nEvidence found; the fuller the shade, the more:")
    _print_heat_map(trials)
    in_use = (stats["chunk_size"], stats["chunk_overlap"]) == (trials[0].chunk_size, trials[0].chunk_overlap)
    done = "It is applied." if apply else "It is in use." if in_use else "Run this again with --apply to use it."
    say(f"\nBest: size {trials[0].chunk_size}, overlap {trials[0].chunk_overlap}. {done}")


def _print_heat_map(trials: list["Trial"]) -> None:
    found = {(trial.chunk_size, trial.chunk_overlap): trial.metrics["found"].mean for trial in trials}
    least, spread = min(found.values()), max(found.values()) - min(found.values())
    shades = {place: _SHADES[round(4 * (value - least) / spread) if spread else 4] for place, value in found.items()}
    cells = {place: f"{shades[place] * 4} {value:.3f}" for place, value in found.items()}
    sizes, overlaps = sorted({size for size, _ in found}), sorted({overlap for _, overlap in found})
    rows = [[size, *(cells.get((size, overlap), "") for overlap in overlaps)] for size in sizes]
    print_table(["size", *(f"overlap {overlap}" for overlap in overlaps)], rows)
