"""A paper's title, authors, year and DOI, from its first page."""

import re
from collections import Counter

from kg.extraction.pdf.page import Line, Page, rows_of, text_of
from kg.extraction.pdf.wrapping import Joiner

DOI = re.compile(r"\b10\.\d{4,9}/[^\s\"<>]*[^\s\"<>.,;)\]]")
_YEAR = r"((?:19|20)\d\d)"
_WORD = re.compile(r"[^\W\d]{3}")
_DATED = (
    rf"[Pp]ublished(?: online| on)?:? [^;/]{{0,22}}?{_YEAR}",
    rf"(?:Proceedings|Conference)\b.{{0,160}}?\b{_YEAR}\b",
    rf"(?:©|⃝|Copyright)[^.]{{0,30}}?{_YEAR}",
    rf"arXiv:.{{0,40}} {_YEAR}",
    rf"Accepted:? [^;/]{{0,22}}?{_YEAR}",
)
_KIND_OF_ARTICLE = re.compile(
    r"(?:(?:original|research|review|short|brief|open|case) ?)+(?:article|paper|note|report|access)?", re.I
)
_AFTER_AUTHORS = re.compile(r"abstract\b|summary$|(?:1\.? )?introduction$", re.I)
_NAME = re.compile(
    r"(?:[^\W\d_a-z][\w’'´¨-]*\.? ?){1,3}(?:(?:van|von|de|der|den|da|di|la|le|del) )* ?[^\W\d_a-z][\w’'´¨-]+"
    r"(?: (?:Jr\.?|I{2,3}))?"
)
_NOT_A_NAME = re.compile(
    r"Universi|Institut|Depart|School|College|Cent(?:er|re)|Laborator|Research|Division|Hospital|Faculty"
    r"|Science|Inc\b|Ltd|\bAI\b|Abstract|Received|USA|United|Journal|Open |Corporation|Academy|Introduction"
)


def title_lines(page: Page) -> list[Line]:
    """The largest run of words in the upper part of the first page."""
    upper = [line for line in page.lines if line.upright and line.y0 < 0.6 * page.height]
    lines = [line for line in upper if _WORD.search(line.text) and not _KIND_OF_ARTICLE.fullmatch(line.text)]
    runs: list[list[Line]] = []
    for line in (line for row in rows_of(lines) for line in row):
        same_size = (run for run in runs if abs(run[-1].size - line.size) < 0.6)
        if above := next((run for run in same_size if line.baseline - run[-1].baseline < 1.7 * line.size), None):
            above.append(line)
        else:
            runs.append([line])
    return max(runs, key=lambda run: (sum(line.words for line in run) > 1, round(run[0].size), -run[0].y0), default=[])


def title_text(lines: list[Line], joiner: Joiner) -> str:
    unmarked = ([span for span in line.spans if not (span.raised and len(span.text.strip()) <= 2)] for line in lines)
    # A journal may add the version, in brackets.
    return re.sub(r"\s*\[[^\]]*\]?$", "", joiner.join(map(text_of, unmarked)))


def authors(page: Page, title: list[Line]) -> list[str]:
    """The names in the type of the first line of names under the title, down to the abstract."""
    foot = max((line.baseline for line in title), default=0)
    stops = [line.y0 for line in page.lines if line.y0 > foot and _AFTER_AUTHORS.match(line.text)]
    end = min(stops, default=foot + 120)
    below = [line for row in rows_of(page.lines) for line in row if foot < line.y0 < end and line.upright]
    found: list[str] = []
    style = None
    for line in below:
        text = "".join("," if span.raised or span.size < 0.8 * line.size else span.text for span in line.spans)
        names = names_in(text)
        if names and style in (None, (line.font, round(line.size))):
            style = line.font, round(line.size)
            found += names
    return list(dict.fromkeys(found))


def names_in(text: str) -> list[str]:
    parts = [" ".join(part.split()) for part in re.split(r"[,;·&*∗†‡§¶□\d]|\band\b|\S*@\S*| {3,}", text)]
    parts = [part for part in parts if len(part) > 2]
    names = [part.title() if part.isupper() else part for part in parts if " " in part and _NAME.fullmatch(part)]
    return names if len(names) >= 0.6 * len(parts) and not _NOT_A_NAME.search(text) else []


def doi(pages: list[Page]) -> str:
    """The DOI that the running heads repeat, or the first on the first page, or one in a closing citation."""
    printed = ([name.lower() for line in page.lines for name in DOI.findall(line.text)] for page in pages)
    found = [list(dict.fromkeys(on_page)) for on_page in printed]
    counts = Counter(name for on_page in found for name in on_page)
    closing = re.search(rf"({DOI.pattern}) Cite this article", " ".join(line.text for line in pages[-1].lines))
    return max(found[0], key=counts.__getitem__, default=closing[1].lower() if closing else "")


def year(text: str) -> str:
    stated = next((match[1] for pattern in _DATED if (match := re.search(pattern, text))), "")
    return stated or max(re.findall(rf"\b{_YEAR}\b", text), default="")
