"""Read a form's face: its numbered boxes or lines with their whole labels, its parts, and the rest."""

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from kg.extraction.blocks import RUN_IN, Block
from kg.extraction.pdf.page import Line, Page, Span, has_letters, rows_of, text_of
from kg.extraction.pdf.wrapping import Joiner
from kg.extraction.sentences import sentences
from kg.names import SCHEDULE_NAME, field_order
from kg.schema import slug

# Numbering began again with no heading that names a new form, so what follows are not the form's lines.
_RESTARTED = "restarted"
_MARKER = re.compile(r"(\d{1,2}) ?([a-z])?|([a-z]|[A-Z]\d?)")
_LEADING_MARKER = re.compile(r"(\d{1,2} ?[a-z]?|[a-zA-Z]) {2,}(?=\S)")
_HEADING = re.compile(
    rf"(?P<schedule>Schedule {SCHEDULE_NAME})(?![ ,]+(?:\(Form|line|[a-z]))"
    rf"|(?:Part|Section|Step) (?:[IVX]+|\d|[A-Z])\b(?!,| [a-z])"
)
_LEADERS = re.compile(r"(?:\s+\.){2,}|\s+\.$|\(\s*\)")
_PUBLISHER = re.compile(
    r"Department of the|Internal Revenue|OMB No|Cat\. No|www\.|Form\b|Copy\b|\(|For\b|Page\b|VOID|CORRECTED"
)


@dataclass(slots=True, eq=False)
class Entry:
    """Lines that belong together: a field with its number, a heading, or free text."""

    lines: list[Line]
    number: str = ""
    rank: float = 0
    attached: list[Line] = field(default_factory=list)

    @property
    def first(self) -> Line:
        return self.lines[0]


