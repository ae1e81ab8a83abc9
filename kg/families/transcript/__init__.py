"""Transcripts of calls and meetings: captions, minutes and exports."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from kg.extraction.blocks import Outline
from kg.extraction.formats import Content, Format
from kg.families.conversation import Conversation
from kg.schema import Chunk, Hit, Metadata

if TYPE_CHECKING:
    from kg.graph.builder import Builder


class Transcripts(Conversation):
    doc_types = ("transcript",)
    formats: Mapping[str, Format] = {".vtt": Format(), ".srt": Format()}

    def outline(self, content: Content) -> Outline | None:
        from kg.families.transcript.captions import outline_srt, outline_timed_text, outline_vtt
        from kg.families.transcript.minutes import outline_minutes

        if content.source.suffix in self.formats:
            return (outline_vtt if content.source.suffix == ".vtt" else outline_srt)(content.text)
        timed = outline_timed_text(content.text) if content.is_plain else None
        return timed or (outline_minutes(content.text) if content.is_plain or content.is_markdown else None)

    def add_edges(self, builder: "Builder") -> None:
        super().add_edges(builder)
        builder.add_numbered_edges()

    def citation(self, item: Chunk | Hit, facts: Metadata, file: str) -> list[str]:
        said = [facts[name] for name in ("speaker", "time") if facts.get(name)]
        return [*(said or [item.doc_id]), file]

    def query_names(self, doc_id: str, files: Iterable[str]) -> dict[str, str]:
        """A call also goes by the start of its file's name, such as "acde_170"."""
        numbered = filter(None, (re.match(r"[^\W\d]+[-_ ]?\d+(?![\d-])", Path(file).name) for file in files))
        return dict.fromkeys([*super().query_names(doc_id, ()), *(name[0] for name in numbered)], "")
