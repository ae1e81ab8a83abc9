"""Outline a specification, whose front matter gives its series and its number."""

import re

from kg.extraction.blocks import Block, Link, Outline, nest
from kg.extraction.formats import Content
from kg.extraction.properties import split_properties
from kg.families.spec.references import SPEC_SERIES, spec_id

_FACTS = ("status", "type", "category")


def outline_spec(content: Content) -> Outline | None:
    properties, _ = split_properties(content.text)
    numbered = [key for key, value in properties.items() if re.fullmatch(r"\d{1,6}", value)]
    series = next((key for key in numbered if key.upper() in SPEC_SERIES), None)
    if series is None:
        return None
    doc_id = spec_id(series, properties[series])
    front, *blocks = content.blocks
    title = f"{doc_id}: {properties['title']}" if properties.get("title") else doc_id
    facts = {key: properties[key] for key in (*_FACTS, "created") if properties.get(key)}
    authors = re.sub(r"\s*(?:\(.*?\)|<.*?>)", "", properties.get("author", properties.get("authors", "")))
    required = [
        spec_id(named or series, number)
        for named, number in re.findall(r"(?:([A-Za-z]{2,5})[- ]?)?(\d{1,6})", properties.get("requires", ""))
    ]
    # The front matter is the root's own text, and is all that a spec says of its status and what it requires.
    front.title, front.role = title, ""
    front.attributes = {"number": int(properties[series]), **facts, "requires": required}
    front.attributes["authors"] = [name.strip() for name in authors.split(",") if name.strip()]
    if address := properties.get("discussions-to"):
        front.links.append(Link(address, href=address))
    root = nest(front, [block for block in blocks if not _repeats(block, title)])
    root.doc_id, root.doc_type = doc_id, "spec"
    return Outline(root, context=", ".join(facts[key] for key in _FACTS if key in facts))


def _repeats(block: Block, title: str) -> bool:
    return block.kind == "heading" and block.title in (title, title.partition(": ")[2])
