"""The numbers of fields, which are the boxes and lines of a form, and lists and ranges of such numbers."""

import re

FIELD_KINDS = ("box", "line", "item", "step")
FIELD_NUMBER = r"\d{1,3}[a-z]?(?!\w|,\d{3}|\.\d|%)"
_RANGE = r"\s*(?:[–-]|\b(?:[Tt]hrough|to)\b)\s*"
_AND = r"(?:\s*,\s*(?:(?:and|or)\s+)?|\s+(?:and/or|[Aa]nd|or|&)\s+)"
FIELD_LIST = rf"{FIELD_NUMBER}(?:(?:{_RANGE}|{_AND}){FIELD_NUMBER})*"


def field_ranges(text: str) -> list[tuple[str, str]]:
    """A list of field numbers as (first, last) pairs.

    >>> field_ranges("1a, 2 through 4, and 9")
    [('1a', '1a'), ('2', '4'), ('9', '9')]
    """
    pairs = re.findall(rf"({FIELD_NUMBER})(?:{_RANGE}({FIELD_NUMBER}))?", text)
    return [(first, last or first) for first, last in pairs]


def field_order(number: str) -> tuple[int, str]:
    digits = re.match(r"\d*", number)
    assert digits
    return int(digits[0] or 0), number[digits.end() :]


def expand_range(first: str, last: str) -> list[str]:
    """The numbers that a range surely holds, without a look at the form.

    >>> expand_range("14", "16"), expand_range("5a", "5c")
    (['14', '15', '16'], ['5a', '5b', '5c'])
    """
    (low, low_letter), (high, high_letter) = field_order(first), field_order(last)
    if low == high and low_letter and high_letter:
        return [f"{low}{chr(letter)}" for letter in range(ord(low_letter), ord(high_letter) + 1)]
    between = [str(number) for number in range(low + 1, high)] if high - low < 40 else []
    return list(dict.fromkeys([first, *between, last]))


def field_number(canonical_id: str) -> str:
    """The number or letter in a box's or line's id, or "" for any other field."""
    match = re.fullmatch(rf"(?:{'|'.join(FIELD_KINDS)})_(\d+[a-z]?|[a-z]\d?)", canonical_id)
    return match[1] if match else ""
