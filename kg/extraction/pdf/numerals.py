"""Fractions, powers and footnote marks. Flattened, each would change the number before it: 59½ is not 591/2."""

import re
import unicodedata

from kg.extraction.pdf.page import Line, text_of

_FRACTIONS = {unicodedata.normalize("NFKC", sign): sign for sign in "½⅓⅔¼¾⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"}
_SUPERSCRIPTS = str.maketrans("0123456789−–-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻⁻")
_BASE = re.compile(r"(?:\d[.,%)]?|(?<![\w.])[a-z])$")
_EXPONENT = re.compile(r"^[−–-]?\d+")
# A font's own fractions keep the size of the text, and differ only in their slash.
_WITH_FRACTION_SLASH = re.compile(r"\d⁄\d(?!\d)")


def mend_numerals(line: Line) -> None:
    spans = line.spans
    if len(spans) == 1 and "⁄" not in line.text:
        return
    for at, span in enumerate(spans):
        before = spans[at - 1].text if at else ""
        if span.size < 0.9 * line.size and span.text[:1] in "0123456789−–-" and not _join_fraction(line, at):
            is_raised = span.raised and at > 0 and span.size < 0.9 * spans[at - 1].size
            if is_raised and (line.tag.cell or _BASE.search(before)):
                span.text = _EXPONENT.sub(lambda match: match[0].translate(_SUPERSCRIPTS), span.text)
        if "⁄" in span.text:
            span.text = _WITH_FRACTION_SLASH.sub(lambda match: _FRACTIONS.get(match[0], match[0]), span.text)
    line.spans = [span for span in spans if span.text]
    line.text = text_of(line.spans)


def _join_fraction(line: Line, at: int) -> bool:
    """Small digits, a slash, and small digits again."""
    for count in (3, 2, 1):
        parts = line.spans[at : at + count]
        match = re.fullmatch(r"(\d{1,2}) ?[/⁄] ?(\d{1,2})(\W*)", "".join(part.text for part in parts))
        if match and parts[-1].size < 0.9 * line.size and int(match[1]) < int(match[2]):
            sign = _FRACTIONS.get(f"{match[1]}⁄{match[2]}", f" {match[1]}/{match[2]}")
            first, *rest = parts
            first.text, first.x1, first.size, first.raised = sign + match[3], parts[-1].x1, line.size, False
            for part in rest:
                part.text = ""
            return True
    return False
