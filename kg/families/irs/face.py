"""Read a form's face: its numbered boxes or lines with their whole labels, its parts, and the rest."""

import itertools
import re
from collections.abc import Callable
from typing import Any

from kg.extraction.blocks import RUN_IN, Block
from kg.extraction.pdf.page import Line, Page, end_to_end, has_letters, rows_of
from kg.extraction.pdf.widgets import cut_around, is_tick
from kg.extraction.pdf.wrapping import Joiner
from kg.families.irs.markers import bold_markers, clean
from kg.families.irs.names import SCHEDULE_NAME
from kg.families.irs.values import FaceEntry, give_values
from kg.text.fields import field_order
from kg.text.plain import slug
from kg.text.sentences import sentences

Markers = Callable[[list[Line]], tuple[list[Line], dict[Line, str]]]

_SHORTEST_SIDE = 20
_HEADING = re.compile(
    rf"(?P<schedule>Schedule {SCHEDULE_NAME})(?![ ,]+(?:\(Form|line|[a-z]))"
    rf"|(?:Part|Section|Step) (?:[IVX]+|\d|[A-Z])\b(?!,| [a-z])"
)
_PUBLISHER = re.compile(
    r"Department of the|Internal Revenue|OMB No|Cat\. No|www\.|Form\b|Copy\b|\(|For\b|Page\b|VOID|CORRECTED"
)
# In points: where a page's foot starts, and how far a box's further text may stand to the right of its number.
_FOOT, _BOX_WIDTH = 735, 95


class Numbering(list[str]):
    """The numbers met under the current heading, from one page to the next."""

    # A second line 1 starts a worksheet or a list, whose lines are no fields.
    has_restarted = False


