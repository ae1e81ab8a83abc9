"""Whose section, table or figure a mention means: "Section 2 of RFC 7230" is not this document's Section 2.

Every pattern reads a bounded stretch beside a mention, so the time is linear in the sentence's length.
"""

import calendar
import re
from collections import Counter
from collections.abc import Iterable

from kg.schema import Chunk
from kg.text.plain import match_key

_WINDOW = 120
# A standard or a proposal, by its series and its number.
_SPEC = r"(?:[A-Z]{1,2}[IE]P|ERC|RFC|BCP|STD|ISO(?:/IEC)?|IEEE)[-‑\s]?\d+"
_TEXT_NOUN = (
    r"(?:Act|Addendum|Agreement|Amendment|Code|Constitution|Contract|Convention|Directive|Guidance|Guide|Handbook|Law"
    r"|Lease|License|Manual|Policy|Regulations?|Report|Rulebook|Rules|Specification|Standard|Statute|Treaty)\b"
)
_WORD = r"[A-Z][\w&’'-]*+"
_NAME = rf"(?:\d{{4}}\ )?{_WORD}(?:\ (?:{_WORD}|\d++|&)){{0,8}}"
_AUTHORS = rf"(?!(?:{'|'.join(calendar.month_name[1:])})\b){_WORD}(?:\ (?:and|&)\ {_WORD})?"
_YEAR = r"(?:19|20)\d\d[a-z]?\b"

