"""Find the lines of minutes, or of an exported transcript, at which a turn opens.

A file marks its speakers in one main form. A line in that form needs little else to open a turn, and a line in another
form needs a name that is known or plain to see.
"""

import itertools
import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from kg.families.transcript.speakers import Likeness, is_a_note, is_for_the_minutes, likeness
from kg.text.sentences import ends_sentence

Form = Literal["bold", "caption", "header", "loose_header", "timed", "colon"]
# Programs write these forms, so in such a file every other line was spoken.
EXPORTED: tuple[Form, ...] = ("caption", "header")

CLOCK = r"\d{1,3}:\d\d(?::\d\d)?"
_TIME = rf"""
    [\[(]? ~? (?: \d{{4}}-\d\d-\d\d[ ] )?    # Zoom's chat gives the date too
    (?P<time> {CLOCK} ) (?: [.,]\d{{1,3}} )? (?: [ ]?(?P<half_day> [AaPp][Mm] )\b )? [\])]?
    (?: \( [^)\n]* \) )?    # the address, if the time is a link
"""
_NAME = r"(?P<name> [^\s:：\#>|*•-] (?: [^:：(\t] | \([^()]{0,60}\) ){0,120}? )"
_BOLD_NAME = r"(?: [-*][ ] )? \*\* (?P<name> [^*]{1,120}? )"
_AFTER_BOLD = r"(?: [ ]*[:：–—-] | (?<=[:：]\*\*) | (?<=:[ ]\*\*) | [ \t\\]*$ )"
_COLON = r"[ ]? (?: :[ \t] | :$ | ： )"
_PATTERNS: list[tuple[Form, str]] = [
    ("bold", rf"{_BOLD_NAME} [ ]{_TIME} :?[ ]? \*\* {_AFTER_BOLD}"),  # **Ada (2:05):** Hello.
    ("bold", rf"{_BOLD_NAME} :?[ ]? \*\* [ ]* {_TIME} (?: {_AFTER_BOLD} | [ ] )"),  # **Ada** [2:05](url): Hello.
    ("bold", rf"{_TIME} [ ]+ {_BOLD_NAME} :?[ ]? \*\* {_AFTER_BOLD}"),  # [2:05] **Ada**: Hello.
    ("bold", rf"{_BOLD_NAME} [:：]?[ ]? \*\* (?: [ ]\([^()]{{1,60}}\)(?=:) )? {_AFTER_BOLD}"),  # **Ada** - Hello.
    ("caption", rf"\[ {_NAME} \] [ \t]+ {_TIME} $"),  # [Ada Tarn] 10:00:05
    ("timed", rf"{_TIME} [ \t]++ From[ ]+ {_NAME} (?: [ ]+[Tt]o[ ][^:]{{1,80}} )? {_COLON}"),  # 10:02 From Ada to Bo:
    ("timed", rf"{_TIME} [ \t]++ (?: [-–|][ ] )? \[? {_NAME} \]? {_COLON}"),  # [10:02] Ada: Hello.
    ("timed", rf"{_NAME} [ ]+ {_TIME} {_COLON}"),  # Ada (10:02): Hello.
    ("header", rf"{_NAME} (?: [ ]{{2,}}+ | [ ]?\t ) {_TIME} (?: $ | [ \t] )"),  # Tarn, Ada   0:03
    ("loose_header", rf"{_NAME} [ ] (?: [-–|][ ] )? {_TIME} $"),  # Ada Tarn 0:03
    ("loose_header", rf"{_TIME} [ \t]++ (?: [-–|][ ] )? {_NAME} $"),  # 0:03 - Ada Tarn
    ("colon", rf"\[ {_NAME} \] {_COLON}"),  # [Ada]: Hello.
    ("colon", rf"{_NAME} {_COLON}"),  # Ada: Hello.
]
_FORMS = [(form, re.compile(pattern, re.VERBOSE)) for form, pattern in _PATTERNS]
_EVENT = re.compile(r"(.{1,120}) (?:(?:started|stopped) transcription|(?:joined|left) the meeting)")
# A file with no longer line may have been wrapped, and then a line can begin in the middle of a sentence.
_WIDEST_WRAP = 100


@dataclass(slots=True)
class Opening:
    """With no speaker, it opens a note that is no one's."""

    speaker: str
    time: str = ""
    rest: str = ""
    form: Form = "colon"
    likeness: Likeness = Likeness.NONE


