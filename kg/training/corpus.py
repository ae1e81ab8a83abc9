"""The library as training sees it: passages, which of them are held out, and which must never be set against which."""

import functools
import hashlib
from collections import defaultdict

import numpy as np

from kg.family import family_of, topic_title
from kg.graph.model import Tree
from kg.graph.topics import topic_key
from kg.schema import Chunk
from kg.store.index import Index
from kg.store.passages import passages
from kg.text.terms import terms

HELD_OUT_SHARE = 0.08
# A section with more chunks than this is split by its own sections.
_SECTION_CHUNKS = 25
_CANDIDATES = 40
# A passage restates another if the rare words of the shorter are mostly in the longer.
_RESTATES = 0.6


class Corpus:
    def __init__(self, index: Index) -> None:
        self.index = index
        self.tree = Tree(sorted(index.snapshot.file_chunks(), key=lambda chunk: chunk.chunk_id))
        self.chunks = {chunk.chunk_id: chunk for chunk in self.tree.chunks if index.rows_of(chunk) and passages(chunk)}
        self.concepts = {chunk.chunk_id: chunk for chunk in index.snapshot.generated_chunks()}
        edges = index.snapshot.all_edges()
        self.edges = [edge for edge in edges if edge.start in self.tree.by_id and edge.end in self.tree.by_id]
        self.linked: dict[str, set[str]] = defaultdict(set)
        # A rule and its exception, or a whole and what it excludes: one topic, and different answers.
        self.opposed: dict[str, set[str]] = defaultdict(set)
        for edge in self.edges:
            is_opposed = edge.edge_type in ("exception_to", "excludes")
            for table in (self.linked, self.opposed) if is_opposed else (self.linked,):
                table[edge.start].add(edge.end)
                table[edge.end].add(edge.start)
        self._copies: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for chunk in self.chunks.values():
            for key in self._copy_keys(chunk):
                self._copies[key].add(chunk.chunk_id)
        self.nearest = functools.cache(self._nearest)
        self.equivalents = functools.cache(self._equivalents)
        self._words = functools.cache(self._rare_words)
        self._size = functools.cache(self._count_under)
        self.held_out = self._hold_out()

    def text(self, chunk_id: str) -> str:
        return passages(self.chunks[chunk_id])[0]

    def is_worth_asking(self, chunk: Chunk) -> bool:
        return chunk.level != "reference" and not family_of(chunk).is_boilerplate(chunk)

    def _nearest(self, chunk_id: str) -> list[str]:
        """Under the library's own embedder, best first."""
        cosines = self.index.vectors @ self.index.vectors[self.index.rows_of(self.chunks[chunk_id]).start]
        rows = np.argpartition(-cosines, min(_CANDIDATES, len(cosines) - 1))[:_CANDIDATES]
        names = (self.index.chunk_of_row(row).chunk_id for row in sorted(rows, key=lambda row: (-cosines[row], row)))
        return [name for name in dict.fromkeys(names) if name != chunk_id and name in self.chunks]

    def _equivalents(self, chunk_id: str) -> set[str]:
        """The chunk, its restatements, its copies from other years and its field's other entries."""
        copies = {name for key in self._copy_keys(self.chunks[chunk_id]) for name in self._copies[key]}
        return copies | self.restatements(chunk_id)

    def restatements(self, chunk_id: str) -> set[str]:
        return {name for name in self.nearest(chunk_id) if self._restates(chunk_id, name)}

    def behind(self, name: str) -> list[str]:
        """The chunks whose words a chunk or a concept holds."""
        names = self.concepts[name].source_chunk_ids if name in self.concepts else [name]
        return [name for name in names if name in self.chunks]

    def barred(self, anchor_id: str, positive_id: str, *, but_exceptions: bool = False) -> set[str]:
        """What may be as good an answer as a pair's own: the equivalents and the neighbours of both its ends."""
        barred = {anchor_id, positive_id}
        for name in {*self.behind(anchor_id), *self.behind(positive_id)}:
            barred |= self.equivalents(name) | (self.linked[name] - (self.opposed[name] if but_exceptions else set()))
        return barred

    def _copy_keys(self, chunk: Chunk) -> list[tuple[str, ...]]:
        entry, title = self.tree.field_of(chunk), topic_title(chunk)
        fields = [("field", chunk.doc_id, name) for name in entry.canonical_ids] if entry else []
        topics = [("topic", topic_key(title))] if title else []
        place = ("place", chunk.doc_id, *chunk.breadcrumb[1:], chunk.title)
        return [("text", chunk.text_normalized), place, *fields, *topics]

    def _rare_words(self, chunk_id: str) -> dict[str, float]:
        return {term: self.index.idf(term) for term in terms(self.chunks[chunk_id].text)}

    def _restates(self, one: str, other: str) -> bool:
        left, right = self._words(one), self._words(other)
        shared = sum(left[term] for term in sorted(left.keys() & right.keys()))
        return shared > _RESTATES * min(sum(left.values()), sum(right.values()))

    def _count_under(self, chunk_id: str) -> int:
        return 1 + sum(self._size(child.chunk_id) for child in self.tree.children[chunk_id])

    def _hold_out(self) -> set[str]:
        """Whole sections, chosen by their headings so that other years and later runs hold out the same ones."""
        sections: dict[str, list[str]] = defaultdict(list)
        for name, chunk in self.chunks.items():
            lineage = list(self.tree.lineage(chunk))
            small = [above for above in lineage[:-1] if self._size(above.chunk_id) <= _SECTION_CHUNKS]
            head = small[-1] if small else chunk
            place = repr((head.doc_id, head.canonical_ids or [*head.breadcrumb[1:], head.title]))
            sections[place].append(name)
        draws = {place: hashlib.sha256(place.encode()).digest()[0] / 256 for place in sections}
        # A small library may by chance have none under the share.
        count = max(sum(draw < HELD_OUT_SHARE for draw in draws.values()), min(3, len(sections) // 5))
        chosen = sorted(draws, key=draws.__getitem__)[:count]
        held = {name for place in chosen for name in sections[place]}
        return held | {twin for name in held for twin in self._copies["text", self.chunks[name].text_normalized]}
