"""The words of a text as search and the rules compare them. All stemming is done here."""

import functools
import re

import Stemmer

from kg.text.plain import normalize

STOP_WORDS = frozenset(
    """a an and are as at be but by can do does for from had has have how i if in into is it its me my of on or our s
    so t that the their then there these they this to was we were what when where which who why will with you
    your""".split()
)
_WORD = re.compile(r"[^\W_]+(?:[-,.][^\W_]+)*")
_JOINT = re.compile(r"_|[A-Z](?:(?<=[a-z\d].)[a-z]|[A-Z][a-z]{2})")
_NAME = re.compile(r"\w+")
_HUMP = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_MEMBER = re.compile(r"\.(?<=[A-Za-z_].)(?=[A-Za-z_]{2}\w*(?![\w.-]*/))(?!(?:gov|com|org)\b)")
_UNSPACED = re.compile(r"[\u2e80-\u9fff\uf900-\ufaff]+")


def terms(text: str) -> list[str]:
    """Stems for BM25. A compound such as "1099-DIV" counts whole, run together, and by its parts.

    So does an identifier such as "calc_base_fee" or "CalcBaseFee".
    """
    plain = normalize(_MEMBER.sub(" ", text))
    words = []
    for name in filter(_JOINT.search, _NAME.findall(text)) if _JOINT.search(text) else ():
        pieces = name.strip("_").split("_")
        if len(pieces) > 1:
            words.append("".join(pieces).lower())
        words += [hump.lower() for piece in pieces if len(humps := _HUMP.findall(piece)) > 1 for hump in humps]
    for word in _WORD.findall(plain if plain.isascii() else _UNSPACED.sub(_pairs, plain)):
        if word.isalnum():
            words.append(word)
        else:
            words += [re.sub(r"[-,]", "", word), *(word.split("-") if "-" in word else [])]
    return [stem(word) for word in words if word not in STOP_WORDS]


@functools.lru_cache(1 << 16)
def stem(word: str) -> str:
    # A stemmer is not safe to share between threads, and is cheap to make.
    return str(Stemmer.Stemmer("english", 0).stemWord(word))


def singular(word: str) -> str:
    """For the names of things, where a stem would cut too deep: "dependent" is not "dependency".

    >>> [singular(word) for word in ("sales", "annuities", "losses", "basis", "news")]
    ['sale', 'annuity', 'loss', 'basis', 'news']
    """
    shorter = re.sub(r"(?<=ss)es$|(?<=[^siu])s$", "", re.sub(r"ies$", "y", word))
    return shorter if stem(shorter) == stem(word) else word


def _pairs(run: re.Match[str]) -> str:
    """Scripts without spaces are indexed by pairs of characters."""
    return " " + " ".join(run[0][at : at + 2] for at in range(max(1, len(run[0]) - 1))) + " "
