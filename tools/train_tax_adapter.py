"""Train the query adapter that kg ships for tax documents, from the questions in data/tax-questions.

python tools/train_tax_adapter.py ../shared/corpus/irs STORE [--without FILE_NAMES] [--output FILE]
"""

import argparse
import json
import sys
import time
from pathlib import Path

import kg
from kg.families.irs import Tax
from kg.models.query_tuning import Example, Schedule, tune_queries
from kg.store.index import Index

QUESTIONS = Path(__file__).parent.parent / "data/tax-questions"


def examples_in(index: Index, without: set[str]) -> tuple[list[Example], list[int]]:
    """The examples, and the rows of the files that are not left out. An example's rows count within those."""
    chunks = [chunk for chunk in index.snapshot.file_chunks() if Path(chunk.source).name not in without]
    rows = {row: at for at, row in enumerate(row for chunk in chunks for row in index.rows_of(chunk))}
    places = {(Path(chunk.source).name, chunk.chunk_id.partition(":")[2]): chunk for chunk in chunks}
    examples, lost = [], 0
    for path in sorted(QUESTIONS.glob("*.jsonl")):
        for item in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
            chunk = places.get((item["source"], item["chunk"]))
            if chunk and index.rows_of(chunk) and chunk.pages[:1] == item["pages"]:
                examples += [Example(query, [rows[row] for row in index.rows_of(chunk)]) for query in item["queries"]]
            elif item["source"] not in without:
                lost += 1
    print(f"{len(examples):,} questions. {lost:,} passages are no longer where they were.")
    return examples, list(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("store")
    parser.add_argument("--without", type=Path, help="a list of file names to leave out, questions and passages")
    parser.add_argument("--output", type=Path, default=Tax.query_adapter)
    parser.add_argument("--epochs", type=int, default=3)
    given, started = parser.parse_args(), time.monotonic()
    with kg.open(given.store) as library:
        library.add(given.corpus)
        without = set(given.without.read_text().split()) if given.without else set()
        examples, rows = library._store.read(lambda index: examples_in(index, without))
        vectors = library._store.read(lambda index: index.vectors[rows])
        export = library._store.embedder(None).export

    def show(step: int, steps: int, loss: float) -> None:
        if step % 50 == 0:
            print(f"step {step} of {steps}: loss {loss:.2f}, {time.monotonic() - started:.0f} s", file=sys.stderr)

    given.output.write_bytes(tune_queries(export, examples, vectors, Schedule(given.epochs), None, show).to_bytes())


if __name__ == "__main__":
    main()
