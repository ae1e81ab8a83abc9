"""References to a document's own headings: "see Exceptions under Qualified Dividends, earlier"."""

import re
from collections import defaultdict
from dataclasses import dataclass

from kg.graph.divisions import DIVISION, division_of
from kg.graph.mentions import Mention, Phrases, TokenizedSentence, without_overlaps
from kg.graph.model import Tree, around
from kg.schema import Chunk, Creator
from kg.text.plain import match_key

_POINTS = re.compile(
    r"(?:\b(?:[Ss]ee|[Uu]nder|[Rr]efer to)(?: also)?(?:,? (?:later|earlier)(?: in this chapter)?,?)?"
    r"|\b(?:discuss|explain|describ|defin|list|cover|shown|discussion)\w*(?: (?:later|earlier|next))? (?:in|of|on|at))"
    r"(?: the(?: discussion (?:of|on|under)| instructions for| definition of)?)? [“\"]?$"
)
_JOINED = re.compile(
    r"[”\"]?(?:,? \(?(?:later|earlier|next|above|below)\)?)?(?:[,;] |[,;]? (?:and|or) )(?:the |also )?[“\"]?"
)
_UNDER = re.compile(r"[”\"]?(?:,? (?:later|earlier))?,? (?:under|in) (?:the )?[“\"]?")
_ENDS = re.compile(
    r"[”\"]?(?:$|[,.;:)?—]| \(| (?:later|earlier|next|above|below|under|in|on|for|and|or|to|if|at|before|when"
    r"|that|which|as|is|are|section|discussion|near)\b)"
)
_GOES_ON = re.compile(r" (?:on|for|to|at|as|when) (?:the |an? )?(?!Form|Schedule|Pub|IRS)[A-Z]")
_GOES_BACK = re.compile(r"\b[Ss]ee (?!Form|Schedule|Pub|Table|Work)(?:[A-Z]\w+ )+(?:on|for|to|of) $")
_DIRECTION = re.compile(
    r"[”\"]?,? \(?(?:(?:discussed|defined|explained|described) )?(later|earlier|next|above|below)\b"
)
_CHAPTER = re.compile(r"[”\"]?,? (?:later |earlier )?in chapter (\d+)\b")
_UNMATCHED = re.compile(
    r"\b(?:[Ss]ee|under) (?:also )?(?:the )?([A-Z](?:(?! under | [Ss]ee ).){2,90}?),? (later|earlier)\b"
)
_OWN_NAME = re.compile(r"(?:Forms?|Schedule|Pub\.|Box(?:es)?|Lines?|Section) [\w-]+(?: \(.*\))?$")


@dataclass(frozen=True, slots=True)
class HeadingReference:
    start: int
    end: int
    words: str
    target: Chunk | None
    confidence: float = 0.0
    created_by: Creator = "spacy"


