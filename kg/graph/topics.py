"""Which headings name a topic, and so may have a concept."""

import re

from kg.extraction.paper.sections import name_of
from kg.graph.divisions import DIVISION, NEWS
from kg.schema import CODE, RECORDS, SPEC, THREAD, TRANSCRIPT, Chunk, normalize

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
_BOILERPLATE = re.compile(
    r"get tax help|taxpayer advocate|need help|privacy act|paperwork|photographs|how to get|introduction", re.I
)


def topic_title(chunk: Chunk) -> str:
    """The topic that a chunk heads, as it is written there, or ""."""
    heads_topic = chunk.level == "section" or (chunk.level == "field" and chunk.doc_type != "form")
    if (
        not heads_topic
        or chunk.doc_type in ("form", RECORDS, THREAD, TRANSCRIPT, CODE)
        # Every spec has the same top headings: Motivation, Rationale and so on.
        or (chunk.doc_type == SPEC and chunk.depth < 2)
        or chunk.role == "contents"
        or "_code_" in "".join(chunk.canonical_ids)
    ):
        return ""
    if chunk.section_type in ("title", "abstract", "references", "appendix") or DIVISION.match(chunk.title):
        return ""
    if is_boilerplate(chunk):
        return ""
    title = _FIELD.sub("", chunk.title, count=1) if chunk.level == "field" else name_of(chunk.title)
    title = re.sub(r" [Dd]efined$|^Definition of ", "", title.rstrip(".:— "))
    words = topic_key(title).split()
    is_a_thing = not _NOT_A_THING.match(normalize(title)) and not title.endswith("?") and not title[:1].islower()
    return title if is_a_thing and 0 < len(words) <= 7 and not _ARRANGEMENT.issuperset(words) else ""


def is_boilerplate(chunk: Chunk) -> bool:
    """Whether a chunk stands in a list of news, or in the notices that every tax document carries."""
    titles = [*chunk.breadcrumb[1:], chunk.title] if chunk.depth else []
    return any(NEWS.match(title) or (_BOILERPLATE.search(title) and not chunk.section_type) for title in titles)


def topic_key(title: str) -> str:
    """What "Wash Sales" and "Wash sale" share."""
    words = re.findall(r"[^\W_]+", re.sub(r" \(.*?\)|'s\b", "", normalize(title)))
    return " ".join(re.sub(r"(?<=\w\w[^siu])s$", "", re.sub(r"ies$", "y", word)) for word in words)
