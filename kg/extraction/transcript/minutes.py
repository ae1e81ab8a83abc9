"""Read minutes in Markdown or plain text, in which each turn opens with its speaker's name."""

import re
from collections import Counter

from kg.extraction.blocks import Block, Outline
from kg.extraction.markdown import fenced_lines, read_markdown
from kg.extraction.transcript.turns import Turn, outline_transcript

_CLOCK = r"\d{1,2}:\d\d(?::\d\d)?"
_TIME = rf"[\[(]?~?({_CLOCK})[\])]?(?:\([^)\n]*\))?"
_NAME = r"[^\W\d_a-z][\w.'’-]*(?: (?:[^\W\d_a-z][\w.'’-]*|\d\b(?!:))){0,2}"
_OPENING = re.compile(
    rf"^ ?(?:{_TIME} +)?(?:(?:[-*] )?\*\*([^*\n]{{1,40}}?)(?: {_TIME})?:? ?\*\*(?: *{_TIME})?"
    rf"(?: *[:–—-]|(?<=:\*\*)|[ \t]*$)|({_NAME})(?:(?: +{_TIME})?:(?:[ \t]|$)|[ \t]+{_TIME}[ \t]*$))",
)
_OF_A_MEETING = re.compile(
    r"\b(?:meeting|minutes|transcript|attendees|participants|moderator|interview|podcast|hearing|stand-?up)\b", re.I
)
# These open the minutes' own notes, or the lines of a log.
_NOT_A_NAME = re.compile(
    r"(?:note|tip|warn(?:ing)?|example|decision|action|date|time|agenda|summary|attendees|location|duration|video"
    r"|next step|todo|info|error|debug|trace|fatal|critical)s?\b",
    re.I,
)
_LEAST_TURNS = 4


def outline_minutes(text: str) -> Outline | None:
    lines = text.replace("\xa0", " ").split("\n")
    openings = {at: found for at, line in enumerate(lines) if (found := _opening(line))}
    counts = Counter(speaker for speaker, _, _ in openings.values() if speaker)
    framing = " ".join([*lines[:12], *(line for line in lines if line.startswith("#"))])
    is_timed = sum(bool(time) for _, time, _ in openings.values()) > counts.total() / 2
    is_a_meeting = is_timed or _OF_A_MEETING.search(framing) or re.match(r"\s*#?.{0,60}(?<![\w-])[Cc]all\b", text)
    if counts.total() < _LEAST_TURNS or sum(count > 1 for count in counts.values()) < 2 or not is_a_meeting:
        return None
    fenced = fenced_lines(text)
    openings = {at: found for at, found in openings.items() if at not in fenced}
    items: list[Turn | Block] = []
    since = ""
    for start, end in zip([0, *openings], [*openings, len(lines)], strict=True):
        speaker, time, rest = openings[start] if start in openings and end > start else ("", "", "")
        source = "\n".join([rest, *lines[start + 1 : end]] if speaker else lines[start:end])
        blocks = read_markdown(re.sub(r"\n {0,3}-{3,}", "\n\n---", source))
        own = next((at for at, block in enumerate(blocks) if block.kind == "heading"), len(blocks)) if speaker else 0
        # Without a time of its own, a turn is only known to come after the last one that the minutes give.
        since = time or since
        when = {"time": f"{'' if time else 'after '}{_in_full(since)}"} if since else {}
        for block in blocks[:own]:
            block.text, block.attributes = block.text.removeprefix("• "), when
        items += [Turn(speaker, blocks[:own]), *blocks[own:]]
        since = [since, *re.findall(rf"\[~?({_CLOCK})\]\(", source)][-1]
    spoken = sum(len(block.text) for item in items if isinstance(item, Turn) for block in item.blocks)
    if not spoken or spoken < sum(len(item.text) for item in items if isinstance(item, Block)) / 2:
        return None
    title = next((item for item in items[:4] if isinstance(item, Block) and item.kind == "heading"), None)
    return outline_transcript(title.title if title else "", [item for item in items if item is not title])


def _opening(line: str) -> tuple[str, str, str] | None:
    """The speaker, the time, and the rest of the line. A note has no speaker."""
    found = _OPENING.match(line)
    speaker = (found[2] or found[5]).strip() if found else ""
    if not found or not 0 < len(speaker.split()) <= 5:
        return None
    if _NOT_A_NAME.match(speaker):
        return "", "", line
    return speaker, next(filter(None, found.group(1, 3, 4, 6, 7)), ""), line[found.end() :].strip()


def _in_full(time: str) -> str:
    return ":".join(part.zfill(2) for part in ["0", *time.split(":")][-3:])
