"""Resolve one document's references to another's chunks. The result depends only on what the library holds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from kg.graph.alignment import Similarity, align
from kg.graph.calls import callee
from kg.graph.divisions import division_of
from kg.graph.model import Reference, Target, Unresolved, document_of, external, strongest
from kg.names import display_name, field_number, field_order
from kg.schema import CODE, SPEC, THREAD, Chunk, Creator, Edge, match_key, year_of

_BY_PREFERENCE = ("form", "filer_instructions", "recipient_instructions")


@dataclass(slots=True)
class Links:
    edges: list[Edge] = field(default_factory=list)
    externals: dict[str, Chunk] = field(default_factory=dict)
    unresolved: list[Unresolved] = field(default_factory=list)


@dataclass(slots=True)
class Edition:
    """What one file says about one document: its root, and its chunks that have a heading."""

    root: Chunk
    chunks: list[Chunk]

    @property
    def year(self) -> int:
        return year_of(self.root.revision)

    @property
    def is_continuous(self) -> bool:
        """A revision that is dated by month stays in use until the next."""
        return len(self.root.revision) > 4


def link(
    root: Chunk, references: list[tuple[Chunk, Reference]], editions: list[Edition], similarity: Similarity
) -> Links:
    """The edges from one file's references to one document, of which the library holds `editions`."""
    links = Links()
    own = next((edition for edition in editions if edition.root.chunk_id == root.chunk_id), None)
    companions = _companions(own, editions) if own else []
    for chunk, reference in references:
        target = reference.target
        if reference.edge_type == "cites":
            others = [edition for edition in editions if edition is not own]
            links.edges += [_edge(chunk, reference, edition.root, exact=True) for edition in others]
            continue
        if target.doc_type in (SPEC, THREAD, CODE):
            _link_by_name(chunk, reference, own, editions, links)
            continue
        if not editions:
            node = external(
                display_name(target.doc_id),
                target.doc_id,
                "publication" if target.doc_id.startswith("Pub.") else "form",
            )
            links.externals[node.chunk_id] = node
            links.edges.append(
                Edge(
                    chunk.chunk_id,
                    node.chunk_id,
                    "external_ref",
                    chunk.doc_id,
                    reference.evidence,
                    reference.confidence,
                    "spacy",
                )
            )
            continue
        year = target.year or year_of(chunk.revision)
        current = companions if own and year == own.year else [e for e in editions if e.year == year or not e.year]
        if not year:
            current = _nearest(editions, 9999)
        if current:
            _resolve(chunk, reference, current, links)
        elif not own:
            # Lines move between years, so a reference into another year stops at the document.
            links.edges.append(_edge(chunk, reference, _start_of(target, _nearest(editions, year)), exact=False))
    if own:
        links.edges += align(own.chunks, [c for edition in companions for c in edition.chunks], similarity)
    links.edges = strongest(links.edges)
    return links


def _link_by_name(
    chunk: Chunk, reference: Reference, own: Edition | None, editions: list[Edition], links: Links
) -> None:
    """Specs, threads and code have no revisions. Of these, only a spec that is missing gets a node."""
    target = reference.target
    editions = [edition for edition in editions if edition.root.doc_type == target.doc_type]
    if target.doc_type == CODE:
        others = [c for edition in editions if edition is not own for c in edition.chunks]
        ends = list(filter(None, [callee(target, own.chunks if own else [], others)]))
    else:
        ends = [(_titled(target, edition.chunks) or [edition.root])[0] for edition in editions]
    if not editions and target.doc_type == SPEC:
        ends = [node := external(target.doc_id, target.doc_id, SPEC)]
        links.externals[node.chunk_id] = node
        reference = replace(reference, edge_type="external_ref") if reference.edge_type == "see_also" else reference
    stated: Creator = "spacy" if reference.confidence < 1 else "link"
    creator = "structure" if reference.edge_type in ("calls", "requires") else stated
    links.edges += [replace(_edge(chunk, reference, end, exact=True), created_by=creator) for end in ends]


def _companions(own: Edition, editions: list[Edition]) -> list[Edition]:
    """The files that belong with this one: those of its year, or, for continuous use, the nearest of each kind."""

    def suits(one: Edition, other: Edition) -> bool:
        if one.root.doc_type == other.root.doc_type:
            return one is other or one.root.revision == other.root.revision
        rivals = [e for e in editions if e.root.doc_type == other.root.doc_type]
        same_year = [e for e in rivals if e.year == one.year]
        if same_year:
            exact = [e for e in same_year if e.root.revision == one.root.revision]
            return any(other is edition for edition in exact or same_year)
        undated = not one.year or not other.year
        continuous = one.is_continuous and other.is_continuous
        return (undated or continuous) and any(other is edition for edition in _nearest(rivals, one.year or 9999))

    return [other for other in editions if suits(own, other) and suits(other, own)]


def _nearest(editions: list[Edition], year: int) -> list[Edition]:
    """Those of the latest year up to the given one, or else of the earliest."""
    years = {edition.year for edition in editions}
    best = max((other for other in years if other <= year), default=min(years))
    return [edition for edition in editions if edition.year == best]


