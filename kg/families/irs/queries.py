"""Read the boxes, lines and tax year that a query names, however they are typed."""

import re
from dataclasses import replace

from kg.families.irs.names import parent_form
from kg.retrieval.query import Query
from kg.text.fields import FIELD_LIST, expand_range, field_ranges
from kg.text.plain import normalize

_FIELDS = re.compile(rf"\b(box|line|ln)(?:e?s)?\.? ?#?({FIELD_LIST}(?:,? (?:vs\.?|versus) \d+[a-z]?\b)?)")
_BARE_FIELD = re.compile(r"(?<![\w$.,-])(\d{1,2}[a-j])\b")
_CODE = re.compile(r"\b[Cc]odes? ([A-Z]{1,2}|\d)\b|\b([A-Z])\2\b")
_YEAR = r"((?:19[89]|20[0-9])\d)"
# Not the amount in "$2000", nor the number in "Form 2063" or "Notice 2020-15".
_ANY_YEAR = re.compile(rf"(?<![$\d.])(?<![Ff]orm )(?<![Pp]ub\. ){_YEAR}(?!\w|[.,]\d|-\d{{1,3}}\b)")
_TAX_YEAR = re.compile(
    rf"\b(?:tax year|ty|revision|rev\.?) ?{_YEAR}\b"
    rf"|\b{_YEAR} (?:tax year|(?:tax )?(?:return|form|instructions|version|revision|edition)s?|taxes"
    rf"|sch(?:ed|edule)?|pub(?:lication)?)\b"
    rf"|\b(?:instructions|limits?|rates?|form|return|deduction|threshold)s? (?:for|in) {_YEAR}\b"
    rf"|\b{_YEAR} (?:\w+ ){{0,2}}(?:limit|rate|threshold|deduction|maximum)s?\b"
)
_NOT_AN_AMOUNT = re.compile(r"\b(?:form|schedule|pub\.?|publication) \S+|\b40[13] ?\(?[kb]\b")


def spellings(doc_id: str) -> list[str]:
    """
    >>> spellings("Pub. 550"), spellings("1040 Schedule D")[1:4]
    (['Pub. 550', 'Publication 550'], ['Schedule D', 'Sched D', 'Sch D'])
    """
    form, _, schedule = doc_id.partition(" Schedule ")
    if schedule:
        words = ("Schedule", "Sched", "Sch")
        return [doc_id, *(f"{word} {schedule}{of}" for of in ("", f" Form {form}") for word in words)]
    return [doc_id, doc_id.replace("Pub.", "Publication")]


def read_query(query: Query) -> Query:
    rest = query.unread
    year = _TAX_YEAR.search(normalize(rest)) or re.search(rf"\b{_YEAR} §|§ \(?(?:for |from )?{_YEAR}\b", rest)
    years = {*_ANY_YEAR.findall(rest), *filter(None, year.groups() if year else ())}
    fields = _fields(rest, bool(query.doc_ids))
    return replace(
        query,
        doc_ids=_with_own_schedules(query.doc_ids),
        fields=fields,
        years=tuple(sorted(map(int, years))) if year or len(years) > 1 else (),
        names_an_edition=bool(year),
        asked_edges=query.asked_edges | {"same_field"} if fields else query.asked_edges,
        unread=_NOT_AN_AMOUNT.sub(" ", _FIELDS.sub(" ", _ANY_YEAR.sub(" ", rest).lower())),
    )


def _with_own_schedules(doc_ids: frozenset[str]) -> frozenset[str]:
    """Many forms have a Schedule D. In a query that also names Form 1120, only that form's is meant.

    >>> sorted(_with_own_schedules(frozenset(["1120", "1120 Schedule D", "1040 Schedule D"])))
    ['1120', '1120 Schedule D']
    """
    schedules = {doc_id: doc_id.partition(" Schedule ")[2] for doc_id in doc_ids if " Schedule " in doc_id}
    settled = {name for doc_id, name in schedules.items() if parent_form(doc_id) in doc_ids}
    return frozenset(d for d in doc_ids if parent_form(d) in doc_ids or schedules[d] not in settled)


def _fields(text: str, names_a_form: bool) -> tuple[str, ...]:
    """People say "box" for "line" and the other way round, so a number stands for both."""
    plain = normalize(text)
    numbers = [n for match in _FIELDS.finditer(plain) for ends in field_ranges(match[2]) for n in expand_range(*ends)]
    numbers += _BARE_FIELD.findall(plain) if names_a_form else []
    fields = [f"{kind}_{number}" for number in dict.fromkeys(numbers) for kind in ("box", "line")]
    fields += [f"step_{number}{letter}" for number, letter in re.findall(r"\bstep (\d) ?\(?((?<! )[a-z]\b)?", plain)]
    codes = [(match[1] or match[0]).lower() for match in _CODE.finditer(text)]
    return (*fields, *(f"{field}_code_{code}" for field in fields for code in codes))
