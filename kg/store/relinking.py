"""Bring the edges between documents up to date.

Each document notes which editions it was linked against, so this does only what is stale, can be stopped at any
point, and ends in the same graph whatever the order of adds and removes.
"""

import functools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from kg.family import Family, family_of
from kg.graph.linking import Edition, Links, Similarity
from kg.graph.model import Pending, strongest
from kg.store.graph import Graph
from kg.store.properties import Entry
from kg.text.plain import match_key


class Linker:
    def __init__(self, graph: Graph, catalog: dict[str, Entry], similarity: Similarity) -> None:
        self._graph, self._catalog, self._similarity = graph, catalog, similarity
        self._providers: dict[str, list[Entry]] = defaultdict(list)
        for _, entry in sorted(catalog.items()):
            for key in entry.provides:
                self._providers[key].append(entry)
        self._headed = functools.lru_cache(256)(graph.headed_chunks)

    def relink_stale(self, *, everything: bool) -> None:
        """After a change of rules, everything is stale."""
        for entry in self._catalog.values():
            stamps = {key: " ".join(other.written for other in self._providers.get(key, [])) for key in entry.linked}
            if stale := [key for key, stamp in stamps.items() if everything or entry.linked[key] != stamp]:
                moved = [key for key in stale if entry.linked[key] not in (None, stamps[key])]
                entry.linked.update(stamps)
                self._graph.relink(entry, dict(self.links(entry, stale)), moved)
        self._graph.drop_unnamed_externals()

    def links(self, entry: Entry, keys: list[str]) -> Iterator[tuple[str, Links]]:
        # By the key of a document, and then by the family that resolves them.
        pending: dict[str, dict[Family, list[Pending]]] = defaultdict(lambda: defaultdict(list))
        for item in self._graph.references(entry.root.chunk_id, keys):
            pending[match_key(item.reference.target.doc_id)][family_of(item.reference.target.family)].append(item)
        for key in keys:
            editions = [edition for other in self._providers.get(key, []) for edition in self._editions(other, key)]
            own = next((edition for edition in editions if edition.root.chunk_id == entry.root.chunk_id), None)
            links = Links(editions, own, self._similarity)
            # A file's own family may join it to the others of its name, with no reference.
            if own:
                pending[key].setdefault(family_of(own.root), [])
            for family, references in pending[key].items():
                family.link(links, references)
            links.edges = strongest(links.edges)
            yield key, links

    def _editions(self, entry: Entry, key: str) -> list[Edition]:
        """One file may hold a form for several years."""
        by_revision = defaultdict(list)
        for chunk in [c for c in self._headed(entry.root.chunk_id) if match_key(c.doc_id) == key] or [entry.root]:
            by_revision[chunk.revision].append(chunk)
        return [Edition(replace(entry.root, revision=revision), chunks) for revision, chunks in by_revision.items()]
