"""Assemble a concept from its sources' own sentences, with no model.

Each source gives its opening paragraphs, never a sentence from its middle: so a rule keeps its condition, a list
its lead-in, and a statement the "However" that follows it.
"""

import itertools
import re
from dataclasses import dataclass

from kg.concepts.sources import ConceptSource, Part
from kg.family import topic_title
from kg.graph.topics import topic_key
from kg.schema import Chunk
from kg.store.index import Index
from kg.text.sentences import LIST_LABEL, sentences
from kg.text.terms import terms

_MOST_CONCEPT_WORDS, MOST_SOURCES = 1200, 12
_OPENING_WORDS = {Part.DEFINITION: 70, Part.RULE: 30, Part.EXCEPTION: 30, Part.REPORTING: 15}
_WHOLE_WORDS, _MOST_LIST_WORDS, _MOST_WORDS = 260, 330, 500
QUALIFIES = re.compile(
    r"However|But |Except|Otherwise|Instead|Unless|Even |(?:This|These) [^.]{0,35}(?:not|n[’']t|only) appl"
)
_ONLY_POINTS = re.compile(
    r"\(?(?:Also,? s|S)ee |For (?:more |further |additional )?(?:information|details|a list)|Go to "
    r"|For [^.,]*, see "
)
# A paper's own citations would pass for the concept's.
_OWN_MARKS = re.compile(r" ?\[\d[\d,–\- ]*\]")
_LIMITS = re.compile(r"\bcan(?:not|[’']t)\b|(?:\bnot|n[’']t) (?:qualify|apply|exceed)|\blimited\b|\bonly (?:if|to)\b")
_LEADS_IN = re.compile(r":$|\b(?:[Tt]he following|as follows)\b")
_WHOLE_SENTENCE = re.compile(r"[.:?][”)]?$")
_INTRODUCES = re.compile(r":$|\b(?:[Tt]he following|as follows|below(?=\.))\b")

Line = list[tuple[str, Chunk]]


@dataclass(slots=True)
class Excerpt:
    """Lines of sentences, each with the chunk that it is from."""

    source: ConceptSource
    lines: list[Line]
    # The source's section says more.
    is_cut: bool

    @property
    def words(self) -> int:
        return _words(self.lines)

    @property
    def terms(self) -> set[str]:
        return set(terms(" ".join(sentence for line in self.lines for sentence, _ in line)))


def assemble(index: Index, sources: list[ConceptSource], topic: str) -> tuple[str, list[Chunk]] | None:
    """The concept's text and its sources in the order cited, or None if it would only repeat one chunk."""
    chosen: list[Excerpt] = []
    for source in sources:
        excerpt = _excerpt(index, source)
        follows_chosen = any(other.source.chunk is source.origin for other in chosen)
        is_stray = source.origin and source.origin.body and not follows_chosen and source.part is not Part.REPORTING
        if excerpt is None or is_stray or any(_repeats(excerpt, other) for other in chosen):
            continue
        fits = len(chosen) < MOST_SOURCES and sum(e.words for e in [*chosen, excerpt]) <= _MOST_CONCEPT_WORDS
        if fits or (source.qualifies_origin and follows_chosen):
            chosen.append(excerpt)
    if len(chosen) < 2 or all(excerpt.source.part is Part.REPORTING for excerpt in chosen):
        return None
    cited: dict[str, Chunk] = {}
    paragraphs = []
    for excerpt in sorted(chosen, key=lambda excerpt: _place(excerpt.source, sources)):
        lines = []
        for line in excerpt.lines:
            cited.update({chunk.chunk_id: chunk for _, chunk in line})
            marked = (f"{_OWN_MARKS.sub('', said)} [{list(cited).index(chunk.chunk_id) + 1}]" for said, chunk in line)
            lines.append(" ".join(marked))
        paragraphs.append(_label(excerpt.source, topic) + "\n".join(lines) + (" […]" if excerpt.is_cut else ""))
    return "\n\n".join(paragraphs), list(cited.values())


def _place(source: ConceptSource, sources: list[ConceptSource]) -> tuple[Part, int, int]:
    """By part, then by document in the order of their best sources, then as printed."""
    documents = list(dict.fromkeys(other.chunk.source for other in sources))
    return source.part, documents.index(source.chunk.source), source.chunk.position


