"""Numbered divisions of a document, such as "chapter 4", "Part II" and "Table 1-2"."""

import re

from kg.schema import Chunk

DIVISION = re.compile(
    r"(?:chapter|part|table|worksheet|figure|appendix) (?:\d+|[ivx]+|[a-z])(?:[-.]\w{1,2}\b)?(?!\w)", re.I
)
# Sections that list unrelated items.
NEWS = re.compile(r"What[’']s New|Reminders?|Future Developments", re.I)


def division_of(chunk: Chunk) -> str:
    """The name that a chunk goes by as a division, in lower case, or ""."""
    return match[0].lower() if (match := DIVISION.match(chunk.title)) else ""
