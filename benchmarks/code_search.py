"""Search source code with kg, and with fixed windows and vectors alone, on the model-labelled code questions.

bash benchmarks/code_corpus.sh FOLDER && python benchmarks/code_search.py FOLDER STORE
"""

import sys
from pathlib import Path

import numpy as np

import kg
from kg.evaluation.metrics import figure, score
from kg.evaluation.questions import Retrieved, read_questions
from kg.models import DEFAULT_EMBEDDER
from kg.models.catalog import load_embedder
from kg.schema import BUDGET_WORDS

QUESTIONS = Path(__file__).with_name("code_questions.jsonl")
WINDOW_LINES, OVERLAP_LINES = 40, 10


def fixed_windows(files: list[str]) -> list[dict[str, float]]:
    windows = [
        Retrieved(file, "\n".join(lines[start : start + WINDOW_LINES]))
        for file in files
        for lines in [Path(file).read_text().splitlines()]
        for start in range(0, len(lines), WINDOW_LINES - OVERLAP_LINES)
    ]
    embedder = load_embedder(DEFAULT_EMBEDDER)
    vectors = embedder.passages([window.text for window in windows])
    return [
        score(
            question, [windows[at] for at in np.argsort(-vectors @ embedder.query(question.query))[:40]], BUDGET_WORDS
        )
        for question in read_questions(QUESTIONS)
    ]


def main(folder: str, store: str) -> None:
    with kg.open(store) as library:
        print(library.add(folder))
        for result in library.evaluate(QUESTIONS):
            print(result.name, {name: str(result.metrics[name]) for name in ("found", "mrr", "recall@10")})
        rows = fixed_windows([file["source"] for file in library.stats()["files"]])
    print("fixed windows", {name: str(figure([row[name] for row in rows])) for name in ("found", "mrr", "recall@10")})


if __name__ == "__main__":
    main(*sys.argv[1:])
