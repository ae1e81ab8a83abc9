from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument

import kg
from kg.app import options
from kg.app.output import print_json, print_table, progress_bar, say, warn
from kg.models import DEFAULT_WRITER


def pairs(
    output: Annotated[Path, Argument(help="The folder to write.")] = Path("kg-pairs"),
    store: options.StoreOption = options.DEFAULT_STORE,
    mix: options.MixOption = None,
    negatives: options.NegativesOption = None,
    writer: options.WriterOption = DEFAULT_WRITER,
    size: options.SizeOption = options.RECIPE.size,
    seed: options.SeedOption = options.RECIPE.seed,
    llm: options.LlmQuestionsOption = False,
    model: options.ModelOption = options.DEFAULTS.model,
    base_url: options.BaseUrlOption = None,
    bedrock: options.BedrockOption = False,
    max_cost: options.MaxCostOption = options.DEFAULTS.max_cost,
    batch: options.BatchOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Write training pairs and triplets from the graph, as JSON Lines and Parquet."""
    recipe = options.recipe(mix, negatives, writer, size=size, seed=seed)
    claude = options.claude_if(llm, model=model, base_url=base_url, bedrock=bedrock, max_cost=max_cost, batch=batch)
    with progress_bar() as (_, progress), kg.open(store) as library:
        made = library.pairs(output, recipe, claude=claude, announce=warn, progress=progress)
    counts, mined = Counter(str(pair.kind) for pair in made), Counter(n.kind for pair in made for n in pair.negatives)
    if as_json:
        summary = {"output": output, "pairs": counts, "mix": made.mix, "negatives": mined}
        return print_json(summary | {"dropped_questions": made.dropped})
    asked, reached = recipe.shares, made.mix
    rows = [(kind, counts[kind], f"{asked[kind]:.0%}", f"{reached.get(kind, 0):.0%}") for kind in asked]
    print_table(["kind", "pairs", "asked", "reached"], rows)
    say(f"Negatives: {', '.join(f'{count:,} {kind}' for kind, count in mined.items()) or 'none'}.")
    say(f"Wrote {len(made):,} pairs to {output}; {made.dropped:,} questions were dropped as unanswered.")
