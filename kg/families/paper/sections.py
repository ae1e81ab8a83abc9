"""What kind of section a paper's heading opens."""

import re

from kg.extraction.blocks import Section
from kg.graph.topics import without_number

ABSTRACT = re.compile(r"(?:Abstract|ABSTRACT)\b[.:—]?")
KEYWORDS = re.compile(r"(?:Key ?[Ww]ords|KEY ?WORDS|Index Terms|CCS Concepts|CCS CONCEPTS|PACS)\b")
# Without spaces, since a heading's letters may be spaced out.
_REFERENCES = re.compile(
    r"""\W* (?:\d+\.?|[IVX]+\.)?
    (?: (?:notesand|supplementary|additional|methods)? references? (?:andnotes|cited|list)?
      | bibliograph(?:y|ie) | bibliograf[ií]a | (?:literature|works)cited | citedliterature
      | literatur(?:verzeichnis)? | r[eé]f[eé]r[eê]nc(?:es|ias) | 参考文献 ) :?""",
    re.VERBOSE | re.I,
)
STANDARD = re.compile(
    r"abstract|introduction|background|related work|(?:materials? and )?methods?(?:/design)?"
    r"|results(?: and discussion)?|discussion|conclusions?|acknowledge?ments?|references|appendix|appendices",
    re.I,
)
# The first kind that matches wins.
_KINDS = {
    "abstract": r"^abstract|^keywords|^key words",
    "references": r"^references|^bibliography|(?:literature|works) cited",
    "appendix": r"^appendi|^supplement|^supporting information|^additional files?",
    "other": r"^acknowledg|^author|^competing|^funding|availability|^abbreviations",
    "related_work": r"related (?:work|research|literature)|(?:prior|previous) (?:work|research)|literature review"
    r"|state of the art",
    "introduction": r"^introduction|^background|^motivation|^overview|^summary$|statement of need",
    "results": r"^results|^findings|^evaluation|^experiments$|^experimental results|^analysis|^ablation",
    "conclusion": r"conclu|future (?:work|direction)|^summary and|^outlook",
    "discussion": r"^discussion|^limitations|^implications",
    "methodology": r"method|material|approach|model|architecture|training|set-?up|design|procedure|study (?:area|site)"
    r"|^data|implementation|experiment|framework|algorithm",
}


def type_sections(root: Section) -> None:
    """Type the top sections. Those under them inherit, but for the kinds that may stand anywhere."""
    root.section_type = "title"
    seen: list[str] = []
    for section in root.sections:
        if section.level != "section":
            continue
        kind = _kind(section.title)
        if kind == "introduction" and "introduction" in seen:
            name = without_number(section.title).lower()
            kind = "related_work" if name.startswith("background") else "conclusion" if name == "summary" else kind
        is_lettered = re.match(r"[A-Z]\.? ", section.title) is not None
        if "references" in seen and (is_lettered or kind not in ("other", "references")):
            kind = "appendix"
        section.section_type = kind or "other"
        seen.append(kind)
        for inner in list(section.walk())[1:]:
            if inner.level == "section" and kind != "abstract" and _kind(inner.title) in ("references", "related_work"):
                inner.section_type = _kind(inner.title)
            elif inner.title.startswith("Acknowledg"):
                inner.section_type = "other"


def _kind(title: str) -> str:
    name = "references" if is_references(title) else without_number(title).lower()
    return next((kind for kind, pattern in _KINDS.items() if re.search(pattern, name)), "")


def is_references(heading: str) -> bool:
    is_a_word = heading.islower() or heading == "Reference"
    return len(heading) < 50 and not is_a_word and _REFERENCES.fullmatch(heading.replace(" ", "")) is not None
