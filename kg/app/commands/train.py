from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import kg
from kg.app import options
from kg.app.output import print_json, print_table, progress_bar, say, warn
from kg.models import DEFAULT_WRITER


def train(
    output: Annotated[Path, Argument(help="The model's folder.")] = Path("kg-model"),
    store: options.StoreOption = options.DEFAULT_STORE,
    train_on: Annotated[Path | None, Option(help="Your own questions to learn from, in place of written ones.")] = None,
    sides: Annotated[str | None, Option(help="query, the default, keeps the stored vectors. Or both.")] = None,
    mix: options.MixOption = None,
    negatives: options.NegativesOption = None,
    writer: options.WriterOption = DEFAULT_WRITER,
    size: options.SizeOption = options.RECIPE.size,
    seed: options.SeedOption = options.RECIPE.seed,
    base: Annotated[str | None, Option(help="The model to start from, if not the library's.")] = None,
    loss: Annotated[str, Option(help="contrastive or triplet.")] = options.RECIPE.loss,
    epochs: Annotated[int, Option(help="Passes over the pairs.")] = options.RECIPE.epochs,
    learning_rate: Annotated[float | None, Option(help="By default 0.001, or for both sides 0.0001.")] = None,
    minutes: Annotated[float, Option(help="Stop the steps after so long.")] = options.RECIPE.minutes,
    questions: Annotated[Path | None, Option(help="Your own questions, to validate on and never train on.")] = None,
    adopt: Annotated[bool, Option(help="Use the result if the search wins with it.")] = True,
    track: Annotated[Path | None, Option(help="Log the run with MLflow, in this folder.")] = None,
    llm: options.LlmQuestionsOption = False,
    model: options.ModelOption = options.DEFAULTS.model,
    base_url: options.BaseUrlOption = None,
    bedrock: options.BedrockOption = False,
    max_cost: options.MaxCostOption = options.DEFAULTS.max_cost,
    batch: options.BatchOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Teach the embedder how this library is asked about."""
    settings = {"sides": sides, "loss": loss, "epochs": epochs, "learning_rate": learning_rate, "minutes": minutes}
    recipe = options.recipe(mix, negatives, writer, size=size, seed=seed, **settings)
    claude = options.claude_if(llm, model=model, base_url=base_url, bedrock=bedrock, max_cost=max_cost, batch=batch)
    with progress_bar() as (_, progress), kg.open(store) as library:
        result = library.train(
            output, recipe, train_on=train_on, base=base, questions=questions, adopt=adopt, track=track, claude=claude,
            announce=warn, progress=progress,
        )  # fmt: skip
    if as_json:
        return print_json(result)
    mixed = ", ".join(f"{kind} {share:.0%}" for kind, share in result.mix.items())
    say(f"Wrote {result.output} in {result.seconds:.0f} s: {result.steps} steps on {result.pairs:,} pairs ({mixed}).")
    rows = [(name, change.before, change.after, change.gain) for name, change in result.table.items()]
    if rows:
        print_table([f"{result.questions:,} questions, the full search", "before", "after", "gain"], rows)
    if result.adopted:
        say("The library now uses this model. To undo that: kg embed --back")
    else:
        say(f"The library is unchanged: {result.objection or 'the model won, but --no-adopt was given'}.")
        say(f"To use the model all the same: kg embed {output}")
    if result.steps < result.planned_steps:
        further = "" if result.adopted or result.sides == "query" else " Run the same command to go on."
        warn(f"The time ran out after {result.steps} of {result.planned_steps} steps.{further}")