def find_openings(lines: list[str]) -> tuple[Form, dict[int, Opening]]:
    """The file's main form, and the openings by the index of their line."""
    found = {at: opening for at, line in enumerate(lines) if (opening := _opening(line))}
    forms = Counter(opening.form for opening in found.values() if opening.likeness)
    # Speech and a file's front page have colons too, so a rarer form with a time outweighs them.
    main: Form = max(forms, key=lambda form: forms[form] * (1 if form == "colon" else 2), default="colon")
    counts = Counter(opening.speaker for opening in found.values() if opening.form == main)
    first = next((at for at, opening in found.items() if opening.likeness and counts[opening.speaker] > 1), 0)
    chat = set() if main in EXPORTED else _chat_lines(lines, found, counts)
    is_wrapped = max(map(len, lines)) <= _WIDEST_WRAP
    openings = {}
    for at, opening in found.items():
        count, above = counts[opening.speaker], lines[at - 1].strip() if at else ""
        is_mid_sentence = is_wrapped and len(above) > _WIDEST_WRAP / 2 and not ends_sentence(above)
        is_new = opening.form == "colon" and count < 2
        if is_new and ((at < first and _is_a_fact(opening)) or (is_mid_sentence and opening.likeness < Likeness.NAME)):
            is_turn = False
        elif opening.form == main or at in chat:
            is_turn = _opens_turn(opening, count)
        else:
            is_turn = _strays(opening, count, main)
        if is_turn:
            openings[at] = opening
        elif _opens_note(opening) and not (main in EXPORTED and above):
            openings[at] = Opening("")
    for at, line in enumerate(lines):
        if at not in openings and (event := _EVENT.fullmatch(line.strip())) and likeness(event[1].strip("* ")):
            openings[at] = Opening("")
    return main, dict(sorted(openings.items()))


def join_headers(lines: list[str]) -> list[str]:
    """Where a name and its time are on two lines, as when copied from Teams or Zoom, put them on one."""
    times = [at for at, line in enumerate(lines) if re.fullmatch(CLOCK, line.strip())]
    for step in (-1, 1):
        names = {at: lines[at + step].strip() for at in times if 0 <= at + step < len(lines)}
        names = {at: name for at, name in names.items() if _is_only_a_name(name)}
        if len(names) > 0.7 * len(times) and len(set(names.values())) < len(names):
            joined = list(lines)
            for at, name in names.items():
                joined[at], joined[at + step] = f"{name}   {lines[at].strip()}", ""
            return joined
    return lines


def _is_only_a_name(line: str) -> bool:
    return bool(re.fullmatch(_NAME, line, re.VERBOSE)) and likeness(line) >= Likeness.HANDLE


def _opening(line: str) -> Opening | None:
    line = line.removeprefix(" ").rstrip()
    if ":" not in line and "：" not in line and "**" not in line:
        return None
    for form, pattern in _FORMS:
        # An opening is short, and some patterns would be slow on a long line.
        if (found := pattern.match(line[:600])) and (name := " ".join(found["name"].split())):
            return Opening(name, _time(found), line[found.end() :].strip(), form, likeness(name))
    return None


def _time(found: re.Match[str]) -> str:
    """A time of day is given on the 24-hour clock: "2:05 PM" is not two minutes and five seconds."""
    time, half_day = found.groupdict().get("time") or "", found.groupdict().get("half_day")
    if not half_day:
        return time
    hour, minute, second = f"{time}:00".split(":")[:3]
    return f"{int(hour) % 12 + (12 if half_day.lower() == 'pm' else 0)}:{minute}:{second}"


def _opens_turn(opening: Opening, count: int) -> bool:
    """For a line in the file's main form, whose label is on `count` such lines."""
    if opening.form in EXPORTED:
        return opening.form == "caption" or bool(opening.likeness) or not (opening.rest or is_a_note(opening.speaker))
    if opening.form in ("bold", "timed") or count > 1:
        return bool(opening.likeness)
    return opening.likeness >= Likeness.HANDLE


def _strays(opening: Opening, count: int, main: Form) -> bool:
    """Whether a line opens a turn though it is not in the file's main form."""
    if main in EXPORTED:
        return opening.form == "loose_header" and count > 0
    if count and opening.likeness:
        return True
    if opening.form in ("bold", "timed"):
        return opening.likeness >= Likeness.HANDLE
    is_a_full_name = opening.likeness == Likeness.NAME and " " in opening.speaker
    return is_a_full_name and opening.form == "colon" and main != "loose_header" and bool(opening.rest)


def _chat_lines(lines: list[str], found: dict[int, Opening], counts: Counter[str]) -> set[int]:
    """Minutes may end with the call's chat: a run of lines that all open with a label, some with a known speaker."""
    chat: set[int] = set()
    written = (at for at, line in enumerate(lines) if line.strip())
    for is_labelled, group in itertools.groupby(written, lambda at: at in found and found[at].form == "colon"):
        run = list(group)
        if is_labelled and sum(bool(found[at].likeness and counts[found[at].speaker]) for at in run) > 1:
            chat.update(run)
    return chat


def _is_a_fact(opening: Opening) -> bool:
    """Whether a line above the turns is like "Chair: Ada Tarn"."""
    return 0 < len(opening.rest.split()) <= 8 and not ends_sentence(opening.rest)


def _opens_note(opening: Opening) -> bool:
    """A plain "Note:" may be spoken. A bold one, or "Decision:", is the minutes' own."""
    if opening.form == "bold":
        return is_a_note(opening.speaker)
    return opening.form in ("colon", "timed") and is_for_the_minutes(opening.speaker)
