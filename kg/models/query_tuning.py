"""Train an adapter that moves each question towards the stored vectors of its answer."""

import functools
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from sentence_transformers import SentenceTransformer

from kg.models.adapter import Adapter
from kg.models.cache import Export
from kg.models.runtime import has_bfloat16

RANK = 24
_BATCH, _MOST_TOKENS, _TEMPERATURE = 48, 64, 0.02
# A passage that is this like an answer may say the same, so it is no rival of that answer.
_RESTATEMENT_COSINE = 0.965


class Example(NamedTuple):
    question: str
    # The rows, among the vectors, of the passages that answer it.
    rows: Sequence[int]


@dataclass(frozen=True, slots=True)
class Schedule:
    epochs: int = 2
    learning_rate: float = 1e-3
    seed: int = 0
    seconds: float = float("inf")


def tune_queries(
    export: Export, examples: list[Example], vectors: np.ndarray, schedule: Schedule, start: Adapter | None,
    on_step: Callable[[int, int, float], None],
) -> Adapter:  # fmt: skip
    """`on_step` is given the steps done, the steps planned and the last loss. A GPU is used if there is one."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.manual_seed(schedule.seed)
    # On a CPU, the backward pass of fused attention is several times slower than the plain one.
    model = SentenceTransformer(export.name, model_kwargs={"dtype": torch.float32, "attn_implementation": "eager"})
    model.requires_grad_(False).eval()
    in_bfloat16 = torch.cuda.is_bf16_supported() if torch.cuda.is_available() else has_bfloat16()
    matrices = _attach(model[0].auto_model, start, in_bfloat16)
    texts = [export.query_prompt + example.question for example in examples]
    tokens = model.tokenizer(texts, truncation=True, max_length=_MOST_TOKENS)["input_ids"]
    batches = _batches([len(own) for own in tokens], schedule)
    optimizer = torch.optim.AdamW(matrices.values(), schedule.learning_rate, weight_decay=0.05, fused=True)
    rates = transformers.get_linear_schedule_with_warmup(optimizer, len(batches) // 15, len(batches))
    passages, deadline = torch.tensor(vectors, device=model.device), time.monotonic() + schedule.seconds
    for step, batch in enumerate(batches, 1):
        features = model.tokenizer.pad({"input_ids": [tokens[at] for at in batch]}, return_tensors="pt")
        with torch.autocast(model.device.type, torch.bfloat16, enabled=in_bfloat16):
            asked = model(dict(features.to(model.device)))["sentence_embedding"]
        loss = _loss(torch.nn.functional.normalize(asked.float()), passages, [examples[at].rows for at in batch])
        loss.backward()
        torch.nn.utils.clip_grad_norm_(matrices.values(), 1.0)
        for finish in (optimizer.step, optimizer.zero_grad, rates.step):
            finish()
        on_step(step, len(batches), loss.item())
        if time.monotonic() > deadline:
            break
    name = export.identity if Path(export.name).is_absolute() else export.name
    return Adapter(name, {name: matrix.detach().cpu().numpy() for name, matrix in matrices.items()})


def _attach(encoder: Any, start: Adapter | None, in_bfloat16: bool) -> dict[str, Any]:
    """Give each linear layer its two matrices. Without `start`, they begin by changing nothing."""
    matrices = {}
    for name, layer in encoder.named_modules():
        if isinstance(layer, torch.nn.Linear) and not name.startswith("pooler"):
            down = torch.randn(layer.in_features, RANK) / (3 * layer.in_features) ** 0.5
            for part, first in (("down", down), ("up", torch.zeros(RANK, layer.out_features))):
                values = torch.tensor(start.matrices[f"{name}:{part}"]) if start else first
                matrices[f"{name}:{part}"] = torch.nn.Parameter(values.to(layer.weight.device))
            layer.register_forward_hook(functools.partial(_adapted, matrices[f"{name}:down"], matrices[f"{name}:up"]))
            # Converted once here, and not in every step.
            layer.to(torch.bfloat16 if in_bfloat16 else torch.float32)
    return matrices


def _adapted(down: Any, up: Any, _: Any, inputs: Any, output: Any) -> Any:
    return output + inputs[0] @ down @ up


def _batches(lengths: list[int], schedule: Schedule) -> list[list[int]]:
    """Each holds questions of like length, since padding would be half of the work."""
    chance, batches = random.Random(schedule.seed), []
    for _ in range(schedule.epochs):
        order = sorted(range(len(lengths)), key=lambda at: lengths[at] + 2 * chance.random())
        own = [order[at : at + _BATCH] for at in range(0, len(order), _BATCH)]
        batches += chance.sample(own, len(own))
    return batches


def _loss(asked: Any, passages: Any, answers: list[Sequence[int]]) -> Any:
    """Softmax over every passage of the library."""
    logits = asked @ passages.T / _TEMPERATURE
    is_answer = torch.zeros_like(logits, dtype=torch.bool)
    for at, rows in enumerate(answers):
        is_answer[at, list(rows)] = True
    restates = passages[[rows[0] for rows in answers]] @ passages.T > _RESTATEMENT_COSINE
    everything = logits.masked_fill(restates & ~is_answer, -torch.inf).logsumexp(1)
    return (everything - logits.masked_fill(~is_answer, -torch.inf).logsumexp(1)).mean()
