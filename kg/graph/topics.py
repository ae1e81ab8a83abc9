"""Which headings name a topic, and so may have a concept."""

import re

from kg.graph.divisions import DIVISION, NEWS
from kg.schema import Chunk
from kg.text.plain import normalize
from kg.text.terms import singular

_FIELD = re.compile(r"(?:(?:Box(?:es)?|Lines?) )?\d+[a-z]?(?:\.|—|–) ?")
_NOT_A_THING = re.compile(
    r"(?:who|what|when|where|how|why|which|if|do|does|can|is|are|you|your|we|our|to|for|before|after|see|need"
    r"|step|rule|test|column|"
    r"code|codes|line|lines|box|boxes|item|question|example|figuring|reporting|claiming|completing|choosing"
    r"|getting|using|making)\b"
    r"|exceptions?\b|\W|(?:forms?|schedule) [^—]*$|[\d\W]+$|.*\b(?:you|your|instructions|worksheet|defined)\b"
)
# A heading made only of these words says how a document is arranged, not what it is about.
_ARRANGEMENT = frozenset(
    """a abbreviation abstract acknowledgement acknowledgment act additional address amount analysis and appendix
    approach area attention author availability background caution comment competing conclusion condition content
    contribution data definition detail development direction discussion due date effective evaluation exception
    experiment experimental form free funding future general glossary help in index information interest introduction
    irs item keyword limit limitation main material method methodology model more new note notice of on online other
    overview paperwork payment privacy procedure publication purpose question reduction reference related reminder
    report requirement result rule service setting setup site special specific statistical study suggestion summary
    supplementary supporting tax term text the tip tool topic training treatment useful work""".split()
)
INTRODUCTION = re.compile("introduction", re.I)
# "2.1 Data" and "IV. Results", but not "3 ways"
SECTION_NUMBER = re.compile(
    r"((?:\d{1,2}|[A-Z])(?:\.\d{1,2}){1,3}|\d{1,2}|[IVX]{1,4}(?=\.)|[A-Z])\.? +(?=[^\W\d_a-z]|\d[A-Z]|[a-z]+[A-Z])"
)


def topic_in_heading(chunk: Chunk) -> str:
    """The topic that a chunk heads, as it is written there, or ""."""
    if chunk.level not in ("section", "field") or chunk.role == "contents" or DIVISION.match(chunk.title):
        return ""
    title = _FIELD.sub("", chunk.title, count=1) if chunk.level == "field" else without_number(chunk.title)
    title = re.sub(r" [Dd]efined$|^Definition of ", "", title.rstrip(".:— "))
    words = topic_key(title).split()
    is_a_thing = not _NOT_A_THING.match(normalize(title)) and not title.endswith("?") and not title[:1].islower()
    return title if is_a_thing and 0 < len(words) <= 7 and not _ARRANGEMENT.issuperset(words) else ""


def stands_under(chunk: Chunk, heading: re.Pattern[str]) -> bool:
    """Whether a chunk stands in a list of news or, outside a paper's sections, under a heading of some pattern."""
    titles = [*chunk.breadcrumb[1:], chunk.title] if chunk.depth else []
    return any(NEWS.match(title) or (heading.search(title) and not chunk.section_type) for title in titles)


def without_number(title: str) -> str:
    """A heading without its number."""
    number = SECTION_NUMBER.match(title)
    return title[number.end() if number else 0 :].strip(" .:—")


def topic_key(title: str) -> str:
    """What "Wash Sales" and "Wash sale" share."""
    words = re.findall(r"[^\W_]+", re.sub(r" \(.*?\)|'s\b", "", normalize(title)))
    return " ".join(map(singular, words))
