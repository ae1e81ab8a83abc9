"""Collections of records in JSON Lines."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from kg.extraction.blocks import Outline
from kg.extraction.formats import Content, Format
from kg.families.records.outline import outline_records
from kg.family import Family
from kg.schema import Chunk, Hit, Metadata

if TYPE_CHECKING:
    from kg.graph.builder import Builder


def _is_a_collection(path: Path) -> bool:
    """A BEIR folder has its questions beside its records."""
    return path.name != "queries.jsonl" or not (path.parent / "qrels").is_dir()


class Records(Family):
    doc_types = ("records",)
    formats: Mapping[str, Format] = {".jsonl": Format(accepts=_is_a_collection)}
    can_be_stated = is_prose = is_named_in_words = False
    parted_by = ("record_id",)
    least_twin_words = 0

    def outline(self, content: Content) -> Outline | None:
        return outline_records(content.text) if content.source.suffix in self.formats else None

    def add_edges(self, builder: "Builder") -> None:
        from kg.families.records.titles import add_title_edges

        add_title_edges(builder)

    def citation(self, item: Chunk | Hit, facts: Metadata, file: str) -> list[str]:
        return [f"Record {facts.get('record_id', '')}", file]

    def indexed_path(self, chunk: Chunk, depth: int) -> list[str]:
        return chunk.breadcrumb[1:]

    def topic(self, chunk: Chunk) -> str:
        return ""