class Face:
    def __init__(self, page: Page) -> None:
        self.page = page
        pieces = [piece for line in page.lines for piece in _pieces(line)]
        self._drawn = {piece: index for index, piece in enumerate(pieces)}
        self._dividers = [rule[1] for rule in page.rules if rule[2] - rule[0] > 0.8 * page.width]
        self._pieces = [piece for row in rows_of(pieces) for piece in row]
        self._markers = {
            piece for piece in self._pieces if piece.bold and piece.size < 11 and _MARKER.fullmatch(piece.text)
        }
        self._labels = {marker: label for marker in self._markers if (label := self._label_of(marker))}

    @property
    def numbered(self) -> list[Line]:
        return [marker for marker in self._labels if marker.text[0].isdigit()]

    @property
    def echoes(self) -> int:
        """A line's number is printed again beside its amount. A box's is not."""
        return sum(self._is_echoed(marker) for marker in self.numbered)

    def _is_echoed(self, marker: Line) -> bool:
        again = (other for other in self._markers if other not in self._labels and other.x0 > marker.x1)
        stem = field_order(marker.text)[0]
        return any(field_order(other.text)[0] == stem and -5 < other.y0 - marker.y0 < 50 for other in again)

    def _is_inset(self, entry: Entry) -> bool:
        """Whether a line's amount stands in an inner column, where it is not added with the rest."""
        echoes = [other for other in self._markers if other not in self._labels and other.x0 > 0.3 * self.page.width]
        own = [echo.x0 for echo in echoes if echo.text == entry.number and -5 < echo.y0 - entry.first.y0 < 50]
        return bool(own) and max(own) < max(echo.x0 for echo in echoes) - 40

    def _disown_preamble(self) -> None:
        """Choices above a form's first line may be numbered from 1 as well."""
        ones = sorted((marker for marker in self.numbered if field_order(marker.text)[0] == 1), key=lambda m: m.y0)
        first = next((marker for marker in ones if self._is_echoed(marker)), None)
        if first and first is not ones[0] and not any(_heading_rank(p) for p in self._pieces if p.y0 < first.y0):
            self._markers -= {m for m in self._markers if m.y1 < first.y0 and not m.text[0].isupper()}

    def _label_of(self, marker: Line) -> Line | None:
        right = [p for p in self._pieces if p.same_row(marker) and -1 < p.x0 - marker.x1 < 26 and p is not marker]
        if right and right[0] in self._markers and right[0].text.isalpha() and marker.text.isdigit():
            return right[0]
        return next(
            (p for p in right[:1] if re.search(r"[A-Za-z]{2}|^\([a-z]\)", p.text) and p not in self._markers), None
        )

    def blocks(self, kind: str, joiner: Joiner, seen: list[str]) -> list[Block]:
        """`seen` carries the numbers met under the current heading from one page to the next."""
        if kind == "line":
            self._disown_preamble()
        entries = self._entries(kind, seen)
        self._attach(entries, kind)
        entries = [entry for entry in entries if entry.lines]
        if kind == "box":
            entries = _in_box_order(
                entries, lambda entry: (field_order(entry.number), _names_a_box(entry), self._drawn[entry.first])
            )
        else:
            runs = itertools.groupby(entries, key=lambda entry: entry if entry.number or entry.rank else None)
            entries = [entry for _, run in runs for entry in sorted(run, key=lambda entry: self._drawn[entry.first])]
        return [block for entry in entries if (block := self._block(entry, kind, joiner))]

    def _entries(self, kind: str, seen: list[str]) -> list[Entry]:
        entries: list[Entry] = []
        taken: set[Line] = set()
        for piece in self._pieces:
            if piece in taken:
                continue
            if piece in self._markers and (number := self._number(piece, entries, kind, seen)):
                entries.append(Entry([piece], number))
                seen.append(number)
                label = self._labels.get(piece)
                if label and label not in self._markers:
                    entries[-1].lines.append(label)
                    taken.add(label)
            elif piece in self._markers and piece.text[0].isdigit() and piece not in self._labels:
                continue
            elif rank := _heading_rank(piece):
                name = [p for p in self._pieces if p.same_row(piece) and 0 < p.x0 - piece.x1 < 70 and p.spans[0].bold]
                name = name[:1] if len(piece.text) < 14 and not self._markers.intersection(name[:1]) else []
                entries.append(Entry([piece, *name], rank=rank))
                taken.update(name)
                if not any("(continued)" in line.text for line in entries[-1].lines):
                    seen.clear()
            elif above := next((e for e in reversed(entries[-25:]) if _continues(e, piece)), None):
                above.lines.append(piece)
            else:
                entries.append(Entry([piece]))
        return entries

    def _number(self, marker: Line, entries: list[Entry], kind: str, seen: list[str]) -> str:
        text = marker.text.replace(" ", "")
        numbered = [entry for entry in entries if entry.number[:1].isdigit()]
        if kind == "line" and text == "1" and text in seen and marker.x0 < 0.12 * self.page.width:
            seen.append(_RESTARTED)
        if _RESTARTED in seen:
            return ""
        if text[0].isdigit():
            stem = field_order(text)[0]
            # A box may be blank ("12b") but for its number, under a sibling.
            sibling = kind == "box" and text[-1].isalpha() and any(field_order(number)[0] == stem for number in seen)
            inside_line = kind == "line" and numbered and _is_option(marker, stem, numbered[-1], seen)
            in_margin = kind == "line" and marker.x0 < 0.09 * self.page.width
            return (
                text
                if (marker in self._labels or sibling or in_margin) and text not in seen and not inside_line
                else ""
            )
        if marker not in self._labels:
            return ""
        if text.islower() and kind == "line":
            to_the_left = [e for e in numbered if e.first.text[0].isdigit() and e.first.x0 < marker.x0 + 3]
            near = [entry for entry in to_the_left if marker.y0 - entry.first.y0 < 60] or to_the_left[-1:]
            column = max((entry.first.x0 for entry in near), default=0) - 12
            parent = next((entry for entry in reversed(near) if entry.first.x0 > column), None)
            stem = field_order(parent.number if parent else seen[-1] if seen else "")[0]
            if parent and self._labels.get(parent.first) is marker:
                entries.remove(parent)
                marker.text, marker.x0 = f"{stem}{text}", parent.first.x0
            return f"{stem}{text}" if stem and f"{stem}{text}" not in seen else ""
        starts_at_a = any(other.text in ("a", "A") for other in self._labels)
        return text.lower() if starts_at_a and text.lower() not in seen else ""

    def _attach(self, entries: list[Entry], kind: str) -> None:
        """Give each field the loose text that is printed within its box or its line."""
        for index, entry in enumerate(entries):
            if entry.number or entry.rank:
                continue
            loose = entry.first
            for earlier in reversed(entries[:index]):
                if earlier.rank or (earlier.number and any(earlier.first.y1 < y < loose.y1 for y in self._dividers)):
                    break
                if earlier.number and _holds(earlier, loose, kind):
                    earlier.attached += entry.lines
                    entry.lines = []
                    break

    def _block(self, entry: Entry, kind: str, joiner: Joiner) -> Block | None:
        lines = entry.lines + entry.attached
        text = _clean(joiner.join([line.text for line in lines]))
        block = Block("paragraph", text, lines=list(lines), confidence=self.page.confidence)
        label = _clean(joiner.join([line.text for line in entry.lines]))
        if entry.rank:
            block.title, block.rank = sentences(label)[0], entry.rank
        elif entry.number:
            is_item = entry.first.text[0].isupper()
            block.canonical_ids = [f"{'item' if is_item else kind}_{entry.number}"]
            block.title, block.closed = label if kind == "box" else sentences(label)[0], True
            block.role = "inset" if kind == "line" and self._is_inset(entry) else ""
            block.rank = RUN_IN + (len(entry.number) > 1 and entry.number[-1].isalpha())
        elif kind == "box" and _names_a_box(entry):
            block.canonical_ids = [slug(re.sub(r"\(.*?\)", "", text), "_")]
            block.title, block.rank, block.closed = text, RUN_IN, True
        return block if has_letters(text) else None


