"""What threads and transcripts have in common."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from kg.family import Family
from kg.schema import Chunk

if TYPE_CHECKING:
    from kg.graph.builder import Builder


class Conversation(Family):
    can_be_stated = False

    def add_edges(self, builder: "Builder") -> None:
        """What one person says does not qualify or define what another says."""
        builder.add_heading_edges()

    def read_with(self, chunk: Chunk, beside: Callable[[int], Chunk | None]) -> list[Chunk]:
        """What someone else says next often answers."""
        following = filter(None, map(beside, range(1, 9)))
        others = [o for o in following if o.role != "quote" and _voice(o) != _voice(chunk) and len(o.text) > 80]
        return others[:2]

    def topic(self, chunk: Chunk) -> str:
        return ""


def _voice(chunk: Chunk) -> object:
    return chunk.attributes.get("speaker") or chunk.attributes.get("author")
