"""Assemble a concept from its sources' own sentences, with no model.

Each source gives its opening statement, never a sentence from its middle: so a rule keeps its condition, a list
its lead-in, and a statement the "However" that follows it.
"""

import itertools
import re
from dataclasses import dataclass

from kg.concepts.sources import Part, Source
from kg.extraction.pdf.page import LIST_LABEL
from kg.extraction.sentences import sentences
from kg.graph.topics import topic_key, topic_title
from kg.retrieval.index import Index
from kg.retrieval.passages import terms
from kg.schema import Chunk

BUDGET_WORDS, MOST_SOURCES = 700, 12
_OPENING_WORDS = {Part.DEFINITION: 70, Part.RULE: 45, Part.EXCEPTION: 45, Part.REPORTING: 30}
_MOST_LIST_WORDS = 260
QUALIFIES = re.compile(
    r"However|But |Except|Otherwise|Instead|Unless|Even |(?:This|These) [\w ]{0,25}(?:not|n[’']t|only) appl"
)
_ONLY_POINTS = re.compile(
    r"\(?(?:Also,? s|S)ee |For (?:more |further |additional )?(?:information|details|a list)|Go to "
    r"|For [^.]*, see |[^.]*(?:discussed|explained|described) (?:next|later|below|earlier|in)"
)
# A paper's own citations would pass for the concept's.
_OWN_MARKS = re.compile(r" ?\[\d[\d,–\- ]*\]")
_INTRODUCES = re.compile(r":$|\b(?:the following|as follows|below(?=\.))\b")

Line = list[tuple[str, Chunk]]


@dataclass(slots=True)
class Excerpt:
    """Lines of sentences, each with the chunk that it is from."""

    source: Source
    lines: list[Line]

    @property
    def words(self) -> int:
        return sum(len(sentence.split()) for line in self.lines for sentence, _ in line)

    @property
    def terms(self) -> set[str]:
        return set(terms(" ".join(sentence for line in self.lines for sentence, _ in line)))


def assemble(index: Index, sources: list[Source], topic: str) -> tuple[str, list[Chunk]] | None:
    """The concept's text and its sources in the order cited, or None if it would only repeat one chunk."""
    chosen: list[Excerpt] = []
    for source in sources:
        excerpt = _excerpt(index, source)
        qualifies_chosen = source.origin is not None and source.worth > 0.98 * _worth_of(source.origin, chosen) > 0
        is_stray = (
            source.origin is not None
            and source.origin.body
            and not _worth_of(source.origin, chosen)
            and source.part is not Part.REPORTING
        )
        if excerpt is None or is_stray or any(_repeats(excerpt, other) for other in chosen):
            continue
        if qualifies_chosen or (
            len(chosen) < MOST_SOURCES and sum(e.words for e in [*chosen, excerpt]) <= BUDGET_WORDS
        ):
            chosen.append(excerpt)
    if len(chosen) < 2 or all(excerpt.source.part is Part.REPORTING for excerpt in chosen):
        return None
    cited: dict[str, Chunk] = {}
    paragraphs = []
    for excerpt in sorted(chosen, key=lambda excerpt: _place(excerpt.source, sources)):
        lines = []
        for line in excerpt.lines:
            cited.update({chunk.chunk_id: chunk for _, chunk in line})
            lines.append(
                " ".join(
                    f"{_OWN_MARKS.sub('', sentence)} [{list(cited).index(chunk.chunk_id) + 1}]"
                    for sentence, chunk in line
                )
            )
        paragraphs.append(_label(excerpt.source, topic) + "\n".join(lines))
    return "\n\n".join(paragraphs), list(cited.values())


def _worth_of(chunk: Chunk, chosen: list[Excerpt]) -> float:
    return next((excerpt.source.worth for excerpt in chosen if excerpt.source.chunk is chunk), 0)


def _place(source: Source, sources: list[Source]) -> tuple[Part, int, int]:
    """By part, then by document in the order of their best sources, then as printed."""
    documents = list(dict.fromkeys(other.chunk.source for other in sources))
    return source.part, documents.index(source.chunk.source), source.chunk.position


def _label(source: Source, topic: str) -> str:
    """A source's heading says whom its words are for. One that only repeats the topic gives way to its parent's."""
    chunk = source.chunk
    if chunk.level != "field" and topic_key(topic_title(chunk)) == topic_key(topic):
        above = chunk.breadcrumb[-1] if len(chunk.breadcrumb) > 1 and source.part is not Part.DEFINITION else ""
        return f"{above.rstrip('.:— ')}: " if above and not above.endswith("Instructions") else ""
    return f"{chunk.title.rstrip('.:— ').replace('. ', ', ')}: "


def _excerpt(index: Index, source: Source) -> Excerpt | None:
    chunk = source.chunk
    rest = [c for c in index.continuation(chunk) if not c.title and c.level == "paragraph"]
    lines = [(text, part) for part in [chunk, *rest] for text in part.body.split("\n") if text]
    taken: Line = []
    at = 0
    while at < len(lines) and not LIST_LABEL.match(lines[at][0]):
        text, part = lines[at]
        # A paragraph that was cut for its length goes on in the next chunk.
        for sentence in sentences(text):
            enough = sum(len(said.split()) for said, _ in taken) >= _OPENING_WORDS[source.part]
            if enough and not QUALIFIES.match(sentence):
                return _finished(source, taken)
            if not _ONLY_POINTS.match(sentence) and sentence[-1] in ".:?”)":
                taken.append((sentence, part))
        at += 1
        following = lines[at][0] if at < len(lines) else ""
        if taken and not QUALIFIES.match(following) and not LIST_LABEL.match(following):
            return _finished(source, taken)
    items = _items(lines[at:])
    if not taken or not items or sum(len(said.split()) for item in items for said, _ in item) > _MOST_LIST_WORDS:
        return _finished(source, taken)
    return Excerpt(source, [taken, *items])


def _finished(source: Source, taken: Line) -> Excerpt | None:
    """A lead-in is no use without its list."""
    while taken and _INTRODUCES.search(taken[-1][0]):
        taken.pop()
    return Excerpt(source, [taken]) if taken else None


def _items(lines: list[tuple[str, Chunk]]) -> list[Line]:
    """A list is given whole, each item by its first statement and whatever qualifies that."""
    items = []
    for text, chunk in itertools.takewhile(lambda line: LIST_LABEL.match(line[0]), lines):
        first, *others = sentences(text)
        if len(first.split()) <= 5 and others:
            first = f"{first} {others.pop(0)}"
        items.append([(sentence, chunk) for sentence in [first, *filter(QUALIFIES.match, others[:1])]])
    # Part of a list would pass for all of it.
    numbers = [int(match[1]) for item in items if (match := re.match(r"(\d+)\.", item[0][0]))]
    goes_on = any(text.startswith(f"{max(numbers, default=0) + 1}. ") for text, _ in lines[len(items) :] if numbers)
    return [] if len(items) < 2 or goes_on or re.search(r"(?:[,;:]|\band|\bor)$", lines[len(items) - 1][0]) else items


def _repeats(excerpt: Excerpt, other: Excerpt) -> bool:
    own = excerpt.terms
    return len(own & other.terms) > 0.8 * len(own) and excerpt.source.part is not Part.REPORTING
