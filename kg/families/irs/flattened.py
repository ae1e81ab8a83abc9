"""Find the values on a form that was printed to a PDF, and so has no fields left."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace

from kg.extraction.pdf.page import Line, Page, Span, has_letters, rows_of, text_of
from kg.extraction.pdf.widgets import TICKED, entered_line

_AMOUNT = re.compile(r"[-($ ]*\d+[.,][\d.,]*\)?")
# No blank form prints a taxpayer's number, or an amount with cents.
_SURELY_ENTERED = re.compile(r"[-($ ]*[1-9][\d,]*\.\d\d\)?|[\dX*]{3}-[\dX*]{2}-\d{4}|\d\d-\d{7}")
_TICK = re.compile(r"[Xx✓✔✗✘☒☑]")
# The same marks, by their codes in the Dingbats font.
_DINGBAT_TICK = re.compile(r"[34578]")
_LARGEST_TYPE = 14
# The greatest share of a page's letters that values can make up.
_MOST_ENTERED = 0.4


def lift_printed_values(pages: list[Page]) -> None:
    """Move them from each page's lines to what was entered on it."""
    fonts = {font for page in pages for font in _value_fonts(page)}
    for page in pages:
        letters = _letters(page, lambda font: font)
        # One form's font for values may be what another form in the file is set in.
        _lift(page, {font for font in fonts if letters[font] < _MOST_ENTERED * letters.total()})


def _letters(page: Page, group_of: Callable[[str], str]) -> Counter[str]:
    letters: Counter[str] = Counter()
    for span in (span for line in page.lines for span in line.spans):
        letters[group_of(span.font)] += len(span.text)
    return letters


def _own_family(page: Page) -> str:
    letters = _letters(page, _family)
    return max(letters, key=letters.__getitem__, default="")


def _lift(page: Page, fonts: set[str]) -> None:
    own, kept, values, ticks = _own_family(page), [], [], []
    for line in page.lines:
        rest = []
        for span, following in itertools.zip_longest(line.spans, line.spans[1:]):
            text, area = span.text.strip(), (span.x0, line.y0, span.x1, line.y1)
            is_in_value_font = span.font in fonts and span.size < _LARGEST_TYPE
            is_surely_entered = line.words < 3 and _SURELY_ENTERED.fullmatch(text)
            if _is_tick(span) and _family(span.font) != own:
                ticks.append(entered_line(page.number, TICKED, area))
            elif is_in_value_font or is_surely_entered or _is_before_printed_cents(span, following):
                values.append(entered_line(page.number, text, area))
            else:
                rest.append(span)
        if len(rest) == len(line.spans):
            kept.append(line)
        elif text_of(rest):
            kept.append(replace(line, spans=rest, text=text_of(rest), x0=rest[0].x0, x1=rest[-1].x1))
    page.lines = kept
    page.entered += ticks + _in_their_spaces(_whole_numbers(values), page)


def _family(font: str) -> str:
    return re.split(r"[-,]", font)[0]


def _is_tick(span: Span) -> bool:
    text = span.text.strip()
    return bool(_TICK.fullmatch(text) or (_DINGBAT_TICK.fullmatch(text) and re.search("Dingbat|ZaDb", span.font)))


def _is_before_printed_cents(span: Span, following: Span | None) -> bool:
    # A line's own number is printed again, in bold, before the space for its amount.
    if following is None or following.text.strip() != ".00" or span.bold:
        return False
    return following.font != span.font and re.fullmatch(r"-?\d[\d,]*", span.text.strip()) is not None


def _value_fonts(page: Page) -> set[str]:
    """Those that print a sum and are not the form's typeface, and those that are first used once the form is drawn."""
    places: dict[str, list[int]] = defaultdict(list)
    own, fonts, with_digits = _own_family(page), set(), set()
    for at, line in enumerate(page.lines):
        for span in (span for span in line.spans if span.size < _LARGEST_TYPE and not _is_tick(span)):
            text = span.text.strip()
            # A value may have been joined to the label beside it, which was drawn long before.
            if all(other.font == span.font for other in line.spans if has_letters(other.text)):
                places[span.font].append(at)
            if text.replace(" ", "").isdecimal() and line.y0 < 0.9 * page.height:
                with_digits.add(span.font)
            if _family(span.font) != own and (_AMOUNT.fullmatch(text) or _SURELY_ENTERED.fullmatch(text)):
                fonts.add(span.font)
    for font in with_digits:
        later = page.lines[min(places[font], default=0) :]
        if places[font] and all(any(s.font == font or _is_tick(s) for s in line.spans) for line in later):
            fonts.add(font)
    return fonts


def _whole_numbers(values: list[Line]) -> list[Line]:
    """A number may be spread over a row of boxes, a digit in each."""
    whole: list[Line] = []
    for row in rows_of(values):
        was_spread = False
        for value in row:
            is_spread = re.fullmatch(r"\d(?: +\d)*", value.text) is not None
            value.text = value.text.replace(" ", "") if is_spread else value.text
            if is_spread and was_spread and value.x0 - whole[-1].x1 < 2.4 * value.size:
                whole[-1].text, whole[-1].x1 = whole[-1].text + value.text, value.x1
            else:
                whole.append(value)
            was_spread = is_spread
    return whole


def _in_their_spaces(values: list[Line], page: Page) -> list[Line]:
    """Widen each value leftwards to the rule or the words before it, where its field would have started."""
    placed = []
    for value in values:
        middle = (value.y0 + value.y1) / 2
        edges = [x for x, top, _, end in page.rules if top < value.y0 - 2 and value.y1 - 2 < end and x < value.x0 + 1]
        edges += [o.x1 for o in page.lines + values if o.y0 < middle < o.y1 and o.x1 < value.x0 + 1 and o.text != ","]
        start = max(edges, default=0) + 2
        placed.append(replace(value, x0=start) if 0 < value.x0 - start < 150 else value)
    return placed
