"""`calls`: from a function to the functions that it calls, in its own file or in another of the library."""

from collections.abc import Iterator

from kg.extraction.links import ChunkLink
from kg.graph.model import MAX_EVIDENCE, Reference, Target
from kg.graph.specs import symbol_of
from kg.schema import CODE, Chunk


def call_references(chunks: list[Chunk], outward: list[ChunkLink]) -> Iterator[Reference]:
    by_id, seen = {chunk.chunk_id: chunk for chunk in chunks}, set()
    # In Python a class is called to make one. Elsewhere, what looks like a call to a type is a conversion.
    role = "" if chunks[0].attributes.get("language") == "python" else "function"
    for link in outward:
        module, _, name = link.end.removeprefix("call:").rpartition("#")
        caller = symbol_of(by_id[link.start], by_id).chunk_id
        if (caller, link.end) not in seen:
            seen.add((caller, link.end))
            target = Target(module, kind=role, heading=name, doc_type=CODE)
            yield Reference(caller, name, link.label[:MAX_EVIDENCE], target, "calls")


def callee(target: Target, own: list[Chunk], others: list[Chunk]) -> Chunk | None:
    """The caller's own file comes first. Of two symbols with one name, neither is chosen."""
    for chunks in (own, others):
        named = [c for c in chunks if (c.title, c.doc_id, c.level) == (target.heading, target.doc_id, "symbol")]
        if named:
            return named[0] if len(named) == 1 and target.kind in ("", named[0].role) else None
    return None