# What may stand between a mention and the words that say where it is.
_REST_OF_MENTION = re.compile(
    r"""
    (?: \(\w{1,4}\) | [-.]\d+                                                   # Section 3(a)(ii) of
      | (?:,?\ (?:and/or|and|or|through|to)|,)\ (?:\d[\w.]*+|(?=\(\w{1,4}\)))   # Sections 2(a) or 3 of
      | \ \([A-Z“"][^()]{1,60}\) | \ \[[A-Z][a-z][^][]{1,60}\]                  # Section 5 (Fees) of
    )*+
    """,
    re.VERBOSE,
)
_PREPOSITION = re.compile(r" (?i:(of|in|from|to) (the )?)")
_PART = re.compile(
    r"""
    (?i:Part|Article|Paragraph|Clause|Theorem|Lemma|Proposition|Algorithm)\ [\dA-Z][\w.]*+  # Table 2 in Part II
    | (?:Appendix|Introduction|Methods|Results|Discussion)\b                                # Table 2 of the Appendix
    """,
    re.VERBOSE,
)
_ATTACHMENT = re.compile(r"(?i:Annex|Attachment|Exhibit|Schedule) [\dA-Z][\w.]*+")
_CITED_AFTER = re.compile(
    rf"""
    \[(?P<key>[^][]{{1,40}})\]                          # in [7]
    | (?P<spec>{_SPEC})                                 # in RFC 7230
    | {_AUTHORS}(?:\ et\ al|,?\ \(?{_YEAR}|\ \[\d)      # in Smith (2019)
    | {_WORD}\ and\ (?:[A-Z]|colleagues|co-?workers)    # in Smith and Jones
    | [Rr]ef(?:s?\.|erence)\ ?\[?\d                     # in Ref. 7
    | \d+\ (?:U\.?S\.?C|C\.?F\.?R)\b                    # of 26 U.S.C.
    | (?i:supplement(?:a(?:ry|l))?|supporting\ information|additional\ file)\b
    """,
    re.VERBOSE,
)
_DESCRIBED_AFTER = re.compile(
    rf"""
    \ thereof\b
    | \ of\ the\ ?$                                                         # a page break came before the name
    | \ (?:of|in)\ (?: (?:that|said|such|their|his|her)\ (?:\w+\ )?         # of their paper
                     | (?:the|our)\ (?!present|current|main)(?-i:[a-z]+)\ ) # in our earlier paper
      (?:{_TEXT_NOUN}|(?:article|book|document|paper|post|study|work)\b)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_THIS_AFTER = re.compile(r" (?:hereof|herein|above|below|(?:of|in|to) (?:this|these))\b", re.IGNORECASE)
_CITED_BEFORE = re.compile(
    rf"""
    (?: \[(?P<key>[A-Z][A-Z\d.-]+|[A-Z][A-Za-z]+\d+)\],?            # [RFC7230], Section 2
      | (?:\b(?i:see|cf\.)\ \[\d+\],?|\[\w+,)                       # see [7], Section 2 and [7, Section 2]
      | \b(?P<spec>{_SPEC})(?:,|[’']s)?                             # EIP-1559 section 3
      | \b(?:U\.?\ ?S\.?\ ?C|C\.?\ ?F\.?\ ?R)\.?,?                  # 26 U.S.C. § 61
      | (?:\((?:see\ )?{_AUTHORS}(?:\ et\ al\.)?,?\ |[a-z.]\ \(){_YEAR},  # (Smith, 2019, Table 2)
      | \b(?P<name>(?:{_WORD}\ ){{0,4}}{_TEXT_NOUN})                # Internal Revenue Code section 61
    )\ ?$
    """,
    re.VERBOSE,
)
_ACRONYM_BEFORE = re.compile(r"(?:[a-z,] |\()([A-Z]{3,6}) $")
_SUPPLEMENT_BEFORE = re.compile(r"(?:[Ss]upplementa(?:ry|l)|file \d+:) $")
_CALLED = re.compile(rf"\b(?i:(this|these|the)) ({_NAME})")


def own_names(root: Chunk, sentences: Iterable[str]) -> set[str]:
    """The match keys of the names that a document goes by.

    A contract may slip from "this Agreement" into "the Agreement". Its amendment mostly says "the Agreement".
    """
    lead: Counter[str] = Counter()
    names = [root.doc_id, root.title, *re.split(r"[:(]| [–—-] ", root.title)[:1]]
    for sentence in sentences:
        for article, name in _CALLED.findall(sentence):
            lead[match_key(name)] += -1 if article.lower() == "the" else 1
    if header := re.search(r"Request for Comments: +(\d+)", f"{root.title} {root.text[:500]}"):
        names.append(f"RFC {header[1]}")
    return {match_key(name) for name in names if name} | {key for key, count in lead.items() if count > 0}


def in_other_texts(sentence: str, mentions: list[re.Match[str]], own: set[str]) -> list[bool]:
    """For each of a sentence's mentions, in order, whether it is of a part of some other text."""
    ends = [_end_of(mention) for mention in mentions]
    gaps = [sentence[end : following.start()].lower() for end, following in zip(ends, mentions[1:], strict=False)]
    after: list[bool | None] = [None] * len(mentions)
    in_list = False
    for at in reversed(range(len(mentions))):
        gap = gaps[at] if at < len(gaps) else None
        # A comma joins "Table 1, Table 2 and Table 3 of [7]", but not "In Section 3, Table 2 of [7] is used".
        in_list = gap in (" and ", " or ", ", and ", ", or ") or (gap == ", " and in_list)
        if mentions[at][0].count(")") > mentions[at][0].count("("):
            continue  # "the wings (Figure 2) of Drosophila"
        if in_list or gap in (" of ", " in "):
            after[at] = after[at + 1]
        else:
            after[at] = _by_words_after(sentence[ends[at] : ends[at] + _WINDOW], mentions[at][0], own)
    verdicts: list[bool] = []
    cited = False
    for at, mention in enumerate(mentions):
        before = sentence[max(0, mention.start() - _WINDOW) : mention.start()]
        if at and gaps[at - 1] in (", ", " and ", " or "):
            # In "RFC 7230, Section 2 and Section 3" the name holds for both, unless "above" or the like follows.
            cited = cited and after[at] is None
        else:
            cited = _by_words_before(before, mention[0], own)
        verdicts.append(bool(cited or after[at] or _SUPPLEMENT_BEFORE.search(before)))
    return verdicts


def _by_words_after(text: str, mention: str, own: set[str]) -> bool | None:
    """Whether the words after a mention put it in another text, or None if they do not say."""
    if _THIS_AFTER.match(text):
        return False
    preposition = _PREPOSITION.match(text)
    if not preposition:
        return True if _DESCRIBED_AFTER.match(text) else None
    word, rest = preposition[1].lower(), text[preposition.end() :]
    if word == "to" and not mention.lower().startswith("app"):
        return None
    # An exhibit numbers its sections afresh, but shares the numbers of tables and figures.
    if part := _PART.match(rest) or (None if _is_section(mention) else _ATTACHMENT.match(rest)):
        return _by_words_after(rest[part.end() :], mention, own)
    if cited := _CITED_AFTER.match(rest):
        return match_key(cited["key"] or cited["spec"] or cited[0]) not in own
    # After "in", a capital is not enough: "Table 2 in English".
    if (name := re.match(_NAME, rest)) and (word == "of" or re.search(_TEXT_NOUN, name[0], re.IGNORECASE)):
        words = name[0].split()
        # In a sentence that is all capitals, nothing shows where the name ends.
        lengths = range(1, len(words) + 1) if name[0].isupper() else [len(words)]
        return not any(match_key(" ".join(words[:length])) in own for length in lengths)
    return True if _DESCRIBED_AFTER.match(text) else None


def _by_words_before(text: str, mention: str, own: set[str]) -> bool:
    if cited := _CITED_BEFORE.search(text):
        name = re.sub(r"^(?:The|This|These) ", "", cited["key"] or cited["spec"] or cited["name"] or cited[0])
        return match_key(name) not in own
    # "under COBS Chapter 14"
    acronym = _ACRONYM_BEFORE.search(text) if _is_section(mention) and not mention.isupper() else None
    return acronym is not None and match_key(acronym[1]) not in own


def _is_section(mention: str) -> bool:
    return not mention.lower().startswith(("tab", "fig", "eq"))


def _end_of(mention: re.Match[str]) -> int:
    rest = _REST_OF_MENTION.match(mention.string, mention.end(), mention.end() + _WINDOW)
    return (rest or mention).end()
