"""Collect a topic's sources by a breadth-first search from the sections that head it."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from kg.family import family_of, topic_title
from kg.graph.topics import topic_key
from kg.schema import Chunk, Edge, document_of
from kg.store.index import Index
from kg.text.terms import terms

MOST_HEADS = 4
# A chunk that this many passages point at is about everything.
_HUB = 25
_ALIKE = 0.22
# A head is compared with only the fullest groups, or thousands of equal headings would take quadratic time.
_MOST_GROUPS = 50


class Part(IntEnum):
    DEFINITION, RULE, EXCEPTION, REPORTING = range(4)


@dataclass(frozen=True, slots=True)
class ConceptSource:
    chunk: Chunk
    part: Part
    worth: float
    # The source that this one was reached from.
    origin: Chunk | None = None
    # It is an exception to a source that is not a head, and must be shown wherever that one is.
    qualifies_origin: bool = False


def clusters(index: Index, heads: list[Chunk]) -> list[list[Chunk]]:
    """Two sections with one heading are one topic only if their texts are alike. The fullest comes first."""
    words = {head.chunk_id: _vocabulary(index, head) for head in heads}
    groups: list[list[Chunk]] = []
    for head in sorted(heads, key=lambda head: (head.level == "field", -len(words[head.chunk_id]), head.chunk_id)):
        own = words[head.chunk_id]
        is_specific = topic_key(topic_title(head)).count(" ") > 0

        def fits(other: Chunk, own: set[str] = own, head: Chunk = head, is_specific: bool = is_specific) -> bool:
            shared = len(own & words[other.chunk_id]) / max(1, min(len(own), len(words[other.chunk_id])))
            is_same_place = document_of(other.chunk_id) != document_of(head.chunk_id) or other.title != head.title
            return is_same_place and shared >= (_ALIKE if is_specific else 2.5 * _ALIKE)

        group = next((group for group in groups[:_MOST_GROUPS] if fits(group[0])), None)
        if group is None:
            groups.append([head])
        else:
            group.append(head)
    return groups


def _vocabulary(index: Index, head: Chunk) -> set[str]:
    below = (chunk for step in range(1, 6) if (chunk := index.beside(head, step)) and head.title in chunk.breadcrumb)
    return set(terms(" ".join([head.body, *(chunk.text for chunk in below)])))


def collect(index: Index, heads: list[Chunk]) -> list[ConceptSource]:
    """Everything within two hops, best first."""
    topic = set(terms(topic_title(heads[0])))
    found: dict[str, ConceptSource] = {}
    for rank, head in enumerate(heads[:MOST_HEADS]):
        is_lead = rank == 0 or any(
            e.edge_type == "defines" and e.start == head.chunk_id for e in index.edges_at(head.chunk_id)
        )
        part = Part.REPORTING if head.level == "field" else Part.DEFINITION if is_lead or _defines(head) else Part.RULE
        found[head.chunk_id] = ConceptSource(head, part, 1 - 0.01 * rank)
    frontier = list(found.values())
    for hop in range(2):
        reached = [source for origin in frontier for source in _reach(index, origin, topic, first_hop=hop == 0)]
        frontier = []
        for source in sorted(reached, key=lambda source: (-source.worth, source.chunk.chunk_id)):
            if source.chunk.chunk_id not in found:
                found[source.chunk.chunk_id] = source
                frontier.append(source)
    return sorted(found.values(), key=lambda source: (-source.worth, source.chunk.position, source.chunk.chunk_id))


def _defines(head: Chunk) -> bool:
    opening = topic_key(head.body[:200])
    return any(f"{topic_key(topic_title(head))} {verb} " in opening for verb in ("is", "are", "mean"))


def _reach(index: Index, origin: ConceptSource, topic: set[str], *, first_hop: bool) -> Iterator[ConceptSource]:
    here = origin.chunk
    for edge in index.edges_at(here.chunk_id):
        forward = edge.start == here.chunk_id
        other = index.chunk(edge.end if forward else edge.start)
        if not other or other.level not in ("section", "field") or family_of(other).is_label(other):
            continue
        # Only the topic's own words may lead to another document, so that a concept knows what it depends on.
        is_family = other.doc_id == here.doc_id or document_of(other.chunk_id) == document_of(here.chunk_id)
        if not (is_family or (first_hop and forward)):
            continue
        if edge.edge_type == "parent_of" and forward and _is_stray(here, other, topic):
            continue
        on_topic = len(topic & set(terms(other.title))) / max(1, len(topic))
        step = _step(origin, edge, other, on_topic, forward=forward, first_hop=first_hop)
        if step and not _is_hub(index, other):
            yield ConceptSource(
                other, step[0], origin.worth * step[1], here, edge.edge_type == "exception_to" and not first_hop
            )


def _step(
    origin: ConceptSource, edge: Edge, other: Chunk, on_topic: float, *, forward: bool, first_hop: bool
) -> tuple[Part, float] | None:
    kind = edge.edge_type
    if kind == "exception_to" and not forward:
        return Part.EXCEPTION if first_hop else origin.part, 0.95 if first_hop else 0.99
    if kind == "same_field" and origin.part is Part.REPORTING:
        return Part.REPORTING, 0.9
    if kind == "parent_of" and forward and origin.part is not Part.REPORTING and (first_hop or not origin.chunk.body):
        denies = " not " in f" {other.title.lower()} " and on_topic == 1
        return Part.EXCEPTION if denies else Part.RULE, 0.7 + 0.2 * on_topic
    if kind == "see_also" and first_hop and edge.confidence > 0.8:
        if other.level == "field" and (on_topic > 0.5 or not (forward or topic_title(other))):
            return Part.REPORTING, 0.8
        return (Part.RULE, 0.55) if on_topic > 0.5 else None
    return None


def _is_stray(parent: Chunk, child: Chunk, topic: set[str]) -> bool:
    """Type alone nests one run-in heading under another, so their words must agree too."""
    heading = set(terms(child.title))
    is_announced = 2 * len(heading & set(terms(parent.body))) >= len(heading)
    return parent.title.endswith(".") and not is_announced and not topic & set(terms(child.text))


def _is_hub(index: Index, chunk: Chunk) -> bool:
    own = (
        edge for edge in index.edges_at(chunk.chunk_id) if edge.edge_type == "see_also" and edge.end == chunk.chunk_id
    )
    return sum(document_of(edge.start) == document_of(chunk.chunk_id) for edge in own) > _HUB
