"""Questions that Claude writes for passages: to train on, and as further vectors for source code."""

import itertools

from kg.models.claude import Request, Strict

_PASSAGES_A_REQUEST = 8
_MOST, _MOST_WORDS = 3, 40
_ASK = (
    "For each numbered passage, write two or three different questions that the passage alone answers. Ask as a "
    "person would who has not seen it: in everyday words, some as a short search and some as a situation."
)


class Asked(Strict):
    passage: int
    questions: list[str]


class Questions(Strict):
    passages: list[Asked]


def question_requests(texts: dict[str, str]) -> list[tuple[tuple[str, ...], Request[Questions]]]:
    """Each request, with the names of its passages in order."""
    requests = []
    for names in itertools.batched(texts, _PASSAGES_A_REQUEST):
        data = {"passages": dict(enumerate(map(texts.get, names), 1))}
        requests.append((names, Request(_ASK, data, Questions, 70 * len(names), sources=names)))
    return requests


def questions_in(names: tuple[str, ...], reply: Questions | None) -> dict[str, list[str]]:
    asked = {}
    for item in (item for item in (reply.passages if reply else []) if 1 <= item.passage <= len(names)):
        questions = (" ".join(question.split()[:_MOST_WORDS]) for question in item.questions[:_MOST])
        asked[names[item.passage - 1]] = list(filter(None, questions))
    return asked
