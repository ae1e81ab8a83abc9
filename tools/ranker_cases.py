"""Labelled questions, each searched up to the point where the ranker decides."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from labelled_libraries import Labelled

from kg.evaluation.comparison import retrieved
from kg.evaluation.metrics import score
from kg.evaluation.questions import Evidence, Question, Retrieved
from kg.retrieval.hits import HitMaker
from kg.retrieval.ranker import Ranker
from kg.retrieval.search import Gathered, Options, Searcher
from kg.schema import BUDGET_WORDS
from kg.store.index import Index
from kg.text.plain import match_key

# Each setting of the search that the ranker must serve, and one in how many questions are asked with it.
SETTINGS = {
    "default": (Options(), 1),
    "no graph": (Options(expand=False), 1),
    "reworded": (Options(), 1),
    "no words": (Options(lexical=False), 6),
    "vectors": (Options(lexical=False, expand=False), 5),
}
# One query of keywords is made for each so many questions, from words that so few passages have.
_KEYWORD_STRIDE, _RARE = 3, 3


@dataclass
class Case:
    library: str
    setting: str
    searcher: Searcher
    question: Question
    gathered: Gathered
    # For each need and each candidate, whether that one meets it.
    meets: np.ndarray

    @classmethod
    def of(cls, labelled: Labelled, setting: str, question: Question, gathered: Gathered) -> Self:
        return cls(labelled.name, setting, searcher_for(labelled), question, gathered, _meets(question, gathered))

    def figures(self, ranker: Ranker) -> dict[str, float]:
        gathered, runs = self.gathered, self.searcher.rank(self.gathered, 25, ranker)
        maker = HitMaker(self.searcher.index, gathered.selection, gathered.twins, gathered.scores)
        return score(self.question, retrieved(map(maker.hit, runs)), BUDGET_WORDS)


def searcher_for(labelled: Labelled) -> Searcher:
    return labelled.library._store.read(labelled.library._searcher_for)


def cases_of(labelled: Labelled) -> Iterator[Case]:
    searcher = searcher_for(labelled)
    for at, question in enumerate(labelled.questions):
        for setting, (options, stride) in SETTINGS.items():
            also = labelled.also.get(question.query, []) if setting == "reworded" else []
            is_asked = at % stride == 0 and (also or setting != "reworded")
            if is_asked and (gathered := searcher.gather([question.query, *also], {}, options)):
                yield Case.of(labelled, setting, question, gathered)
    for question in _keyword_questions(searcher.index, len(labelled.questions) // _KEYWORD_STRIDE):
        if gathered := searcher.gather([question.query], {}, Options()):
            yield Case.of(labelled, "keywords", question, gathered)


def _keyword_questions(index: Index, count: int) -> Iterator[Question]:
    """People also type a rare word or two, which labellers seldom do. Any passage that has them is then an answer."""
    chance = random.Random(index.size)
    for row in chance.sample(range(index.size), min(count, index.size)):
        words = sorted(set(re.findall(r"\b[A-Za-z]{4,}\b", index.chunk_of_row(row).text)))
        rare = [word for word in words if 0 < np.count_nonzero(index.bm25(word)) <= _RARE]
        chosen = chance.sample(rare, min(len(rare), chance.choice((1, 1, 2))))
        if chosen and len(rows := np.flatnonzero(np.all([index.bm25(word) for word in chosen], axis=0))):
            answers = [Evidence(quote=text) for row in rows if match_key(text := index.chunk_of_row(row).text)]
            yield Question(query=" ".join(chosen).lower(), evidence=[answers])


def _meets(question: Question, gathered: Gathered) -> np.ndarray:
    passages = [Retrieved.of(candidate.chunk) for candidate in gathered.described.candidates]
    return np.array([[any(option.is_in(one) for option in need) for one in passages] for need in question.evidence])
