"""A low-rank adapter for the query side of an embedder (Hu and others, "LoRA", 2021). Stored vectors do not change.

Each linear layer's output gains `input @ down @ up`. The matrices are inputs of the graph, so one graph runs them all.
"""

import functools
import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from kg.models.cache import Export

# Its name in a folder that `kg train` writes.
ADAPTER_FILE = "query_adapter.npz"


@dataclass(frozen=True, eq=False)
class Adapter:
    # The name of the model that it fits. For one from a folder, which may move, it is the digest of its weights.
    model: str
    # For a layer "layers.0.attn.Wo", there are "layers.0.attn.Wo:down" and "layers.0.attn.Wo:up".
    matrices: dict[str, np.ndarray]

    def fits(self, export: Export) -> bool:
        return self.model in (export.name, export.identity)

    def to_bytes(self) -> bytes:
        halves = {name: matrix.astype(np.float16) for name, matrix in self.matrices.items()}
        np.savez(data := io.BytesIO(), allow_pickle=False, model=self.model, **halves)
        return data.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with np.load(io.BytesIO(data)) as saved:
            return cls(str(saved["model"]), {name: saved[name].astype(np.float32) for name in saved if ":" in name})


@functools.lru_cache(16)
def load_adapter(path: Path) -> Adapter:
    return Adapter.from_bytes(path.read_bytes())


def adaptable_graph(export: Export) -> Path | bytes:
    """The graph that queries run on, with an adapter's inputs. It is made once, and kept if the cache is writable."""
    path = export.folder.with_name(f"{export.folder.name}.adaptable.onnx")
    if path.exists():
        return path
    data, draft = _with_adapter_inputs(export), path.with_suffix(f".{os.getpid()}")
    try:
        draft.write_bytes(data)
        return draft.replace(path)
    except OSError:
        return data


def _with_adapter_inputs(export: Export) -> bytes:
    import onnx
    from onnx.helper import make_node, make_tensor_value_info

    # Quantising keeps the names of each layer's input and output, and hides which nodes were layers.
    plain = onnx.load(export.folder / "float32.onnx").graph
    shapes = {tensor.name: tensor.dims for tensor in plain.initializer}
    layers = {node.output[0]: node for node in plain.node if node.op_type == "MatMul" and node.input[1] in shapes}
    model = onnx.load(export.query_graph)
    nodes = []
    for node in model.graph.node:
        nodes.append(node)
        if (layer := layers.get(output := node.output[0])) and (name := _layer_name(layer.name)):
            node.output[0], (inner, outer) = f"{output}/plain", shapes[layer.input[1]]
            model.graph.input.append(make_tensor_value_info(f"{name}:down", onnx.TensorProto.FLOAT, [inner, "rank"]))
            model.graph.input.append(make_tensor_value_info(f"{name}:up", onnx.TensorProto.FLOAT, ["rank", outer]))
            nodes.append(make_node("MatMul", [layer.input[0], f"{name}:down"], [f"{output}/low"]))
            nodes.append(make_node("MatMul", [f"{output}/low", f"{name}:up"], [f"{output}/change"]))
            nodes.append(make_node("Add", [node.output[0], f"{output}/change"], [output]))
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    return bytes(model.SerializeToString())


def _layer_name(node: str) -> str:
    """The name that torch has for a layer of the transformer, or "" for one after it.

    >>> _layer_name("/model/model.0/layers.3/attn/Wo/MatMul"), _layer_name("/model/model.2/linear/MatMul")
    ('layers.3.attn.Wo', '')
    """
    return node.partition("/model.0/")[2].removesuffix("/MatMul").replace("/", ".")
