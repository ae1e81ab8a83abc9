"""Exported models, kept in the user's cache folder."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import platformdirs

from kg.errors import ModelError
from kg.text.plain import slug

Job = Literal["embed", "score"]

_LAYOUT = 1


@dataclass(frozen=True, slots=True)
class Export:
    """A folder with a model's ONNX graphs and tokenizer, and what was learned while exporting it."""

    folder: Path
    name: str
    # A digest of the weights: two models never share one, whatever they are called.
    identity: str
    dimension: int
    max_tokens: int
    inputs: list[str]
    pad_id: int
    query_prompt: str
    document_prompt: str
    labels: list[str]
    # The reduced precisions that reproduced the original model's output on this processor.
    precisions: list[str]

    @property
    def query_graph(self) -> Path:
        return self.folder / ("int8.onnx" if "int8" in self.precisions else "float32.onnx")


def cache_folder() -> Path:
    return Path(os.environ.get("KG_CACHE") or platformdirs.user_cache_dir("kg"))


def model_name(name: str | os.PathLike[str]) -> str:
    """A hub name as it is, or a local folder's absolute path."""
    return str(Path(name).resolve()) if Path(name).is_dir() else str(name)


def exported(name: str, job: Job) -> Export:
    """The model's export, made now if this is its first use."""
    folder = _folder(name, job)
    if not (folder / "export.json").exists():
        _export(name, job, folder)
    return Export(folder, **json.loads((folder / "export.json").read_text()))


def discard_export(name: str) -> None:
    shutil.rmtree(folder := _folder(name, "embed"), ignore_errors=True)
    folder.with_name(f"{folder.name}.adaptable.onnx").unlink(missing_ok=True)


def _folder(name: str, job: Job) -> Path:
    local = sorted(Path(name).rglob("*")) if Path(name).is_absolute() else []
    state = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in local if path.is_file()]
    digest = hashlib.sha256(repr((_LAYOUT, name, job, state)).encode()).hexdigest()[:12]
    return cache_folder() / "models" / f"{slug(Path(name).name)}-{digest}"


def _export(name: str, job: Job, folder: Path) -> None:
    """Export in another process, so that this one never holds torch, and publish the folder whole."""
    from filelock import FileLock

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if (folder / "export.json").exists():
            return
        partial = folder.with_name(f"{folder.name}.partial")
        for leftover in (partial, folder):
            shutil.rmtree(leftover, ignore_errors=True)
        partial.mkdir()
        command = [sys.executable, "-P", "-m", "kg.models.export", name, job, str(partial)]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        if run.returncode:
            shutil.rmtree(partial)
            cause = (run.stdout.strip() or run.stderr.strip() or "the export was stopped").splitlines()[-1]
            advice = "Check its name, and the network if this is its first use."
            raise ModelError(f"The model {name} could not be loaded: {cause.rstrip('.')}. {advice}")
        partial.rename(folder)
