"""Time kg at every size, and beside its peers, on an otherwise idle Linux machine with the models cached.

python benchmarks/speed.py SHARED_FOLDER PEERS_PYTHON [PART...]

The parts are peers, evidence (score them on every question), features and scale; by default all.
Each line printed is a JSON object.
"""

import json
import os
import random
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from features import time_features, time_small_add, warm
from timing import KG, median_seconds, output, seconds, timed_add

import kg
from kg.models.embedder import Embedder, unit

HUGE_CHUNKS, RECORDS_A_FILE = 200_000, 500
NOTE = "# Year-end checklist\n\n## Dividends\n\nCheck Form 1099-DIV, box 1a, against the broker's statement.\n"


def report(name: str, **figures: object) -> None:
    print(json.dumps({"of": name, **figures}), flush=True)


def build(name: str, paths: list[Path], store: Path) -> float:
    figures = timed_add(paths, store)
    with kg.open(store) as library:
        sizes = library.cypher("MATCH (c {chunk_type: 'atomic'}) RETURN count(c), sum(c.token_count)").values[0]
    again = median_seconds(output, *KG, "add", *paths, "--store", store)
    report(name, **figures, chunks=int(sizes[0]), tokens=int(sizes[1]), unchanged_s=again)
    return figures["add_s"]


def fill(store: Path, source: Path, folder: Path) -> None:
    """Bring a library to its huge size with shuffled sentences, whose vectors are made up."""
    chance = random.Random(0)
    sentences = [s for line in source.read_text().splitlines() for s in json.loads(line)["text"].split(". ")]
    folder.mkdir()

    def made_up(embedder: Embedder, texts: list[str], _: object) -> np.ndarray:
        return unit(np.random.default_rng(chance.getrandbits(32)).normal(size=(len(texts), embedder.export.dimension)))

    with kg.open(store) as library, mock.patch.object(Embedder, "passages", made_up):
        for number in range(-((library.stats()["chunks"] - HUGE_CHUNKS) // RECORDS_A_FILE)):
            records = ({"text": ". ".join(chance.sample(sentences, 3))} for _ in range(RECORDS_A_FILE))
            (folder / f"{number}.jsonl").write_text("\n".join(map(json.dumps, records)))
        report("filling", add_s=round(seconds(library.add, folder)), chunks=library.stats()["chunks"])


def time_search(name: str, store: Path, queries: list[str]) -> None:
    with kg.open(store) as library:
        warm(library)
        median = round(float(np.median([seconds(library.search, query) for query in queries])), 4)
    report(name, warm_s=median, cold_s=median_seconds(output, *KG, "search", queries[0], "--store", store, runs=5))


def main(shared: Path, peers_python: str, parts: list[str], scratch: Path) -> None:
    corpus, questions = shared / "corpus", shared / "labels/irs-questions.jsonl"
    queries = [json.loads(line)["query"] for line in questions.read_text().splitlines()[::4]]
    core, large, note = scratch / "core.kg", scratch / "large.kg", scratch / "note.md"
    note.write_text(NOTE)
    add = build("core", [corpus / "irs/core"], core)
    if "peers" in parts:
        if "evidence" not in parts:
            # The reranking peer takes seconds for each question.
            few = scratch / "questions.jsonl"
            few.write_text("\n".join(questions.read_text().splitlines()[::12]))
            questions = few
        scores = output(sys.executable, shared / "tools/score_search.py", questions, "--store", core)
        report("kg", **json.loads(scores.splitlines()[-1]))
        for peer in ("plain", "tuned"):
            lines = output(peers_python, shared / "tools/peers.py", peer, corpus / "irs/core", questions).splitlines()
            for row in (json.loads(line) for line in lines if line.startswith("{")):
                report(peer, **row, index_over_kg=round(row["index_s"] / add, 2))
    if "features" in parts:
        build("one form", [corpus / "irs/core/f1099div--2024.pdf"], scratch / "small.kg")
        report("one form", **time_features(scratch / "small.kg", queries, note))
        report("core", **time_features(core, queries, note))
    if "scale" in parts:
        build("large", [corpus / name for name in ("irs", "papers", "protocol", "beir")], large)
        report("large", **time_features(large, queries, note))
        output(*KG, "add", note, "--store", scratch / "empty.kg")
        output(*KG, "remove", note, "--store", scratch / "empty.kg")
        report("empty", **time_small_add(scratch / "empty.kg", note))
        fill(large, corpus / "beir/scifact/corpus.jsonl", scratch / "filler")
        time_search("core", core, queries)
        time_search("huge", large, queries)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(delete="KG_KEEP" not in os.environ) as folder:
        main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:] or ["peers", "evidence", "features", "scale"], Path(folder))
