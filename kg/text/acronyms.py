"""The acronyms that a text spells out."""

import re
from collections.abc import Iterator

_BRACKETED = re.compile(r"\(([A-Z][A-Za-z]{0,6}[A-Z])s?\)")
_WORD = re.compile(r"[^\W\d_]+(?:['’]s)?")
_SMALL_WORDS = frozenset("a an and by for from in of on or the to".split())
_REACH = 120


def acronyms_in(text: str) -> Iterator[tuple[str, str]]:
    """Each is in brackets, after words that start with its letters.

    >>> list(acronyms_in("Your qualified business income (QBI), the Department of Labor (DOL), and fruit (USA)."))
    [('QBI', 'qualified business income'), ('DOL', 'Department of Labor')]
    """
    for found in _BRACKETED.finditer(text):
        before, letters = text[max(0, found.start() - _REACH) : found.start()], list(found[1].lower())
        for word in reversed(list(_WORD.finditer(before))):
            if word[0][0].lower() == letters[-1]:
                letters.pop()
            elif word[0].lower() not in _SMALL_WORDS:
                break
            if not letters:
                yield found[1], " ".join(before[word.start() :].split())
                break
