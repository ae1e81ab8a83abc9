"""Draw pairs of texts that belong together, in a chosen mix."""

import math
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from kg.models.cross_encoder import CrossEncoder
from kg.schema import Chunk
from kg.store.passages import passages
from kg.training import questions
from kg.training.corpus import Corpus
from kg.training.settings import KINDS, Kind, Recipe

_OF_EDGE: dict[str, Kind] = {
    "includes": "neighbour", "see_also": "neighbour", "elaborates": "neighbour", "calls": "neighbour",
    "replies_to": "neighbour", "same_field": "same_field", "parent_of": "parent",
}  # fmt: skip
_CONCEPT_WORDS = 150
# The reranker's logit under which a passage does not answer a question.
_ANSWERS = 0.0

# The questions that a model wrote, by chunk id.
Written = dict[str, list[str]]


@dataclass(frozen=True, slots=True)
class Negative:
    kind: str
    chunk_id: str
    text: str


@dataclass(slots=True)
class Pair:
    kind: Kind
    anchor: str
    positive: str
    # For a question, the chunk that it was made from.
    anchor_id: str
    positive_id: str
    weight: float = 1.0
    # "train" or "validation".
    split: str = ""
    negatives: list[Negative] = field(default_factory=list)


class Pairs(list[Pair]):
    """The pairs, and how many questions were dropped because their own passage does not answer them."""

    dropped = 0

    @property
    def mix(self) -> dict[str, float]:
        """The share that each kind reached."""
        counts = Counter(pair.kind for pair in self)
        return {kind: round(counts[kind] / len(self), 4) for kind in KINDS if counts[kind]}


def draw_pairs(
    corpus: Corpus, recipe: Recipe, written: Written, judge: CrossEncoder, progress: Callable[[float], None]
) -> Pairs:
    """The largest share sets the total. A kind that runs short stays short, and nothing is repeated."""
    chance = random.Random(recipe.seed)
    offered: dict[str, dict[tuple[str, ...], Pair]] = {kind: {} for kind in KINDS}
    for pair in (*_questions(corpus, written, chance), *_concepts(corpus, written, chance), *_edges(corpus)):
        if pair.anchor != pair.positive and (split := _split(corpus, pair)):
            pair.split = split
            offered[pair.kind].setdefault(tuple(sorted((pair.anchor, pair.positive))), pair)
    drawn, total = Pairs(), float(recipe.size)
    for kind, share in sorted(recipe.shares.items(), key=lambda item: -item[1]):
        # Weighted sampling without replacement (Efraimidis and Spirakis, 2006).
        order = sorted(offered[kind].values(), key=lambda pair: -(chance.random() ** (1 / max(pair.weight, 0.01))))
        before, wanted = len(drawn), min(len(order), math.floor(share * total + 1e-6))
        while order and (missing := before + wanted - len(drawn)):
            batch, order = order[: min(missing, 256)], order[min(missing, 256) :]
            kept = _answered(batch, judge) if kind.endswith("question") else batch
            drawn += kept
            drawn.dropped += len(batch) - len(kept)
            if not before:
                progress(max(len(drawn) / wanted, 1 - len(order) / len(offered[kind])))
        total = len(drawn) / share if drawn and not before else total
    return drawn


def written_pairs(corpus: Corpus, written: Written, reserved: set[str], recipe: Recipe) -> Pairs:
    """The written questions as they are. If some others are `reserved` for validation, none of these is held out."""
    chosen = [
        (name, text) for name in sorted(written.keys() & corpus.chunks.keys()) for text in dict.fromkeys(written[name])
    ]
    chosen = random.Random(recipe.seed).sample(chosen, min(len(chosen), recipe.size))
    held_out = reserved or {text for name, text in chosen if name in corpus.held_out}
    return Pairs(
        Pair("question", text, corpus.text(name), name, name, split="validation" if text in held_out else "train")
        for name, text in chosen
    )


def concept_text(concept: Chunk) -> str:
    return f"{concept.title}\n" + " ".join(re.sub(r" ?\[(?:\d+|…)\]", "", concept.text).split()[:_CONCEPT_WORDS])


def _answered(pairs: list[Pair], judge: CrossEncoder) -> list[Pair]:
    scores = judge.logits([(pair.anchor, pair.positive) for pair in pairs])[:, 0]
    return [pair for pair, score in zip(pairs, scores, strict=True) if score > _ANSWERS]


def _split(corpus: Corpus, pair: Pair) -> str:
    """Empty for a pair with text from both sides of the split."""
    held = {name in corpus.held_out for end in (pair.anchor_id, pair.positive_id) for name in corpus.behind(end)}
    return "" if len(held) > 1 else "validation" if True in held else "train"


def _questions(corpus: Corpus, written: Written, chance: random.Random) -> Iterator[Pair]:
    worth = {name: chunk for name, chunk in corpus.chunks.items() if corpus.is_worth_asking(chunk)}
    asked: list[tuple[str, str]] = []
    for name, chunk in worth.items():
        asked += [(name, text) for text in (*written.get(name, []), *questions.asked_of(corpus, chunk, chance))]
    for name, text in (*asked, *questions.defined_terms(corpus, chance), *questions.reference_words(corpus)):
        if name in worth:
            words = set(text.split())
            best = max(passages(worth[name]), key=lambda passage: len(words.intersection(passage.lower().split())))
            yield Pair("question", text, best, name, name)


def _concepts(corpus: Corpus, written: Written, chance: random.Random) -> Iterator[Pair]:
    for name, concept in corpus.concepts.items():
        text = concept_text(concept)
        for question in written.get(name) or [questions.about(concept.title, chance) for _ in range(4)]:
            yield Pair("concept_question", question, text, name, name)
        for source in concept.source_chunk_ids:
            if source in corpus.chunks:
                yield Pair("concept_source", text, corpus.text(source), name, source)


def _edges(corpus: Corpus) -> Iterator[Pair]:
    for edge in corpus.edges:
        ends = [chunk for name in (edge.start, edge.end) if (chunk := corpus.chunks.get(name))]
        usable = len(ends) == 2 and all(chunk.depth and corpus.is_worth_asking(chunk) for chunk in ends)
        if usable and (kind := _OF_EDGE.get(edge.edge_type)):
            yield Pair(kind, corpus.text(edge.start), corpus.text(edge.end), edge.start, edge.end, edge.confidence)
