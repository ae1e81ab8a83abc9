"""One version of the snapshot in memory: a row for each passage, scored by vector and by BM25."""

import functools
import itertools
import math
from dataclasses import dataclass

import numpy as np

from kg.family import family_of
from kg.schema import Chunk, document_of
from kg.store.editions import Editions
from kg.store.passages import wording_keys
from kg.store.properties import Entry
from kg.store.snapshot import FACETS, Snapshot
from kg.text.terms import terms

_K1, _B = 1.2, 0.75
_CACHED = 20_000


@dataclass(frozen=True, slots=True, eq=False)
class Facet:
    """What some of one document's passages have in common. Filters choose among facets."""

    entry: Entry
    values: dict[str, str]


class Index:
    def __init__(self, snapshot: Snapshot) -> None:
        record = snapshot.record()
        assert record
        self.snapshot, self.record = snapshot, record
        self.entries = snapshot.entries()
        self.facets: list[Facet] = []
        self._offsets: dict[int, tuple[int, int]] = {}
        tables, count = [np.zeros((0, 4), np.int32)], 0
        for document, facets, rows in snapshot.passages():
            with_own_facets = rows + np.array([0, 0, len(self.facets)], np.int32)
            tables.append(np.column_stack([with_own_facets, np.full(len(rows), document, np.int32)]))
            named = (dict(itertools.zip_longest(FACETS, values, fillvalue="")) for values in facets)
            self.facets += [Facet(self.entries[document], values) for values in named]
            self._offsets[document] = count, count + len(rows)
            count += len(rows)
        self._position, lengths, self.facet_of_row, self.document_of_row = np.concatenate(tables).T.copy()
        self._length_norm = (_K1 * (1 - _B + _B * lengths / max(1.0, lengths.sum() / max(1, count)))).astype(np.float32)
        self.log_lengths = np.log(np.clip(lengths, 1, 50), dtype=np.float32)
        self._by_root = {entry.root.chunk_id: document for document, entry in self.entries.items()}
        self.size = count
        self.has_code = any(family_of(entry.root).is_code for entry in self.entries.values())
        self.chunk = functools.lru_cache(_CACHED)(snapshot.chunk)
        self.chunk_at = functools.lru_cache(_CACHED)(snapshot.chunk_at)
        self.rows_at = functools.lru_cache(_CACHED)(self._rows_at)
        self.edges_at = functools.lru_cache(_CACHED)(snapshot.edges_at)
        self.first_places = functools.lru_cache(2048)(self._first_places)
        self._weights = functools.lru_cache(2048)(self._term_weights)

    @functools.cached_property
    def vectors(self) -> np.ndarray:
        matrix = np.zeros((self.size, 0), np.float32)
        for document, values in self.snapshot.vectors("vectors"):
            start, end = self._offsets[document]
            block = values.reshape(end - start, -1)
            matrix = matrix if matrix.shape[1] else np.empty((self.size, block.shape[1]), np.float32)
            matrix[start:end] = block
        return matrix

    @functools.cached_property
    def mean_vector(self) -> np.ndarray:
        return np.asarray(self.vectors.mean(axis=0))

    @functools.cached_property
    def code_vectors(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows that the embedder for code has a vector for, and those vectors."""
        found = list(self.snapshot.vectors("code_vectors"))
        rows = np.array([row for document, _ in found for row in range(*self._offsets[document])], np.int64)
        vectors = np.concatenate([np.zeros(0, np.float32), *(values for _, values in found)])
        return rows, vectors.reshape(len(rows), -1 if found else 0)

    @functools.cached_property
    def wordings(self) -> np.ndarray:
        """A number for each row that is equal for equal text. They are worked out here if the snapshot has none."""
        keys = np.zeros(self.size, np.int64)
        stored = self.snapshot.wordings()
        for document, (start, end) in self._offsets.items():
            if document in stored:
                keys[start:end] = np.frombuffer(stored[document], "<i8")
                continue
            for chunk in self.chunks_of(self.entries[document]):
                rows = self.rows_at(document, chunk.position)
                keys[rows.start : rows.stop] = wording_keys(chunk, len(rows))
        return keys

    @functools.cached_property
    def repeated_rows(self) -> np.ndarray:
        """The rows whose text another row has too."""
        ordered = np.sort(self.wordings)
        repeated = ordered[1:][(ordered[1:] == ordered[:-1]) & (ordered[1:] != 0)]
        return np.flatnonzero(np.isin(self.wordings, repeated))

    @functools.cached_property
    def is_table_row(self) -> np.ndarray:
        tables = [at for at, facet in enumerate(self.facets) if facet.values["level"] == "table"]
        return np.isin(self.facet_of_row, tables)

    @functools.cached_property
    def editions(self) -> Editions:
        return Editions(self.entries.values(), self.chunks_of)

    def superseded(self) -> dict[str, str]:
        """Each path that has a later edition in the library, and the path of the latest."""
        successors = ((entry, self.editions.successor(entry.root.chunk_id)) for entry in self.entries.values())
        return {path: later.root.source for entry, later in successors if later for path in entry.files}

    def chunks_of(self, entry: Entry) -> list[Chunk]:
        return self.snapshot.chunks_of(self._by_root[entry.root.chunk_id])

    def rows_in_file(self, root: Chunk) -> range:
        return range(*self._offsets[self._by_root[root.chunk_id]]) if root.chunk_id in self._by_root else range(0)

    def vectors_of(self, chunk: Chunk) -> np.ndarray:
        """One chunk's vectors, without loading all the others."""
        document, rows = self._by_root[document_of(chunk.chunk_id)], self.rows_of(chunk)
        start, end = self._offsets[document]
        return self.snapshot.some_vectors(document, range(rows.start - start, rows.stop - start), end - start).astype(
            np.float32
        )

    @functools.cached_property
    def generated(self) -> tuple[list[str], np.ndarray]:
        """The ids and vectors of the concepts and summaries."""
        rows = self.snapshot.generated_vectors()
        vectors = np.frombuffer(b"".join(rows.values()), "<f2").astype(np.float32)
        return list(rows), vectors.reshape(len(rows), -1 if rows else 0)

    def bm25(self, query: str) -> np.ndarray:
        """Postings are kept by document and weighed here, so that adding a document rebuilds no other's."""
        scores = np.zeros(self.size, np.float32)
        for term in dict.fromkeys(terms(query)):
            rows, weights = self._weights(term)
            scores[rows] += _idf(len(rows), self.size) * weights
        return scores

    def idf(self, term: str) -> float:
        found = len(self._weights(term)[0])
        return _idf(found, self.size) if found else 0.0

    def have_term(self, term: str, rows: np.ndarray) -> np.ndarray:
        return np.isin(rows, self._weights(term)[0], kind="table")

    def _first_places(self, term: str) -> dict[str, int]:
        """By the id of each document that has a term, the number of its first passage that does."""
        found = self.snapshot.postings(term)
        return {self.entries[document].root.chunk_id: int.from_bytes(data[:4], "little") for document, data in found}

    def _term_weights(self, term: str) -> tuple[np.ndarray, np.ndarray]:
        found = self.snapshot.postings(term)
        postings = np.frombuffer(b"".join(data for _, data in found), "<i4").reshape(-1, 2)
        starts = np.array([self._offsets[document][0] for document, _ in found], np.int64)
        rows = postings[:, 0] + np.repeat(starts, [len(data) // 8 for _, data in found])
        counts = postings[:, 1].astype(np.float32)
        return rows, counts / (counts + self._length_norm[rows])

    def chunk_of_row(self, row: int) -> Chunk:
        return self.chunk_at(int(self.document_of_row[row]), int(self._position[row]))

    def rows_of(self, chunk: Chunk) -> range:
        """A chunk's passages. A bare heading and an external node have none."""
        document = self._by_root.get(document_of(chunk.chunk_id))
        return range(0) if document is None else self.rows_at(document, chunk.position)

    def _rows_at(self, document: int, position: int) -> range:
        start, end = self._offsets[document]
        first, last = self._position[start:end].searchsorted((position, position + 1))
        return range(start + first, start + last)

    def field_chunks(self, canonical_id: str) -> list[Chunk]:
        return [self.chunk_at(*place) for place in self.snapshot.places_of_field(canonical_id)]

    def sources_of(self, generated: Chunk) -> list[Chunk]:
        return [source for name in generated.source_chunk_ids if (source := self.chunk(name))]

    def entry_of(self, chunk: Chunk) -> Entry:
        return self.entries[self._by_root[document_of(chunk.chunk_id)]]

    def beside(self, chunk: Chunk, step: int) -> Chunk | None:
        """The chunk so many places on in its file's reading order."""
        document, position = self._by_root[document_of(chunk.chunk_id)], chunk.position + step
        return self.chunk_at(document, position) if 0 <= position < self.entries[document].size else None

    def continuation(self, chunk: Chunk) -> list[Chunk]:
        """The rest of a section's own text: its further paragraphs, lists and notes, up to its first subsection."""
        rest: list[Chunk] = []
        while (following := self.beside(chunk, len(rest) + 1)) and following.depth > chunk.depth:
            if following.level not in ("paragraph", "table"):
                break
            rest.append(following)
        return rest


def _idf(found: int, among: int) -> float:
    return math.log(1 + (among - found + 0.5) / (found + 0.5))
