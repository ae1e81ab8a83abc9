"""Clocks and a memory gauge for the benchmarks, on Linux."""

import contextlib
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

KG = [sys.executable, "-m", "kg"]


def output(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def median_seconds(work: Callable[..., object], *arguments: object, runs: int = 3) -> float:
    return round(statistics.median(seconds(work, *arguments) for _ in range(runs)), 4)


def family_megabytes(pid: int) -> float:
    """A process and its descendants, counting shared pages once."""
    try:
        own = next(line for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines() if line[:4] == "Pss:")
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
    except (OSError, StopIteration):
        return 0
    return int(own.split()[1]) / 1024 + sum(family_megabytes(int(child)) for child in children)


def timed_add(paths: list[Path], store: Path) -> dict[str, float]:
    """The embedded server is a descendant too, and is counted."""
    started, peak = time.perf_counter(), 0.0
    with subprocess.Popen([*KG, "add", *paths, "--store", store], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, family_megabytes(process.pid))
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(1)
    if process.returncode:
        sys.exit("kg add failed")
    return {"add_s": round(time.perf_counter() - started, 1), "peak_mb": round(peak)}
