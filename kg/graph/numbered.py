"""References by number within a paper or any other document: "Table 2", "Fig. 3", "Section 4.1", "Eq. (5)"."""

import re
from collections.abc import Iterator

from kg.graph.attribution import in_other_texts, own_names
from kg.graph.model import Tree
from kg.schema import Chunk, Edge
from kg.text.fields import expand_range

# By a word's first three letters.
_KINDS = {"tab": "table", "fig": "figure"} | dict.fromkeys(["sec", "§", "sub", "cha", "app"], "section")
_KINDS |= dict.fromkeys(["eq", "equ", "eqs", "eqn"], "equation")
_NUMBER = r"(?:[A-Z]\.?)?\d+(?:\.\d+)*|[IVX]+\b|[A-Z]\b"
_ITEM = rf"\(?(?:{_NUMBER})(?:[a-zA-H]\b)?\)?"
_MENTION = re.compile(
    r"(?:\b(?i:(Tables?|Tab\.|Figures?|Figs?\.?|(?:Sub)?sections?|Sect?s?\.|Chapters?|Appendix|Equations?"
    r"|Eqn?s?\.?)) ?|(§)§? ?)"
    rf"({_ITEM}(?:(?:, | and |, and | ?[–-] ?| to ){_ITEM})*)"
)
_CAPTION = re.compile(rf"(?i:(tab|fig)(?:le|ure|\.)?) ?({_NUMBER})")
_HEADING = re.compile(rf"(?i:Appendix |Chapter |Section )?({_NUMBER})(?:[.:]? |[.:]?$)")


def numbered_edges(tree: Tree, sentences: list[tuple[Chunk, str]]) -> Iterator[Edge]:
    targets = {name: chunk for chunk in reversed(tree.chunks) for name in _names(chunk)}
    if not targets:
        return
    own = own_names(tree.chunks[0], (sentence for _, sentence in sentences))
    for chunk, sentence in sentences:
        mentions = list(_MENTION.finditer(sentence))
        for match, is_elsewhere in zip(mentions, in_other_texts(sentence, mentions, own), strict=True):
            word = (match[1] or match[2]).lower().rstrip(".")
            for number in () if is_elsewhere else _numbers(match[3], plural=word.endswith("s") or "§§" in match[0]):
                if target := targets.get((_KINDS[word[:3]], number)):
                    yield Edge(chunk.chunk_id, target.chunk_id, "see_also", chunk.doc_id, sentence, 0.95, "regex")


def _names(chunk: Chunk) -> list[tuple[str, str]]:
    names = [("equation", number) for number in chunk.attributes.get("equations", [])]
    if caption := _CAPTION.match(chunk.title):
        names.append((_KINDS[caption[1].lower()], caption[2]))
    elif chunk.level == "section" and (heading := _HEADING.match(chunk.title)):
        names.append(("section", heading[1]))
    return names


def _numbers(text: str, *, plural: bool) -> list[str]:
    ranges = re.findall(rf"({_NUMBER})(?:[a-zA-H]\b)?\)?(?:(?: ?[–-] ?| to )\(?({_NUMBER}))?", text)
    spans = (expand_range(*ends) if all(map(str.isdigit, ends)) else ends for ends in ranges)
    numbers = [number for span in spans for number in span if number]
    return numbers if plural else numbers[:1]
