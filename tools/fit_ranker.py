"""Fit the ranker on every labelled library, and report each library from a fit that left it out.

bash benchmarks/code_corpus.sh CODE && python tools/fit_ranker.py ../shared CODE STORES
"""

import argparse
import itertools
import json
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import mean

from answerable_cases import asked_of
from labelled_libraries import Labelled, labelled_libraries
from ranker_cases import Case, cases_of
from ranker_models import Asked, Examples, fit_answered, fit_needed

from kg.retrieval.confidence import SIGNS
from kg.retrieval.merging import Costs
from kg.retrieval.ranker import WEIGHTS, Network, Ranker

# How many questions are taken to be answerable for each that is not. In a small library the signs are weak, and a
# false warning should stay rare.
ODDS = {"large": 2, "small": 4}
METRICS = ("found", "mrr", "recall@5", "recall@10", "ndcg@10")
# The shares are not searched for: lower ones score a little higher, by starting hits with text that is not wanted.
COSTS = [
    Costs(hit, join, join_share=0.02, join_share_across=0.1, restatement=restatement, restated_from=0.7)
    for hit, join, restatement in itertools.product((150, 300), (0.45, 0.6, 0.8), (0.3, 0.6))
]


def figures(cases: list[Case], ranker: Ranker) -> dict[str, float]:
    rows = [case.figures(ranker) for case in cases]
    return {metric: mean(row[metric] for row in rows) for metric in METRICS}


def worth(cases: list[Case], ranker: Ranker) -> float:
    """The evidence found within the budget comes first. It counts three times as much as all the figures of rank."""
    own = figures(cases, ranker)
    return 9 * own["found"] + own["mrr"] + own["recall@5"] + own["recall@10"]


def with_confidence(ranker: Ranker, asked: list[Asked]) -> Ranker:
    def fitted(kind: str) -> Network:
        size = kind.partition(",")[0]
        return fit_answered([one for one in asked if one.size == size], list(SIGNS[kind]), ODDS[size])

    return replace(ranker, answered={kind: fitted(kind) for kind in SIGNS})


def abstention(asked: list[Asked], ranker: Ranker) -> str:
    def chances(is_answered: bool, kind: str) -> list[float]:
        chosen = (one for one in asked if (one.is_answered, one.kind) == (is_answered, kind))
        return [ranker.answered[one.size].chances(one.signs)[0] for one in chosen]

    found, absent = chances(True, "labelled"), chances(False, "labelled")
    shown = {"kept": [chance >= 0.5 for chance in found], "flagged": [chance < 0.5 for chance in absent]}
    shown["auc"] = [(one > other) + (one == other) / 2 for one in found for other in absent]
    shown["strangers flagged"] = [chance < 0.5 for chance in chances(False, "of another subject")]
    return ", ".join(f"{name} {mean(map(float, values)):.3f}" for name, values in shown.items() if values)


def fit(libraries: list[Labelled], cases: list[Case]) -> dict[str, Ranker]:
    """By the name of the library that it left out, each ranker. The one that left out none is under ""."""
    names, examples = list(dict.fromkeys(labelled.name for labelled in libraries)), Examples(cases)
    rankers = {}
    for name in [*names, ""]:
        needed = fit_needed(examples, without=name)
        rankers[name] = Ranker(needed, COSTS[0], {})
    by_setting = defaultdict(list)
    for case in cases:
        by_setting[case.library, case.setting].append(case)
    worths = {
        (name, costs): worth(by_setting[name, "default"], replace(rankers[name], costs=costs))
        for name, costs in itertools.product(names, COSTS)
    }
    for name in rankers:
        totals = {costs: sum(worths[other, costs] for other in names if other != name) for costs in COSTS}
        rankers[name] = replace(rankers[name], costs=max(COSTS, key=totals.__getitem__))
    asked = [one for labelled in libraries for one in asked_of(labelled, libraries, cases, rankers[labelled.name])]
    for name in rankers:
        rankers[name] = with_confidence(rankers[name], [one for one in asked if one.library != name])
    for name in names:
        for setting in ("default", "no graph", "reworded", "keywords"):
            if own := by_setting[name, setting]:
                shown = ", ".join(f"{metric} {value:.3f}" for metric, value in figures(own, rankers[name]).items())
                print(f"{name}, {setting}: {shown}")
        own_asked = [one for one in asked if one.library == name]
        print(f"{name}, confidence: {abstention(own_asked, rankers[name])}")
    return rankers


def write(ranker: Ranker, path: Path) -> None:
    """With each list of numbers on one line."""
    text = json.dumps(ranker.to_json(), indent=1)
    path.write_text(re.sub(r"\[[^][]*\]", lambda numbers: "".join(numbers[0].split()), text) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("code", type=Path)
    parser.add_argument("stores", type=Path, help="a folder for the libraries, which are made if they are not there")
    parser.add_argument("--left-out", type=Path, help="a folder for the weights that left out each library")
    given = parser.parse_args()
    libraries = list(labelled_libraries(given.shared, given.code, given.stores))
    rankers = fit(libraries, [case for labelled in libraries for case in cases_of(labelled)])
    write(rankers.pop(""), WEIGHTS)
    for name, ranker in rankers.items() if given.left_out else ():
        write(ranker, given.left_out / f"{name}.json")


if __name__ == "__main__":
    main()
