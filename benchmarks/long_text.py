"""The CPU time of reading a text, and of reading ten times as much: python benchmarks/long_text.py"""

import json
import random
import statistics
import time

from kg.extraction.blocks import Source
from kg.extraction.chunker import Chunking
from kg.families import DEFAULT_FAMILIES
from kg.graph.model import Document
from kg.ingest.workers import read_or_explain
from kg.models import DEFAULT_EMBEDDER
from kg.models.cache import exported

WORDS = "the orchard pear grower pays a levy on each crate of fruit when frost comes".split()
SHAPES = {
    "one paragraph": (".txt", "{sentence}.\n"),
    "one paragraph of Markdown": (".md", "{sentence}.\n"),
    "one sentence": (".txt", "{sentence} "),
    "one paragraph of links": (".md", "[{sentence}](http://example.org/{number}). "),
    "equal headings": (".md", "## Wash Sales\n\n{sentence}. See Wash Sales, later.\n\n"),
}


def cpu_seconds(suffix: str, unit: str, characters: int) -> float:
    chance, parts, length = random.Random(0), [], 0
    while length < characters:
        parts.append(unit.format(sentence=" ".join(chance.choices(WORDS, k=12)).capitalize(), number=len(parts)))
        length += len(parts[-1])
    source, model = Source("".join(parts).encode(), suffix), exported(DEFAULT_EMBEDDER, "embed").folder
    started = time.process_time()
    assert isinstance(read_or_explain(source, DEFAULT_FAMILIES, model, Chunking()), Document)
    return time.process_time() - started


if __name__ == "__main__":
    cpu_seconds(".md", "See Form 1.", 100)
    for name, shape in SHAPES.items():
        small, large = (statistics.median(cpu_seconds(*shape, size) for _ in range(3)) for size in (80_000, 800_000))
        print(
            json.dumps(
                {"of": name, "80 kB": round(small, 2), "800 kB": round(large, 2), "ratio": round(large / small, 1)}
            )
        )
