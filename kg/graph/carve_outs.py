"""`exception_to`: from a passage that carves something out, to the rule that it qualifies."""

import itertools
import re
from collections.abc import Iterator

from kg.graph.divisions import NEWS
from kg.graph.mentions import Pattern, Patterns, TokenizedSentence, exactly, like, word
from kg.graph.model import Tree
from kg.schema import Chunk, Creator, Edge
from kg.text.plain import match_key
from kg.text.sentences import sentences
from kg.text.terms import stem

# "Exception", "Other exceptions", "Line 5—Exceptions", "Safe harbor"
_HEADED = re.compile(r"(?:^|^\w+ |—)exceptions?\b|\bexceptions?\W*$|^safe harbor(?: rules?)?\W*$", re.I)
_RULE = like("rules?|requirements?|tests?|limits?|tax|penalty|treatment")
_THIS_RULE = [exactly("This", "These", "The"), exactly("above", "preceding", op="?"), like(r"[\w%-]+", "{0,3}"), _RULE]
# How a passage opens if it qualifies the one before. "doesn't" is the three tokens doesn, ' and t.
OPENINGS = Patterns(
    Pattern("opening", "However,", [exactly("However"), exactly(",")]),
    Pattern("opening", "But if", [exactly("But"), like(r"[^,.:;]+")]),
    Pattern("opening", "There are two exceptions", [exactly("There"), word("is", "are"), {}, like("exceptions?")]),
    Pattern(
        "opening", "This rule does not apply", [*_THIS_RULE, word("does", "do", "will"), word("not"), word("apply")]
    ),
    Pattern("opening", "The 2% limit doesn't apply", [*_THIS_RULE, word("doesn", "don"), {}, {}, word("apply")]),
)
_CARVES_OUT = re.compile(
    r"""(?:If|Even\ if)\ [^.]+,\ [^.,]*                                             # If you are a minor, you
    (?: (?:is|are)(?:\ not|n[’']t)\ (?:considered|required|subject|treated)        # aren't required
      | (?:does|do)(?:\ not|n[’']t)\ (?:apply|have\ to|need\ to) )                 # don't have to
    """,
    re.VERBOSE,
)


def exception_edges(tree: Tree) -> Iterator[Edge]:
    # Among the chunks read so far: the last of each title, and the last topic under each parent.
    titled: dict[str, Chunk] = {}
    topics: dict[str | None, Chunk] = {}
    for before, chunk in itertools.pairwise(tree.chunks):
        titled[match_key(before.title)] = before
        if before.level in ("section", "field") and not _HEADED.search(before.title):
            topics[before.parent_chunk_id] = before
        parent = tree.parent(chunk)
        if parent is None or chunk.role in ("contents", "example", "list") or chunk.level == "table":
            continue
        said = sentences(chunk.body) or [""]
        creator: Creator = "regex"
        if _HEADED.search(chunk.title):
            rule = _named_rule(chunk, titled) or _rule_for_heading(chunk, parent, before, topics.get(parent.chunk_id))
            evidence, confidence = f"{chunk.title} {said[0]}", 0.9
        elif chunk.level == "paragraph" and _opens_exception(said[0]):
            rule, evidence, confidence, creator = before, said[0], 0.8, "spacy"
            is_plain_sibling = not rule.title and rule.parent_chunk_id == parent.chunk_id
            if _HEADED.search(parent.title) or not (
                rule is parent or (is_plain_sibling and not _follows_example(tree, rule))
            ):
                continue
        elif (chunk.role == "note" and _CARVES_OUT.match(said[0])) or (
            chunk.level == "section" and parent.body and re.search(r"except (?:for )?the following[.:]$", said[0])
        ):
            rule, evidence, confidence = parent, said[0], 0.7
        else:
            continue
        # A long list of exceptions runs on in further chunks.
        lists = chunk.title or said[0].endswith(":") or "following" in said[0]
        for part in [chunk, *(child for child in tree.children[chunk.chunk_id] if lists and child.role == "list")]:
            if rule.parent_chunk_id and not (NEWS.match(parent.title) and chunk.level == "section"):
                yield Edge(
                    part.chunk_id, rule.chunk_id, "exception_to", chunk.doc_id, evidence.strip(), confidence, creator
                )


def _opens_exception(sentence: str) -> bool:
    return any(start == 0 for _, start, _ in OPENINGS.find(TokenizedSentence(sentence[:120])))


def _named_rule(chunk: Chunk, titled: dict[str, Chunk]) -> Chunk | None:
    named = re.match(r"Exceptions? to (?:the )?(.+)", chunk.title, re.I)
    return titled.get(match_key(named[1])) if named else None


def _rule_for_heading(chunk: Chunk, parent: Chunk, before: Chunk, topic: Chunk | None) -> Chunk:
    """A run-in "Exception." qualifies the run-in section before it. Otherwise the rule is the section above."""
    if chunk.title.lower().startswith("safe harbor"):
        return before if not before.title and before.role != "example" else parent
    is_run_in = chunk.title.endswith((".", ":"))
    if not topic or not topic.body or not ((is_run_in and topic.title.endswith((".", ":"))) or not parent.body):
        return parent
    words = _words(chunk.text)
    return max(topic, parent, key=lambda rule: len(words & _words(rule.text)) + 2 * len(words & _words(rule.title)))


def _follows_example(tree: Tree, chunk: Chunk) -> bool:
    """An example's later paragraphs look like the text around it."""
    return tree.chunks[chunk.position - 1].role == "example"


def _words(text: str) -> set[str]:
    return set(map(stem, re.findall(r"[a-z]{5,}|\d+", text.lower())))
