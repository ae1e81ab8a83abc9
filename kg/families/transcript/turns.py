"""Outline a transcript: speakers' turns, under the agenda's headings and the topics that are announced."""

import hashlib
import re
from dataclasses import dataclass

from kg.extraction.blocks import RUN_IN, Block, Outline, nest
from kg.text.plain import slug
from kg.text.sentences import sentences

_TRANSITION = re.compile(
    r"\b(?:next up|up next|mov(?:e|ing) on|(?:next|first|second|last|final) (?:agenda )?(?:item|topic|point on)"
    r"|(?:next|first|last) agenda point|next on (?:the|our) (?:agenda|list)|let's (?:turn|switch|move|jump) to"
    r"|brings us to)\b(?:[, ]+(?:is|was|to|we have|the|a|on|then|um|uh|so)\b)*",
    re.I,
)
_NOT_YET = re.compile(r"\b(?:before|until|not(?!,)|never|don't|can't|won't)\b(?:\W+\w+){0,4}\W*$", re.I)
_TITLE_WORDS = 12
# So many words must be spoken between two announcements for the second to open a topic.
_LEAST_TOPIC_WORDS = 120


@dataclass(slots=True)
class Turn:
    speaker: str
    # Each has its time among its attributes, where that is known.
    blocks: list[Block]


def outline_transcript(title: str, items: list[Turn | Block]) -> Outline:
    """The blocks among the turns are the headings and notes of the minutes."""
    blocks: list[Block] = []
    heads: dict[int, Turn] = {}
    words = _LEAST_TOPIC_WORDS
    for item in items:
        if isinstance(item, Block):
            blocks.append(item)
            words = 0 if item.kind == "heading" else words
            continue
        start = 0
        for at, block in enumerate(item.blocks):
            with_next = " ".join(b.text for b in item.blocks[at : at + 2])
            if words >= _LEAST_TOPIC_WORDS and (topic := _announced(with_next, block)):
                blocks += [*_turn(item.speaker, item.blocks[start:at], heads), Block("heading", "", topic, rank=RUN_IN)]
                start, words = at, 0
            words += len(block.text.split())
        blocks += _turn(item.speaker, item.blocks[start:], heads)
    spoken = " ".join(block.text for turn in heads.values() for block in turn.blocks)
    speakers = list(dict.fromkeys(turn.speaker for turn in heads.values() if turn.speaker))
    root = nest(Block("heading", "", title or "Call", attributes={"speakers": speakers}), blocks)
    for section in list(root.walk()):
        if turn := heads.get(id(section.head)):
            section.level, section.items = "turn", [*turn.blocks[1:], *section.items]
    root.doc_id = slug(title, limit=80) or f"call-{hashlib.sha256(spoken.encode()).hexdigest()[:8]}"
    root.doc_type = "transcript"
    return Outline(root)


def full_time(time: str) -> str:
    """Hours, minutes and seconds: "2:05.300" gives "00:02:05"."""
    parts = re.split("[.,]", time)[0].split(":")
    return ":".join(part.zfill(2) for part in ["0", *parts][-3:])


def _turn(speaker: str, blocks: list[Block], heads: dict[int, Turn]) -> list[Block]:
    """The turn's first block, which stands for it while the topics are nested."""
    said = [Block("paragraph", b.text, links=b.links, attributes=b.attributes | {"speaker": speaker}) for b in blocks]
    for head in said[:1]:
        head.text, head.title, head.closed = f"{speaker}: {head.text}" if speaker else head.text, speaker, True
        heads[id(head)] = Turn(speaker, said)
    return said[:1]


def _announced(text: str, within: Block) -> str:
    """The words after "next up" and the like."""
    cue = _TRANSITION.search(text.replace("’", "'"))
    if not cue or cue.start() > len(within.text) or _NOT_YET.search(text[: cue.start()]):
        return ""
    words = " ".join(sentences(text[cue.end() :].lstrip(" ,.…:?"))[:2]).split()
    return " ".join(words[:_TITLE_WORDS]).rstrip(",.") if len(words) >= 3 else ""