class Headings:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._titled: dict[str, list[Chunk]] = defaultdict(list)
        self._divisions: dict[str, list[Chunk]] = defaultdict(list)
        phrases = []
        for chunk in tree.chunks[1:]:
            if division := division_of(chunk):
                self._divisions[division].append(chunk)
            for name in _names(chunk) if chunk.role != "contents" else []:
                self._titled[match_key(name)].append(chunk)
                phrases.append((match_key(name), name))
        self._phrases = Phrases(dict.fromkeys(phrases))

    def find(self, chunk: Chunk, sentence: TokenizedSentence) -> list[HeadingReference]:
        text = sentence.text
        matches = [m for m in self._phrases.find(sentence) if not m.text[0].islower() and _ENDS.match(text, m.end)]
        # In "see Limits on Pears", neither "Limits" nor "Pears" is the heading that is meant.
        matches = [m for m in matches if not _GOES_ON.match(text, m.end) and not _GOES_BACK.search(text[: m.start])]
        chains: list[list[Mention]] = []
        for match in without_overlaps(matches):
            between = text[chains[-1][-1].end : match.start] if chains else None
            if between is not None and _UNDER.fullmatch(between):
                chains[-1].append(match)
            elif self._is_pointed_at(text, match) or (between is not None and _JOINED.fullmatch(between)):
                chains.append([match])
        found = [self._resolve(chunk, text, chain) for chain in chains]
        for loose in _UNMATCHED.finditer(text):
            if not any(reference.start < loose.end(1) and loose.start(1) < reference.end for reference in found):
                found.append(self._by_opening_words(chunk, loose))
        return found

    def division(self, chunk: Chunk, text: str, mention: Mention) -> HeadingReference:
        candidates = around(self._divisions.get(mention.text.lower(), []), chunk)
        same_form = [candidate for candidate in candidates if candidate.doc_id == chunk.doc_id]
        target = self._choose(chunk, same_form or candidates, _direction(text, mention.start, mention.end))
        return HeadingReference(mention.start, mention.end, mention.text, target, 0.9 if len(candidates) == 1 else 0.75)

    def _is_pointed_at(self, text: str, match: Mention) -> bool:
        is_worksheet = match.text.endswith("Worksheet") and match.start > 0
        is_placed = _DIRECTION.match(text, match.end) or _CHAPTER.match(text, match.end)
        follows_name = re.search(r"\b[A-Z]\w* $", text[1 : match.start]) and not text[: match.start].endswith("See ")
        return bool(
            _POINTS.search(text[: match.start]) or ((is_placed or is_worksheet) and match.start and not follows_name)
        )

    def _resolve(self, chunk: Chunk, text: str, chain: list[Mention]) -> HeadingReference:
        start, end = chain[0].start, chain[-1].end
        chapter = _CHAPTER.match(text, end)
        scope = around(self._divisions.get(f"chapter {chapter[1]}", []), chunk) if chapter else []
        if re.match(r",? (?:later |earlier )?in this chapter", text[end:]):
            scope = [above for above in self._tree.lineage(chunk) if division_of(above).startswith("chapter")]
        for mention in reversed(chain):
            nearby = {c.position: c for place in scope or [chunk] for c in around(self._titled[mention.key], place)}
            named = [nearby[position] for position in sorted(nearby)]
            inside = [c for c in named if any(self._tree.within(c, outer) for outer in scope)]
            # Type does not always nest as the author did: what follows closely is under it too.
            close = [c for c in named if any(0 < c.position - outer.position < 60 for outer in scope)]
            scope = inside or close or (named if not scope or len(named) == 1 else scope)
        direction = _direction(text, start, end)
        confidence = 0.95 if len(scope) == 1 else 0.85 if direction else 0.7
        return HeadingReference(start, end, text[start:end], self._choose(chunk, scope, direction), confidence)

    def _by_opening_words(self, chunk: Chunk, loose: re.Match[str]) -> HeadingReference:
        """Authors shorten a long heading when they point to it."""
        key = match_key(loose[1])
        longer = (chunks for name, chunks in self._titled.items() if len(key) > 7 and name.startswith(key))
        candidates = [candidate for chunks in longer for candidate in around(chunks, chunk)]
        target = self._choose(chunk, candidates, 1 if loose[2] == "later" else -1)
        return HeadingReference(loose.start(1), loose.end(1), loose[1], target, 0.7, "regex")

    def _choose(self, chunk: Chunk, candidates: list[Chunk], direction: int) -> Chunk | None:
        others = [candidate for candidate in candidates if candidate is not chunk] or candidates
        ahead = (
            [other for other in others if (other.position - chunk.position) * direction > 0] if direction else others
        )
        if not ahead and len(others) > 1:
            return None
        lineage = {above.chunk_id for above in self._tree.lineage(chunk)}

        def remoteness(candidate: Chunk) -> tuple[bool, int, int, int]:
            shared = sum(above.chunk_id in lineage for above in self._tree.lineage(candidate))
            return candidate.chunk_id in lineage, -shared, candidate.depth, abs(candidate.position - chunk.position)

        return min(ahead or others, key=remoteness, default=None)


def _names(chunk: Chunk) -> set[str]:
    """A heading, and the ways that it is shortened."""
    title = chunk.title.rstrip(".:— ")
    if not title or (chunk.role in ("note", "tip", "caution") and " " not in title):
        return set()
    names = {title, title.rstrip("?"), re.sub(r" \([^)]*\)", "", title)}
    names.add(re.sub(r"^(?:Chapter \d+|\d+\.|Part \w+[.:—]) ?", "", title))
    if "Worksheet" in title:
        names.add(re.split(r" ?[—–] ?", re.sub(r"^Worksheet [\w-]+\. ", "", title))[0])
    return {name for name in names if len(name) > 3 and not _OWN_NAME.match(name) and not DIVISION.fullmatch(name)}


def _direction(text: str, start: int, end: int) -> int:
    match = _DIRECTION.match(text, end) or re.search(
        r"\b(later|earlier|next)(?: in this chapter)?,? (?:under|in) (?:the )?$", text[:start]
    )
    return 0 if not match else -1 if match[1] in ("earlier", "above") else 1
