"""Outline a collection of records, each with a text, and perhaps a title and an id."""

from typing import Any

from kg.errors import UnreadableFileError
from kg.extraction.blocks import Block, Outline, Section
from kg.text.plain import json_lines, slug, storable


def outline_records(text: str) -> Outline:
    sections, lines = [], dict[str, int]()
    for number, record in json_lines(text):
        sections.append(_section(number, record))
        name = sections[-1].head.attributes["record_id"]
        if lines.setdefault(name, number) != number:
            raise UnreadableFileError(f"lines {lines[name]} and {number} have the same id, {name}; change one")
    first = next((block.text for section in sections for block in section.blocks() if block.text), "")
    name = " ".join(first.split()[:8])
    root = Section(Block("heading", "", f"Records: {name}, and others"), [*sections], level="document")
    root.doc_id, root.doc_type = f"records-{slug(name)}", "records"
    return Outline(root)


def _section(number: int, record: dict[str, Any]) -> Section:
    title, text = record.get("title") or "", record.get("text")
    if not isinstance(text, str) or not isinstance(title, str):
        raise UnreadableFileError(f'line {number} has no "text" string, or a "title" that is not one; correct it')
    known_as = {"record_id": storable(str(record.get("_id", record.get("id", number))))}
    paragraphs = [
        Block("paragraph", said, attributes=known_as) for line in text.splitlines() if (said := storable(line))
    ]
    return Section(Block("heading", storable(title), storable(title), rank=1, attributes=known_as), [*paragraphs])
