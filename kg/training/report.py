"""What a training run did: as data, as a model card, and in MLflow."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from kg.errors import require_extra
from kg.training.settings import Recipe, Sides
from kg.training.validation import Comparison

RECORD = "training.json"
_FRONT_MATTER = (
    "---\nlibrary_name: sentence-transformers\npipeline_tag: sentence-similarity\n"
    "tags:\n- sentence-transformers\n- kg\n---\n\n"
)
_USE_OF_A_MODEL = (
    '```python\nfrom sentence_transformers import SentenceTransformer\n\nmodel = SentenceTransformer("FOLDER")\n'
    'model.similarity(model.encode_query(["a question"]), model.encode_document(["a passage"]))\n```'
)
_USE_OF_AN_ADAPTER = "`kg embed FOLDER` gives it to any library that has this embedder."


@dataclass(slots=True)
class Training:
    output: Path
    base: str
    sides: Sides
    pairs: int = 0
    mix: dict[str, float] = field(default_factory=dict)
    dropped_questions: int = 0
    planned_steps: int = 0
    steps: int = 0
    losses: dict[int, float] = field(default_factory=dict, repr=False)
    questions: int = 0
    table: dict[str, Comparison] = field(default_factory=dict)
    # Why the model has not won on validation. Empty if it has.
    objection: str = ""
    adopted: bool = False
    seconds: float = 0.0

    def __str__(self) -> str:
        rows = [f"| {name} | {c.before} | {c.after} | {c.gain} |" for name, c in self.table.items()]
        return "\n".join(["| The full search | Before | After | Gain |", "|---|---|---|---|", *rows])


def write_card(training: Training, recipe: Recipe, folder: Path) -> None:
    """It quotes no document, and names no path."""
    mix = ", ".join(f"{kind} {share:.0%}" for kind, share in training.mix.items())
    is_whole = training.sides == "both"
    (folder / "README.md").write_text(
        f"{_FRONT_MATTER if is_whole else ''}"
        f"# {training.base}, {'fine-tuned on' if is_whole else 'with a query adapter for'} one library\n\n"
        f"`kg train` made this model from {training.pairs:,} pairs ({mix}), in {training.steps} of "
        f"{training.planned_steps} steps, with {recipe.loss} loss and seed {recipe.seed}. "
        "The base model's licence applies. A model can reveal some of the text that it was trained on, "
        f"so share it as you would the documents.\n\n{_USE_OF_A_MODEL if is_whole else _USE_OF_AN_ADAPTER}\n\n"
        f"## Validation\n\nMeans over {training.questions:,} questions that were not trained on, "
        f"with 95% intervals.\n\n{training}\n",
        encoding="utf-8",
    )
    facts = {key: value for key, value in asdict(training).items() if key not in ("output", "adopted", "seconds")}
    (folder / RECORD).write_text(json.dumps(facts | {"recipe": _settings(recipe)}, indent=1))


def track(training: Training, recipe: Recipe, folder: Path) -> None:
    """The address is given outright, so that MLFLOW_TRACKING_URI cannot send the run elsewhere."""
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    mlflow = require_extra("mlflow", "mlflow")
    folder.mkdir(parents=True, exist_ok=True)
    client = mlflow.MlflowClient(*[f"sqlite:///{folder.resolve() / 'mlflow.db'}"] * 2)
    known = client.get_experiment_by_name("kg")
    experiment = known.experiment_id if known else client.create_experiment("kg", (folder / "files").resolve().as_uri())
    run = client.create_run(experiment).info.run_id
    for name, value in (_settings(recipe) | {"base": training.base, "pairs": training.pairs}).items():
        client.log_param(run, name, value)
    for step, loss in training.losses.items():
        client.log_metric(run, "loss", loss, step=step)
    for name, change in training.table.items():
        for side in ("before", "after"):
            client.log_metric(run, f"{name.replace('@', '_at_')}_{side}", getattr(change, side).mean)
    client.log_artifact(run, str(training.output / "README.md"))
    client.set_terminated(run)


def _settings(recipe: Recipe) -> dict[str, object]:
    settings = {name: value for name, value in vars(recipe).items() if name != "shares"}
    return settings | {"mix": recipe.shares, "negatives": sorted(recipe.negatives)}
