"""Export a sentence-transformers model to ONNX, and test which precisions keep its output.

Run as a program, by kg.models.cache: `python -m kg.models.export NAME JOB FOLDER`.
"""

import hashlib
import json
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import sentence_transformers
import torch

from kg.models.cache import Export
from kg.models.runtime import Runtime, has_bfloat16

_PROBES = [
    "What is in total ordinary dividends?",
    "Enter the amount from line 7. If it is zero or less, enter -0- and skip to Part III.",
    "The encoder maps a sequence of symbols to continuous representations, which the decoder then reads. " * 12,
    "def fee(gas): return gas * price",
    "Apples and pears ripen in autumn, and keep through winter in a cool cellar.",
]
_LEAST_COSINE = 0.998
_GREATEST_ERROR = 0.25
# The E5 family is trained with these prefixes, but its folders do not declare them.
_E5_PROMPTS = {"query": "query: ", "document": "passage: "}


class _Graph(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any, inputs: list[str], job: str) -> None:
        super().__init__()
        self.model, self.inputs, self.job = model, inputs, job

    def forward(self, *tensors: torch.Tensor) -> Any:
        features = dict(zip(self.inputs, tensors, strict=True))
        if self.job == "embed":
            return self.model(features)["sentence_embedding"]
        return self.model.model(**features).logits


def export_model(name: str, job: str, folder: Path) -> None:
    loader = sentence_transformers.SentenceTransformer if job == "embed" else sentence_transformers.CrossEncoder
    model: Any = loader(name, device="cpu", model_kwargs={"dtype": torch.float32})
    probes: list[Any] = _PROBES if job == "embed" else [(_PROBES[0], text) for text in _PROBES]
    batch = model.tokenizer(probes, padding=True, truncation=True, max_length=model.max_seq_length, return_tensors="pt")
    inputs = list(batch)
    graph = _Graph(model, inputs, job).eval()
    with torch.no_grad():
        expected = graph(*batch.values()).numpy()
    if job == "embed":
        _skip_unread_tokens(model)
    axes = {key: {0: "batch", 1: "tokens"} for key in inputs}
    torch.onnx.export(
        graph, tuple(batch.values()), folder / "float32.onnx", input_names=inputs, dynamic_axes=axes, dynamo=False
    )
    # The export drops any input that the model ignores.
    inputs = [node.name for node in onnx.load(folder / "float32.onnx").graph.input]
    _quantize(folder, reduce_range=False)
    model.tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))

    prompts = {role: text for role, text in (model.prompts or {}).items() if text}
    prompts = prompts or (_E5_PROMPTS if "e5-" in Path(name).name else {})
    labels = model.model.config.id2label if job == "score" else {}
    export = Export(
        folder, name, _digest(model), expected.shape[1], model.max_seq_length, inputs,
        model.tokenizer.pad_token_id or 0,
        prompts.get("query", ""), prompts.get("document") or prompts.get("passage", ""),
        [labels[index].lower() for index in sorted(labels)], [],
    )  # fmt: skip

    def keeps_output(precision: str) -> bool:
        return _keeps_output(Runtime(replace(export, precisions=[precision])), probes, expected, job)

    candidates = ["float32", "int8", "bfloat16"] if has_bfloat16() else ["float32", "int8"]
    passed = [precision for precision in candidates if keeps_output(precision)]
    if "int8" not in passed:
        # Without VNNI, an x86 processor's sums of 8-bit products overflow. Those of 7-bit weights do not.
        _quantize(folder, reduce_range=True)
        if keeps_output("int8"):
            passed.append("int8")
    if "float32" not in passed:
        raise RuntimeError("its ONNX export does not reproduce it")
    facts = {key: value for key, value in asdict(replace(export, precisions=passed)).items() if key != "folder"}
    (folder / "export.json").write_text(json.dumps(facts, indent=1))


def _skip_unread_tokens(model: Any) -> None:
    """Where only the first token is pooled, the last layer's feed-forward part need not run on the others."""
    pooled = [module.pooling_mode for module in model.children() if hasattr(module, "pooling_mode")]
    layers = getattr(getattr(model[0], "auto_model", None), "layers", None)
    if pooled == ["cls"] and layers and hasattr(layers[-1], "mlp"):
        layers[-1].mlp.register_forward_pre_hook(lambda _, inputs: (inputs[0][:, :1],))


def _quantize(folder: Path, *, reduce_range: bool) -> None:
    """Quantise all but the feed-forward outputs, whose inputs hold the outliers that int8 cannot."""
    from onnxruntime.quantization import QuantType, quantize_dynamic

    graph = onnx.load(folder / "float32.onnx").graph
    matrices = [tensor for tensor in graph.initializer if len(tensor.dims) == 2]
    narrowing = {matrix.name for matrix in matrices if matrix.dims[0] > matrix.dims[1]}
    quantize_dynamic(
        folder / "float32.onnx",
        folder / "int8.onnx",
        per_channel=True,
        reduce_range=reduce_range,
        weight_type=QuantType.QInt8,
        op_types_to_quantize=["MatMul"],
        nodes_to_exclude=[node.name for node in graph.node if narrowing.intersection(node.input)],
    )


def _keeps_output(runtime: Runtime, probes: list[Any], expected: np.ndarray, job: str) -> bool:
    """The probes run at other lengths than they were traced at, which tests the export's shapes too."""
    actual = np.concatenate([runtime.run(runtime.encode([probe], truncate=True), bulk=True) for probe in probes])
    if job == "score":
        return bool(np.abs(actual - expected).max() < _GREATEST_ERROR)
    cosines = (actual * expected).sum(axis=1) / np.linalg.norm(actual, axis=1) / np.linalg.norm(expected, axis=1)
    return bool(cosines.min() > _LEAST_COSINE)


def _digest(model: Any) -> str:
    digest = hashlib.sha256()
    for tensor in model.state_dict().values():
        digest.update(tensor.contiguous().numpy().tobytes())
    # The same weights under another pooling are another model.
    poolings = [module.get_config_dict() for module in list(model.children())[1:] if hasattr(module, "pooling_mode")]
    digest.update(repr(poolings).encode())
    return digest.hexdigest()[:16]


if __name__ == "__main__":
    try:
        export_model(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
    except Exception as error:
        print(f"\n{(str(error).strip() or repr(error)).splitlines()[0]}")
        sys.exit(1)
