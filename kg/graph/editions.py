"""Tell whether one document is a later edition of the very same publication as another.

Search leaves out an edition that is superseded, so every doubt is settled in favour of keeping a file.
"""

from dataclasses import dataclass

# Real editions that are 25 years apart share twice this. Translations and unrelated texts share next to nothing.
_LEAST_SHARED_VOCABULARY = 0.25


@dataclass(frozen=True, slots=True)
class Publication:
    """What the editions of one publication have in common, beside their `doc_id` and `doc_type`."""

    # Empty where the document does not name one.
    issuer: str
    # Its title, or as much of that as lasts from one edition to the next.
    name: str
    # Its commonest words, which tell its language and its subject.
    vocabulary: list[str]


def is_same_publication(one: Publication, other: Publication) -> bool:
    shared = len(set(one.vocabulary) & set(other.vocabulary))
    least = _LEAST_SHARED_VOCABULARY * max(len(one.vocabulary), len(other.vocabulary))
    return (one.issuer, one.name) == (other.issuer, other.name) and shared >= least


def is_later(revision: str, other: str) -> bool:
    """
    >>> is_later("2024-03", "2024-01"), is_later("2025", "2024-12"), is_later("2024-01", "2024")
    (True, True, False)
    """
    return revision[: len(other)] > other[: len(revision)]
