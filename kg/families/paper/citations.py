"""`cites`: from a passage to the bibliography entries that it cites, and from an entry to that paper itself."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator

from kg.families.paper.front import DOI
from kg.graph.builder import Builder
from kg.graph.model import Reference, Target
from kg.schema import Chunk, Edge
from kg.text.fields import expand_range
from kg.text.plain import match_key

# The words that cite, the entry if just one matches, and the confidence.
_Citation = tuple[str, Chunk | None, float]

_YEAR = r"(?:(?:1[89]|20)\d\d|n\.d\.|in press)"
_YEAR_IN_PARENTHESES = re.compile(rf"\(({_YEAR}[a-z]?)[),]")
_BARE_YEAR = re.compile(rf"\b({_YEAR}[a-z]?)(?=[.;,)]|$| )(?!\.\d)")
_BRACKETED = re.compile(
    r"\[([\w+]{1,12}(?: ?[,;–−-] ?[\w+]{1,12})*)(?:, (?:pp?\.|Sec|Ch|Thm)[^\]]*)?\](?: ?[–-] ?\[(\d+)\])?"
)
_PARENTHESISED = re.compile(r"(?<!Eq\. )(?<!quation )(?<=\w )\((\d{1,3}(?: ?[,–-] ?\d{1,3})*)\)")
_SURNAME = r"[^\W\d_a-z][\w’'´¨`ˇ-]+"
_AUTHOR_YEAR = re.compile(
    rf"(?P<first>{_SURNAME})(?:,? et al\.?|(?:, {_SURNAME})*,? (?:and|&) (?:[a-z]+ )*(?P<second>{_SURNAME})"
    rf"(?: {_SURNAME})?)?(?:[’']s)?,? [(\[]?"
    rf"(?P<years>{_YEAR}[a-z]?(?:[,;] ?(?:{_YEAR}[a-z]?|[b-f])\b)*)(?!\d)"
)
_PARTS = re.compile(
    rf"[“”\"]|(?<=[^\sA-Z])[.?] |\({_YEAR}[a-z]?\)\.? |(?<=[A-Z]): |(?<=al\.): |(?<=\b[A-Z][A-Z])\. "
    rf"|(?<= [A-Z])\. (?=[A-Z]\w* [a-z])"
)


def add_citations(builder: Builder) -> None:
    document = builder.document
    entries = [chunk for chunk in document.chunks if chunk.level == "reference"]
    document.aliases.append(document.root.title)
    labelled = {str(entry.attributes["label"]): entry for entry in entries if "label" in entry.attributes}
    by_year: dict[str, list[Chunk]] = defaultdict(list)
    for entry in entries:
        if year := _YEAR_IN_PARENTHESES.search(entry.text) or _BARE_YEAR.search(entry.text):
            by_year[year[1]].append(entry)
        for name in _names_of_paper(entry):
            cited = Target(name, family="paper")
            document.references.append(Reference(entry.chunk_id, name, entry.text, cited, "cites", created_by="regex"))
    # Some journals number their citations in parentheses, which elsewhere would be equations and lists.
    brackets = sum(len(_BRACKETED.findall(chunk.text)) for chunk in document.chunks if chunk.level != "reference")
    uses_superscripts = any(edge.edge_type == "cites" for edge in document.edges)
    in_parentheses = brackets < 3 and not uses_superscripts
    for chunk, text in ((chunk, sentence.text) for chunk, sentence in builder.sentences() if entries):
        cited_entries = _numbered(text, labelled, in_parentheses) if labelled else _by_author(text, by_year)
        for words, end, confidence in cited_entries:
            if end:
                edge = Edge(chunk.chunk_id, end.chunk_id, "cites", chunk.doc_id, text, confidence, "regex")
                document.edges.append(edge)
            else:
                builder.add_unresolved(chunk, words, "no one entry of the bibliography matches")
    by_id = builder.tree.by_id
    citations = dict.fromkeys((edge.start, edge.end) for edge in document.edges if edge.edge_type == "cites")
    for start, cited_id in citations:
        by_id[start].keywords = f"{by_id[start].keywords} {(titles(by_id[cited_id]) or [''])[0]}".strip()


def _numbered(sentence: str, labelled: dict[str, Chunk], in_parentheses: bool) -> Iterator[_Citation]:
    for match in (_PARENTHESISED if in_parentheses else _BRACKETED).finditer(sentence):
        listed = match[1] + (f"-{match[2]}" if match.re is _BRACKETED and match[2] else "")
        labels: list[str] = []
        for first, last in re.findall(r"([\w+]+)(?: ?[–−-] ?(\d+))?", listed):
            labels += expand_range(first, last) if last and first.isdigit() else [first]
        # "[0, 1]" is an interval.
        if all(label in labelled for label in labels):
            yield from ((match[0], labelled[label], 0.7 if in_parentheses else 0.98) for label in labels)


def _by_author(sentence: str, by_year: dict[str, list[Chunk]]) -> Iterator[_Citation]:
    for match in _AUTHOR_YEAR.finditer(sentence):
        year, surname = "", _plain(match["first"].removesuffix("’s"))
        for written in re.split(r"[,;] ?", match["years"]):
            year = written if len(written) > 1 else year[:4] + written
            found = [entry for entry in by_year.get(year, []) if surname in _first_author(entry)]
            if len(found) > 1:
                found = [entry for entry in found if _has_same_coauthors(match, entry)]
            if len(found) == 1 or "et al" in match[0]:
                yield match[0], found[0] if len(found) == 1 else None, 0.95


def _has_same_coauthors(citation: re.Match[str], entry: Chunk) -> bool:
    """Tell "Lee and Kim", "Lee et al." and "Lee" alone apart: they are three different entries."""
    authors = re.split(_YEAR, entry.text)[0]
    if citation["second"]:
        return _plain(citation["second"]) in _plain(authors)
    return ("et al" in citation[0]) == (authors.count(",") > 1 or "et al" in authors)


def _first_author(entry: Chunk) -> list[str]:
    return [_plain(word) for word in re.split(rf",| and |&|{_YEAR}", entry.text)[0].split()[:5]]


def _plain(name: str) -> str:
    return match_key(unicodedata.normalize("NFKD", name))


def titles(entry: Chunk) -> list[str]:
    """The parts of an entry that may be its title, the likeliest first."""
    parts = [part.strip(" ,.") for part in _PARTS.split(entry.text)]
    phrases = [part for part in parts[1:] if len(part.split()) >= 3]
    return [part for part in phrases if len(re.findall(r",|\b[A-Z]\b|\d", part)) < 0.4 * len(part.split())][:2]


def _names_of_paper(entry: Chunk) -> list[str]:
    """Its likely titles, and its DOI, which a line's end may have broken."""
    mended = re.sub(r"(?<=[/.-]) (?=[\w(])", "", "".join(entry.text.partition("10.")[1:]))
    names = [*titles(entry), *DOI.findall(entry.text)[:1], *DOI.findall(f"{mended} ")[:1]]
    return [name for name in dict.fromkeys(names) if len(name) > 15]
