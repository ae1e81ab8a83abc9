"""Bring the edges between documents up to date.

Each document notes which editions it was linked against, so this does only what is stale, can be stopped at any
point, and ends in the same graph whatever the order of adds and removes.
"""

import functools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from kg.graph.alignment import Similarity
from kg.graph.linking import Edition, Links, link
from kg.graph.store.documents import Documents
from kg.graph.store.records import Entry
from kg.names import doc_key


class Linker:
    def __init__(self, documents: Documents, catalog: dict[str, Entry], similarity: Similarity) -> None:
        self._documents, self._catalog, self._similarity = documents, catalog, similarity
        self._providers: dict[str, list[Entry]] = defaultdict(list)
        for _, entry in sorted(catalog.items()):
            for key in entry.provides:
                self._providers[key].append(entry)
        self._headed = functools.lru_cache(256)(documents.headed_chunks)

    def relink_stale(self, *, everything: bool) -> None:
        """After a change of rules, everything is stale."""
        for entry in self._catalog.values():
            stamps = {key: " ".join(other.written for other in self._providers.get(key, [])) for key in entry.linked}
            if stale := [key for key, stamp in stamps.items() if everything or entry.linked[key] != stamp]:
                groups = list(self.links(entry, stale))
                moved = [key for key in stale if entry.linked[key] not in (None, stamps[key])]
                entry.linked.update(stamps)
                edges = [(key, edge) for key, links in groups for edge in links.edges]
                externals = {name: node for _, links in groups for name, node in links.externals.items()}
                self._documents.relink(entry, stale, edges, externals, moved)
        self._documents.drop_unnamed_externals()

    def links(self, entry: Entry, keys: list[str]) -> Iterator[tuple[str, Links]]:
        by_key = defaultdict(list)
        for chunk, reference in self._documents.references(entry.root.chunk_id, keys):
            by_key[doc_key(reference.target.doc_id)].append((chunk, reference))
        for key in keys:
            editions = [edition for other in self._providers.get(key, []) for edition in self._editions(other, key)]
            yield key, link(entry.root, by_key[key], editions, self._similarity)

    def _editions(self, entry: Entry, key: str) -> list[Edition]:
        """One file may hold a form for several years."""
        by_revision = defaultdict(list)
        for chunk in [c for c in self._headed(entry.root.chunk_id) if doc_key(c.doc_id) == key] or [entry.root]:
            by_revision[chunk.revision].append(chunk)
        return [Edition(replace(entry.root, revision=revision), chunks) for revision, chunks in by_revision.items()]
