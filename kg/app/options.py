"""The options that the commands share."""

import os
from typing import Annotated, Any

import typer

from kg.errors import QueryError
from kg.models.claude_settings import Claude
from kg.training.settings import MIXES, NEGATIVE_KINDS, Recipe

StoreOption = Annotated[str, typer.Option("--store", envvar="KG_STORE", help="A folder, or falkor://host:6379/name.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]

_CLAUDE = "Claude"
ModelOption = Annotated[
    str, typer.Option("--model", envvar="KG_MODEL", help="The model to ask.", rich_help_panel=_CLAUDE)
]
BaseUrlOption = Annotated[
    str | None,
    typer.Option(
        "--base-url", help="A server that speaks the Messages API. Its key is KG_API_KEY.", rich_help_panel=_CLAUDE
    ),
]
BedrockOption = Annotated[bool, typer.Option("--bedrock", help="Go through Amazon Bedrock.", rich_help_panel=_CLAUDE)]
MaxCostOption = Annotated[
    float, typer.Option("--max-cost", help="The most to spend, in dollars.", rich_help_panel=_CLAUDE)
]
DryRunOption = Annotated[
    bool, typer.Option("--dry-run", help="Show Claude's estimate, and send nothing.", rich_help_panel=_CLAUDE)
]
BatchOption = Annotated[
    bool, typer.Option("--batch", help="Use Message Batches: half the price, slower.", rich_help_panel=_CLAUDE)
]
JobOption = Annotated[
    list[str] | None,
    typer.Option(
        "--job",
        help="references, contexts, concepts, summaries or questions. By default, all.",
        rich_help_panel=_CLAUDE,
    ),
]
ConfidenceOption = Annotated[
    float, typer.Option("--min-confidence", help="Ask about references less sure than this.", rich_help_panel=_CLAUDE)
]
WhereOption = Annotated[
    list[str] | None, typer.Option("--where", "-w", help="KEY=VALUE, such as doc_id=W-2 or year=2021.")
]
PasswordOption = Annotated[str | None, typer.Option("--password", envvar="KG_PASSWORD", help="For locked PDFs.")]
QuestionsArgument = Annotated[str, typer.Argument(help="A JSON Lines file of questions, or a BEIR folder.")]
BudgetOption = Annotated[int, typer.Option("--budget", help="Evidence counts as found within so many words.")]

MixOption = Annotated[
    list[str] | None, typer.Option("--mix", help=f"One of {', '.join(MIXES)}; or KIND=SHARE, for each kind wanted.")
]
NegativesOption = Annotated[
    list[str] | None, typer.Option("--negatives", help=f"Any of {', '.join(NEGATIVE_KINDS)}; or none.")
]
WriterOption = Annotated[str, typer.Option("--writer", help="The local model that writes questions, or none.")]
SizeOption = Annotated[int, typer.Option("--size", help="The most pairs.")]
SeedOption = Annotated[int, typer.Option("--seed", help="The same seed gives the same result.")]
QuestionsByClaudeOption = Annotated[
    bool, typer.Option("--llm", help="Send the passages to Claude, to write the questions.", rich_help_panel=_CLAUDE)
]

RECIPE = Recipe()
DEFAULTS = Claude()
DEFAULT_STORE = ".kg"
ALL_EDITIONS = "add --where revision=all"


def pairs(option: str, items: list[str] | None) -> dict[str, str | list[str]]:
    """Repeated KEY=VALUE options as a dictionary. A key that is repeated gets a list."""
    values: dict[str, list[str]] = {}
    for item in items or []:
        key, equals, value = item.partition("=")
        if not key.strip() or not equals:
            raise QueryError(f"{option} {item!r} is not a pair; write it as KEY=VALUE.")
        values.setdefault(key.strip(), []).append(value.strip())
    return {key: found[0] if len(found) == 1 else found for key, found in values.items()}


def recipe(mix: list[str] | None, negatives: list[str] | None, writer: str, **settings: Any) -> Recipe:
    mix, negatives = ([part.strip() for item in given or [] for part in item.split(",")] for given in (mix, negatives))
    if len(mix) == 1 and "=" not in mix[0]:
        settings["mix"] = mix[0]
    elif mix:
        try:
            settings["mix"] = {kind: float(str(share).removesuffix("%")) for kind, share in pairs("--mix", mix).items()}
        except ValueError:
            raise QueryError("--mix needs one number for each kind; write it as question=60,parent=40.") from None
    if negatives:
        settings["negatives"] = [] if negatives == ["none"] else negatives
    return Recipe(writer=None if writer == "none" else writer, **settings)


def claude(**settings: Any) -> Claude:
    """KG_API_KEY is the key of the server that --base-url names, so no other server gets it."""
    return Claude(api_key=os.environ.get("KG_API_KEY") if settings.get("base_url") else None, **settings)


def claude_if(llm: bool, **settings: Any) -> Claude | None:
    if not llm and any(settings.get(name) for name in ("base_url", "bedrock", "batch")):
        raise QueryError("--batch, --base-url and --bedrock are for Claude; add --llm.")
    return claude(**settings) if llm else None
