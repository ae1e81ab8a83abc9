"""Read minutes and exported transcripts in Markdown or plain text, in which each turn opens with its speaker's name."""

import re
from collections import Counter

from kg.extraction.blocks import Block, Outline
from kg.extraction.markdown import fenced_lines, read_markdown
from kg.extraction.properties import FRONT_MATTER
from kg.families.transcript.openings import CLOCK, EXPORTED, Form, Opening, find_openings, join_headers
from kg.families.transcript.speakers import Likeness
from kg.families.transcript.turns import Turn, full_time, outline_transcript
from kg.text.sentences import ends_sentence

_OF_A_MEETING = re.compile(
    r"""
    \b (?: meeting | minutes | transcript(?:ion)? | attendees | participants | moderator | interview | podcast
         | hearing | stand-?up ) \b    # Weekly meeting
    """,
    re.VERBOSE | re.I,
)
_TIME_MARK = re.compile(r"\d\d:\d\d:\d\d")
_LEAST_TURNS = 4


def outline_minutes(text: str) -> Outline | None:
    lines = join_headers(re.sub("[\xa0\u202f]", " ", text).split("\n"))
    form, openings = find_openings(lines)
    if len(openings) < 2:
        return None
    front = FRONT_MATTER.match(text)
    if unspoken := fenced_lines(text) | set(range(front[0].count("\n") if front else 0)):
        form, openings = find_openings(["" if at in unspoken else line for at, line in enumerate(lines)])
    if not _is_a_conversation(lines, form, openings):
        return None
    items = _items(lines, openings, joins_turns=form in EXPORTED)
    spoken = sum(len(block.text) for item in items if isinstance(item, Turn) for block in item.blocks)
    if not spoken or spoken < sum(len(item.text) for item in items if isinstance(item, Block)) / 2:
        return None
    title = next((item for item in items[:4] if isinstance(item, Block) and item.kind == "heading"), None)
    return outline_transcript(title.title if title else "", [item for item in items if item is not title])


def _is_a_conversation(lines: list[str], form: Form, openings: dict[int, Opening]) -> bool:
    """Logs, timetables and reference pages also open their lines with labels."""
    ends = dict(zip(openings, [*openings, len(lines)][1:], strict=True))
    said = {at: " ".join([o.rest, *lines[at + 1 : ends[at]]]).strip() for at, o in openings.items() if o.speaker}
    turns = [openings[at] for at, words in said.items() if words]
    if len(turns) < 2 or len(turns) < len(said) / 2:
        return False
    counts = Counter(turn.speaker for turn in turns)
    framing = " ".join([*lines[:12], *(line for line in lines if line.startswith("#"))])
    is_framed = bool(_OF_A_MEETING.search(framing) or re.match(r"#?.{0,60}(?<![\w-])[Cc]all\b", framing.lstrip()))
    is_in_sentences = sum(map(ends_sentence, said.values())) >= len(turns) / 2
    regulars = {turn.speaker: turn.likeness for turn in turns if counts[turn.speaker] > 1}
    # A log's labels are in lower case, and its lines are seldom sentences.
    people = [name for name, like in regulars.items() if like == Likeness.NAME or (like and is_in_sentences)]
    if form == "caption":
        return is_in_sentences or bool(people)
    if form == "header" and is_in_sentences:
        # A recording's clock starts at zero, and a timetable's does not.
        starts_at_zero = full_time(turns[0].time) < "00:01:00"
        if len(counts) <= 0.75 * len(turns) or (starts_at_zero and (is_framed or bool(people))):
            return True
    if not is_framed and sum(bool(turn.time) for turn in turns) <= len(turns) / 2:
        return False
    has_a_chair = is_in_sentences and any(regulars[name] == Likeness.NAME and " " in name for name in people)
    return len(turns) >= _LEAST_TURNS and (len(people) >= 2 or (has_a_chair and form in ("colon", "timed")))


def _items(lines: list[str], openings: dict[int, Opening], *, joins_turns: bool) -> list[Turn | Block]:
    """The turns, and the headings and notes between them."""
    items: list[Turn | Block] = []
    since = ""
    for start, end in zip([0, *openings], [*openings, len(lines)], strict=True):
        opening = openings[start] if start in openings and end > start else Opening("")
        own_lines = [opening.rest, *lines[start + 1 : end]] if opening.speaker else lines[start:end]
        # A time on its own line says when the next turns begin.
        marks = dict.fromkeys(line.strip() for line in own_lines if _TIME_MARK.fullmatch(line.strip()))
        source = "\n".join(line.lstrip() if joins_turns else line for line in own_lines if line.strip() not in marks)
        blocks = read_markdown(re.sub(r"\n {0,3}-{3,}", "\n\n---", source))
        # A heading ends the turn, and a footnote is the minutes' own.
        others = (at for at, block in enumerate(blocks) if block.kind == "heading" or block.role == "footnote")
        own = next(others, len(blocks)) if opening.speaker else 0
        # Without a time of its own, a turn is only known to come after the last one that the minutes give.
        since = opening.time or since
        when = {"time": f"{'' if opening.time else 'after '}{full_time(since)}"} if since else {}
        for block in blocks[:own]:
            block.text, block.attributes = block.text.removeprefix("• "), when
        last = items[-1] if items else None
        if joins_turns and isinstance(last, Turn) and last.speaker == opening.speaker:
            last.blocks += blocks[:own]
        elif own:
            items.append(Turn(opening.speaker, blocks[:own]))
        elif opening.speaker:
            items += read_markdown(lines[start])
        items += blocks[own:]
        since = [since, *marks, *re.findall(rf"\[~?({CLOCK})\]\(", source)][-1]
    return items
