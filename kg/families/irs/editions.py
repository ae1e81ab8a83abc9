"""What identifies a tax publication across its editions. A file that may be no edition is given none."""

import re
from collections import Counter

from kg.families.irs.names import DRAFT, FORM_NUMBER
from kg.graph.editions import Publication
from kg.schema import Chunk
from kg.text.plain import match_key
from kg.text.terms import STOP_WORDS

_IRS = "IRS"
# "Illinois Department of Revenue", "Idaho State Tax Commission", "Canada Revenue Agency"
_OTHER_AGENCY = re.compile(
    r"""(?:[A-Z][a-z]+\ ){1,3}
    (?: (?:Department|Division|Office)\ of\ (?:Revenue|Taxation|Taxes|Finance|Tax)\b
      | Tax\ (?:Board|Commission|Department)
      | Revenue\ (?:Agency|Department) )""",
    re.VERBOSE,
)
# No blank form prints a taxpayer's number, or an amount with cents such as 1,234.00. Rates such as 7.65% are not that.
_ENTERED_VALUE = re.compile(r"\b(?:\d{3}-\d\d-\d{4}|\d\d-?\d{7}|[Xx*]{3}-[Xx*]{2}-\d{4}|[1-9][\d,]{2,}\.\d\d)\b(?!%)")
_WORD = re.compile(r"[^\W\d_]{3,}")
_MASTHEAD_WORDS = frozenset(["department", "treasury", "internal", "revenue", "service", "irs", "gov", "rev", "cat"])
_OPENING_CHUNKS = 60
_VOCABULARY_SIZE = 60


def publication_of(chunks: list[Chunk]) -> Publication | None:
    """None for a file that is no edition: an undated one, a draft or a filled-in form."""
    root = chunks[0]
    if not root.revision:
        return None
    opening = "\n".join(chunk.text for chunk in chunks[:_OPENING_CHUNKS] if not chunk.pages or chunk.pages[0] <= 2)
    face = " ".join(chunk.text for chunk in chunks if chunk.doc_type == "form")
    if DRAFT.search(f"{root.title}\n{opening}") or _ENTERED_VALUE.search(face):
        return None
    issuer = _issuer(opening, chunks)
    # With no issuer and no entries or headings, it may as well be a note that is titled with the document's name.
    if not issuer and not any(c.canonical_ids if root.doc_type == "form" else c.depth and c.title for c in chunks):
        return None
    undated = re.sub(r"\(Rev[^)]*\)|(?<!Form )\b(?:19|20)\d\d\b", "", root.title)
    name = " ".join(re.findall(FORM_NUMBER, undated.partition(":")[0])) if issuer == _IRS else undated
    return Publication(issuer, match_key(name), _vocabulary(chunks))


def _issuer(opening: str, chunks: list[Chunk]) -> str:
    """A state's form mentions the IRS too, so any other agency comes first."""
    if agency := _OTHER_AGENCY.search(opening):
        return match_key(agency[0])
    is_named = "Internal Revenue Service" in opening or any("Cat. No." in chunk.text for chunk in chunks)
    return _IRS if is_named or re.search(r"\bIRS\.gov\b", opening, re.I) else ""


def _vocabulary(chunks: list[Chunk]) -> list[str]:
    text = " ".join(chunk.body.lower() for chunk in chunks)
    # A translation may keep the English masthead.
    ignored = STOP_WORDS | _MASTHEAD_WORDS | set(_WORD.findall(chunks[0].title.lower()))
    counts = Counter(word for word in _WORD.findall(text) if word not in ignored)
    return sorted(word for word, _ in counts.most_common(_VOCABULARY_SIZE))
