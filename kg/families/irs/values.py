"""Give each value and tick on a filled-in face to the box or line that it was entered in."""

import re
from dataclasses import dataclass, field, replace

from kg.extraction.pdf.page import Line, Page, rows_of, words_of
from kg.extraction.pdf.widgets import TICKED, UNTICKED, is_level_with, is_tick, label_beside

_ANSWERS = ("Yes", "No")


@dataclass(slots=True, eq=False)
class FaceEntry:
    """Lines that belong together: a field with its number, a heading, or free text."""

    lines: list[Line]
    number: str = ""
    rank: float = 0
    attached: list[Line] = field(default_factory=list)
    # The values that are printed beside the field's own number, and any others that follow none of its lines.
    amounts: list[Line] = field(default_factory=list)
    values: list[Line] = field(default_factory=list)
    # The tick box before some of its lines, and the values after them.
    ticks: dict[Line, Line] = field(default_factory=dict)
    inline: dict[Line, list[Line]] = field(default_factory=dict)

    @property
    def first(self) -> Line:
        return self.lines[0]

    @property
    def entered(self) -> list[Line]:
        return [*(value for own in self.inline.values() for value in own), *self.values, *self.amounts]

    @property
    def value(self) -> str:
        """A line's amount if it has one. Otherwise the labels that are ticked, and all that was typed."""
        ticked = [self._whole_label(label) for label, box in self.ticks.items() if box.text == TICKED]
        # A list of payers has its line's number beside one of its rows.
        amounts = self.amounts if len(self.values) < 3 else []
        typed = (line.text for row in rows_of(amounts or self.entered) for line in row)
        said = [text.removeprefix(f"{TICKED} ") for text in typed if not text.startswith(UNTICKED)]
        return "; ".join(said if amounts else ticked + said)

    def _whole_label(self, label: Line) -> str:
        """A narrow label runs on to a second line."""
        under = (line for line in self.lines + self.attached if _is_under(line, label) and line not in self.ticks)
        return " ".join([label.text, *(line.text for line in under if label.words <= 2)])

    def filled_lines(self) -> list[str]:
        texts = []
        for line in self.lines + self.attached:
            texts.append(f"{self.ticks[line].text} {line.text}" if line in self.ticks else line.text)
            texts += [f"[{value.text}]" for value in self.inline.get(line, ())]
        return texts

    def filled_rows(self) -> list[str]:
        return [" | ".join(value.text for value in row) for row in rows_of(self.values + self.amounts)]


def _is_under(line: Line, above: Line) -> bool:
    return 0 < line.baseline - above.baseline < 1.4 * line.size and abs(line.x0 - above.x0) < 2


def give_values(page: Page, entries: list[FaceEntry], echoes: dict[Line, str], *, has_lines: bool) -> None:
    """`echoes` has the numbers that are printed again beside the spaces for amounts."""
    places = _Places(page, entries, echoes)
    for value in page.entered:
        if is_tick(value) and places.tick(value):
            continue
        if is_tick(value) and (answer := _answer_over(value, list(places.owners))):
            value = replace(value, text=f"{value.text} {answer.text}")
        (places.put_on_line if has_lines else places.put_in_box)(value)


