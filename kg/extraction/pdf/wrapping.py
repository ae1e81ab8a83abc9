"""Join printed lines into running text, mending the words that a line end broke."""

import itertools
import re
from collections.abc import Iterable

from kg.extraction.blocks import Link
from kg.extraction.pdf.page import STRUCK, Line, Page

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_BROKEN = re.compile(r"([^\W\d_]+)[-‐]$")
_SCRIPT_TURNS = re.compile(r"(?<=[A-Za-z])(?=[\u0590-\u06ff])|(?<=[\u0590-\u06ff])(?=[A-Za-z])")
_ADDRESS = re.compile(r"https?:|www\.|\w\.(?:gov|com|org|edu|net|io)/|\w@\w")
# "gov/forms", "ac.uk", "html"; but not the first word of the next sentence.
_REST_OF_ADDRESS = re.compile(r"[a-z\d/][\w-]*[./=][\w/]|(?:gov|com|org|edu|net|io|html?|pdf|aspx?|php)\b|/")
_UNSPACED = re.compile(r"[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef]")


class Joiner:
    """Tells a typesetter's hyphen from an author's by how the document spells the word elsewhere."""

    def __init__(self, pages: list[Page]) -> None:
        whole = re.sub(r"\S*[-‐\xad]\n\S+", " ", "\n".join([line.text for page in pages for line in page.lines]))
        tokens = set(whole.lower().split())
        self._words = set(_WORD.findall(" ".join(tokens)))
        linked = {address.lower() for page in pages for address in page.addresses}
        self._addresses = " ".join(linked.union(token for token in tokens if "/" in token))
        self._pairs = {pair for word in self._words if "-" in word for pair in itertools.pairwise(word.split("-"))}

    def join(self, texts: Iterable[str]) -> str:
        joined = ""
        for text in texts:
            if joined.endswith(STRUCK) and text.startswith(STRUCK):
                joined, text = joined.removesuffix(STRUCK), text.removeprefix(STRUCK)
            joined = self._ending(joined, text) + text if joined else text
        joined = joined.replace(f"{STRUCK} {STRUCK}", " ").replace(STRUCK * 2, "")
        return joined if joined.isascii() else _SCRIPT_TURNS.sub(" ", joined.replace("\xad", ""))

    def _ending(self, text: str, following: str) -> str:
        last = text[-1]
        start, rest = text[-300:].rpartition(" ")[2], following.partition(" ")[0]
        if not last.isalnum() and _ADDRESS.search(f"{start}{rest}" if last == "-" and "@" in rest else start):
            return text.removesuffix(start) + self._address_ending(start, rest)
        if last in "-‐" and text[-2:-1].strip():
            head, tail = _BROKEN.search(text[-40:]), _WORD.match(following)
            if tail and tail[0] in ("and", "or", "to") and not (head and (head[1] + tail[0]).lower() in self._words):
                return text + " "
            return text[:-1] if head and tail and self._is_one_word(head[1], tail[0].partition("-")[0]) else text
        if last == "\xad" or (last in "—–/" and text[-2:-1].strip()):
            return text
        return text if _UNSPACED.match(last) and _UNSPACED.match(following) else text + " "

    def _address_ending(self, start: str, rest: str) -> str:
        """An address breaks after its own hyphens and dots, and only seldom takes a typesetter's hyphen."""
        key, tail = start.lower().lstrip("(<“"), rest.lower().rstrip(".,;)>”")
        if start[-1] not in "-‐":
            goes_on = start[-1] in "/_=&~#\xad" or (start[-1] in ".?:" and _REST_OF_ADDRESS.match(rest))
            return start if goes_on else f"{start} "
        if key + tail in self._addresses or key[:-1] + tail in self._addresses:
            return start if key + tail in self._addresses else start[:-1]
        halves = re.split(r"\W", key[:-1])[-1], re.split(r"\W", tail)[0]
        is_one_word = "".join(halves) in self._words and not self._words.issuperset(halves) and all(halves)
        return start[:-1] if is_one_word else start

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
