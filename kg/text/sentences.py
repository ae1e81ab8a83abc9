"""Sentence boundaries, for text that is full of abbreviations."""

import re

_ABBREVIATIONS = (
    "Pub Pubs Rev Rul Proc Sec Secs Reg Regs No Nos Sch Cat Inc Corp Co Mr Mrs Ms Dr Prof St Jr Sr vs cf al approx "
    "Fig Figs Eq Eqs Ref Refs Tab Sect Vol vol pp ch Ch Ann Stat Treas Unrecap Jan Feb Aug Sept Oct Nov Dec"
)
_SHORT_FORMS = frozenset(_ABBREVIATIONS.split())
_LONGEST_ABBREVIATION = 40
_BOUNDARY = re.compile(r"""[.?!][”’")\]]*[ ]+(?=[“"(\[]?[A-ZÀ-ÖØ-Þ])|\n+|[。！？]""")
_NOT_AN_END = re.compile(r"(?:[A-Za-z]\.)+[A-Za-z]")
_ENDS = re.compile(r"""[.?!:。！？][”’")\]*\d]{0,3}$""")
BULLETS = "•◦▪▫■□●○‣⁃∙·➢➤►✓\uf0a7\uf0b7\uf0d8\uf076"
LIST_LABEL = re.compile(rf"[{BULLETS}]|(?:[–—*-]|\(?(?:\d{{1,2}}|[a-z]|[ivx]{{2,4}})[.)])(?=\s|$)")


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Start and end offsets that cover the text. A line break always ends a sentence."""
    spans, start = [], 0
    for boundary in _BOUNDARY.finditer(text):
        if boundary[0][0] == ".":
            before = text[max(start, boundary.start() - _LONGEST_ABBREVIATION) : boundary.start()]
            word = before.rpartition(" ")[2].lstrip("(")
            is_list_label = len(before) <= 2
            if is_list_label or word in _SHORT_FORMS or _NOT_AN_END.fullmatch(word):
                continue
        spans.append((start, boundary.end()))
        start = boundary.end()
    return [*spans, (start, len(text))] if start < len(text) else spans


def sentences(text: str) -> list[str]:
    return [sentence for start, end in sentence_spans(text) if (sentence := text[start:end].strip())]


def ends_sentence(text: str) -> bool:
    """Whether the text stops at a full stop, question mark or colon."""
    tail = text.rstrip()[-12:]
    if not _ENDS.search(tail) or re.search(r"\d\.\d+$", tail):
        return False
    word = tail.rpartition(" ")[2].removesuffix(".")
    return word not in _SHORT_FORMS and not _NOT_AN_END.fullmatch(word)