class Face:
    def __init__(self, page: Page, markers: Markers = bold_markers) -> None:
        self.page = page
        # Each piece that may be a field's number or letter, and that number or letter.
        pieces, self._markers = markers(cut_around(list(filter(is_tick, page.entered)), page.lines))
        self._drawn = {piece: index for index, piece in enumerate(pieces)}
        self._dividers = [rule[1] for rule in page.rules if rule[2] - rule[0] > 0.8 * page.width]
        self._sides = end_to_end([rule for rule in page.rules if rule[3] - rule[1] > 3])

        self._pieces = [piece for row in rows_of(pieces) for piece in row]
        self._labels = {marker: label for marker in self._markers if (label := self._label_of(marker))}
        self.numbered = [marker for marker in self._labels if self._markers[marker][0].isdigit()]
        # A line's number is printed again beside its amount. A box's is not.
        self.echoes = sum(map(self._is_echoed, self.numbered))

    def _stem(self, marker: Line) -> int:
        return field_order(self._markers[marker])[0]

    def _is_echoed(self, marker: Line) -> bool:
        again = (other for other in self._markers if other not in self._labels and other.x0 > marker.x1)
        return any(self._stem(other) == self._stem(marker) and -5 < other.y0 - marker.y0 < 50 for other in again)

    def _is_inset(self, entry: FaceEntry) -> bool:
        """Whether a line's amount stands in an inner column, where it is not added with the rest."""
        echoes = [other for other in self._markers if other not in self._labels and other.x0 > 0.3 * self.page.width]
        own = [e.x0 for e in echoes if self._markers[e] == entry.number and -5 < e.y0 - entry.first.y0 < 50]
        return bool(own) and max(own) < max(echo.x0 for echo in echoes) - 40

    def _drop_choices_above_first_line(self) -> None:
        """Choices above a form's first line may be numbered from 1 as well."""
        ones = sorted((marker for marker in self.numbered if self._stem(marker) == 1), key=lambda m: m.y0)
        first = next((marker for marker in ones if self._is_echoed(marker)), None)
        if first and first is not ones[0] and not any(_heading_rank(p) for p in self._pieces if p.y0 < first.y0):
            self._markers = {m: key for m, key in self._markers.items() if m.y1 >= first.y0 or key[0].isupper()}

    def _label_of(self, marker: Line) -> Line | None:
        if marker.text.startswith("Step"):
            under = (p for p in self._pieces if 0 < p.baseline - marker.baseline < 20 and abs(p.x0 - marker.x0) < 3)
            return next(under, None)
        reach = 45 if marker.text.endswith((".", ")")) else 26
        right = [p for p in self._pieces if p.same_row(marker) and -1 < p.x0 - marker.x1 < reach and p is not marker]
        if right and self._markers.get(right[0], "").isalpha() and self._markers[marker].isdigit():
            return right[0]
        is_label = right and re.search(r"[A-Za-z]{2}|^\([a-z]\)", right[0].text) and right[0] not in self._markers
        return right[0] if is_label else None

    def blocks(self, kind: str, joiner: Joiner, seen: Numbering) -> list[Block]:
        if kind == "line":
            self._drop_choices_above_first_line()
        entries = self._entries(kind, seen)
        self._attach(entries, kind)
        entries = [entry for entry in entries if entry.lines]
        if entries and self.page.entered:
            firsts = {entry.first for entry in entries}
            echoes = {m: key for m, key in self._markers.items() if m not in firsts and key[0].isdigit()}
            give_values(self.page, entries, echoes, has_lines=kind != "box")
            entries = [entry for entry in entries if entry.lines]
        if kind == "box":
            entries = _in_box_order(entries, lambda e: (field_order(e.number), _names_a_box(e), self._drawn[e.first]))
        else:
            runs = itertools.groupby(entries, key=lambda entry: entry if entry.number or entry.rank else None)
            entries = [entry for _, run in runs for entry in sorted(run, key=lambda entry: self._drawn[entry.first])]
        return [block for entry in entries if (block := self._block(entry, kind, joiner))]

    def _entries(self, kind: str, seen: Numbering) -> list[FaceEntry]:
        entries: list[FaceEntry] = []
        taken: set[Line] = set()
        # A step's first item may stand a little higher than the step's own name.
        in_order = sorted(self._pieces, key=self._step_order) if kind == "step" else self._pieces
        for piece in (piece for piece in in_order if piece not in taken):
            key = self._markers.get(piece, "")
            if key and (number := self._take_number(piece, entries, kind, seen)):
                entries.append(FaceEntry([piece], number))
                seen.append(number)
                label = self._labels.get(piece)
                if label and label not in self._markers:
                    entries[-1].lines.append(label)
                    taken.add(label)
            elif key and key[0] != "0" and piece not in self._labels and (key[0].isdigit() or _echoes(key, seen)):
                continue
            elif rank := _heading_rank(piece):
                name = [p for p in self._pieces if p.same_row(piece) and 0 < p.x0 - piece.x1 < 70 and p.spans[0].bold]
                name = name[:1] if len(piece.text) < 14 and name and name[0] not in self._markers else []
                entries.append(FaceEntry([piece, *name], rank=rank))
                taken.update(name)
                if not any("(continued)" in line.text for line in entries[-1].lines):
                    seen.clear()
                    seen.has_restarted = False
            elif above := self._continued_by(piece, entries, kind):
                above.lines.append(piece)
            else:
                entries.append(FaceEntry([piece]))
        return entries

    def _step_order(self, piece: Line) -> float:
        is_step = piece in self._markers and piece.text.startswith("Step")
        top = next(other for other in self._pieces if other.baseline > piece.baseline - 7)
        return self._pieces.index(top) - 0.5 if is_step else self._pieces.index(piece)

    def _sides_at(self, line: Line) -> list[float]:
        """Where upright rules pass a line's row. Those of tick boxes and of spaces for amounts are too short."""
        return [x for x, top, _, end in self._sides if top < line.baseline - 2 < end and end - top > _SHORTEST_SIDE]

    def _continued_by(self, piece: Line, entries: list[FaceEntry], kind: str) -> FaceEntry | None:
        """What stands after a line's number, on its row, does not run on from the line above."""
        for entry in reversed(entries[-25:]):
            if _continues(entry, piece):
                return entry
            is_on_row = kind == "line" and entry.number and entry.first.same_row(piece)
            if is_on_row and not any(entry.first.x0 < x < piece.x0 for x in self._sides_at(piece)):
                break
        return None

    def _take_number(self, marker: Line, entries: list[FaceEntry], kind: str, seen: Numbering) -> str:
        """The number of the field that a marker starts, or "". In "5 a", the letter takes the place of the 5."""
        text = self._markers[marker]
        numbered = [entry for entry in entries if entry.number[:1].isdigit()]
        if kind == "line" and text == "1" and text in seen and marker.x0 < 0.12 * self.page.width:
            seen.has_restarted = True
        if seen.has_restarted or text[0] == "0":
            return ""
        if text[0].isdigit():
            inside_line = kind == "line" and numbered and _is_option(marker, text, numbered[-1], seen)
            in_margin = kind == "line" and marker.x0 < 0.09 * self.page.width
            is_field = marker in self._labels or in_margin or (kind == "box" and self._is_blank_box(marker, seen))
            return text if is_field and text not in seen and not inside_line else ""
        if marker not in self._labels:
            return ""
        if kind == "step":
            return f"{field_order(seen[-1])[0]}{text}" if seen and marker.text[0] == "(" else ""
        if text.islower() and kind == "line":
            to_the_left = [e for e in numbered if self._markers[e.first][0].isdigit() and e.first.x0 < marker.x0 + 3]
            near = [entry for entry in to_the_left if marker.y0 - entry.first.y0 < 60] or to_the_left[-1:]
            column = max((entry.first.x0 for entry in near), default=0) - 12
            parent = next((entry for entry in reversed(near) if entry.first.x0 > column), None)
            stem = field_order(parent.number if parent else seen[-1] if seen else "")[0]
            if parent and self._labels.get(parent.first) is marker:
                entries.remove(parent)
                marker.text, marker.x0 = f"{stem}{text}", parent.first.x0
                self._markers[marker] = marker.text
            return f"{stem}{text}" if stem and f"{stem}{text}" not in seen else ""
        starts_at_a = any(other.text in ("a", "A") for other in self._labels)
        return text.lower() if starts_at_a and text.lower() not in seen else ""

    def _is_blank_box(self, marker: Line, seen: list[str]) -> bool:
        """A box may have nothing but its number: "12b" under a sibling, or "2" in the corner of a ruled cell."""
        stem = self._stem(marker)
        if self._markers[marker][-1].isalpha():
            return any(field_order(number)[0] == stem for number in seen)
        is_in_a_corner = any(0 < marker.x0 - x < 8 and top < marker.baseline < end for x, top, _, end in self._sides)
        # Nothing can be entered in one that is shaded out.
        x, y = marker.x1 + 25, marker.baseline + 3
        is_open = not any(x0 < x < x1 and y0 < y < y1 for x0, y0, x1, y1 in self.page.shaded)
        return is_in_a_corner and is_open and any(abs(self._stem(other) - stem) == 1 for other in self.numbered)

    def _attach(self, entries: list[FaceEntry], kind: str) -> None:
        """Give each field the loose text that is printed within its box or its line."""
        for index, entry in enumerate(entries):
            if entry.number or entry.rank:
                continue
            loose, is_in_side_cell = entry.first, False
            for earlier in reversed(entries[:index]):
                if earlier.rank or (earlier.number and any(earlier.first.y1 < y < loose.y1 for y in self._dividers)):
                    break
                if not earlier.number:
                    continue
                is_in_side_cell |= kind == "line" and self._is_ruled_apart(earlier, loose)
                is_held = not is_in_side_cell and self._holds(earlier, loose, kind)
                if is_held or self._shares_side_cell(earlier, loose, kind):
                    earlier.attached += entry.lines
                    entry.lines = []
                    break
        for entry in entries:
            entry.attached = _in_column_order(entry.attached)

    def _holds(self, field: FaceEntry, loose: Line, kind: str) -> bool:
        marker = field.first
        drop = loose.baseline - max(line.baseline for line in field.lines + field.attached)
        if kind == "step":
            return loose.x0 > marker.x0 and loose.y0 < _FOOT
        if kind == "line":
            return loose.x0 > marker.x1 and (drop < 3.2 * loose.size and loose.size < 10.5) and loose.y0 < _FOOT
        is_along = loose.same_row(marker) and loose.x0 > marker.x0 and not self._rules_between(marker, loose)
        is_within = (is_along and loose.words <= 2) or -2 < loose.x0 - marker.x0 < _BOX_WIDTH
        is_no_larger = loose.size <= marker.size + 0.2
        return is_within and is_no_larger and drop < 1.9 * loose.size and not _PUBLISHER.match(loose.text)

    def _rules_between(self, marker: Line, loose: Line) -> bool:
        """Whether one upright rule passes between the two, on the rows of both."""
        own = self._sides_at(marker)
        return any(marker.x1 < x < loose.x0 and any(abs(x - at) < 2 for at in own) for x in self._sides_at(loose))

    def _is_ruled_apart(self, field: FaceEntry, loose: Line) -> bool:
        """Past a rule, words are a cell of their own, unless they stand between a line's label and its amount."""
        is_before_amount = any(m.x0 > loose.x0 and key == field.number for m, key in self._markers.items())
        return loose.words > 2 and not is_before_amount and self._rules_between(field.lines[-1], loose)

    def _shares_side_cell(self, field: FaceEntry, loose: Line, kind: str) -> bool:
        """A line may be a ruled cell at the right of the page, beside other lines."""
        marker = field.first
        is_a_cell = marker.x0 > 0.5 * self.page.width and any(0 < marker.x0 - x < 9 for x in self._sides_at(loose))
        return kind == "line" and is_a_cell and loose.x0 > marker.x0 - 3 and not self._rules_between(marker, loose)

    def _block(self, entry: FaceEntry, kind: str, joiner: Joiner) -> Block | None:
        text = "\n".join([clean(joiner.join(entry.filled_lines())), *entry.filled_rows()])
        lines = [*entry.lines, *entry.attached, *entry.entered]
        block = Block("paragraph", text, lines=list(lines), confidence=self.page.confidence)
        label = clean(joiner.join([line.text for line in entry.lines]))
        if entry.rank:
            block.title, block.rank = sentences(label)[0], entry.rank
        elif entry.number:
            is_item = self._markers[entry.first][0].isupper()
            block.canonical_ids = [f"{'item' if is_item else kind}_{entry.number}"]
            block.title, block.closed = label if kind == "box" else _first_sentence(label, entry.first), True
            block.role = "inset" if kind == "line" and self._is_inset(entry) else ""
            is_lettered_part = len(entry.number) > 1 and entry.number[-1].isalpha()
            block.rank = RUN_IN + 1 if is_lettered_part else RUN_IN
        elif entry.value or (kind == "box" and _names_a_box(entry)):
            block.canonical_ids = [slug(re.sub(r"\(.*?\)", "", label), "_") or slug(label, "_")]
            block.title, block.rank, block.closed = label if kind == "box" else sentences(label)[0], RUN_IN, True
        if entry.value:
            block.attributes["value"] = entry.value
        return block if has_letters(text) else None


