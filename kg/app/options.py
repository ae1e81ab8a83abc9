"""The options that the commands share."""

from typing import Annotated

import typer

from kg.errors import QueryError
from kg.models.claude_settings import Claude

StoreOption = Annotated[str, typer.Option("--store", envvar="KG_STORE", help="A folder, or falkor://host:6379/name.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]

_CLAUDE = "Claude"
ModelOption = Annotated[
    str, typer.Option("--model", envvar="KG_MODEL", help="The model to ask.", rich_help_panel=_CLAUDE)
]
BaseUrlOption = Annotated[
    str | None, typer.Option("--base-url", help="A server that speaks the Messages API.", rich_help_panel=_CLAUDE)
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
        "--job", help="references, contexts, concepts or summaries. By default, all.", rich_help_panel=_CLAUDE
    ),
]
ConfidenceOption = Annotated[
    float, typer.Option("--min-confidence", help="Ask about references less sure than this.", rich_help_panel=_CLAUDE)
]
WhereOption = Annotated[
    list[str] | None, typer.Option("--where", "-w", help="KEY=VALUE, such as doc_id=W-2 or year=2021.")
]
QuestionsArgument = Annotated[str, typer.Argument(help="A JSON Lines file of questions, or a BEIR folder.")]
BudgetOption = Annotated[int, typer.Option("--budget", help="Evidence counts as found within so many words.")]

DEFAULTS = Claude()
DEFAULT_STORE = ".kg"


def pairs(option: str, items: list[str] | None) -> dict[str, str | list[str]]:
    """Repeated KEY=VALUE options as a dictionary. A key that is repeated gets a list."""
    values: dict[str, list[str]] = {}
    for item in items or []:
        key, equals, value = item.partition("=")
        if not key.strip() or not equals:
            raise QueryError(f"{option} {item!r} is not a pair; write it as KEY=VALUE.")
        values.setdefault(key.strip(), []).append(value.strip())
    return {key: found[0] if len(found) == 1 else found for key, found in values.items()}
