"""`calls` and `implements`: from a function to those that it calls, in any file, and to the specs that it names."""

from typing import TYPE_CHECKING

from kg.families.spec.references import IN_CODE, specs_named
from kg.graph.model import Target
from kg.schema import Chunk

if TYPE_CHECKING:
    from kg.graph.builder import Builder


def add_references(builder: "Builder") -> None:
    """Each is made once for a symbol, whichever of its parts has the words."""
    by_id, made = builder.tree.by_id, set()
    # In Python a class is called to make one. Elsewhere, what looks like a call to a type is a conversion.
    role = "" if builder.root.attributes.get("language") == "python" else "function"
    for link in builder.outward:
        module, _, name = link.end.removeprefix("call:").rpartition("#")
        caller = _symbol_of(by_id[link.start], by_id)
        if (caller.chunk_id, link.end) not in made:
            made.add((caller.chunk_id, link.end))
            target = Target(module, kind=role, heading=name, family="code")
            builder.add_reference(caller, name, link.label, target, "calls", created_by="structure")
    for chunk in builder.chunks:
        symbol = _symbol_of(chunk, by_id)
        for words, name in specs_named(chunk.text, IN_CODE):
            if (symbol.chunk_id, name) not in made:
                made.add((symbol.chunk_id, name))
                said = builder.sentence_with(chunk, words)
                builder.add_reference(symbol, words, said, Target(name, family="spec"), "implements")


def callee(target: Target, own: list[Chunk], others: list[Chunk]) -> Chunk | None:
    """The caller's own file comes first. Of two symbols with one name, neither is chosen."""
    for chunks in (own, others):
        named = [c for c in chunks if (c.title, c.doc_id, c.level) == (target.heading, target.doc_id, "symbol")]
        if named:
            return named[0] if len(named) == 1 and target.kind in ("", named[0].role) else None
    return None


def _symbol_of(chunk: Chunk, by_id: dict[str, Chunk]) -> Chunk:
    """The function or type that a chunk is a further part of, or else the chunk."""
    parent = by_id.get(chunk.parent_chunk_id or "")
    return parent if parent and parent.level == "symbol" and chunk.level != "symbol" else chunk
