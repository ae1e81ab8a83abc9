"""Put a query into the library's words: mend its spelling, and explain its acronyms and the glossary's terms."""

import functools
import re
import string
from collections import Counter

from kg.models.embedder import Embedder
from kg.store.index import Index
from kg.text.terms import STOP_WORDS, stem

_WORD = re.compile(r"[^\W_]+")
# Not part of a name such as "calc_fee", "CalcFee" or "kg.open".
_PLAIN_WORD = re.compile(r"(?<![\w.'’-])[A-Za-z][a-z]{4,19}(?![\w('’-]|\.\w)")
_MOST_CORRECTIONS, _LEAST_USES = 8, 2


class Vocabulary:
    def __init__(self, index: Index, embedder: Embedder) -> None:
        self._index, self._embedder = index, embedder
        self._glossary = {_key(term): meaning for term, meaning in index.record.glossary.items()}
        self._longest = max(map(len, self._glossary), default=0)
        self._glossary_words = {word for key in self._glossary for word in key}
        # Where documents disagree, the commonest meaning comes last and stays.
        spelt = Counter((short.lower(), words.lower()) for short, words in index.snapshot.acronyms())
        self._acronyms = dict(pair for pair, _ in reversed(spelt.most_common()))
        self._correction = functools.lru_cache(4096)(self._find_correction)

    def corrections(self, text: str) -> dict[str, str]:
        """Each misspelt word, and the library's word that is one keystroke away."""
        unknown = [word for word in dict.fromkeys(_PLAIN_WORD.findall(text)) if self._is_unknown(word.lower())]
        return {word: mended for word in unknown[:_MOST_CORRECTIONS] if (mended := self._correction(word.lower()))}

    def rewritten(self, text: str) -> str:
        """As in "my qbi (qualified business income) dedcution", with the last word mended too."""
        corrections = self.corrections(text)
        text = _PLAIN_WORD.sub(lambda word: corrections.get(word[0], word[0]), text)
        words, pieces, done, at = list(_WORD.finditer(text)), list[str](), 0, 0
        stems = _key(text)
        while at < len(words):
            length = next((n for n in range(self._longest, 0, -1) if stems[at : at + n] in self._glossary), 0)
            meaning = self._glossary[stems[at : at + length]] if length else self._spelt_out(words[at][0])
            at = min(at + max(length, 1), len(words))
            if meaning and meaning.lower() not in "".join([text, *pieces]).lower():
                pieces.append(f"{text[done : words[at - 1].end()]} ({meaning})")
                done = words[at - 1].end()
        return "".join(pieces) + text[done:]

    def _spelt_out(self, word: str) -> str:
        """In small letters, "able" and "tip" are words and not acronyms."""
        meaning = self._acronyms.get(word.lower()) or self._acronyms.get(word.removesuffix("s").lower(), "")
        is_a_word = meaning and not word[:2].isupper() and (len(word) < 3 or self._is_english(word.lower()))
        return "" if is_a_word else meaning

    def _is_unknown(self, word: str) -> bool:
        is_known = word in STOP_WORDS or stem(word) in self._glossary_words or self._index.idf(stem(word))
        return not is_known and not self._is_english(word)

    def _is_english(self, word: str) -> bool:
        """The model's tokens serve as a dictionary, so that "horse" is not made "house"."""
        return any(self._embedder.count(f" {form}") == 1 for form in {word, word.removesuffix("s"), word.title()})

    def _find_correction(self, word: str) -> str:
        near = {other: stem(other) for other in _one_edit_from(word) if other[0] == word[0]}
        uses = self._index.snapshot.count_postings(set(near.values()))
        known = [other for other, term in near.items() if uses.get(term, 0) >= _LEAST_USES]
        # Many spellings have one stem, and the true one has the fewest tokens.
        return min(known, key=lambda other: (self._embedder.count(f" {other}"), -uses[near[other]], other), default="")


def _key(text: str) -> tuple[str, ...]:
    return tuple(stem(word.lower()) for word in _WORD.findall(text))


def _one_edit_from(word: str) -> set[str]:
    near = set()
    for at in range(len(word) + 1):
        start, rest = word[:at], word[at:]
        near |= {start + rest[1:], start + rest[1:2] + rest[:1] + rest[2:]}
        near |= {start + letter + tail for letter in string.ascii_lowercase for tail in (rest, rest[1:])}
    return near
