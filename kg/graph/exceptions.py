"""`exception_to`: from a passage that carves something out, to the rule that it qualifies."""

import re
from collections.abc import Iterator

from kg.extraction.sentences import sentences
from kg.graph.model import Tree
from kg.schema import Chunk, Edge

_HEADED = re.compile(r"(?:^|^\w+ |—)exceptions?\b|\bexceptions?\W*$", re.I)
_OPENS = re.compile(
    r"However,|But |Except\b|There (?:is|are) (?:an|\w+) exceptions?"
    r"|(?:This|These|The(?: above| preceding)?)(?: [\w%-]+){0,3} (?:rules?|requirements?|tests?|limits?|tax|penalty|treatment) (?:does|do|will)(?: not|n[’']t) apply"
)


def exception_edges(tree: Tree) -> Iterator[Edge]:
    for chunk in tree.chunks[1:]:
        parent = tree.parent(chunk)
        if parent is None or chunk.role in ("contents", "example", "list") or chunk.level == "table":
            continue
        opening = (sentences(chunk.body) or [""])[0]
        if _HEADED.search(chunk.title):
            rule, evidence, confidence = _rule_for_heading(tree, chunk, parent), f"{chunk.title} {opening}".strip(), 0.9
        elif _OPENS.match(opening) and (not chunk.title or chunk.level == "paragraph"):
            rule, evidence, confidence = _passage_before(tree, chunk, parent), opening, 0.8
        else:
            continue
        if rule.parent_chunk_id:
            yield Edge(chunk.chunk_id, rule.chunk_id, "exception_to", chunk.doc_id, evidence, confidence, "spacy")


def _rule_for_heading(tree: Tree, chunk: Chunk, parent: Chunk) -> Chunk:
    """A run-in "Exception." qualifies the run-in section before it. Otherwise the rule is the section above."""
    earlier = [s for s in tree.children[parent.chunk_id] if s.position < chunk.position and not _HEADED.search(s.title)]
    topics = [sibling for sibling in earlier if sibling.level in ("section", "field")]
    is_run_in = chunk.title.endswith((".", ":"))
    if topics and topics[-1].body and ((is_run_in and topics[-1].title.endswith((".", ":"))) or not parent.body):
        return topics[-1]
    return parent


def _passage_before(tree: Tree, chunk: Chunk, parent: Chunk) -> Chunk:
    earlier = [s for s in tree.children[parent.chunk_id] if s.position < chunk.position and not s.title]
    return earlier[-1] if earlier else parent
