"""Fine-tune an embedder with sentence-transformers' trainer, on batches that say which passages are rivals."""

import contextlib
import functools
import io
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import datasets
import torch
import transformers
from sentence_transformers import SentenceTransformer, SentenceTransformerTrainer, SentenceTransformerTrainingArguments

from kg.models.cache import Export
from kg.models.runtime import batched_by_length, has_bfloat16

SCALE, MARGIN = 50.0, 0.05
# The result is this share of the trained weights and the rest of the base's, which keeps what the base knew
# (Wortsman and others, "Robust fine-tuning of zero-shot models", 2022).
TRAINED_SHARE = 0.4
TRAINED_LAYERS = 6
_MOST_TOKENS = 256
_SECONDS_BETWEEN_CHECKPOINTS = 120


@dataclass(frozen=True, slots=True)
class Batch:
    anchors: list[str]
    is_question: list[bool]
    weights: list[float]
    passages: list[str]
    # For each anchor: the place of its positive, and whether each passage may be set against it.
    positives: list[int]
    rivals: list[list[bool]]


@dataclass(frozen=True, slots=True)
class TrainingRun:
    loss: str
    learning_rate: float
    seed: int
    seconds: float
    checkpoints: Path
    # Called with the steps done and the last one's loss.
    on_step: Callable[[int, float], None]


