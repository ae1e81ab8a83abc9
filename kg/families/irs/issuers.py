"""Forms that the IRS did not issue: who did, and the number that the masthead gives them."""

import re

from kg.extraction.pdf.page import Line, Page

_MASTHEAD_SHARE = 0.2
_OFFICE = r"(?:Department|Division|Office|Board|Commission|Agency|Bureau|Services|Administration|Ministry|Council)"
_NAME = r"[A-Z][\w.]+(?: [A-Z][\w.]+){0,2}?"
_ISSUER = re.compile(
    rf"(?:(?:State|Commonwealth|City|County) of (?P<place>{_NAME})(?:$|,| {_OFFICE})"
    rf"|(?P<name>{_NAME})(?: State)?(?: (?:Tax|Franchise Tax|Revenue|and \w+))? {_OFFICE}\b"
    rf"|(?P<return>{_NAME}) (?:Individual|Resident|Nonresident|Personal)\b.* Return)"
)
_FEDERAL = re.compile(r"Internal Revenue Service|OMB No\. 1545|\birs\.gov\b", re.I)
# "OR-40", "IT-201", "540NR", "SA100", "IT 1040"
NUMBER = r"(?:[A-Z]{1,4}[- ]?)?\d{1,5}(?:-?[A-Z]{1,4}\d?)?(?![\w-])|[A-Z]{2}-[A-Z]{1,4}(?:-[A-Z]{1,4})?(?![\w-])"
_NAMED = re.compile(rf"(?:(?:19|20)\d\d )?(?:[A-Z][a-z]+ ){{0,2}}(?:Form|FORM|Schedule|SCHEDULE) ({NUMBER})")
_ALONE = re.compile(rf"(?!(?:19|20)\d\d$)({NUMBER})(?: (?:19|20)\d\d)?")
# The series that the IRS numbers its own forms in.
_IRS_SERIES = re.compile(r"\d|W-|SS-|CT-\d$|Pub\. ")


def masthead(page: Page) -> list[Line]:
    return [line for line in page.lines if line.upright and line.y0 < _MASTHEAD_SHARE * page.height]


def is_federal(page: Page) -> bool:
    return any(_FEDERAL.search(line.text) for line in page.lines if line.words < 14)


def other_issuer(page: Page) -> str:
    """A short name for the issuer, such as "Oregon", or "" for the IRS and where none is printed."""
    top = masthead(page)
    if any(_FEDERAL.search(line.text) for line in top):
        return ""
    texts = (line.text.title() if line.text.isupper() else line.text for line in top)
    matches = (_ISSUER.match(re.sub(r"^(?:19|20)\d\d ", "", text)) for text in texts)
    names = (next(filter(None, match.groups())) for match in matches if match)
    return next((name for name in names if name not in ("U.S.", "US", "Amended U.S.")), "")


def qualified(doc_id: str, issuer: str) -> str:
    """
    >>> qualified("OR-40", "Oregon"), qualified("1040", "Idaho"), qualified("1040", "")
    ('OR-40', 'Idaho 1040', '1040')
    """
    return f"{issuer} {doc_id}" if issuer and _IRS_SERIES.match(doc_id) else doc_id


def number_on(page: Page, usual_size: float) -> str | None:
    """A number after the word "Form" or, in large type, alone."""
    top = [line for line in masthead(page) if line.bold or line.size > 1.15 * usual_size]
    top.sort(key=lambda line: -line.size)
    named = (match[1] for line in top if (match := _NAMED.match(line.text)))
    alone = (match[1] for line in top if line.size > 1.4 * usual_size and (match := _ALONE.fullmatch(line.text)))
    return next(named, None) or next((number for number in alone if len(number) > 2), None)
