"""Join printed lines into running text, mending the words that a line end broke."""

import itertools
import re
from collections.abc import Iterable

from kg.extraction.blocks import Link
from kg.extraction.pdf.page import Line

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_BROKEN = re.compile(r"([^\W\d_]+)[-‐]$")
_SCRIPT_TURNS = re.compile(r"(?<=[A-Za-z])(?=[\u0590-\u06ff])|(?<=[\u0590-\u06ff])(?=[A-Za-z])")
_UNSPACED = re.compile(r"[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef]")


class Joiner:
    """Tells a typesetter's hyphen from an author's by how the document spells the word elsewhere."""

    def __init__(self, lines: Iterable[Line]) -> None:
        whole = re.sub(r"\S*[-‐\xad]\n\S+", " ", "\n".join([line.text for line in lines]))
        self._words = set(_WORD.findall(" ".join(set(whole.lower().split()))))
        self._pairs = {pair for word in self._words if "-" in word for pair in _hyphenated_pairs(word)}

    def join(self, texts: Iterable[str]) -> str:
        joined = ""
        for text in texts:
            joined = self._ending(joined, text) + text if joined else text
        return joined if joined.isascii() else _SCRIPT_TURNS.sub(" ", joined.replace("\xad", ""))

    def _ending(self, text: str, following: str) -> str:
        last = text[-1]
        if last in "-‐" and text[-2:-1].strip():
            head, tail = _BROKEN.search(text[-40:]), _WORD.match(following)
            if tail and tail[0] in ("and", "or", "to") and not (head and (head[1] + tail[0]).lower() in self._words):
                return text + " "
            return text[:-1] if head and tail and self._is_one_word(head[1], tail[0].partition("-")[0]) else text
        if last == "\xad" or (last in "—–/" and text[-2:-1].strip()):
            return text
        return text if _UNSPACED.match(last) and _UNSPACED.match(following) else text + " "

    def _is_one_word(self, head: str, tail: str) -> bool:
        left, right = head.lower(), tail.lower()
        if (left, right) in self._pairs:
            return False
        if left + right in self._words:
            return True
        both_are_words = left in self._words and right in self._words and min(len(left), len(right)) > 2
        return tail[0].islower() and not head.isupper() and not both_are_words

    def links(self, lines: list[Line]) -> list[Link]:
        """The lines' links, with those that wrap made whole."""
        links: list[Link] = []
        for line in lines:
            for link in line.links:
                if links and (links[-1].page, links[-1].y) == (link.page, link.y) and line.text.startswith(link.label):
                    links[-1] = Link(self.join([links[-1].label, link.label]), link.page, link.y)
                else:
                    links.append(link)
        return links


def _hyphenated_pairs(word: str) -> list[tuple[str, str]]:
    parts = word.split("-")
    return list(itertools.pairwise(parts))