def _in_column_order(lines: list[Line]) -> list[Line]:
    """The names of columns (a), (b) and (c) start at different heights, so the tallest was read first."""
    starts = [at for at, line in enumerate(lines) if re.match(r"\([a-z]\)(?: |$)", line.text)]
    columns = [lines[start:end] for start, end in itertools.pairwise([*starts, len(lines)])]
    by_letter = sorted(columns, key=lambda column: column[0].text[:3])
    if len(columns) < 3 or by_letter != sorted(columns, key=lambda column: column[0].x0):
        return lines
    return lines[: starts[0]] + [line for column in by_letter for line in column]


def _echoes(letter: str, seen: list[str]) -> bool:
    return bool(seen) and seen[-1][0].isdigit() and seen[-1].endswith(letter)


def _first_sentence(label: str, marker: Line) -> str:
    """The stop in "17a." ends no sentence."""
    return f"{marker.text} {' '.join(sentences(label.removeprefix(marker.text))[:1])}".strip()


def _heading_rank(piece: Line) -> float:
    if not piece.spans[0].bold or piece.spans[0].size < 8.5 or piece.y0 > _FOOT:
        return 0
    if match := _HEADING.match(piece.text):
        return 1 if match["schedule"] else 3 if piece.text.startswith("Section") else 2
    return 2 if piece.size >= 10 and re.search(r"\b(?:Worksheet|Voucher)\b", piece.text) and piece.words < 12 else 0


