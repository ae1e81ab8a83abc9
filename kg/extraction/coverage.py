"""Compare each page's words with what reached a chunk, so that nothing is lost without a word.

The count starts from the text as the PDF draws it. It does not ask the reader what is furniture, or the reader's
mistakes would excuse themselves. It has its own few, strict excuses.
"""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from kg.extraction.pdf.page import Drawn, Page
from kg.schema import Chunk
from kg.text.plain import match_key

_LEAST_LOST_WORDS = 4
# Shares of the page's height: the edge, where running heads stand, and the margin, where they need a gap as well.
_EDGE, _MARGIN = 0.075, 0.16
_WORD = re.compile(r"[^\W_]+")
_PART = re.compile(r"[^\W\d_]+|\d[\d,.]*")
# One letter of a word that is spelt downwards.
_LETTER = re.compile(r"[^\W\d]")
_LINE_LABEL = re.compile(r"\d\d?[a-z]")
_POINTER = re.compile(r"\bcont(?:inued|\.|[’']d)\W*$|\(continued", re.I)


@dataclass(frozen=True, slots=True)
class Loss:
    page: int
    words: int
    lost_words: int
    lines: list[str]


def losses(pages: list[Page], chunks: list[Chunk]) -> list[Loss]:
    texts: dict[int, list[str]] = defaultdict(list)
    for chunk in chunks:
        for number in chunk.pages:
            texts[number] += [chunk.title, chunk.text]
    absent = [(page, list(_absent(page, " ".join(texts[page.number])))) for page in pages]
    if not any(lines for _, lines in absent):
        return []
    printings = Counter(line.text for page in pages for line in page.drawn)
    kept, title = _words(" ".join(text for own in texts.values() for text in own)), _words(chunks[0].title)
    found = []
    for page, lines in absent:
        # A second copy of a form, or of a table's header, is kept once.
        unique = (line for line in lines if printings[line.text] < 2 or not kept >= _words(line.text))
        lost = [line.text for line in unique if not _is_furniture(line, page, title)]
        if (count := _count(lost)) >= _LEAST_LOST_WORDS:
            found.append(Loss(page.number, _count([line.text for line in page.drawn]), count, lost))
    return found


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


def _count(texts: list[str]) -> int:
    return sum(any(map(str.isalnum, word)) for text in texts for word in text.split())


def _absent(page: Page, text: str) -> Iterator[Drawn]:
    missing = (line for line in page.drawn if line.text.rstrip("-‐\xad. ") not in text)
    suspects = [line for line in missing if not _LETTER.fullmatch(line.text)]
    key = match_key(text) if suspects else ""
    for line in suspects:
        # A line may have been cut into cells or labels, so it is enough that its words are all on its page.
        if not all(match_key(part) in key for part in _PART.findall(line.text)):
            yield line


def _is_furniture(line: Drawn, page: Page, title: set[str]) -> bool:
    """A running head or foot, a number in a side margin, a watermark, or a form's "8b" beside its amount."""
    is_last = line.y1 > max(other.y1 for other in page.drawn) - 3
    is_title_at_foot = is_last and len(title & _words(line.text)) > 1
    if _POINTER.search(line.text) or _LINE_LABEL.fullmatch(line.text) or is_title_at_foot:
        return True
    usual = statistics.median(other.y1 - other.y0 for other in page.drawn)
    height, inset = line.y1 - line.y0, min(line.y1, page.height - line.y0) / page.height
    is_at_a_side = line.x1 < _MARGIN * page.width or line.x0 > (1 - _MARGIN) * page.width
    if inset < _EDGE or height > 3 * usual or (is_at_a_side and line.text.isdecimal()):
        return True
    is_head = line.y0 < page.height / 2
    gaps = [other.y0 - line.y1 if is_head else line.y0 - other.y1 for other in page.drawn]
    # The line may be one of two that are set off together.
    edges = sorted(gap for gap in gaps if gap > -height / 2)
    is_set_off = not edges or edges[0] > height or not any(height < gap < 2.3 * height for gap in edges)
    return inset < _MARGIN and is_set_off
