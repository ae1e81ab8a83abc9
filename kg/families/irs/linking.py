"""Resolve references to forms, their fields and publications, within one tax year."""

from collections.abc import Iterator
from dataclasses import replace

from kg.families.irs.alignment import align
from kg.families.irs.names import TAX_DOC_TYPES, display_name
from kg.graph.linking import Edition, Links, titled
from kg.graph.model import Pending, Reference, Target, Unresolved
from kg.schema import Chunk, document_of, year_of
from kg.text.fields import field_number, field_order


def link_references(links: Links, references: list[Pending]) -> None:
    own, editions = links.own, links.editions
    companions = _companions(own, editions) if own else []
    for chunk, reference in references:
        target = reference.target
        if not editions:
            doc_type = "publication" if target.doc_id.startswith("Pub.") else "form"
            links.add_external(chunk, _plain(reference), display_name(target.doc_id), doc_type)
            continue
        year = target.year or year_of(chunk.revision)
        current = companions if own and year == own.year else [e for e in editions if e.year == year or not e.year]
        if current := current if year else _nearest(editions, 9999):
            _resolve(chunk, reference, current, links)
        elif not own:
            # Lines move between years, so a reference into another year stops at the document.
            links.add_edge(chunk, _plain(reference), _start_of(target, _nearest(editions, year)))
    if own:
        links.edges += align(own.chunks, [c for edition in companions for c in edition.chunks], links.similarity)


def _plain(reference: Reference) -> Reference:
    """What is said of a field's amount does not hold for its whole document."""
    return replace(reference, edge_type="see_also", inward=False, condition="")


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
        ends = titled(target, candidates, target.doc_type or "form")
        ends = ends or titled(replace(target, heading="", doc_type=""), candidates, "form")
    # One of many lines in a range is little to do with the passage.
    sure = reference if len(ends) <= 5 or reference.edge_type != "see_also" else replace(reference, confidence=0.6)
    for end in ends:
        links.add_edge(chunk, sure, end)
    if ends or (target.doc_id == chunk.doc_id and f"{target.kind}_{target.first}" in chunk.canonical_ids):
        return
    if target.first or target.heading:
        what = f"{target.kind} {target.first}" if target.first else f"heading “{target.heading}”"
        held = " or ".join(sorted({c.doc_type.replace("_", " ") for c in candidates}))
        reason = f"{what} was not found in the {held} of {display_name(target.doc_id)} {editions[0].root.revision}"
        links.unresolved.append(Unresolved(chunk.chunk_id, reference.words, reason.strip()))
    start = _start_of(target, editions)
    is_another_file = document_of(start.chunk_id) != document_of(chunk.chunk_id)
    # A guessed owner that lacks the field was a wrong guess.
    if is_another_file and reference.confidence > 0.9 and (target.doc_id != chunk.doc_id or not target.first):
        links.add_edge(chunk, _plain(reference), start)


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
        numbers = [n for n in main if n.isdigit() or n[:-1] not in main or n in (target.first, target.last)]
    wanted = target.doc_type or (chunk.doc_type if target.doc_id == chunk.doc_id else "form")

    def drawbacks(entry: Chunk) -> list[int]:
        """The gravest first."""
        return [
            is_amount and len(entry.canonical_ids) > 1,
            entry.level == "table",
            entry.doc_type != wanted,
            document_of(entry.chunk_id) != document_of(chunk.chunk_id),
            TAX_DOC_TYPES.index(entry.doc_type) if entry.doc_type in TAX_DOC_TYPES else len(TAX_DOC_TYPES),
            -sum(a == b for a, b in zip(entry.breadcrumb, chunk.breadcrumb, strict=False)),
        ]

    for number in numbers:
        best = min(entries[number], key=lambda entry: (drawbacks(entry), entry.chunk_id))
        is_itself = target.doc_id == chunk.doc_id and f"{target.kind}_{number}" in chunk.canonical_ids
        if not is_itself and not (is_amount and "Reserved for future use" in best.title):
            yield best


def _start_of(target: Target, editions: list[Edition]) -> Chunk:
    """Where a document starts: a file's root, or the section for one form or schedule inside it."""
    best = min(editions, key=lambda e: (e.root.doc_type != (target.doc_type or "form"), e.root.chunk_id))
    return min(best.chunks, key=lambda chunk: chunk.position)
