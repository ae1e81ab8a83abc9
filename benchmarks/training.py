"""Train both sides on a copy of a store with each named recipe, and measure labelled questions before and after.

python benchmarks/training.py STORE QUESTIONS FOLDER RECIPE...

The questions are only measured: they are not trained on, and each model is used whether it wins or not. The copies and
the models stay in FOLDER.
"""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import kg
from kg.evaluation.metrics import figure, score
from kg.evaluation.questions import Retrieved, read_questions
from kg.schema import BUDGET_WORDS

ALONE = kg.Recipe(sides="both", mix="questions", negatives=[], epochs=1, minutes=600)
RECIPES = {
    "default": kg.Recipe(sides="both"),
    "questions": ALONE,
    "graph": replace(ALONE, mix="graph", size=50_000),
    **{kind: replace(ALONE, negatives=[kind]) for kind in ("distant", "near", "same_topic")},
}
SEARCHES = {"vectors": {"lexical": False, "expand": False}, "full": {}}


def measure(library: kg.Library, questions: Path, search: str) -> list[dict[str, float]]:
    return [
        score(question, [Retrieved(hit.source, hit.text) for hit in hits], BUDGET_WORDS)
        for question in read_questions(questions)
        for hits in [library.search(question.query, 40, **SEARCHES[search])]
    ]


def main(store: Path, questions: Path, folder: Path, names: list[str]) -> None:
    for name in names:
        searches = list(SEARCHES) if name == "default" else ["vectors"]
        with kg.open(shutil.copytree(store, folder / f"{name}.kg")) as library:
            before = {search: measure(library, questions, search) for search in searches}
            run = library.train(folder / name, RECIPES[name], adopt=False)
            library.embed(run.output)
            print(f"{name}: {run.seconds:.0f} s, {run.steps} of {run.planned_steps} steps, {run.pairs} pairs {run.mix}")
            print(f"  validation: MRR {run.table['mrr'].gain}")
            after = {search: measure(library, questions, search) for search in searches}
        (folder / f"{name}.json").write_text(json.dumps(after))
        for search in searches:
            for metric in ("found", "mrr", "recall@10"):
                old, new = ([row[metric] for row in rows[search]] for rows in (before, after))
                gain = figure([b - a for a, b in zip(old, new, strict=True)])
                print(f"  {search} {metric}: {figure(old).mean:.3f} to {figure(new).mean:.3f}, {gain}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4:])
