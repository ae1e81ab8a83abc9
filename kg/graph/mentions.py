"""Find token patterns and phrases in a sentence, with spaCy's matchers."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import spacy
from spacy.matcher import Matcher, PhraseMatcher
from spacy.tokens import Doc

Token = dict[str, Any]

# spaCy's own tokenizer would cut "1099-DIV" and "1.199A-3(d)" to pieces.
_TOKEN = re.compile(r"\d{1,3}(?:,\d{3})+|\w+(?:(?:-|\.(?=\d)|(?<=\b[A-Z])\.(?=[A-Z]\b))\w+)*(?:\(\w{1,4}\))*|\S")
_PLAIN = str.maketrans("’‘“”", "''\"\"")


@dataclass(frozen=True, slots=True)
class Mention:
    label: str
    start: int
    end: int
    text: str
    key: str = ""


@functools.cache
def _vocab() -> Any:
    return spacy.blank("xx").vocab


class TokenizedSentence:
    """A sentence, tokenised once for all matchers."""

    def __init__(self, text: str) -> None:
        self.text = text

    @functools.cached_property
    def tokens(self) -> list[re.Match[str]]:
        return list(_TOKEN.finditer(self.text if self.text.isascii() else self.text.translate(_PLAIN)))

    @functools.cached_property
    def doc(self) -> Doc:
        return Doc(_vocab(), words=[token[0] for token in self.tokens])

    def mention(self, label: str, start: int, end: int, key: str = "") -> Mention:
        first, last = self.tokens[start].start(), self.tokens[end - 1].end()
        return Mention(label, first, last, self.text[first:last], key)


class Pattern(NamedTuple):
    """A spaCy token pattern. A test checks that it finds its example, whole."""

    label: str
    example: str
    tokens: list[Token]


def word(*words: str, op: str = "{1}") -> Token:
    """Any of some words, in any case."""
    return {"LOWER": {"IN": list(words)}, "OP": op}


def exactly(*words: str, op: str = "{1}") -> Token:
    return {"ORTH": {"IN": list(words)}, "OP": op}


def like(pattern: str, op: str = "{1}") -> Token:
    return {"TEXT": {"REGEX": f"^(?:{pattern})$"}, "OP": op}


class Patterns:
    def __init__(self, *patterns: Pattern) -> None:
        self.patterns, self._matcher = patterns, Matcher(_vocab())
        for label in dict.fromkeys(pattern.label for pattern in patterns):
            self._matcher.add(label, [p.tokens for p in patterns if p.label == label], greedy="LONGEST")

    def find(self, sentence: TokenizedSentence) -> list[tuple[str, int, int]]:
        """Each match's label, first token and end, in order."""
        matches = sorted(self._matcher(sentence.doc), key=lambda match: match[1])
        return [(_vocab().strings[label], start, end) for label, start, end in matches]


class Phrases:
    """Finds any of many phrases, whatever their case. A match carries the key that its phrase was given."""

    def __init__(self, phrases: Iterable[tuple[str, str]]) -> None:
        self._matcher = PhraseMatcher(_vocab(), attr="LOWER")
        for key, phrase in phrases:
            self._matcher.add(key, [TokenizedSentence(phrase).doc])

    def find(self, sentence: TokenizedSentence) -> list[Mention]:
        matches = self._matcher(sentence.doc)
        return [sentence.mention("phrase", start, end, _vocab().strings[key]) for key, start, end in matches]


def without_overlaps(mentions: list[Mention]) -> list[Mention]:
    """Of mentions that overlap, the one that starts first, and then the longest."""
    kept: list[Mention] = []
    for mention in sorted(mentions, key=lambda mention: (mention.start, -mention.end)):
        if not kept or mention.start >= kept[-1].end:
            kept.append(mention)
    return kept
