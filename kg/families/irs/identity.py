"""Which form, booklet or publication a file is, and of which revision, from what it prints."""

import calendar
import re
from collections import Counter
from dataclasses import dataclass, replace

from kg.extraction.pdf.page import Line, Page, body_size
from kg.families.irs import issuers
from kg.families.irs.names import (
    FORM_NUMBER,
    PUBLICATION_NUMBER,
    SCHEDULE_NAME,
    display_name,
    form_id,
    publication_id,
    schedule_id,
)

_BOOKLET = re.compile(
    rf"(?:(?P<reader>\w+[’']s) |General )?Instructions for (?:the \w+ of )?"
    rf"(?:Forms? (?P<forms>{FORM_NUMBER}(?:(?:,| and|, and) {FORM_NUMBER})*)"
    rf"|Schedules? (?P<schedule>{SCHEDULE_NAME})(?: \(Form (?P<parent>{FORM_NUMBER})[^)]*\))?)"
)
GENERAL_BOOKLET = re.compile(r"General Instructions for (?!Forms?\b)(?:[A-Z][a-z]+ ){1,4}(?:Returns|Forms)")
# The cover of a return's booklet: "1040 (and 1040-SR) Instructions".
_COVER = re.compile(rf"(?:Form )?({FORM_NUMBER})(?: \(and [^)]+\))? (?:Instructions|INSTRUCTIONS)\b")
_PUBLICATION = re.compile(rf"Publication ({PUBLICATION_NUMBER})(?:$| \()")
_FORM = re.compile(rf"(?:Form ?)?({FORM_NUMBER})")
_NO_SUBJECT = re.compile(r"Form\b|SCHEDULE|Schedule|\(|Copy|Part\b|Sign|Do +Not|VOID|CORRECTED")
_SCHEDULE = re.compile(rf"(?:SCHEDULE|Schedule) ({SCHEDULE_NAME})(?: \(Form ({FORM_NUMBER})|$)")
_MONTHS = {name[:3]: number for number, name in enumerate(calendar.month_name) if name}
_REVISED = re.compile(r"\(Rev\.? (?:([A-Z][a-z]{2})[a-z]*\.? |(\d\d?)-)(\d{4}|\d\d)\)")
_YEAR = r"((?:19|20)\d\d)"
# What may follow a document's name in its own title: "(Rev. March 2024)", ", 2025", "(SP)", "(Draft)".
_QUALIFIERS = re.compile(rf"(?:,? \([^)]{{1,30}}\)|,? (?:for )?{_YEAR}\b)*")
# A line of its own under the title: "Department of the Treasury, Internal Revenue Service".
_IRS_MASTHEAD = re.compile(r"^(?:Department of the Treasury\W+)?Internal Revenue Service\b[^.]{0,40}$|^Cat\. No\. \d")
# In points: the smallest type that a masthead sets its year in.
_LARGE_TYPE = 14


@dataclass(slots=True)
class Identity:
    doc_type: str
    doc_ids: list[str]
    name: str
    revision: str = ""
    subject: str = ""
    # Whether its page names the IRS.
    is_federal: bool = True

    @property
    def title(self) -> str:
        return f"{self.name}: {self.subject}" if self.subject else self.name


def identify_pdf(pages: list[Page]) -> Identity | None:
    if identity := _identify_text_pages(pages):
        return _of_its_issuer(identity, pages[0])
    # A form may follow a notice or a cover letter. Further in, one without fields is an illustration.
    return next(filter(None, (identify_form(page) for page in pages if page.number <= 4 or page.has_fields)), None)


def identify_form(page: Page) -> Identity | None:
    doc_id = _form_on(page.lines)
    if not doc_id and not issuers.is_federal(page) and _looks_like_a_form(page):
        doc_id = issuers.number_on(page, body_size(page.lines))
    if not doc_id:
        return None
    named = [line for line in page.lines if _may_name_form(line, doc_id)]
    subject = _largest_words(named)
    subject = subject if " " in subject else _largest_words([line for line in named if line.words > 2])
    identity = _dated(Identity("form", [doc_id], display_name(doc_id), subject=subject), page.lines)
    if not issuers.is_federal(page) or issuers.other_issuer(page):
        _read_masthead(identity, page)
    return _of_its_issuer(identity, page)


def _looks_like_a_form(page: Page) -> bool:
    """It has fields, or spaces to write in: dot leaders or blanks, or many short rules."""
    spaces = sum(bool(re.search(r"(?:\. ?){6}|_{4}", line.text)) for line in page.lines)
    is_numbered = sum(bool(re.match(r"\d\d?[a-z]?\.?(?: |$)", line.text)) for line in page.lines) > 3
    names_a_form = any(re.search(r"\b(?:Form|FORM|Return|RETURN)\b", line.text) for line in issuers.masthead(page))
    return page.has_fields or (names_a_form and is_numbered and (spaces > 3 or len(page.rules) > 11))


