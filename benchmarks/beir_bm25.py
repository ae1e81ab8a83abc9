"""Plain BM25 over whole records, as a baseline for `kg eval` on a BEIR folder.

python benchmarks/beir_bm25.py FOLDER
"""

import json
import statistics
import sys
from pathlib import Path

import bm25s
import Stemmer

from kg.evaluation.metrics import METRICS, score
from kg.evaluation.questions import Retrieved, read_questions
from kg.schema import BUDGET_WORDS


def main(folder: Path) -> None:
    records = [json.loads(line) for line in (folder / "corpus.jsonl").read_text().split("\n") if line]
    texts, questions = [f"{record['title']} {record['text']}" for record in records], read_questions(folder)
    index, stemmer = bm25s.BM25(), Stemmer.Stemmer("english")
    index.index(bm25s.tokenize(texts, stemmer=stemmer))
    rankings, _ = index.retrieve(bm25s.tokenize([question.query for question in questions], stemmer=stemmer), k=40)
    rows = [
        score(question, [Retrieved("", texts[at], record_id=records[at]["_id"]) for at in ranking], BUDGET_WORDS)
        for question, ranking in zip(questions, rankings, strict=True)
    ]
    print(json.dumps({name: round(statistics.mean(row[name] for row in rows), 3) for name in METRICS}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
