"""References to numbered specifications, from prose and from code."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import unquote

if TYPE_CHECKING:
    from kg.graph.builder import Builder

from kg.graph.model import Target

SPEC_SERIES = ("EIP", "ERC", "RIP", "CAIP", "BIP", "SLIP", "PEP", "RFC", "KIP", "NEP")
_SERIES = "|".join(SPEC_SERIES)
# In prose, a name in small letters needs its hyphen or none at all: "a rip 20 feet long" names nothing.
_IN_PROSE = re.compile(
    rf"\b(?:({_SERIES})[-‑–  ]?#?|(?i:({_SERIES}))-|(?i:(eip|erc|rfc)) ?)(\d{{1,5}})(?!\w|[.,]\d)"
    rf"|\b({_SERIES})s (\d{{1,5}}(?:(?:,|,? and|,? or) \d{{1,5}})+)\b"
)
# In small letters, these are words that a variable may be named with.
_NO_WORDS = "|".join(series for series in SPEC_SERIES if series not in ("RIP", "SLIP", "KIP", "NEP"))
IN_CODE = re.compile(
    rf"(?:(?<![A-Z])({_SERIES})[-_ ]?|({_NO_WORDS.title()})_?|(?<![A-Za-z])({_NO_WORDS.lower()})[-_]?)(\d{{1,5}})(?!\d)"
)
_IN_ADDRESS = re.compile(rf"(?:^|/)({_SERIES})-?(\d{{1,5}})(?:\.\w+)?/?(?:#(.*))?$", re.I)


def spec_id(series: str, number: str) -> str:
    return f"{series.upper()}-{int(number)}"


def add_spec_references(builder: "Builder") -> None:
    root = builder.root
    # Each chunk's id, with a spec that it already refers to.
    made = set()
    for name in root.attributes.get("requires", []):
        made.add((root.chunk_id, name))
        said = builder.sentence_with(root, "requires")
        builder.add_reference(root, name, said, Target(name, family="spec"), "requires", 1, "structure")
    for link in builder.outward:
        if spec := _IN_ADDRESS.search(link.end):
            target = Target(spec_id(spec[1], spec[2]), heading=unquote(spec[3] or ""), family="spec")
            if target.doc_id != root.doc_id or target.heading:
                made.add((link.start, target.doc_id))
                builder.add_link(link, target)
    for chunk in (chunk for chunk in builder.chunks if chunk.role not in ("quote", "contents")):
        for words, name in specs_named(chunk.text, _IN_PROSE):
            if name != root.doc_id and (chunk.chunk_id, name) not in made:
                made.add((chunk.chunk_id, name))
                builder.add_reference(chunk, words, builder.sentence_with(chunk, words), Target(name, family="spec"))


def specs_named(text: str, pattern: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    """The words of each mention, and the id of a spec that they name."""
    for mention in pattern.finditer(text):
        series, numbers = filter(None, mention.groups())
        yield from ((mention[0], spec_id(series, number)) for number in re.findall(r"\d+", numbers))
