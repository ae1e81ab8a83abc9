"""How forms, schedules and publications are named, in documents and in queries alike."""

import re

TAX_DOC_TYPES = ("form", "filer_instructions", "recipient_instructions", "publication")
# "Publication 15 (Draft)", "DRAFT AS OF July 1", "This is an early release draft"
DRAFT = re.compile(r"\bDRAFT\b|\([Dd]raft\)|(?i:^\W*draft\W*$|\bearly release draft\b|\bdraft as of\b)", re.M)
FORM_NUMBER = r"(?:[A-Z]{1,3}-\d{1,4}[A-Za-z]{0,4}(?:-[A-Z]{1,3})?|\d{2,5}(?:-[A-Z]{1,5}\d?|[A-Z]{1,2})?)(?![\w-])"
SCHEDULE_NAME = r"(?:[A-Z]{1,3}(?:-(?:\d|[A-Z]{1,2}))?|\d{1,4}(?:-[A-Z])?)(?![\w-])"
PUBLICATION_NUMBER = r"\d{1,4}(?:-[A-Z]{1,3})?(?![\w-])"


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
    return f"Form {doc_id}" if re.fullmatch(FORM_NUMBER, doc_id) else doc_id


def fetchable(doc_id: str) -> bool:
    """Whether the name is that of one of the IRS's forms, schedules or publications."""
    pattern = rf"{FORM_NUMBER}(?: Schedule {SCHEDULE_NAME})?|Pub\. {PUBLICATION_NUMBER}"
    is_another_issuers = re.match(r"(?!W-|SS-|CT-\d\b)[A-Z]+-", doc_id)
    return re.fullmatch(pattern, doc_id) is not None and not is_another_issuers
