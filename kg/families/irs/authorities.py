"""Statutes, regulations, notices and rulings, as nodes outside the library."""

import re

from kg.graph.mentions import Mention
from kg.graph.model import external
from kg.schema import Chunk

_SERIES = {
    "notice": "Notice", "announcement": "Announcement", "revproc": "Rev. Proc.", "revenueprocedure": "Rev. Proc.",
    "revrul": "Rev. Rul.", "revenueruling": "Rev. Rul.", "td": "T.D.", "pl": "P.L.", "publiclaw": "P.L.",
}  # fmt: skip
_OF_ANOTHER_TEXT = re.compile(r",? (?:of|in) (?!the (?:Internal Revenue )?Code)(?:the )?(?:[A-Z]|this\b)")


def authorities(text: str, mention: Mention, *, tax_document: bool) -> list[Chunk]:
    """A bare "section 61" is the Code's only in a tax document, and only where no other text is named."""
    opening = re.sub(r"[\W\d]", "", re.split(r"\d", mention.text)[0]).lower()
    if opening in _SERIES:
        names = [f"{_SERIES[opening]} {mention.text.rpartition(' ')[2]}"]
    elif opening.startswith("regulation"):
        names = [
            f"Regulations section {n}"
            for n in re.findall(r"\d+\.\d+[A-Za-z]*(?:(?:\(\w+\))*-\d+[A-Z]?)?", mention.text)
        ]
    elif (
        tax_document
        and not _OF_ANOTHER_TEXT.match(text, mention.end)
        and not re.search(r"(?:Pub\. [\w-]+|\d-\d+|Act|U\.S\.C\.),? $", text[: mention.start])
    ):
        numbers = re.findall(r"(?<![(\w-])(\d{1,4}[A-Z]{0,2}(?:-\d)?)(\(?)", mention.text)
        # A low number with no subsection is more often a part of some booklet.
        names = [
            f"Code section {number}"
            for number, subsection in numbers
            if subsection or not number.isdigit() or int(number) > 20
        ]
    else:
        names = []
    return [external(name, name, "authority") for name in names]
