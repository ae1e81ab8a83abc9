"""Forum threads, saved as Markdown or as Discourse's JSON."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from kg.extraction.blocks import Outline
from kg.extraction.formats import Content, Format, opening_of
from kg.families.conversation import Conversation
from kg.families.forum.replies import thread_edges
from kg.graph.linking import Links
from kg.graph.model import Pending, Target
from kg.schema import Chunk, Hit, Metadata

if TYPE_CHECKING:
    from kg.graph.builder import Builder


def _is_a_topic(path: Path) -> bool:
    return b'"post_stream"' in opening_of(path, Format().max_bytes)


class Forum(Conversation):
    doc_types = ("thread",)
    formats: Mapping[str, Format] = {".json": Format(accepts=_is_a_topic)}
    is_entered_by_edges = True
    parted_by = ("post_number", "author")

    def outline(self, content: Content) -> Outline | None:
        from kg.families.forum.saved import read_saved_thread
        from kg.families.forum.thread import outline_thread

        if content.source.suffix == ".json":
            from kg.families.forum.discourse import read_discourse

            return outline_thread(read_discourse(content.text))
        thread = read_saved_thread(content.text) if content.is_markdown else None
        return outline_thread(thread) if thread else None

    def add_references(self, builder: "Builder") -> None:
        for link in builder.outward:
            if name := _thread_name(link.end):
                builder.add_link(link, Target(name, family="thread"))

    def add_edges(self, builder: "Builder") -> None:
        super().add_edges(builder)
        builder.document.edges += thread_edges(builder.tree)
        builder.document.aliases += filter(None, [_thread_name(builder.root.attributes.get("url", ""))])

    def link(self, links: Links, references: list[Pending]) -> None:
        """A thread that is missing gets no node."""
        super().link(links, references if links.editions else [])

    def citation(self, item: Chunk | Hit, facts: Metadata, file: str) -> list[str]:
        if "post_number" not in facts:
            return super().citation(item, facts, file)
        held, total = facts.get("posts_exported", 0), facts.get("posts_total", 0)
        post = f"{facts['author'] or 'Someone'} in post {facts['post_number']} of “{facts['topic']}”"
        return [post, facts["date"], file, f"which has {held} of {total} posts" if held < total else ""]

    def indexed_path(self, chunk: Chunk, depth: int) -> list[str]:
        return super().indexed_path(chunk, depth) + ([chunk.title] if chunk.level == "post" else [])


def _thread_name(address: str) -> str:
    """What a Discourse topic's address says of it. Its JSON does not name the host, so that is left out."""
    topic = re.search(r"/t/([^/?#]+)/(\d+)", address)
    return f"topic {topic[2]} {topic[1]}" if topic else ""