def _is_option(marker: Line, key: str, last: FaceEntry, seen: list[str]) -> bool:
    """A numbered choice inside a line ("1 Rollover, 2 QCD"), not a line of its own."""
    stem = field_order(key)[0]
    met = any(field_order(number)[0] == stem for number in seen)
    return marker.x0 > last.first.x0 + 30 and (met or stem < field_order(last.number)[0] - 25) and key.isdigit()


def _continues(entry: FaceEntry, piece: Line) -> bool:
    """Whether a piece is the next line of an entry's text."""
    last = entry.lines[-1]
    widest_drop = (1.55 if entry.number else 1.42) * max(piece.size, last.size)
    if not last.upright or not 0.5 * piece.size < piece.baseline - last.baseline < widest_drop:
        return False
    offsets = piece.x0 - last.x0, piece.x1 - last.x1, (piece.x0 + piece.x1 - last.x0 - last.x1) / 2
    aligned = min(map(abs, offsets)) < (14 if entry.number else 6)
    starts_note = piece.spans[0].bold and re.match(r"(?:Note|Caution|Next)\b", piece.text) is not None
    return aligned and piece.overlap(last) > 0 and abs(piece.size - last.size) < 1.1 and not starts_note


def _names_a_box(entry: FaceEntry) -> bool:
    text = " ".join(line.text for line in entry.lines)
    plain = not entry.first.bold and entry.first.size < 8.5 and text[0].isalnum() and not text[0].islower()
    is_short = len(entry.lines) <= 3 and text.count(" ") < 22
    return plain and is_short and not _PUBLISHER.match(text) and ". " not in text[:-8]


def _in_box_order(entries: list[FaceEntry], key: Callable[[FaceEntry], Any]) -> list[FaceEntry]:
    """Boxes are laid out to fit, so read them by number, under the heading of their column."""
    headings = [entry for entry in entries if entry.rank]
    headings.sort(key=lambda entry: (entry.first.x0 // 100, entry.first.y0))
    groups: dict[FaceEntry | None, list[FaceEntry]] = {None: [], **{heading: [] for heading in headings}}
    for entry in entries:
        if not entry.rank:
            over = [h for h in headings if h.first.x0 < entry.first.x0 + 30 and h.first.y0 < entry.first.y1]
            groups[over[-1] if over else None].append(entry)
    return [entry for heading, group in groups.items() for entry in [heading, *sorted(group, key=key)] if entry]
