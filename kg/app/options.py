"""The options that the commands share."""

import functools
import os
from typing import Annotated, Any

from typer import Argument, Option

from kg.errors import QueryError
from kg.models.claude_settings import Claude
from kg.training.settings import MIXES, NEGATIVE_KINDS, Recipe

StoreOption = Annotated[str, Option("--store", envvar="KG_STORE", help="A folder, or falkor://host:6379/name.")]
JsonOption = Annotated[bool, Option("--json", help="Print the result as JSON.")]

_for_claude = functools.partial(Option, rich_help_panel="Claude")
_BASE_URL_HELP = "A server that speaks the Messages API. Its key is KG_API_KEY."
_JOB_HELP = "references, contexts, concepts, summaries or questions. By default, all."
ModelOption = Annotated[str, _for_claude("--model", envvar="KG_MODEL", help="The model to ask.")]
BaseUrlOption = Annotated[str | None, _for_claude("--base-url", help=_BASE_URL_HELP)]
BedrockOption = Annotated[bool, _for_claude("--bedrock", help="Go through Amazon Bedrock.")]
MaxCostOption = Annotated[float, _for_claude("--max-cost", help="The most to spend, in dollars.")]
DryRunOption = Annotated[bool, _for_claude("--dry-run", help="Show Claude's estimate, and send nothing.")]
BatchOption = Annotated[bool, _for_claude("--batch", help="Use Message Batches: half the price, slower.")]
JobOption = Annotated[list[str] | None, _for_claude("--job", help=_JOB_HELP)]
ConfidenceOption = Annotated[float, _for_claude("--min-confidence", help="Ask about references less sure than this.")]
LlmJobsOption = Annotated[bool, _for_claude("--llm", help="Then send the library's text to Claude for its jobs.")]
RewriteOption = Annotated[bool, _for_claude(help="Have Claude reword the question for the search.")]
LlmQuestionsOption = Annotated[bool, _for_claude("--llm", help="Send the passages to Claude, to write the questions.")]

WhereOption = Annotated[list[str] | None, Option("--where", "-w", help="KEY=VALUE, such as doc_id=W-2 or year=2021.")]
PasswordOption = Annotated[str | None, Option("--password", envvar="KG_PASSWORD", help="For locked PDFs.")]
QuestionsArgument = Annotated[str, Argument(help="A JSON Lines file of questions, or a BEIR folder.")]
BudgetOption = Annotated[int, Option("--budget", help="Evidence counts as found within so many words.")]

_MIX_HELP = f"One of {', '.join(MIXES)}; or KIND=SHARE, for each kind wanted."
MixOption = Annotated[list[str] | None, Option("--mix", help=_MIX_HELP)]
NegativesOption = Annotated[
    list[str] | None, Option("--negatives", help=f"Any of {', '.join(NEGATIVE_KINDS)}; or none.")
]
WriterOption = Annotated[str, Option("--writer", help="The local model that writes questions, or none.")]
SizeOption = Annotated[int, Option("--size", help="The most pairs.")]
SeedOption = Annotated[int, Option("--seed", help="The same seed gives the same result.")]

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


def claude_if(llm: bool, switch: str = "--llm", **settings: Any) -> Claude | None:
    if not llm and any(settings.get(name) for name in ("base_url", "bedrock", "batch")):
        raise QueryError(f"--batch, --base-url and --bedrock are for Claude; add {switch}.")
    return claude(**settings) if llm else None
