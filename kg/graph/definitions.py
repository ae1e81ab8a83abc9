"""`defines`: from the definition of a term to the passages of the same document that rely on it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from kg.graph.mentions import Phrases, TokenizedSentence, without_overlaps
from kg.graph.model import Tree, around
from kg.schema import Chunk, Edge
from kg.text.plain import normalize
from kg.text.terms import singular

_TERM = r"(?P<term>[\w’'-]+(?: [\w’'-]+){0,4}?)(?: \((?P<short>[A-Z]\w{1,6})\))?"
_LEAD = (
    r"^(?:(?:Generally|In general|For (?:this|these) purposes?|For [^,]{1,50}purposes[^,]{0,50}|Except as [\w ]+), )?"
)
# Ways to define a term, each under a sentence that it matches. These set the term off, so it may be one word.
_SET_OFF = (
    # A “grower” is anyone who sells fruit.
    re.compile(rf"{_LEAD}(?:[Aa]n? )?[“\"]{_TERM}[”\"](?: for [\w ]+ purposes)? (?:is|are) (?!not|defined in)"),
    # The term grower means anyone who sells fruit.
    re.compile(
        rf"(?:[Tt]he term [“\"]?|[“\"]){_TERM},?[”\"]?(?: for [\w ]+ purposes)? (?:generally )?"
        rf"(?:means|refers to|includes|is defined as)\b"
    ),
    # These are called windfalls.
    re.compile(rf"^(?:They|These|This|It) (?:are|is) (?:called|known as) (?:an? )?[“\"]?{_TERM}[.,]?[”\"]?\.?$"),
)
_A_KIND_OF = r"an?|any|the (?:amount|excess|total|sum)"
_PLURAL_WITH_CLAUSE = r"(?!always|sometimes)\w+[^su]s (?:you|that|paid)"
_UNMARKED = (
    # A frost night is any night below freezing.
    re.compile(
        rf"{_LEAD}(?:An?|an?) [“\"]?{_TERM}[”\"]? "
        rf"(?:is (?:generally )?(?:an?|any|one|defined as)|means|occurs (?:when|if))\b"
    ),
    # Harvest payments are amounts that a cooperative pays.
    re.compile(
        rf"{_LEAD}[“\"]?(?!The |An? |Your |Any |All ){_TERM}[”\"]? "
        rf"(?:means|(?:is|are) (?:generally )?(?:{_A_KIND_OF}|{_PLURAL_WITH_CLAUSE}))\b"
    ),
    # To be heritage fruit, a variety must be old.
    re.compile(rf"^To (?:be|qualify as) (?:an? )?{_TERM}, .* must (?:meet|be|have)\b"),
    # For purposes of the levy, you are a small grower if you sell little.
    re.compile(rf"^For purposes of .+, you are an? {_TERM} if\b"),
)
_CLAUSE_WORDS = frozenset("you that who which this if how when to yes no the there your it these they".split())
_VERB = (
    r"(?: \([^)]*\))?(?: for [\w ]+ purposes)? (?:generally |usually )?"
    r"(?:(?:is|are)(?: generally)? (?!not|\w+ed\b|subject|due|also|taxable|still|only|deductible|exempt|shown"
    r"|usually|paid)|means?\b|occurs?\b|consists? of)"
)
_MOST_USES = 30
_MOST_USES_OF_ONE_WORD = 10


@dataclass(frozen=True, slots=True)
class Definition:
    chunk: Chunk
    term: str
    short: str
    confidence: float


def definition_edges(tree: Tree, sentences: dict[str, list[TokenizedSentence]]) -> Iterator[Edge]:
    defined: dict[str, list[Definition]] = defaultdict(list)
    for chunk in tree.chunks:
        for definition in definitions_in(tree, chunk, [sentence.text for sentence in sentences[chunk.chunk_id]]):
            defined[_singular(definition.term)].append(definition)
    names = [(key, name) for key, found in defined.items() for name in {key, found[0].short} if name]
    written = [(key, definition.term) for key, found in defined.items() for definition in found]
    phrases = Phrases([*((key, name + ending) for key, name in names for ending in ("", "s", "es")), *written])
    uses: dict[str, dict[str, tuple[Chunk, str]]] = defaultdict(dict)
    for chunk in tree.chunks:
        for sentence in sentences[chunk.chunk_id] if chunk.level != "table" and chunk.role != "example" else []:
            for match in without_overlaps(phrases.find(sentence)):
                # A capital in mid-sentence starts a name or a heading, not a use of the term.
                in_a_name = match.start > 0 and match.text.split()[-1].istitle()
                in_a_name = in_a_name and not re.match(r",? (?:later|earlier)", sentence.text[match.end :])
                if not in_a_name and sentence.text != chunk.title:
                    uses[match.key].setdefault(chunk.chunk_id, (chunk, sentence.text))
    for key, users in uses.items():
        yield from _edges(tree, key, defined[key], list(users.values()))


def _edges(tree: Tree, term: str, definitions: list[Definition], users: list[tuple[Chunk, str]]) -> Iterator[Edge]:
    is_common = len(users) > (_MOST_USES if " " in term else _MOST_USES_OF_ONE_WORD)
    surest = {d.chunk.chunk_id: d for d in sorted(definitions, key=lambda d: d.confidence)}
    defining = sorted((d.chunk for d in surest.values()), key=lambda chunk: chunk.position)
    for chunk, sentence in users:
        lineage = {above.chunk_id for above in tree.lineage(chunk)}
        # A term that is defined twice means what the nearer definition says.
        nearby = [surest[other.chunk_id] for other in around(defining, chunk)]
        definition = max(
            nearby, key=lambda d: (sum(a.chunk_id in lineage for a in tree.lineage(d.chunk)), d.confidence)
        )
        if chunk.chunk_id in surest or definition.chunk.doc_id != chunk.doc_id:
            continue
        is_flagged = re.search(rf"{re.escape(term)}s?[”,]* \(?(?:as )?defined", sentence, re.I)
        is_far = " " not in term and not chunk.canonical_ids and abs(chunk.position - definition.chunk.position) > 80
        if is_flagged or (not is_far and (not is_common or (chunk.canonical_ids and " " in term))):
            confidence = 0.95 if is_flagged else definition.confidence
            yield Edge(
                definition.chunk.chunk_id, chunk.chunk_id, "defines", chunk.doc_id, sentence, confidence, "spacy"
            )


def definitions_in(tree: Tree, chunk: Chunk, sentences: list[str]) -> Iterator[Definition]:
    if chunk.role in ("example", "contents") or chunk.level == "table":
        return
    headed = _headed_term(tree, chunk, sentences)
    if headed:
        yield headed
    for sentence in sentences:
        for pattern in (*_SET_OFF, *_UNMARKED):
            match = pattern.search(sentence)
            if match and _is_a_term(match["term"], quoted=pattern in _SET_OFF or _heads(chunk, match["term"])):
                if not headed or _singular(headed.term) != _singular(match["term"]):
                    yield Definition(chunk, match["term"], match["short"] or "", 0.8)
                break


def _headed_term(tree: Tree, chunk: Chunk, sentences: list[str]) -> Definition | None:
    """A heading is a term where its text goes on to say what that is."""
    if chunk.level != "section" or not chunk.body:
        return None
    title = re.sub(r"^(?:Definition of|What [Ii]s) (?:an? )?| [Dd]efined$", "", chunk.title.rstrip(".:?— "))
    short = re.search(r"\(([A-Z]\w{1,6})\)", title)
    term = re.sub(r" \([^)]*\)", "", title)
    if not _is_a_term(term, quoted=True):
        return None
    parent = tree.parent(chunk)
    declared = title != chunk.title.rstrip(".:?— ") or (
        parent is not None and re.match(r"Definitions|Glossary", parent.title)
    )
    name = re.escape(_singular(term)) + "s?"
    says = re.compile(
        rf"{_LEAD}(?:an? |the |your )?[“\"]?{name}[”\"]?{_VERB}|to (?:be|qualify as) (?:an? )?{name}\b"
        rf"|(?:is|are)(?: generally)? (?:considered |treated as )?(?:an? )?{name} if\b",
        re.I,
    )
    if declared or any(says.search(sentence) for sentence in sentences[:4]):
        return Definition(chunk, term, short[1] if short and title.endswith(")") else "", 0.85)
    return None


def _heads(chunk: Chunk, term: str) -> bool:
    return normalize(chunk.title).startswith(normalize(term) + " ")


def _is_a_term(term: str, *, quoted: bool) -> bool:
    words = normalize(term).split()
    return len(term) > 3 and len(words) <= 5 and _CLAUSE_WORDS.isdisjoint(words) and (quoted or len(words) > 1)


def _singular(term: str) -> str:
    return re.sub(r"\w+$", lambda last: singular(last[0]), normalize(term))