def _label(source: ConceptSource, topic: str) -> str:
    """A source's heading says whom its words are for. One that only repeats the topic gives way to its parent's."""
    chunk = source.chunk
    if chunk.level != "field" and topic_key(topic_title(chunk)) == topic_key(topic):
        above = chunk.breadcrumb[-1] if len(chunk.breadcrumb) > 1 and source.part is not Part.DEFINITION else ""
        return f"{above.rstrip('.:— ')}: " if above and not above.endswith("Instructions") else ""
    return re.sub(r"(?<=\d)([a-z]?)\. ", r"\1, ", chunk.title.rstrip(".:— ")) + ": "


def _excerpt(index: Index, source: ConceptSource) -> Excerpt | None:
    chunk = source.chunk
    # An answer to tick means nothing without its question.
    if chunk.title.rstrip(".") in ("Yes", "No"):
        return None
    # What follows an example may be the rest of it.
    following = itertools.takewhile(lambda c: c.role != "example", index.continuation(chunk))
    rest = [c for c in following if not c.title and c.level == "paragraph"]
    passages = _passages([(text, part) for part in [chunk, *rest] for text in part.body.split("\n") if text])
    usable = list(itertools.takewhile(bool, passages))
    totals = list(itertools.accumulate(_words(passage) for passage in usable))
    if not totals or not totals[-1]:
        return None
    enough = _WHOLE_WORDS if totals[-1] <= _WHOLE_WORDS else _OPENING_WORDS[source.part]
    end = next((at for at, total in enumerate(totals, 1) if total >= enough), len(totals))
    # Go on to whatever qualifies the text so far, which need not stand right after it.
    while ahead := [at for at in range(end, min(end + 2, len(usable))) if _qualifies(usable[at])]:
        end = ahead[-1] + 1
    lines = [line for passage in usable[:end] for line in passage if line]
    is_cut = end < len(passages) or len(rest) < len(index.continuation(chunk))
    return Excerpt(source, lines, is_cut) if _words(lines) <= _MOST_WORDS else None


def _passages(lines: list[tuple[str, Chunk]]) -> list[list[Line]]:
    """Each paragraph with its list. An empty one stands for a list that cannot be given whole, and for its lead-in."""
    passages: list[list[Line]] = []
    starts = [at for at, (text, _) in enumerate(lines) if not at or not LIST_LABEL.match(text)]
    for start, end in itertools.pairwise([*starts, len(lines)]):
        text, chunk = lines[start]
        said = [(s, chunk) for s in sentences(text) if _WHOLE_SENTENCE.search(s) and not _ONLY_POINTS.match(s)]
        items = _items(lines[start + 1 :]) if end > start + 1 else []
        is_broken = text[0].islower() or not (items or _WHOLE_SENTENCE.search(text))
        if LIST_LABEL.match(text) or is_broken or (items and _words([said]) < 4):
            passages.append([])
        elif items and _words(items) <= _MOST_LIST_WORDS:
            passages.append([said, *items])
        elif end > start + 1 or (said and _LEADS_IN.search(said[-1][0]) and (end == len(lines) or text[-1] == ":")):
            passages += [[list(itertools.takewhile(lambda pair: not _INTRODUCES.search(pair[0]), said))], []]
        else:
            passages.append([said])
    return passages


def _words(lines: list[Line]) -> int:
    return sum(len(sentence.split()) for line in lines for sentence, _ in line)


def _qualifies(lines: list[Line]) -> bool:
    return any(QUALIFIES.match(sentence) or _LIMITS.search(sentence) for line in lines for sentence, _ in line)


def _items(lines: list[tuple[str, Chunk]]) -> list[Line]:
    """A list is given whole or not at all."""
    items = []
    for text, chunk in itertools.takewhile(lambda line: LIST_LABEL.match(line[0]), lines):
        first, *others = sentences(text)
        items.append([(said, chunk) for said in [first, *itertools.filterfalse(_ONLY_POINTS.match, others)]])
    # Part of a list would pass for all of it.
    numbers = [int(match[1]) for item in items if (match := re.match(r"(\d+)\.", item[0][0]))]
    goes_on = any(text.startswith(f"{max(numbers, default=0) + 1}. ") for text, _ in lines[len(items) :] if numbers)
    return [] if len(items) < 2 or goes_on or re.search(r"(?:[,;:]|\band|\bor)$", lines[len(items) - 1][0]) else items


def _repeats(excerpt: Excerpt, other: Excerpt) -> bool:
    own = excerpt.terms
    return len(own & other.terms) > 0.8 * len(own) and excerpt.source.part is not Part.REPORTING