def finetune(base: Export, batches: list[Batch], run: TrainingRun, output: Path) -> int:
    """Go on from the last checkpoint, save the model, and return the steps done. A GPU is used if there is one."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    datasets.disable_progress_bars()
    on_gpu = torch.cuda.is_available()
    # On a CPU, the backward pass of fused attention is several times slower than the plain one.
    attention = {} if on_gpu else {"attn_implementation": "eager"}
    model = SentenceTransformer(base.name, model_kwargs={"dtype": torch.float32, **attention})
    original = {name: weights.clone().cpu() for name, weights in model.state_dict().items()}
    _freeze_lower_part(model[0].auto_model)
    in_bfloat16 = torch.cuda.is_bf16_supported() if on_gpu else has_bfloat16()
    arguments = SentenceTransformerTrainingArguments(
        run.checkpoints, per_device_train_batch_size=1, num_train_epochs=1, learning_rate=run.learning_rate,
        warmup_steps=len(batches) // 10, seed=run.seed, use_cpu=not on_gpu, save_strategy="no", save_total_limit=1,
        report_to="none", disable_tqdm=True, logging_steps=1, dataloader_pin_memory=False,
    )  # fmt: skip
    # A batch is one row, so it cannot be shared between GPUs.
    arguments._n_gpu = min(arguments.n_gpu, 1)
    trainer = _Trainer(
        model, arguments, datasets.Dataset.from_dict({"batch": range(len(batches))}),
        loss=_Loss(model, base, batches, run.loss, in_bfloat16), data_collator=_Collator(), callbacks=[_Watch(run)],
    )  # fmt: skip
    trainer.remove_callback(transformers.PrinterCallback)
    run.checkpoints.mkdir(parents=True, exist_ok=True)
    with contextlib.redirect_stdout(io.StringIO()):
        trainer.train(resume_from_checkpoint=_last_whole(run.checkpoints))
    trained = model.cpu().state_dict()
    blend = {name: original[name].lerp(w, TRAINED_SHARE) for name, w in trained.items() if w.is_floating_point()}
    model.load_state_dict(trained | blend)
    model.prompts = {"query": base.query_prompt, "document": base.document_prompt}
    model.save(str(output), create_model_card=False)
    # safetensors writes for its owner alone, unlike the files beside it.
    for weights in output.glob("*.safetensors"):
        shutil.copymode(output / "modules.json", weights)
    return int(trainer.state.global_step)


def _freeze_lower_part(encoder: Any) -> None:
    """The backward pass then stops part of the way down, which saves time and memory."""
    stacks = [part for part in encoder.modules() if isinstance(part, torch.nn.ModuleList)]
    layers: Any = max(stacks, key=len, default=[])
    encoder.requires_grad_(not layers)
    for layer in layers[-TRAINED_LAYERS:]:
        layer.requires_grad_(True)


def _last_whole(folder: Path) -> str | None:
    """The state is written last, so a checkpoint without it was cut short."""
    states = sorted(folder.glob("*/trainer_state.json"), key=lambda path: int(path.parent.name.partition("-")[2]))
    return str(states[-1].parent) if states else None


class _Collator:
    valid_label_columns = ("batch",)

    def __call__(self, rows: list[dict[str, int]]) -> dict[str, Any]:
        return {"label": torch.tensor([rows[0]["batch"]])}


class _Trainer(SentenceTransformerTrainer):  # type: ignore[misc]
    def add_model_card_callback(self, default_args_dict: dict[str, Any]) -> None:
        """The usual card quotes the training text, and asks the hub about the base model."""


class _Watch(transformers.TrainerCallback):
    def __init__(self, run: TrainingRun) -> None:
        self._run = run
        self._started = self._saved = time.monotonic()

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        now = time.monotonic()
        if state.global_step < state.max_steps:
            control.should_training_stop = now - self._started > self._run.seconds
            if control.should_training_stop or now - self._saved > _SECONDS_BETWEEN_CHECKPOINTS:
                control.should_save, self._saved = True, now

    def on_log(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        if "loss" in (logs := given["logs"]):
            self._run.on_step(state.global_step, float(logs["loss"]))


class _Loss(torch.nn.Module):  # type: ignore[misc]
    """InfoNCE over the batch's passages, or a triplet margin against the hardest of them."""

    def __init__(self, model: Any, base: Export, batches: list[Batch], kind: str, in_bfloat16: bool) -> None:
        super().__init__()
        self.model, self._base, self._batches, self._kind = model, base, batches, kind
        self._in_bfloat16 = in_bfloat16

    def forward(self, _: Any, label: Any) -> Any:
        batch, base = self._batches[int(label)], self._base
        prompts = [base.query_prompt if is_question else base.document_prompt for is_question in batch.is_question]
        anchors = [prompt + text for prompt, text in zip(prompts, batch.anchors, strict=True)]
        with torch.autocast(self.model.device.type, torch.bfloat16, enabled=self._in_bfloat16):
            vectors = self._embed([*anchors, *(base.document_prompt + text for text in batch.passages)])
        cosines = vectors[: len(anchors)] @ vectors[len(anchors) :].T
        tensor = functools.partial(torch.tensor, device=cosines.device)
        positives, rivals, weights = tensor(batch.positives), tensor(batch.rivals), tensor(batch.weights)
        gaps = (cosines - cosines.gather(1, positives[:, None])).masked_fill(~rivals, -2.0)
        if self._kind == "triplet":
            losses = (gaps.max(dim=1).values + MARGIN).relu()
        else:
            losses = torch.nn.functional.softplus((SCALE * gaps).logsumexp(dim=1))
        return (weights * losses).sum() / weights.sum()

    def _embed(self, texts: list[str]) -> Any:
        """Each text once, among others of its length, since padding would be most of the work."""
        distinct, tokenizer = list(dict.fromkeys(texts)), self.model.tokenizer
        ids = tokenizer(distinct, truncation=True, max_length=min(_MOST_TOKENS, self._base.max_tokens))["input_ids"]
        vectors: dict[str, Any] = {}
        for rows in batched_by_length([len(tokens) for tokens in ids], 2048):
            features = tokenizer.pad({"input_ids": [ids[row] for row in rows]}, return_tensors="pt")
            output = self.model(dict(features.to(self.model.device)))["sentence_embedding"]
            vectors.update(zip((distinct[row] for row in rows), output.float(), strict=True))
        return torch.nn.functional.normalize(torch.stack([vectors[text] for text in texts]))