def _read_masthead(identity: Identity, page: Page) -> None:
    """Other issuers lay it out in their own ways: "2021 Form OR-40", or "Tax year 2021" in a corner."""
    top = sorted(issuers.masthead(page), key=lambda line: -line.size)
    number = identity.doc_ids[0]
    years = (m[1] for line in top if (m := re.search(rf"(?<![\d/-]){_YEAR}\b", line.text.replace(number, ""))))
    is_titled = not identity.revision or re.search(rf"{_YEAR} .*{re.escape(number)}", top[0].text if top else "")
    identity.revision = next(years, identity.revision) if is_titled else identity.revision
    titles = [line for line in top if line.words > 2 and _may_name_form(line, number) and "Department" not in line.text]
    identity.subject = _largest_words(titles) or identity.subject
    identity.is_federal = False


def _of_its_issuer(identity: Identity, page: Page) -> Identity:
    """Idaho's Form 40 must not pass for the IRS's."""
    issuer = issuers.other_issuer(page) if identity.doc_type == "form" or not issuers.is_federal(page) else ""
    doc_ids = [issuers.qualified(doc_id, issuer) for doc_id in identity.doc_ids]
    if doc_ids == identity.doc_ids:
        return identity
    return replace(identity, doc_ids=doc_ids, name=f"{issuer} {identity.name}")


def _identify_text_pages(pages: list[Page]) -> Identity | None:
    """A booklet or a publication."""
    first = pages[0].lines
    usual = body_size([line for page in pages[:3] for line in page.lines])
    large = [line for line in first if line.size >= 1.7 * usual]
    stamps = [line for line in first if re.search(r"Cat(?:\.|alog) N", line.text)]
    text = " ".join(line.text for page in pages[:3] for line in page.lines)
    for lines in (large, stamps):
        if identity := _booklet(" ".join(line.text for line in lines), text):
            identity.subject = _subject_under(first, large, usual)
            return _dated(identity, first)
    for line in first:
        if (match := _PUBLICATION.match(line.text)) and (line.bold or stamps):
            titles = [line for line in first if line.size < 6 * usual and "Publication" not in line.text]
            doc_id, name = publication_id(match[1]), f"Publication {match[1]}"
            return _dated(Identity("publication", [doc_id], name, subject=_largest_words(titles)), first)
    cover = _COVER.search(" ".join(line.text for line in large))
    if cover and re.search(r"\bIRS\b", text) and not re.fullmatch(_YEAR, cover[1]):
        years = Counter(re.findall(rf"\b{_YEAR}\b", text)).most_common(1)
        doc_id = form_id(cover[1])
        return Identity("filer_instructions", [doc_id], f"Instructions for Form {doc_id}", years[0][0] if years else "")
    return None


def identify_text(title: str, opening: list[str]) -> Identity | None:
    """The identity of a Markdown or plain-text copy, from its title and first paragraphs."""
    identity = _booklet(title, " ".join(opening)) if len(title.split()) <= 14 else None
    if not identity and (match := re.match(rf"Publication ({PUBLICATION_NUMBER})", title)):
        identity = Identity("publication", [publication_id(match[1])], title)
    if not identity and (match := re.match(rf"Form ({FORM_NUMBER})", title)):
        identity = Identity("form", [form_id(match[1])], title)
    if not identity or not _is_its_own_title(title, opening):
        return None
    short = [text for text in opening[:4] if len(text.split()) < 12]
    year = re.search(rf"(?<!Form )\b{_YEAR}\b", " ".join([title, *short]))
    identity.revision = _revised([title, *short]) or (year[1] if year else "")
    identity.subject = next((text for text in short[:2] if not re.search(r"\d{4}|\.$", text)), "")
    return identity


def _is_its_own_title(title: str, opening: list[str]) -> bool:
    """Whether a title is the document's name, and does not merely mention it.

    >>> [_is_its_own_title(title, []) for title in ("Form 77 (2030)", "Publication 9 (2030), The Grower's Guide")]
    [True, True]
    >>> [_is_its_own_title(title, []) for title in ("Publication 9 notes, 2030", "Form 12: Parking permit")]
    [False, False]
    >>> _is_its_own_title("Form 12: Statement of Tips", ["Internal Revenue Service"])
    True
    """
    untitled = re.sub(rf"^{_YEAR} ", "", title)
    names = (GENERAL_BOOKLET, _BOOKLET, re.compile(rf"Publication {PUBLICATION_NUMBER}|Form {FORM_NUMBER}"))
    name = next((found for pattern in names if (found := pattern.match(untitled))), None)
    qualifiers = name and _QUALIFIERS.match(untitled, name.end())
    if not qualifiers or re.search(r"\((?!draft)[a-z]", qualifiers[0]):
        return False
    subject = untitled[qualifiers.end() :]
    is_a_subject = re.match(r" ?[,:—–-] ?[A-Z]", subject) is not None
    is_cited_with_its_year = subject.startswith(",") and re.search(_YEAR, qualifiers[0]) is not None
    return not subject or (is_a_subject and (is_cited_with_its_year or any(map(_IRS_MASTHEAD.search, opening[:6]))))


