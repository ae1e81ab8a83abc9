import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from support import SAMPLE, read

import kg
from kg.models import DEFAULT_EMBEDDER
from kg.models.catalog import load_embedder
from kg.models.embedder import Embedder

QUERIES = ["who must file", "what is heritage fruit", "refund for crates", "deadline for sending the form"]


def test_every_precision_keeps_the_ranking_of_the_original_model():
    from sentence_transformers import SentenceTransformer

    texts = [chunk.text for chunk in read(SAMPLE / "i88orc-2030.pdf").chunks]
    original = SentenceTransformer(DEFAULT_EMBEDDER, device="cpu", model_kwargs={"dtype": "float32"})
    passages, queries = (original.encode(part, normalize_embeddings=True) for part in (texts, QUERIES))
    export = load_embedder(DEFAULT_EMBEDDER).export
    for precision in export.precisions:
        embedder = Embedder(replace(export, precisions=[precision]))
        vectors = embedder.passages(texts)
        assert (vectors * passages).sum(axis=1).min() > 0.998
        scores = np.array([embedder.query(query) for query in QUERIES]) @ vectors.T
        exact = queries @ passages.T
        # Only passages that the original model all but ties may change places.
        swapped = (scores[:, :, None] > scores[:, None, :]) & (exact[:, :, None] < exact[:, None, :] - 0.005)
        assert not swapped.any()


def test_text_past_the_models_window_still_counts():
    embedder = load_embedder("sentence-transformers/all-MiniLM-L6-v2")
    start = "The committee met and adjourned. " * 60
    plain, extended = embedder.passages([start, start + "Volcanoes erupt with lava and ash. " * 30])
    assert embedder.query("volcano") @ extended > embedder.query("volcano") @ plain + 0.1


def test_a_model_that_cannot_load_is_named_and_makes_no_store(tmp_path):
    (tmp_path / "model").mkdir()
    with (
        kg.open(tmp_path / "s.kg", embedder=tmp_path / "model") as library,
        pytest.raises(kg.ModelError, match="could not be loaded"),
    ):
        library.add(SAMPLE)
    assert not (tmp_path / "s.kg").exists()


def test_the_runtime_leaves_no_telemetry_state(tmp_path):
    code = "from kg.models.runtime import has_bfloat16; has_bfloat16(); import onnxruntime"
    environment = {name: value for name, value in os.environ.items() if name != "CI" and "TELEMETRY" not in name}
    subprocess.run([sys.executable, "-c", code], env=environment | {"HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.iterdir())