class _Places:
    def __init__(self, page: Page, entries: list[FaceEntry], echoes: dict[Line, str]) -> None:
        self._page, self._entries, self._echoes = page, entries, echoes
        self._fields = {entry.number: entry for entry in entries if entry.number}
        self._numbers = [entry.first for entry in self._fields.values()]
        self.owners = {line: entry for entry in entries for line in entry.lines + entry.attached if line.upright}

    def tick(self, box: Line) -> bool:
        """Put a tick box before its label, if it has one."""
        labels = [line for line in self.owners if line not in self._numbers]
        label = label_beside(box, labels)
        if not label and (label := _label_over(box, labels, self._page, 8)):
            label = next((line for line in labels if _is_under(label, line) and line.words <= 2), label)
            label = label if label.words <= 2 else None
        if not label:
            return False
        owner = self.owners[label]
        asked = [line for line in self._left_of(box) if line.text not in _ANSWERS]
        # A loose "Yes" or "No" goes with its question.
        if label.text in _ANSWERS and owner.lines == [label] and asked:
            owner.lines, owner = [], self.owners[asked[-1]]
            owner.attached.append(label)
            self.owners[label] = owner
        owner.ticks[label] = box
        return True

    def put_in_box(self, value: Line) -> None:
        """A box has its label at the top, or now and then at the foot."""
        below = (n for n in self._numbers if -4 < n.y0 - value.y1 < 9 and abs(n.x0 - value.x0) < 12)
        in_same_cell = (n for n in below if not _is_ruled_off(value.x0 + 9, value.y0 + 5, n.baseline, self._page))
        earlier = [line for line in self.owners if line.y0 < value.y1 and line.x0 < value.x1]
        label = next(in_same_cell, None) or _label_over(value, earlier, self._page, 90) or _nearest_over(value, earlier)
        (self.owners[label] if label else self._entries[0]).values.append(value)

    def put_on_line(self, value: Line) -> None:
        left = self._left_of(value)
        echo = max((e for e in self._echoes if is_level_with(value, e) and e.x0 < value.x0), key=_right, default=None)
        over = _label_over(value, [line for line in self.owners if not self._is_in_margin(line)], self._page, 14)
        if echo and value.x0 - echo.x1 < 40 and self._echoes[echo] in self._fields and value.text[0] not in "☒☐":
            self._fields[self._echoes[echo]].amounts.append(value)
        elif over and over.words < 12 and self._starts_cell(over, value):
            self._put_after(over, value)
        elif left and left[-1].words > 8 and (caption := self._caption_over(value)):
            self._put_after(caption, value)
        elif left and value.x0 - left[-1].x1 < 20:
            self._put_after(left[-1], value)
        elif left:
            fields = [line for line in left if self.owners[line].number]
            self.owners[(fields or left)[-1]].values.append(value)
        else:
            earlier = [number for number in self._numbers if number.y0 < value.y1 and number.x0 < value.x1]
            label = max(earlier, key=lambda line: line.y0) if earlier else _nearest_over(value, list(self.owners))
            (self.owners[label] if label else self._entries[0]).values.append(value)

    def _caption_over(self, value: Line) -> Line | None:
        """The few words over a row of boxes, which may stand beside a paragraph that has nothing to do with them."""
        captions = [line for line, owner in self.owners.items() if owner.lines == [line] and 1 < line.words < 6]
        near = (line for line in captions if -4 < value.y0 - line.y1 < 9 and -9 < value.x0 - line.x0 < 180)
        return next((line for line in near if line.bold), None)

    def _starts_cell(self, label: Line, value: Line) -> bool:
        owner = self.owners[label]
        has_own_number = any(is_level_with(value, number) and value.x0 - number.x0 > 0 for number in self._numbers)
        if owner.number and label in owner.lines:
            return abs(owner.first.x0 - value.x0) < 20 and not (has_own_number and not owner.first.text.startswith("("))
        return abs(label.x0 - value.x0) < 9

    def _put_after(self, label: Line, value: Line) -> None:
        owner = self.owners[label]
        if label not in self._numbers and (owner.attached or label is not owner.lines[-1]):
            owner.inline.setdefault(label, []).append(value)
        else:
            owner.values.append(value)

    def _left_of(self, value: Line) -> list[Line]:
        level = (line for line in self.owners if is_level_with(value, line) and line.x0 < value.x0)
        return sorted((line for line in level if not self._is_in_margin(line)), key=_right)

    def _is_in_margin(self, line: Line) -> bool:
        """Notes stand to the left of the lines' numbers."""
        return any(n.y0 < line.y1 for n in self._numbers) and all(line.x1 < n.x0 + 2 for n in self._numbers)


def _right(line: Line) -> float:
    return line.x1


def _is_ruled_off(x: float, top: float, bottom: float, page: Page) -> bool:
    return any(x0 < x < x1 and top < y < bottom and x1 - x0 > 14 for x0, y, x1, _ in page.rules)


def _nearest_over(value: Line, lines: list[Line]) -> Line | None:
    def nearness(line: Line) -> tuple[bool, int, float]:
        return line.overlap(value) > 0, round(line.y1 / 4), -abs(line.x0 - value.x0)

    return max((line for line in lines if line.y0 < value.y1), key=nearness, default=None)


def _label_over(value: Line, lines: list[Line], page: Page, reach: float) -> Line | None:
    """The nearest words above a value in its own ruled cell."""
    middle, x = (value.y0 + value.y1) / 2, min(value.x0 + 20, (value.x0 + value.x1) / 2)
    sides = [rule for rule in page.rules if rule[1] < middle < rule[3]]
    near = [
        line
        for line in lines
        if line.baseline < middle and value.y0 - line.y1 < reach
        if line.x0 < value.x1 and line.x1 > value.x0 - (0 if reach < 20 else 60)
        if not _is_ruled_off(max(line.x0, value.x0) + 2, line.baseline, middle - 2, page)
        if not any(top < line.baseline - 2 and min(line.x0, x) < at < max(line.x0, x) for at, top, _, _ in sides)
    ]
    return _nearest_over(value, near)


def _answer_over(box: Line, lines: list[Line]) -> Line | None:
    """A column of tick boxes may have "Yes" or "No" at its top only."""
    words = (word for line in lines if re.fullmatch("Yes|No|Yes No", line.text) for word in words_of(line))
    answers = [word for word in words if word.y1 < box.y1 and word.x0 - 3 < (box.x0 + box.x1) / 2 < word.x1 + 3]
    return max(answers, key=lambda line: line.y1, default=None)
