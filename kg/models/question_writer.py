"""Questions about passages, from a small local sequence-to-sequence model."""

import itertools
from collections.abc import Iterator

from kg.errors import ModelError
from kg.models.runtime import has_bfloat16

_BATCH, _EACH = 48, 2


def write_questions(name: str, passages: list[str]) -> Iterator[dict[str, list[str]]]:
    """The questions for one batch of passages after another."""
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    in_bfloat16 = torch.cuda.is_bf16_supported() if device == "cuda" else has_bfloat16()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, dtype="bfloat16" if in_bfloat16 else "float32")
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        advice = "Check its name, and the network if this is its first use; or give --writer none."
        raise ModelError(f"The model {name} could not be loaded: {cause}. {advice}") from error
    model.to(device)
    for batch in itertools.batched(sorted(passages, key=lambda text: (len(text), text)), _BATCH):
        prompts = [f"Generate a question about this passage: {text}" for text in batch]
        tokens = tokenizer(prompts, return_tensors="pt", padding=True, truncation=True, max_length=256).to(device)
        with torch.inference_mode(), torch.random.fork_rng():
            torch.manual_seed(0)
            written = model.generate(
                **tokens, max_new_tokens=24, do_sample=True, top_k=10, temperature=0.8, num_return_sequences=_EACH
            )
        questions = tokenizer.batch_decode(written, skip_special_tokens=True)
        yield dict(zip(batch, map(list, itertools.batched(questions, _EACH)), strict=True))
