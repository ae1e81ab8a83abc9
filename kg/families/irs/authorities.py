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
_AFTER_ANOTHER_TEXT = re.compile(r"(?:Pub\. [\w-]+|\d-\d+|Act|U\.S\.C\.),? $")


def authorities(text: str, mention: Mention, *, tax_document: bool) -> list[Chunk]:
    """A bare "section 61" is the Code's only in a tax document, and only where no other text is named."""
    opening = re.sub(r"[\W\d]", "", re.split(r"\d", mention.text)[0]).lower()
    is_of_another_text = _OF_ANOTHER_TEXT.match(text, mention.end) or _AFTER_ANOTHER_TEXT.search(text[: mention.start])
    if opening in _SERIES:
        names = [f"{_SERIES[opening]} {mention.text.rpartition(' ')[2]}"]
    elif opening.startswith("regulation"):
        numbers = re.findall(r"\d+\.\d+[A-Za-z]*(?:(?:\(\w+\))*-\d+[A-Z]?)?", mention.text)
        names = [f"Regulations section {number}" for number in numbers]
    elif tax_document and not is_of_another_text:
        numbers = re.findall(r"(?<![(\w-])(\d{1,4}[A-Z]{0,2}(?:-\d)?)(\(?)", mention.text)
        # A low number with no subsection is more often a part of some booklet.
        names = [f"Code section {n}" for n, subsection in numbers if subsection or not n.isdigit() or int(n) > 20]
    else:
        names = []
    return [external(name, name, "authority") for name in names]