def _booklet(masthead: str, text: str) -> Identity | None:
    if general := GENERAL_BOOKLET.search(masthead):
        return Identity("filer_instructions", [general[0]], general[0])
    match = _BOOKLET.search(masthead)
    if not match or len(masthead[: match.start()].split()) > 2:
        return None
    doc_type = "recipient_instructions" if match["reader"] else "filer_instructions"
    if match["forms"]:
        return Identity(doc_type, [form_id(number) for number in re.findall(FORM_NUMBER, match["forms"])], match[0])
    named = re.findall(rf"Schedule {match['schedule']} \(Form ({FORM_NUMBER})", text)
    parents = [match["parent"]] if match["parent"] else named or re.findall(rf"Form ({FORM_NUMBER})", text)
    if not parents:
        return None
    doc_id = schedule_id(Counter(parents).most_common(1)[0][0], match["schedule"])
    return Identity(doc_type, [doc_id], f"{match[0].partition('Schedule')[0]}{display_name(doc_id)}")


def _form_on(lines: list[Line]) -> str | None:
    """A form prints its number in large bold type beside a small "Form"; a schedule, its letter over its form."""
    for line in lines:
        if (match := _SCHEDULE.match(line.text)) and line.bold and line.y0 < 110:
            under = (other.text for other in lines if 0 < other.baseline - line.baseline < 20)
            parents = (m[1] for text in under if (m := re.match(rf"\(Form ({FORM_NUMBER})", text)))
            if parent := match[2] or next(parents, None):
                return schedule_id(parent, match[1])
    labels = [line for line in lines if line.spans[0].text.strip() == "Form"]
    found = []
    for label in labels:
        beside = [span for line in lines if abs(line.y1 - label.y1) < 12 for span in line.spans]
        for span in beside:
            close = -2 < span.x0 - label.spans[0].x1 < 15 and span.size > 1.25 * label.spans[0].size
            if close and (match := _FORM.match(span.text.strip())):
                found.append((span.size, form_id(match[1])))
    return max(found)[1] if found else None


def _may_name_form(line: Line, doc_id: str) -> bool:
    return line.upright and line.size > 8.5 and not _NO_SUBJECT.match(line.text) and doc_id not in line.text


def _largest_words(lines: list[Line]) -> str:
    worded = [line for line in lines if re.search(r"[A-Za-z]{3}", line.text)]
    largest = max(worded, key=lambda line: line.size, default=None)
    run: list[Line] = []
    for line in sorted(worded, key=lambda line: line.baseline):
        if largest and line.size == largest.size and (not run or line.baseline - run[-1].baseline < 1.6 * line.size):
            run.append(line)
    return re.sub(rf" {_YEAR}$", "", " ".join(line.text for line in run).replace("— ", "—"))


def _subject_under(lines: list[Line], large: list[Line], usual: float) -> str:
    """The form's name, printed under the booklet's."""
    top = next((line for line in large if "Instructions" in line.text), None)
    if top is None:
        return ""
    under = [line for line in lines if 0 < line.baseline - top.baseline < 3.6 * top.size and abs(line.x0 - top.x0) < 10]
    styled = [line for line in under if line.bold and line.size > usual and not re.search(r"\d{2}|Form", line.text)]
    first = min(styled, key=lambda line: line.baseline, default=None)
    if not first or any(line.size == first.size for line in lines if line.baseline > first.baseline + 45):
        return ""
    font = first.spans[0].font
    return _largest_words([line for line in styled if line.spans[0].font == font and line.size == first.size])


def _dated(identity: Identity, lines: list[Line]) -> Identity:
    number = re.escape(identity.doc_ids[0].split()[-1])
    own_name = re.compile(rf"\(Rev|(?:Form|Schedule|Publication|Instructions).{{0,22}}{number}")
    own = [line.text for line in lines if own_name.match(line.text)]
    stated = (m[1] for text in own if (m := re.search(rf"{number}(?: \(Form [^)]*\))? \(?{_YEAR}\b", text)))
    large = sorted((line for line in lines if line.size >= _LARGE_TYPE), key=lambda line: -line.size)
    prominent = (m[1] for line in large if (m := re.search(rf"(?:^|[a-z] ){_YEAR}\b", line.text)) and m[1] != number)
    identity.revision = _revised(own) or next(stated, "") or next(prominent, "") or _split_year(lines)
    return identity


def _revised(texts: list[str]) -> str:
    for text in texts:
        if match := _REVISED.search(text):
            year = int(match[3])
            year += 0 if year > 99 else 1900 if year > 50 else 2000
            return f"{year}-{_MONTHS.get(match[1], 0) or int(match[2] or 1):02}"
    return ""


def _split_year(lines: list[Line]) -> str:
    """A masthead may set the century and the year apart, in two faces."""
    large = (line.text for line in lines if line.size >= _LARGE_TYPE)
    digits = "".join(text.replace(" ", "") for text in large if re.fullmatch(r"\d\d( \d\d)?", text))
    return digits if re.fullmatch(_YEAR, digits) else ""
