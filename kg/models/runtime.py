"""Run an exported model on the CPU, in batches of like length.

Bulk work runs on OpenVINO in bfloat16 where the processor has it. Queries, and other processors, use ONNX
Runtime in int8, which loads in a fraction of the time.
"""

import contextlib
import functools
import math
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Encoding, Tokenizer

from kg.errors import ModelError
from kg.forking import abandon, reset_after_fork
from kg.models.adapter import Adapter, adaptable_graph
from kg.models.cache import Export

_BATCH_TOKENS = 1024

# Attention takes memory by the square of the length: some tens of megabytes at this one, and gigabytes at 8,192.
_WINDOW_TOKENS = 1024
# Longer text is tokenised in slices, since an encoding takes hundreds of bytes a token.
_SLICE_CHARACTERS = 50_000
# What a forked child must make again.
_WITH_THREADS = ("_threads", "_quick", "_adaptable", "_bulk")

Feed = dict[str, np.ndarray]


def cores() -> int:
    if (allowed := os.environ.get("KG_THREADS", "")).isdecimal() and int(allowed):
        return int(allowed)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Process:
    def __init__(self) -> None:
        self.loading = threading.Lock()
        self.may_use_openvino = True
        reset_after_fork(self)

    def after_fork(self) -> None:
        """OpenVINO has one pool of threads for the whole process, which cannot be started again."""
        self.loading = threading.Lock()
        self.may_use_openvino = "openvino" not in sys.modules


_process = _Process()


@functools.cache
def _openvino() -> Any:
    # Importing the model converter, which kg does not use, would send usage statistics.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    import openvino

    return openvino.Core()


def has_bfloat16() -> bool:
    return _process.may_use_openvino and "BF16" in _openvino().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def load_tokenizer(folder: Path) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def slices(text: str) -> list[str]:
    return [text[at : at + _SLICE_CHARACTERS] for at in range(0, len(text) or 1, _SLICE_CHARACTERS)]


def count_tokens(tokenizer: Tokenizer, text: str) -> int:
    return sum(len(tokenizer.encode_batch_fast([part], add_special_tokens=False)[0]) for part in slices(text))


