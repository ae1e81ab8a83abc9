"""Score two embedders on the same questions, by vectors alone, and say whether the second wins."""

from dataclasses import dataclass

import numpy as np

from kg.evaluation.metrics import Figure, figure, score
from kg.evaluation.questions import Evidence, Question, Retrieved
from kg.models.embedder import Embedder
from kg.retrieval.ranking import best_rows
from kg.schema import BUDGET_WORDS, Chunk
from kg.store.index import Index
from kg.store.passages import parts
from kg.text.plain import match_key
from kg.training.corpus import Corpus
from kg.training.pairs import Pair

SHOWN = ("mrr", "recall@5", "recall@10", "ndcg@10")
LEAST_QUESTIONS = 20
_MOST_QUESTIONS = 1500


@dataclass(frozen=True, slots=True)
class Comparison:
    before: Figure
    after: Figure
    # Question by question.
    gain: Figure


def held_out_questions(corpus: Corpus, pairs: list[Pair]) -> list[Question]:
    """A passage that says the same as a question's own is as good an answer."""
    asked = [pair for pair in pairs if pair.kind == "question" and pair.split == "validation"]
    evidence = [(pair.anchor, _answers(corpus, corpus.chunks[pair.positive_id])) for pair in asked[:_MOST_QUESTIONS]]
    return [Question(query=query, evidence=[answers]) for query, answers in evidence if answers]


def _answers(corpus: Corpus, chunk: Chunk) -> list[Evidence]:
    same = [corpus.chunks[name] for name in sorted(corpus.restatements(chunk.chunk_id))]
    answers = [chunk, *(other for other in same if len(other.text) > 80)]
    return [Evidence(quote=text) for answer in answers for text in parts(answer) if match_key(text)]


def rankings(index: Index, vectors: np.ndarray, embedder: Embedder, asked: list[Question]) -> list[dict[str, float]]:
    def passage(row: int) -> Retrieved:
        chunk = index.chunk_of_row(row)
        text = (parts(chunk)[row - index.rows_of(chunk).start :] or [chunk.text])[0]
        return Retrieved(chunk.source, text, chunk.section_type, chunk.attributes.get("record_id", ""))

    queries = embedder.queries([question.query for question in asked])
    ranked = ([passage(row) for row in best_rows(vectors @ query, 20)] for query in queries)
    return [score(question, passages, BUDGET_WORDS) for question, passages in zip(asked, ranked, strict=True)]


def changes(before: list[dict[str, float]], after: list[dict[str, float]]) -> dict[str, Comparison]:
    table = {}
    for name in SHOWN if before else ():
        old, new = [row[name] for row in before], [row[name] for row in after]
        table[name] = Comparison(figure(old), figure(new), figure([b - a for a, b in zip(old, new, strict=True)]))
    return table


def objection(table: dict[str, Comparison], questions: int) -> str:
    """Why the new model has not won, or ""."""
    if questions < LEAST_QUESTIONS:
        return f"{questions} validation questions are too few to tell ({LEAST_QUESTIONS} are needed)"
    if table["mrr"].gain.low <= 0:
        return "its gain in MRR is within chance"
    return "its Recall@10 is lower" if table["recall@10"].gain.mean < 0 else ""
