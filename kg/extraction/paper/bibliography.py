"""Cut a bibliography into its entries, and group them for search."""

import itertools
import math
import re
import statistics

from kg.extraction.blocks import Block
from kg.extraction.pdf.page import Line
from kg.schema import Chunk

_LABEL = re.compile(r"\[(\w[\w+]{0,11})\]\s*|(\d{1,3})\.(?!\d)\s*|(\d{1,3}) (?=[A-Z])")
_OPENS = re.compile(r"[^\W\d_a-z][\w’'-]+(?: [\w’'-]+)?,? [A-Z]{1,3}\b")
_GROUP = 7
_MOST_LINES = 9


def split_entries(lines: list[Line]) -> list[list[Line]]:
    """By their numbers, or by a hanging indent, by the space between them, or by the names that open them."""
    plausible = (starts for way in (_outdented, _spaced) if len(lines) < _MOST_LINES * len(starts := way(lines)))
    starts = _numbered(lines) or next(plausible, []) or _by_author(lines)
    cuts = sorted({0, *starts, len(lines)})
    return [lines[start:end] for start, end in itertools.pairwise(cuts)]


def _numbered(lines: list[Line]) -> list[int]:
    starts: list[int] = []
    for index, line in enumerate(lines):
        match = _LABEL.match(line.text)
        label = next(filter(None, match.groups())) if match else ""
        if label == str(len(starts) + 1) or (
            match and match[1] and not label.isdigit() and _LABEL.match(lines[0].text)
        ):
            starts.append(index)
    return starts if starts[:1] and starts[0] < 3 else []


def _outdented(lines: list[Line]) -> list[int]:
    heads = [index for index, line in enumerate(lines) if not (index and lines[index - 1].same_row(line))]

    def margin(line: Line) -> float:
        return min(
            other.x0
            for other in map(lines.__getitem__, heads)
            if other.page % 2 == line.page % 2 and 0 <= line.x0 - other.x0 < 45
        )

    starts = [index for index in heads if lines[index].x0 - margin(lines[index]) < 2.5]
    return starts if len(starts) < 0.85 * len(heads) else []


def _spaced(lines: list[Line]) -> list[int]:
    steps = [line.baseline - above.baseline for above, line in itertools.pairwise(lines)]
    usual = statistics.median([step for step in steps if step > 2] or [0])
    return [
        at
        for at, step in enumerate(steps, 1)
        if step > 1.12 * usual or (step < -usual and _OPENS.match(lines[at].text))
    ]


def _by_author(lines: list[Line]) -> list[int]:
    return [
        at for at in range(1, len(lines)) if _OPENS.match(lines[at].text) and re.search(r"[.\d]$", lines[at - 1].text)
    ]


def entry(text: str) -> Block:
    match = _LABEL.match(text)
    attributes = {"label": next(filter(None, match.groups()))} if match else {}
    return Block("reference", text, closed=True, attributes=attributes)


def group_references(chunks: list[Chunk]) -> None:
    """Index entries in even groups of 5 to 10, each under its first entry, so that they do not crowd out the body."""
    for is_entry, run in itertools.groupby(chunks, key=lambda chunk: chunk.level == "reference"):
        entries = list(run) if is_entry else []
        count = min(math.ceil(len(entries) / _GROUP), max(1, len(entries) // 5))
        for number in range(count):
            first, *rest = entries[number * len(entries) // count : (number + 1) * len(entries) // count]
            first.context = "\n".join(chunk.text for chunk in rest)
            for chunk in rest:
                chunk.role = "grouped"