def _pieces(line: Line) -> list[Line]:
    """Cut a printed line before and after each field number in it, and drop its dot leaders."""
    if not has_letters(line.text) or (len(line.text) == 1 and line.size < 5):
        return []
    groups: list[list[Span]] = [[]]
    spans = _join_number_and_letter([part for span in line.spans for part in _split_marker(span)])
    for index, span in enumerate(spans):
        before = spans[index - 1] if index else None
        apart = before is None or span.x0 - before.x1 > 0.8 * span.size or before.text.endswith("  ")
        spaced = span.text.endswith("  ") or (index + 1 < len(spans) and spans[index + 1].text.startswith("  "))
        is_small_number = span.size < 7.5 and span.text.strip().isdigit() and index + 1 < len(spans)
        if (
            span.bold
            and _MARKER.fullmatch(span.text.strip())
            and (apart or spaced or (is_small_number and spans[index + 1].text[0].isupper()))
        ):
            groups += [[span], []]
        else:
            groups[-1].append(span)
    return [
        replace(line, spans=group, x0=group[0].x0, x1=_right_edge(group), text=text)
        for group in groups
        if has_letters(text := _clean(text_of(group)))
    ]


def _split_marker(span: Span) -> list[Span]:
    match = _LEADING_MARKER.match(span.text) if span.bold else None
    if not match:
        return [span]
    middle = span.x0 + 0.6 * span.size * len(match[1])
    return [replace(span, text=match[0], x1=middle), replace(span, text=span.text[match.end() :], x0=middle + 3)]


