"""Compare the search before and after training on the same questions, and say whether it has won."""

from dataclasses import dataclass

from kg.evaluation.metrics import Figure, figure
from kg.evaluation.questions import Evidence, Question
from kg.schema import Chunk
from kg.store.passages import parts
from kg.text.plain import match_key
from kg.training.corpus import Corpus
from kg.training.pairs import Pair

SHOWN = ("found", "mrr", "recall@5", "recall@10", "ndcg@10")
LEAST_QUESTIONS = 20
_MOST_QUESTIONS = 500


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
    if max(table["mrr"].gain.low, table["found"].gain.low) <= 0:
        return "its gains are within chance"
    if table["mrr"].gain.mean < 0:
        return "its MRR is lower"
    return "it finds less of the evidence" if table["found"].gain.mean < 0 else ""
