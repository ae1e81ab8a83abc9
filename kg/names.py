"""How forms, schedules, publications, specs and their fields are named, in documents and in queries alike."""

import re

from kg.schema import match_key

FORM_NUMBER = r"(?:[A-Z]{1,3}-\d{1,4}[A-Za-z]{0,4}(?:-[A-Z]{1,3})?|\d{2,5}(?:-[A-Z]{1,5}\d?|[A-Z]{1,2})?)(?![\w-])"
SCHEDULE_NAME = r"(?:[A-Z]{1,3}(?:-(?:\d|[A-Z]{1,2}))?|\d{1,4}(?:-[A-Z])?)(?![\w-])"
PUBLICATION_NUMBER = r"\d{1,4}(?:-[A-Z]{1,3})?(?![\w-])"
FIELD_NUMBER = r"\d{1,3}[a-z]?(?!\w|,\d{3}|\.\d|%)"
SPEC_SERIES = ("EIP", "ERC", "RIP", "CAIP", "BIP", "SLIP", "PEP", "RFC", "KIP", "NEP")

_RANGE = r"\s*(?:[–-]|\b(?:[Tt]hrough|to)\b)\s*"
_AND = r"(?:\s*,\s*(?:(?:and|or)\s+)?|\s+(?:and/or|[Aa]nd|or|&)\s+)"
FIELD_LIST = rf"{FIELD_NUMBER}(?:(?:{_RANGE}|{_AND}){FIELD_NUMBER})*"


def form_id(number: str) -> str:
    """One spelling for a form's number.

    >>> form_id("1040NR"), form_id("W-2c")
    ('1040-NR', 'W-2c')
    """
    return re.sub(r"^(\d+)(?=[A-Z])", r"\1-", number)


def schedule_id(form: str, name: str) -> str:
    return f"{form_id(form)} Schedule {name}"


def publication_id(number: str) -> str:
    return f"Pub. {number}"


def tax_doc_id(name: str) -> str:
    """The id for a name as a user may type it.

    >>> [tax_doc_id(name) for name in ("Form 1040NR", "Publication 17", "Schedule B (Form 1040)", "OR-40")]
    ['1040-NR', 'Pub. 17', '1040 Schedule B', 'OR-40']
    """
    if match := re.fullmatch(r"Schedule (\S+) \(Form (\S+)\)", name, re.I):
        return schedule_id(match[2], match[1])
    if match := re.fullmatch(r"Pub(?:lication|\.)? ?(\d\S*)", name, re.I):
        return publication_id(match[1])
    return form_id(re.sub(r"^Form ", "", name, flags=re.I))


def spec_id(series: str, number: str) -> str:
    return f"{series.upper()}-{int(number)}"


def parent_form(doc_id: str) -> str:
    return doc_id.partition(" Schedule ")[0]


def display_name(doc_id: str) -> str:
    """A document's name as its publisher prints it.

    >>> display_name("1040 Schedule D"), display_name("W-2"), display_name("Pub. 550")
    ('Schedule D (Form 1040)', 'Form W-2', 'Pub. 550')
    """
    form, _, schedule = doc_id.partition(" Schedule ")
    if schedule:
        return f"Schedule {schedule} (Form {form})"
    return f"Form {doc_id}" if re.fullmatch(FORM_NUMBER, doc_id) and not is_spec(doc_id) else doc_id


def is_spec(doc_id: str) -> bool:
    return doc_id.partition("-")[0] in SPEC_SERIES


def doc_key(doc_id: str) -> str:
    """What two spellings of one document's name share."""
    return match_key(doc_id)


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
    match = re.fullmatch(r"(?:box|line|item|step)_(\d+[a-z]?|[a-z]\d?)", canonical_id)
    return match[1] if match else ""


def fetchable(doc_id: str) -> bool:
    """Whether the name is that of one of the IRS's forms, schedules or publications."""
    pattern = rf"{FORM_NUMBER}(?: Schedule {SCHEDULE_NAME})?|Pub\. {PUBLICATION_NUMBER}"
    is_another_issuers = re.match(r"(?!W-|SS-|CT-\d\b)[A-Z]+-", doc_id)
    return re.fullmatch(pattern, doc_id) is not None and not is_another_issuers
