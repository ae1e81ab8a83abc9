"""Arrange pairs into batches in which each passage is embedded once, and no batch-mate is a false negative."""

import random
from collections import defaultdict
from collections.abc import Iterator

from kg.models.finetuning import Batch
from kg.training.corpus import Corpus
from kg.training.pairs import Pair
from kg.training.settings import Recipe

PASSAGES = 48


def batches(corpus: Corpus, pairs: list[Pair], recipe: Recipe) -> Iterator[Batch]:
    """A mined negative brings its own pairs along, so that it costs no embedding of its own."""
    chance = random.Random(recipe.seed)
    by_positive: dict[str, list[Pair]] = defaultdict(list)
    for pair in pairs:
        by_positive[pair.positive].append(pair)
    for _ in range(recipe.epochs):
        waiting = dict(chance.sample(list(by_positive.items()), len(by_positive)))
        while waiting:
            members: list[Pair] = []
            passages: dict[str, str] = {}
            while waiting and len(passages) < PASSAGES:
                positive, own = waiting.popitem()
                members += own
                passages[positive] = own[0].positive_id
                for negative in own[0].negatives:
                    members += waiting.pop(negative.text, [])
                    passages[negative.text] = negative.chunk_id
            yield _batch(corpus, members, passages)


def _batch(corpus: Corpus, pairs: list[Pair], passages: dict[str, str]) -> Batch:
    places = {text: at for at, text in enumerate(passages)}
    answers: dict[str, set[str]] = defaultdict(set)
    for pair in pairs:
        answers[pair.anchor].add(pair.positive_id)
    rivals = []
    for pair in pairs:
        barred = corpus.barred(pair.anchor_id, pair.positive_id) | answers[pair.anchor]
        barred -= {negative.chunk_id for negative in pair.negatives}
        rivals.append([barred.isdisjoint(corpus.behind(name)) and name not in barred for name in passages.values()])
    anchors, is_question = [pair.anchor for pair in pairs], [pair.kind.endswith("question") for pair in pairs]
    weights, positives = [pair.weight for pair in pairs], [places[pair.positive] for pair in pairs]
    return Batch(anchors, is_question, weights, list(passages), positives, rivals)
