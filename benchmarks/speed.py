"""Time kg beside its peers in one run, on an otherwise idle Linux machine with the models cached.

python benchmarks/speed.py SHARED_FOLDER PEERS_PYTHON
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

KG = [sys.executable, "-m", "kg"]
EXTRACT = """
import sys, time, pathlib
from kg.extraction.chunker import Chunking
from kg.extraction.document import extract
started = time.perf_counter()
for path in pathlib.Path(sys.argv[1]).iterdir():
    extract(path.read_bytes(), path.suffix, lambda text: len(text.split()), Chunking())
print(time.perf_counter() - started)
"""


def output(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def median_seconds(*command: str | Path, runs: int = 5) -> float:
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        output(*command)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def family_megabytes(pid: int) -> float:
    """A process and its descendants, counting shared pages once."""
    try:
        own = next(line for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines() if line[:4] == "Pss:")
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
    except (OSError, StopIteration):
        return 0
    return int(own.split()[1]) / 1024 + sum(family_megabytes(int(child)) for child in children)


def timed_add(folder: Path, store: str) -> tuple[float, float]:
    started, peak = time.perf_counter(), 0.0
    with subprocess.Popen([*KG, "add", folder, "--store", store], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, family_megabytes(process.pid))
            time.sleep(0.25)
    if process.returncode:
        sys.exit("kg add failed")
    return time.perf_counter() - started, peak


def main(shared: Path, peers_python: str) -> None:
    folder, questions = shared / "corpus/irs/core", shared / "labels/irs-questions.jsonl"
    with tempfile.TemporaryDirectory() as scratch:
        store = f"{scratch}/core.kg"
        add, megabytes = timed_add(folder, store)
        cold = median_seconds(*KG, "search", "When is a dividend qualified?", "--store", store)
        ours = json.loads(
            output(sys.executable, shared / "tools/score_search.py", questions, "--store", store).splitlines()[-1]
        )
    extraction = float(output(sys.executable, "-c", EXTRACT, folder))
    imported = median_seconds(peers_python, "-c", "import sentence_transformers")
    timings = {"add_s": add, "peak_mb": megabytes, "extract_s": extraction, "cold_search_s": cold}
    print(json.dumps({"peer": "kg", **timings, "cold_over_import": cold / imported, **ours}), flush=True)
    for peer in ("plain", "tuned"):
        for line in output(peers_python, shared / "tools/peers.py", peer, folder, questions).splitlines():
            if line.startswith("{"):
                row = json.loads(line)
                ratios = {"index_over_kg": row["index_s"] / add, "parse_over_kg": row["parse_s"] / extraction}
                print(json.dumps(row | ratios), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
