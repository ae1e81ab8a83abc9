"""References to numbered specifications and to forum threads, from any kind of document."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from kg.extraction.links import ChunkLink
from kg.extraction.sentences import sentences
from kg.graph.model import MAX_EVIDENCE, Reference, Target
from kg.names import SPEC_SERIES, spec_id
from kg.schema import CODE, SPEC, THREAD, Chunk, EdgeType

_SERIES = "|".join(SPEC_SERIES)
# In prose, a name in small letters needs its hyphen or none at all: "a rip 20 feet long" names nothing.
_IN_PROSE = re.compile(
    rf"\b(?:({_SERIES})[-‑–  ]?#?|(?i:({_SERIES}))-|(?i:(eip|erc|rfc)) ?)(\d{{1,5}})(?!\w|[.,]\d)"
    rf"|\b({_SERIES})s (\d{{1,5}}(?:(?:,|,? and|,? or) \d{{1,5}})+)\b"
)
# In small letters, these are words that a variable may be named with.
_NO_WORDS = "|".join(series for series in SPEC_SERIES if series not in ("RIP", "SLIP", "KIP", "NEP"))
_IN_CODE = re.compile(
    rf"(?:(?<![A-Z])({_SERIES})[-_ ]?|({_NO_WORDS.title()})_?|(?<![A-Za-z])({_NO_WORDS.lower()})[-_]?)(\d{{1,5}})(?!\d)"
)
_IN_ADDRESS = re.compile(rf"(?:^|/)({_SERIES})-?(\d{{1,5}})(?:\.\w+)?/?(?:#(.*))?$", re.I)
_TOPIC = re.compile(r"/t/([^/?#]+)/(\d+)")


def thread_name(address: str) -> str:
    """What a Discourse topic's address says of it. Its JSON does not name the host, so that is left out."""
    topic = _TOPIC.search(address)
    return f"topic {topic[2]} {topic[1]}" if topic else ""


def spec_references(chunks: list[Chunk], outward: list[ChunkLink]) -> Iterator[Reference]:
    root, by_id = chunks[0], {chunk.chunk_id: chunk for chunk in chunks}
    required = root.attributes.get("requires", []) if root.doc_type == SPEC else []
    for name in required:
        yield Reference(
            root.chunk_id, name, _saying(root, "requires"), Target(name, doc_type=SPEC), "requires", False, 1
        )
    anchored = set()
    for link in outward:
        spec, thread = _IN_ADDRESS.search(link.end), thread_name(link.end)
        target = Target(thread, doc_type=THREAD)
        if spec:
            target = Target(spec_id(spec[1], spec[2]), heading=unquote(spec[3] or ""), doc_type=SPEC)
        if target.doc_id and (target.doc_id != root.doc_id or target.heading):
            anchored.add((link.start, target.doc_id))
            yield Reference(link.start, link.label, _saying(by_id[link.start], link.label), target, confidence=1.0)
    kind: EdgeType = "implements" if root.doc_type == CODE else "see_also"
    for chunk in chunks:
        start = symbol_of(chunk, by_id).chunk_id
        for words, name in _named(chunk) if chunk.role not in ("quote", "contents") else []:
            if name != root.doc_id and (start, name) not in anchored and not (chunk is root and name in required):
                anchored.add((start, name))
                yield Reference(start, words, _saying(chunk, words), Target(name, doc_type=SPEC), kind)


def symbol_of(chunk: Chunk, by_id: dict[str, Chunk]) -> Chunk:
    """The function or type that a chunk is a further part of, or else the chunk."""
    parent = by_id.get(chunk.parent_chunk_id or "")
    return parent if parent and parent.level == "symbol" and chunk.level != "symbol" else chunk


def _named(chunk: Chunk) -> Iterator[tuple[str, str]]:
    for mention in (_IN_CODE if chunk.doc_type == CODE else _IN_PROSE).finditer(chunk.text):
        series, numbers = filter(None, mention.groups())
        yield from ((mention[0], spec_id(series, number)) for number in re.findall(r"\d+", numbers))


def _saying(chunk: Chunk, words: str) -> str:
    return next((text for text in sentences(chunk.text) if words.lower() in text.lower()), words)[:MAX_EVIDENCE]
