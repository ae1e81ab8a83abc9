"""Cut a bibliography into its entries, and group them for search."""

import itertools
import re
import statistics

from kg.extraction.blocks import Block
from kg.extraction.pdf.page import Line, rows_of

# "[Lee+20]", "12.", "(12)", or "12" alone or before a name.
_LABEL = re.compile(
    r"\[(\w[\w+]{0,11})\]|\(?(\d{1,3})[.)](?!\d)|(\d{1,3})(?:$| ?(?=[^\W\d_a-z]|(?:v[ao]n|de[lr]?|d[aiu]) ))"
)
_DATE = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)|\bn\. ?d\.|(?i:in press|forthcoming|submitted|unpublished)")
_OPENS = re.compile(r"[^\W\d_a-z][\w’'-]+(?: [\w’'-]+)?,? [A-Z]{1,3}\b")
_MOST_LINES = 9


def split_entries(lines: list[Line]) -> tuple[list[list[Line]], list[Line]]:
    """The entries, and the lines after the last, such as the authors' biographies.

    They are told by their numbers, or by a hanging indent, by the space between them, or by the names that open them.
    """
    if starts := _numbered(lines):
        end = _end_of_last(lines, starts)
        return [lines[start:stop] for start, stop in itertools.pairwise([0, *starts[1:], end])], lines[end:]
    cuttings = [_with_a_date_each(lines, way(lines)) for way in (_outdented, _spaced, _by_author)]
    entries = max(cuttings, key=lambda entries: sum(map(_is_one_entry, entries)))
    return entries, lines[sum(map(len, entries)) :]


def opens_numbered_list(lines: list[Line]) -> bool:
    """Some journals print the list under a rule, with no heading."""
    entries = split_entries(lines)[0] if re.match(r"\[1\]|1\.? ", lines[0].text) and _numbered(lines) else []
    return len(entries) >= 3 and are_dated(entries)


def are_dated(entries: list[list[Line]]) -> bool:
    return sum(bool(_DATE.search(_text(entry))) for entry in entries) > 0.7 * len(entries)


def _text(lines: list[Line]) -> str:
    return " ".join(line.text for line in lines)


def _with_a_date_each(lines: list[Line], starts: list[int]) -> list[list[Line]]:
    """A piece with no date and no author at its start is the end of the entry above, or else past the list."""
    pieces = [lines[start:end] for start, end in itertools.pairwise(sorted({0, *starts, len(lines)}))]
    dated = [at for at, piece in enumerate(pieces) if _DATE.search(_text(piece))]
    entries: list[list[Line]] = []
    for piece in pieces[: dated[-1] + 1] if len(dated) > len(pieces) / 4 else pieces:
        if entries and not _DATE.search(_text(piece)) and len(piece) == 1 and not _OPENS.match(piece[0].text):
            entries[-1] += piece
        else:
            entries.append(piece)
    return entries


def _is_one_entry(lines: list[Line]) -> bool:
    opens = not lines[0].text[0].isdigit() and not re.match(r"[a-z]+\W+[a-z]", lines[0].text)
    return opens and len(rows_of(lines)) <= _MOST_LINES and _DATE.search(_text(lines)) is not None


def _numbered(lines: list[Line]) -> list[int]:
    """The longest run of labels that count up. It survives a label that was not read, and a "12." inside an entry."""
    labels = [(at, _label(line.text)) for at, line in enumerate(lines)]
    if lines[0].text[0] == "[" and labels[0][1] and not labels[0][1].isdigit():
        return [at for at, label in labels if label and lines[at].text[0] == "["]
    runs: dict[int, list[int]] = {}
    for at, number in ((at, int(label)) for at, label in labels if label.isdecimal()):
        before = max((runs.get(number - step, []) for step in (1, 2, 3)), key=len)
        if (before or at < 3) and len(before) + 1 > len(runs.get(number, [])):
            runs[number] = [*before, at]
    starts = max(runs.values(), key=len, default=[])
    return starts if len(starts) > 1 or (starts and labels[starts[0]][1] == "1") else []


def _label(text: str) -> str:
    match = _LABEL.match(text)
    return next(filter(None, match.groups())) if match else ""


def _end_of_last(lines: list[Line], starts: list[int]) -> int:
    """The last entry ends at a gap, or at a line that is not indented under its label."""
    first = lines[starts[-1]]
    is_hanging = any(lines[at + 1].x0 > lines[at].x0 + 4 for at in starts[:-1] if at + 1 not in starts)
    for at in range(starts[-1] + 1, len(lines)):
        step, is_outdented = lines[at].baseline - lines[at - 1].baseline, abs(lines[at].x0 - first.x0) < 2
        has_ended = _DATE.search(_text(lines[starts[-1] : at])) and lines[at - 1].text.endswith(".")
        if step > 1.9 * first.size or (is_hanging and is_outdented) or (step < -first.size and has_ended):
            return at
    return len(lines)


def _outdented(lines: list[Line]) -> list[int]:
    heads = {at: line for at, line in enumerate(lines) if not (at and lines[at - 1].same_row(line))}

    def margin(line: Line) -> float:
        return min(head.x0 for head in heads.values() if head.page % 2 == line.page % 2 and 0 <= line.x0 - head.x0 < 45)

    starts = [at for at, line in heads.items() if line.x0 - margin(line) < 2.5]
    return starts if len(starts) < len(heads) else []


def _spaced(lines: list[Line]) -> list[int]:
    steps = [line.baseline - above.baseline for above, line in itertools.pairwise(lines)]
    usual = statistics.median([step for step in steps if step > 2] or [0])
    in_new_column = {at for at, step in enumerate(steps, 1) if step < -usual and _OPENS.match(lines[at].text)}
    return [at for at, step in enumerate(steps, 1) if step > 1.12 * usual or at in in_new_column]


def _by_author(lines: list[Line]) -> list[int]:
    with_a_name = (at for at in range(1, len(lines)) if _OPENS.match(lines[at].text))
    return [at for at in with_a_name if re.search(r"[.\d]$", lines[at - 1].text)]


def entry(text: str) -> Block:
    attributes = {"label": label} if (label := _label(text)) else {}
    return Block("reference", text, closed=True, attributes=attributes)