def _resolve(chunk: Chunk, reference: Reference, editions: list[Edition], links: Links) -> None:
    target = reference.target
    candidates = [candidate for edition in editions for candidate in edition.chunks]
    if target.first:
        ends = list(_fields(chunk, reference, candidates))
    else:
        ends = _titled(target, candidates) or _titled(Target(target.doc_id, division=target.division), candidates)
    # One of many lines in a range is little to do with the passage.
    sure = reference if len(ends) <= 5 or reference.edge_type != "see_also" else replace(reference, confidence=0.6)
    links.edges += [_edge(chunk, sure, end, exact=True) for end in ends]
    if ends or (target.doc_id == chunk.doc_id and f"{target.kind}_{target.first}" in chunk.canonical_ids):
        return
    if target.first or target.heading:
        what = f"{target.kind} {target.first}" if target.first else f"heading “{target.heading}”"
        held = " or ".join(sorted({c.doc_type.replace("_", " ") for c in candidates}))
        reason = (
            f"{what} was not found in the {held} of {display_name(target.doc_id)} {editions[0].root.revision}".strip()
        )
        links.unresolved.append(Unresolved(chunk.chunk_id, reference.words, reason))
    start = _start_of(target, editions)
    # A guessed owner that lacks the field was a wrong guess.
    if (
        document_of(start.chunk_id) != document_of(chunk.chunk_id)
        and reference.confidence > 0.9
        and (target.doc_id != chunk.doc_id or not target.first)
    ):
        links.edges.append(_edge(chunk, reference, start, exact=False))


def _fields(chunk: Chunk, reference: Reference, candidates: list[Chunk]) -> Iterator[Chunk]:
    target = reference.target
    # A form that has only lines may call one of them a box.
    has_boxes = any(name.startswith("box_") for candidate in candidates for name in candidate.canonical_ids)
    if target.kind == "box" and not has_boxes and reference.confidence > 0.9:
        target = replace(target, kind="line")
    entries: dict[str, list[Chunk]] = {}
    for candidate in candidates:
        for name in candidate.canonical_ids:
            if name.startswith(target.kind) and (number := field_number(name))[:1].isdigit():
                entries.setdefault(number, []).append(candidate)
    low, high = field_order(target.first), field_order(target.last)
    # A range that ends at "6" runs through 6a and 6b.
    numbers = [number for number in entries if low <= field_order(number) <= (high[0], high[1] or "z")]
    if target.first == target.last and target.first in entries:
        numbers = [target.first]
    elif not numbers and target.first == target.last and reference.edge_type == "see_also":
        numbers = [number for number in entries if number == str(low[0])]
    is_amount = reference.edge_type != "see_also"
    if is_amount and low[0] != high[0]:
        # A sum over a range takes the lines of the main column, and a line rather than its lettered parts.
        main = [number for number in numbers if not any(entry.role == "inset" for entry in entries[number])] or numbers
        numbers = [
            number
            for number in main
            if number.isdigit() or number[:-1] not in main or number in (target.first, target.last)
        ]
    wanted = target.doc_type or (chunk.doc_type if target.doc_id == chunk.doc_id else "form")

    def fitness(entry: Chunk) -> tuple[bool, bool, bool, bool, int, int, str]:
        shared = sum(a == b for a, b in zip(entry.breadcrumb, chunk.breadcrumb, strict=False))
        preference = _BY_PREFERENCE.index(entry.doc_type) if entry.doc_type in _BY_PREFERENCE else 9
        elsewhere = document_of(entry.chunk_id) != document_of(chunk.chunk_id)
        shares_entry = is_amount and len(entry.canonical_ids) > 1
        return (
            shares_entry,
            entry.level == "table",
            entry.doc_type != wanted,
            elsewhere,
            preference,
            -shared,
            entry.chunk_id,
        )

    for number in numbers:
        best = min(entries[number], key=fitness)
        is_itself = target.doc_id == chunk.doc_id and f"{target.kind}_{number}" in chunk.canonical_ids
        if not is_itself and not (is_amount and re.search(r"Reserved for future use", best.title)):
            yield best


def _titled(target: Target, candidates: list[Chunk]) -> list[Chunk]:
    if target.heading:
        key = match_key(target.heading)
        named = [c for c in candidates if key in (match_key(c.title), match_key(re.sub(r"\(.*?\)", "", c.title)))]
    else:
        named = [c for c in candidates if target.division and division_of(c) == target.division.lower()]
    return sorted(named, key=lambda c: (c.doc_type != (target.doc_type or "form"), c.depth, c.chunk_id))[:1]


def _start_of(target: Target, editions: list[Edition]) -> Chunk:
    """Where a document starts: a file's root, or the section for one form or schedule inside it."""
    best = min(editions, key=lambda e: (e.root.doc_type != (target.doc_type or "form"), e.root.chunk_id))
    return min(best.chunks, key=lambda chunk: chunk.position)


def _edge(chunk: Chunk, reference: Reference, other: Chunk, *, exact: bool) -> Edge:
    start, end = (other, chunk) if reference.inward and exact else (chunk, other)
    kind, condition = (reference.edge_type, reference.condition) if exact else ("see_also", "")
    return Edge(
        start.chunk_id, end.chunk_id, kind, chunk.doc_id, reference.evidence, reference.confidence, "spacy", condition
    )
