"""Searches that hold an answer and searches that cannot, for fitting `results.confidence`."""

import random
from collections.abc import Iterator
from pathlib import Path

from labelled_libraries import Labelled
from ranker_cases import Case, searcher_for
from ranker_models import Asked

from kg.retrieval.confidence import signs_of_an_answer, size_of
from kg.retrieval.ranker import Ranker
from kg.retrieval.search import Gathered, Options, Searcher

_STRANGERS, _NEIGHBOURS = 24, 30


def asked_of(labelled: Labelled, others: list[Labelled], cases: list[Case], ranker: Ranker) -> Iterator[Asked]:
    """`ranker` was fitted without this library."""
    searcher, name = searcher_for(labelled), labelled.name
    size = size_of(searcher.index)
    for case in (case for case in cases if case.searcher is searcher and case.setting in ("default", "reworded")):
        if case.figures(ranker)["recall@5"]:
            kind = "labelled" if case.setting == "default" else "reworded"
            yield Asked(name, size, kind, True, _signs(searcher, case.gathered, ranker))
    for question in labelled.questions[::2]:
        # A wording on its own is a short query.
        also = labelled.also.get(question.query)
        gathered = searcher.gather(also[:1], {}, Options()) if also else None
        if gathered and Case.of(labelled, "short", question, gathered).figures(ranker)["recall@5"]:
            yield Asked(name, size, "short", True, _signs(searcher, gathered, ranker))
    for kind, texts in _unanswerable(labelled, others):
        if gathered := searcher.gather(texts, {}, Options()):
            yield Asked(name, size, kind, False, _signs(searcher, gathered, ranker))


def _signs(searcher: Searcher, gathered: Gathered, ranker: Ranker) -> dict[str, float]:
    searcher.rank(gathered, 1, ranker)
    return signs_of_an_answer(gathered.described, searcher.vectors)


def _unanswerable(labelled: Labelled, others: list[Labelled]) -> Iterator[tuple[str, list[str]]]:
    """Those that were labelled so, and other libraries' questions, which are as long as the answerable ones."""
    chance = random.Random(labelled.questions[0].query)
    for query in labelled.unanswerable:
        yield "labelled", [query]
        if also := labelled.also.get(query):
            yield from [("reworded", [query, *also]), ("short", also[:1])]
    strangers = [q.query for other in others if other.subject != labelled.subject for q in other.questions[:30]]
    files = labelled.library.stats()["files"]
    for at, query in enumerate(chance.sample(strangers, min(_STRANGERS, len(labelled.questions) // 3))):
        file = chance.choice(files)
        document = file["doc_id"] if labelled.subject == "tax" else Path(file["source"]).stem
        yield "of another subject", [query if at % 2 else f"{document}: {query}"]
    neighbours = [
        (q.query, other) for other in others if other.is_narrow and other is not labelled for q in other.questions
    ]
    for query, other in chance.sample(neighbours, _NEIGHBOURS) if labelled.is_narrow else ():
        yield from [("of a near subject", [query]), ("reworded", [query, *other.also[query]])]
