"""`same_field` and `elaborates`: one box or line on a form's face and in its instructions."""

import itertools
import re
from collections.abc import Iterator

from kg.graph.linking import Similarity
from kg.schema import Chunk, Creator, Edge
from kg.text.fields import field_number, field_order
from kg.text.plain import normalize
from kg.text.terms import stem

# From the shortest text to the fullest.
_BY_FULLNESS = ("form", "recipient_instructions", "filer_instructions")
_ALIKE = 0.93
_MINOR = frozenset("box boxes line lines the of and or a an for in to if see instructions no".split())


def align(own: list[Chunk], family: list[Chunk], similarity: Similarity) -> list[Edge]:
    """The edges that start in `own`, given all the headed chunks of one revision of a form, its own included."""
    by_type = [[chunk for chunk in family if chunk.doc_type == name] for name in _BY_FULLNESS]
    pairs = [pair for left, right in itertools.combinations(by_type, 2) for pair in _pairs(left, right, similarity)]
    mine = {chunk.chunk_id for chunk in own}
    edges = []
    for shorter, fuller, confidence, creator in pairs:
        evidence = f"{shorter.title[:120]} = {fuller.title[:120]}"
        both_ways = (shorter, fuller, "same_field"), (fuller, shorter, "same_field")
        for start, end, kind in (*both_ways, (fuller, shorter, "elaborates")):
            if start.chunk_id in mine:
                edges.append(Edge(start.chunk_id, end.chunk_id, kind, start.doc_id, evidence, confidence, creator))  # type: ignore[arg-type]
    return edges


def _pairs(
    shorter: list[Chunk], fuller: list[Chunk], similarity: Similarity
) -> Iterator[tuple[Chunk, Chunk, float, Creator]]:
    paired: set[str] = set()
    for one, other in _by_number(shorter, fuller):
        paired.update((one.chunk_id, other.chunk_id))
        yield one, other, 1.0 if one.revision[:4] == other.revision[:4] else 0.85, "structure"
    left, right = ([c for c in _unnumbered(side) if c.chunk_id not in paired] for side in (shorter, fuller))
    for one in left:
        for other in right:
            if _labels(one) & _labels(other):
                paired.update((one.chunk_id, other.chunk_id))
                yield one, other, 0.95, "structure"
    left, right = ([c for c in side if c.chunk_id not in paired] for side in (left, right))
    # Between two texts of instructions, like headings are like topics and not one field.
    on_face = [one for one in left if one.doc_type == "form"]
    left = [one for one in on_face if any(len(_words(one) & _words(other)) > 1 for other in right)]
    right = [other for other in right if any(len(_words(one) & _words(other)) > 1 for one in left)]
    if left and right:
        cosines = similarity([_label(chunk) for chunk in left], [_label(chunk) for chunk in right])
        for row, column in enumerate(cosines.argmax(axis=1)):
            if cosines[row, column] >= _ALIKE and cosines[:, column].argmax() == row:
                yield left[row], right[column], 0.75, "embedding_match"


def _by_number(shorter: list[Chunk], fuller: list[Chunk]) -> Iterator[tuple[Chunk, Chunk]]:
    left, right = _entries(shorter), _entries(fuller)
    for name, ones in left.items():
        # Instructions for "Box 12" serve 12a to 12d, and the other way round.
        names = [name]
        if name not in right:
            names = [n for n in right if n not in left and (_without_letter(n) == name or n == _without_letter(name))]
        for one in ones:
            others = [other for n in names for other in right[n]]
            same_part = [other for other in others if _part(other) == _part(one)]
            for other in same_part or [o for o in others if not (_part(o) and _part(one)) or len(ones) == 1]:
                if one.revision[:4] == other.revision[:4] or _may_agree(one, other):
                    yield one, other


def _entries(chunks: list[Chunk]) -> dict[str, list[Chunk]]:
    entries: dict[str, list[Chunk]] = {}
    for chunk in chunks:
        for name in chunk.canonical_ids if chunk.level in ("field", "table") else []:
            if number := name.partition("_")[2] if "_code_" in name else field_number(name):
                entries.setdefault(number, []).append(chunk)
    return entries


def _without_letter(number: str) -> str:
    return str(field_order(number)[0]) if re.fullmatch(r"\d+[a-z]", number) else ""


def _part(chunk: Chunk) -> str:
    return next((match[1] for title in chunk.breadcrumb if (match := re.match(r"Part (\w+)", title))), "")


def _may_agree(one: Chunk, other: Chunk) -> bool:
    """Across two revisions a number is trusted unless the labels share nothing."""
    return not _words(one) or not _words(other) or bool(_words(one) & _words(other))


def _unnumbered(chunks: list[Chunk]) -> list[Chunk]:
    """A face's fields without a number, and the headings that stand among the entries of instructions."""
    parents = {chunk.parent_chunk_id for chunk in chunks if chunk.canonical_ids}
    found = []
    for chunk in chunks:
        has_number = any(re.match(r"(?:box|line|step)_\d", name) for name in chunk.canonical_ids)
        is_among_entries = chunk.doc_type != "form" and (chunk.parent_chunk_id in parents or chunk.depth <= 2)
        if (chunk.level == "field" and not has_number) or (chunk.level == "section" and is_among_entries):
            found.append(chunk)
    return found


def _label(chunk: Chunk) -> str:
    return re.sub(r"^(?:(?:box|item) \w\b\W*|\w )", "", normalize(chunk.title)).rstrip(".: ")


def _labels(chunk: Chunk) -> set[str]:
    """A label without its asides, and with an acronym in place of the words that it stands for."""
    label = _label(chunk)
    labels = {re.sub(r" ?\(.*?\)", "", label)}
    if acronym := re.search(r"\((\w{2,5})\)", label):
        labels.add(" ".join([*label[: acronym.start()].split()[: -len(acronym[1])], acronym[1]]))
    return labels


def _words(chunk: Chunk) -> set[str]:
    return {stem(word) for word in re.findall(r"[a-z]{2,}", normalize(chunk.title)) if word not in _MINOR}
