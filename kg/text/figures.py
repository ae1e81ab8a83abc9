"""Figures as tables print them and as people type them, and the ranges that they make."""

import math
import re
from dataclasses import dataclass

_NUMBER = r"\d+(?:,\d{3})*(?:\.\d+)?"
_BOUND = r"(?:not? )?(?:at least|at most|(?:more|less|greater|fewer) than|over|under|above|below|up to|from)"
_FIGURE = re.compile(
    rf"""(?: {_BOUND.replace(" ", "[ ]")}[ ] )?
    [-–−+±<>≤≥~≈(\[$€£¥ ]* \.?\d                     # ($1
    (?: [\W\d_] | [^\W\d_]{{1,3}}\b                    # ,200) or a unit: 38 min
      | \b(?: over|under|more|less|than|above|below|older|through )\b )*+""",
    re.VERBOSE | re.I,
)
_NO_FIGURE = re.compile(r"[-–—−.…*$%  ]+|n/?a|none|nil", re.I)
_AMOUNT = re.compile(rf"(?<![\w.,/-])([$€£¥] ?)?({_NUMBER})( ?(?:k|thousand|million)\b)?(?![\w/]|-\w|[.,]\d)", re.I)
_SCALES = {"": 1, "k": 1e3, "thousand": 1e3, "million": 1e6}
_SIGNED = rf"[$€£¥]? ?({_NUMBER})%?"
_BETWEEN = re.compile(
    rf"(?:(at least|from|between|over|more than|above) )?{_SIGNED},? ?"
    rf"([-–—]|to|through|and|(?:but|and) (?:less than|under|below|not? (?:more than|over))) ?{_SIGNED}\W*",
    re.I,
)
_FROM = re.compile(rf"(?:(over|above|more than|>)|at least|≥) ?{_SIGNED}\W*", re.I)
_AND_UP = re.compile(rf"{_SIGNED} ?(?:\+|(?:or|and) (?:more|over|above|older|up|higher))\W*", re.I)
_UP_TO = re.compile(rf"(?:(under|below|less than|<)|up to|at most|not? (?:more than|over)|≤) ?{_SIGNED}\W*", re.I)
_AND_DOWN = re.compile(rf"{_SIGNED} (?:or|and) (?:less|under|below|younger|fewer)\W*", re.I)


@dataclass(frozen=True, slots=True)
class Amount:
    value: float
    # It is typed as money is: with a currency sign, a thousands separator or a "k".
    is_money: bool


@dataclass(frozen=True, slots=True)
class Range:
    low: float
    high: float
    has_low: bool = True
    has_high: bool = True

    def holds(self, value: float) -> bool:
        is_at_an_end = (self.has_low and value == self.low) or (self.has_high and value == self.high)
        return is_at_an_end or self.low < value < self.high


def is_figure(text: str) -> bool:
    """Whether a cell holds a number, or the mark that stands in for one.

    >>> [is_figure(text) for text in ("($1,200)", "38 min", "$5,000 and over", "-0-", "F1", "2 adults")]
    [True, True, True, True, False, False]
    """
    return len(text) < 60 and bool(_FIGURE.fullmatch(text) or _NO_FIGURE.fullmatch(text))


def number_in(text: str) -> float | None:
    """The value of a cell that holds one plain number."""
    match = re.fullmatch(rf"{_SIGNED}\**", text)
    return _value(match[1]) if match else None


def amounts_in(text: str) -> list[Amount]:
    """
    >>> [amount.value for amount in amounts_in("2 of us earn $85,000, or 90k, on Form 1099-K")]
    [2.0, 85000.0, 90000.0]
    """
    return [
        Amount(_value(number) * _SCALES[scale.strip().lower()], bool(sign or scale or "," in number))
        for sign, number, scale in _AMOUNT.findall(text)
    ]


def range_in(text: str) -> Range | None:
    """The range that one cell states.

    >>> range_in("at least $10 but less than $20"), range_in("65 or older").low, range_in("$20")
    (Range(low=10.0, high=20.0, has_low=True, has_high=False), 65.0, None)
    """
    if match := _BETWEEN.fullmatch(text):
        has_low = (match[1] or "").lower() not in ("over", "more than", "above")
        span = Range(_value(match[2]), _value(match[4]), has_low, not re.search("less|under|below", match[3], re.I))
        return span if span.low < span.high else None
    if match := _FROM.fullmatch(text):
        return Range(_value(match[2]), math.inf, has_low=not match[1])
    if match := _AND_UP.fullmatch(text):
        return Range(_value(match[1]), math.inf)
    if match := _UP_TO.fullmatch(text):
        return Range(-math.inf, _value(match[2]), has_high=not match[1])
    if match := _AND_DOWN.fullmatch(text):
        return Range(-math.inf, _value(match[1]))
    return None


def _value(number: str) -> float:
    return float(number.replace(",", ""))