class Runtime:
    def __init__(self, export: Export) -> None:
        self.export = export
        self.window = min(export.max_tokens, _WINDOW_TOKENS)
        self._local = threading.local()
        # The compiled model, while it holds the buffers of its longest batch.
        self._swollen: list[Any] = []
        reset_after_fork(self)

    def after_fork(self) -> None:
        """The session that runs on one core has no threads of its own, so the child shares it."""
        abandon(self._local, self._swollen, *(vars(self).pop(name, None) for name in _WITH_THREADS))
        self._local, self._swollen = threading.local(), []

    @functools.cached_property
    def tokenizer(self) -> Tokenizer:
        return load_tokenizer(self.export.folder)

    @functools.cached_property
    def _cutting_tokenizer(self) -> Tokenizer:
        tokenizer = load_tokenizer(self.export.folder)
        tokenizer.enable_truncation(self.window)
        return tokenizer

    def encode(self, texts: Sequence[str | tuple[str, str]], *, truncate: bool) -> list[Encoding]:
        return (self._cutting_tokenizer if truncate else self.tokenizer).encode_batch(list(texts))

    def windows(self, text: str, reserved: int = 0) -> list[str]:
        """The text in parts that each fit the model's window, with so many tokens to spare."""
        room = self.window - self.tokenizer.num_special_tokens_to_add(False) - reserved
        # No token is shorter than a byte.
        if len(text.encode(errors="replace")) < room:
            return [text]
        found = []
        for part in slices(text):
            offsets = self.tokenizer.encode(part, add_special_tokens=False).offsets
            size = math.ceil(len(offsets) / math.ceil(len(offsets) / room)) if offsets else room
            starts = [0, *(start for start, _ in offsets[size::size])]
            found += [part[start:end] for start, end in zip(starts, [*starts[1:], len(part)], strict=True)]
        return found

    def run(
        self, encodings: list[Encoding], *, bulk: bool, progress: Callable[[int], None] | None = None,
        adapter: Adapter | None = None,
    ) -> np.ndarray:  # fmt: skip
        """One output row for each encoding, in order."""
        outputs = np.zeros((len(encodings), self.export.dimension), np.float32)
        with _process.loading, self._failures():
            if not bulk and self._swollen:
                # It refuses while another thread is indexing.
                with contextlib.suppress(RuntimeError):
                    self._swollen.pop().release_memory()
            infer, threads = self._adaptable if adapter else self._bulk if bulk else self._quick, self._threads

        def work(rows: list[int]) -> None:
            with self._failures():
                outputs[rows] = infer(
                    self._feed([encodings[row] for row in rows]) | (adapter.matrices if adapter else {})
                )
            if progress:
                progress(len(rows))

        batches = batched_by_length([len(encoding) for encoding in encodings], _BATCH_TOKENS)
        if not bulk or len(batches) == 1:
            for rows in batches:
                work(rows)
        else:
            list(threads.map(work, batches))
        return outputs

    def run_singly(self, encodings: list[Encoding]) -> np.ndarray:
        """Each alone, on all cores. In int8 an output would otherwise depend a little on the rest of its batch."""
        with self._failures():
            infer = self._one_core
            return np.array(list(self._threads.map(lambda encoding: infer(self._feed([encoding]))[0], encodings)))

    @contextlib.contextmanager
    def _failures(self) -> Iterator[None]:
        """The runtimes share no base error."""
        try:
            yield
        except Exception as error:
            cause = (str(error).strip() or type(error).__name__).splitlines()[-1][:300]
            raise ModelError(f"The model {self.export.name} failed ({cause}); check that memory is free.") from error

    @functools.cached_property
    def _one_core(self) -> Callable[[Feed], Any]:
        return self._warmed(self._onnx(threads=1))

    @functools.cached_property
    def _threads(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(cores())

    @functools.cached_property
    def _quick(self) -> Callable[[Feed], Any]:
        return self._onnx(threads=min(cores(), 4))

    @functools.cached_property
    def _adaptable(self) -> Callable[[Feed], Any]:
        return self._onnx(min(cores(), 4), adaptable_graph(self.export))

    @functools.cached_property
    def _bulk(self) -> Callable[[Feed], Any]:
        if "bfloat16" not in self.export.precisions or not has_bfloat16():
            return self._one_core
        settings = {"NUM_STREAMS": cores(), "INFERENCE_PRECISION_HINT": "bf16", "ENABLE_CPU_PINNING": False}
        # Kernels are kept for each shape of batch, and by default grow to gigabytes.
        settings["CPU_RUNTIME_CACHE_CAPACITY"] = "200"
        model = _openvino().compile_model(self.export.folder / "float32.onnx", "CPU", settings)

        def infer(feed: Feed) -> Any:
            if not hasattr(self._local, "request"):
                self._local.request = model.create_infer_request()
            if feed["input_ids"].shape[1] > _WINDOW_TOKENS / 2:
                self._swollen[:] = [model]
            return self._local.request.infer(feed)[0]

        return self._warmed(infer)

    def _warmed(self, infer: Callable[[Feed], Any]) -> Callable[[Feed], Any]:
        """The bindings set NumPy up on first use, and two threads that do so at once can deadlock."""
        infer(self._feed(self.encode(["a"], truncate=False)))
        return infer

    def _onnx(self, threads: int, graph: Path | bytes | None = None) -> Callable[[Feed], Any]:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        options.add_session_config_entry("session.force_spinning_stop", "1")
        session = onnxruntime.InferenceSession(
            graph or self.export.query_graph, options, providers=["CPUExecutionProvider"]
        )
        return lambda feed: session.run(None, feed)[0]

    def _feed(self, encodings: list[Encoding]) -> Feed:
        shape = len(encodings), max(len(encoding) for encoding in encodings)
        padding = {"input_ids": self.export.pad_id}
        feed = {name: np.full(shape, padding.get(name, 0), np.int64) for name in self.export.inputs}
        for row, encoding in enumerate(encodings):
            values: dict[str, Any] = {
                "input_ids": encoding.ids,
                "attention_mask": 1,
                "token_type_ids": encoding.type_ids,
            }
            for name, array in feed.items():
                array[row, : len(encoding)] = values[name]
        return feed


def batched_by_length(lengths: list[int], most_tokens: int) -> list[list[int]]:
    """Longest first, so that little of a batch is padding."""
    batches: list[list[int]] = []
    for row in sorted(range(len(lengths)), key=lambda row: -lengths[row]):
        longest = lengths[batches[-1][0]] if batches else 0
        if batches and (len(batches[-1]) + 1) * longest <= most_tokens and lengths[row] > 0.8 * longest - 4:
            batches[-1].append(row)
        else:
            batches.append([row])
    return batches