def _join_number_and_letter(spans: list[Span]) -> list[Span]:
    if (
        len(spans) > 1
        and spans[1].bold
        and spans[0].text.strip().isdigit()
        and re.fullmatch(r"[a-z]", spans[1].text.strip())
    ):
        return [replace(spans[0], text=spans[0].text.strip() + spans[1].text, x1=spans[1].x1), *spans[2:]]
    return spans


def _right_edge(spans: list[Span]) -> float:
    return next((span.x1 for span in reversed(spans) if has_letters(span.text)), spans[-1].x1)


def _clean(text: str) -> str:
    return " ".join(_LEADERS.sub(" ", text).split())


def _heading_rank(piece: Line) -> float:
    if not piece.spans[0].bold or piece.spans[0].size < 8.5 or piece.y0 > 735:
        return 0
    if match := _HEADING.match(piece.text):
        return 1 if match["schedule"] else 3 if piece.text.startswith("Section") else 2
    return 2 if piece.size >= 10 and re.search(r"\b(?:Worksheet|Voucher)\b", piece.text) and piece.words < 12 else 0


def _is_option(marker: Line, stem: int, last: Entry, seen: list[str]) -> bool:
    """A numbered choice inside a line ("1 Rollover, 2 QCD"), not a line of its own."""
    met = any(field_order(number)[0] == stem for number in seen)
    return marker.x0 > last.first.x0 + 30 and (met or stem < field_order(last.number)[0] - 25) and marker.text.isdigit()


def _continues(entry: Entry, piece: Line) -> bool:
    """Whether a piece is the next line of an entry's text."""
    last = entry.lines[-1]
    if (
        not 0.5 * piece.size
        < piece.baseline - last.baseline
        < (1.55 if entry.number else 1.42) * max(piece.size, last.size)
        or not last.upright
    ):
        return False
    offsets = piece.x0 - last.x0, piece.x1 - last.x1, (piece.x0 + piece.x1 - last.x0 - last.x1) / 2
    aligned = min(map(abs, offsets)) < (14 if entry.number else 6)
    starts_note = piece.spans[0].bold and re.match(r"(?:Note|Caution|Next)\b", piece.text) is not None
    return aligned and piece.overlap(last) > 0 and abs(piece.size - last.size) < 1.1 and not starts_note


def _holds(field_entry: Entry, loose: Line, kind: str) -> bool:
    marker = field_entry.first
    lines = field_entry.lines + field_entry.attached
    drop = loose.baseline - max(line.baseline for line in lines)
    if kind == "line":
        return loose.x0 > marker.x1 and (drop < 3.2 * loose.size and loose.size < 10.5) and loose.y0 < 735
    within = -2 < loose.x0 - marker.x0 < 95 and loose.size <= marker.size + 0.2
    return within and drop < 1.9 * loose.size and not _PUBLISHER.match(loose.text)


def _names_a_box(entry: Entry) -> bool:
    text = " ".join(line.text for line in entry.lines)
    plain = not entry.first.bold and entry.first.size < 8.5 and text[0].isalnum() and not text[0].islower()
    return (
        plain
        and len(entry.lines) <= 3
        and text.count(" ") < 22
        and not _PUBLISHER.match(text)
        and ". " not in text[:-8]
    )


def _in_box_order(entries: list[Entry], key: Callable[[Entry], Any]) -> list[Entry]:
    """Boxes are laid out to fit, so read them by number, under the heading of their column."""
    headings = sorted(
        (entry for entry in entries if entry.rank), key=lambda entry: (entry.first.x0 // 100, entry.first.y0)
    )
    groups: dict[Entry | None, list[Entry]] = {None: [], **{heading: [] for heading in headings}}
    for entry in entries:
        if not entry.rank:
            over = [h for h in headings if h.first.x0 < entry.first.x0 + 30 and h.first.y0 < entry.first.y1]
            groups[over[-1] if over else None].append(entry)
    return [entry for heading, group in groups.items() for entry in [heading, *sorted(group, key=key)] if entry]
