"""Hard negatives: passages that look like a pair's positive and are not an answer."""

import functools
import random
from collections import defaultdict
from collections.abc import Collection, Iterator

from kg.schema import document_of
from kg.training.corpus import Corpus
from kg.training.pairs import Negative, Pair
from kg.training.settings import NEGATIVE_KINDS

_AMONG = 3


def add_negatives(corpus: Corpus, pairs: list[Pair], kinds: Collection[str], seed: int) -> None:
    """One of each kind where there is one, from the pair's own side of the split."""
    miner = _Miner(corpus)
    for pair in pairs:
        sources = [*corpus.behind(pair.positive_id), *corpus.behind(pair.anchor_id)]
        if not sources:
            continue
        # A chunk's pairs share their negatives, which are then embedded once for all of them.
        chance, taken = random.Random(f"{seed} {pair.positive_id}"), set[str]()
        for kind in (kind for kind in NEGATIVE_KINDS if kind in kinds):
            barred = corpus.barred(pair.anchor_id, pair.positive_id, but_exceptions=kind == "same_topic") | taken
            allowed = [name for name in miner.candidates(kind, sources[0]) if name not in barred]
            if found := [name for name in allowed if (name in corpus.held_out) == (pair.split == "validation")]:
                taken.add(name := chance.choice(found[: 1 if kind == "same_topic" else _AMONG]))
                pair.negatives.append(Negative(kind, name, corpus.text(name)))


class _Miner:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._peers: dict[tuple[str, str], list[str]] = defaultdict(list)
        for name, chunk in corpus.chunks.items():
            self._peers[document_of(name), chunk.level].append(name)
        self.candidates = functools.cache(self._candidates)

    def _candidates(self, kind: str, name: str) -> list[str]:
        found = {"distant": self._distant, "near": self._near, "same_topic": self._same_topic}[kind](name)
        return [other for other in found if other in self._corpus.chunks]

    def _distant(self, name: str) -> Iterator[str]:
        """Of its file and level, three or more edges away. A parent that two share does not join them."""
        corpus, chunk = self._corpus, self._corpus.chunks[name]
        near = {far for one in corpus.linked[name] - {chunk.parent_chunk_id} for far in corpus.linked[one]}
        peers = [other for other in self._peers[document_of(name), chunk.level] if other not in near]
        yield from sorted(peers, key=lambda other: abs(corpus.chunks[other].position - chunk.position))[:20]

    def _near(self, name: str) -> Iterator[str]:
        corpus = self._corpus
        return (other for other in corpus.nearest(name) if corpus.linked[name].isdisjoint(corpus.linked[other]))

    def _same_topic(self, name: str) -> Iterator[str]:
        """Its exception or its rule; failing that, another part of its topic."""
        corpus, chunk = self._corpus, self._corpus.chunks[name]
        yield from sorted(corpus.opposed[name])
        parent = corpus.tree.parent(chunk)
        siblings = {other.chunk_id for other in corpus.tree.children[chunk.parent_chunk_id] if other.title}
        yield from (other for other in corpus.nearest(name) if other in siblings and parent and parent.depth)
