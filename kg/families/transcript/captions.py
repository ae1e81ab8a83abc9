"""Read WebVTT, SubRip and text that is timed as they are: cues joined into turns."""

import html
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import webvtt

from kg.errors import UnreadableFileError
from kg.extraction.blocks import Block, Outline
from kg.extraction.plain import read_plain
from kg.families.transcript.speakers import Likeness, is_a_note, likeness
from kg.families.transcript.turns import Turn, full_time, outline_transcript
from kg.text.plain import storable
from kg.text.sentences import ends_sentence

_LABEL = re.compile(
    r"""
    (?P<change> >>+[ ]? | [-–][ ]? )?                                    # >> marks a change of speaker
    (?: [\[(] (?P<bracketed> [^\[\]()]{1,80} ) [\])] (?P<colon> : )? [ ]*  # [Ada] Hello.
      | (?P<name> (?: [^:：(] | \([^()]{0,60}\) ){1,120}+ )                # Ada Tarn (she/her): Hello.
        (?: :[ ] | :$ | ：[ ]? )
    )?
    """,
    re.VERBOSE,
)
_SOUND = re.compile(r"\b(?:music|applau|laugh|inaudible|indistinct|crosstalk|silence|noise|sigh|cough|chuckl)", re.I)
_TIMING = re.compile(
    r"""
    ^ (?: \d+ [ \t]* \n )?                          # the cue's number
    [ \t]* ( \d+ (?: :\d\d? ){1,2} ) (?: [.,]\d+ )?  # 0:0:3.520 --> 0:0:9.100
    [ \t]* --> [ \t]* \d+:[\d:.,]+ [ \t]* $
    """,
    re.VERBOSE | re.M,
)
_VOICE = re.compile(r"<v(?:\.[\w.-]+)?[ \t]++([^<>\n]+)>")
_WORD_TIME = re.compile(r"<\d[\d:]+\.\d{3}>")
# Any other "<" is text. SubRip places a cue with {\an8}.
_TAG = re.compile(rf"</?(?:[cibuv]|ruby|rt|lang|font)(?:[. ][^<>\n]*)?>|{_WORD_TIME.pattern}|\{{\\[^{{}}\n]*\}}", re.I)
# Cues are joined until there are so many words and a sentence ends, or twice as many.
_WORDS = 40


@dataclass(slots=True)
class _Line:
    """One line of a cue. It has a voice if the file's markup names the speaker."""

    time: str
    words: str
    voice: str
    opens_cue: bool


def outline_vtt(text: str) -> Outline:
    title = text.lstrip().partition("\n")[0].removeprefix("WEBVTT").strip(" -\t")
    return _outline_captions(text, title, "vtt", "WebVTT", "00:01:02.300")


def outline_srt(text: str) -> Outline:
    return _outline_captions(text, "", "srt", "SubRip", "00:01:02,300")


def outline_timed_text(text: str) -> Outline | None:
    """Captions that were saved as plain text. Teams puts the speaker on a line of its own, under the times."""
    if re.match(r"\s*WEBVTT\b.*\n", text) and re.search(r"\.\d+ --> ", text):
        return outline_vtt(text)
    opening, *rest = _TIMING.split(text)
    cues = [(time, said.strip()) for time, said in itertools.batched(rest, 2) if said.strip()]
    if len(cues) < 2 or len(opening.split()) > 60 or len(re.findall(r"(?m)^.", text)) > 8 * len(cues):
        return None
    parted = [said.partition("\n") for _, said in cues]
    names = [first for first, _, words in parted if words and likeness(first) >= Likeness.HANDLE]
    if len([name for name in names if not name.endswith((":", ",")) and ": " not in name]) > 0.7 * len(cues):
        voiced = [f"<v {first.strip()}>{words}" if words else first for first, _, words in parted]
        cues = [(time, said) for (time, _), said in zip(cues, voiced, strict=True)]
    return outline_transcript("", [*read_plain(opening), *_turns(list(_lines(cues, is_rolling=False)))])


def _outline_captions(text: str, title: str, kind: str, kind_name: str, example_time: str) -> Outline:
    # The parser takes an indented line, or one with spaces after it, for something else.
    source = "\n".join(line.strip() or line for line in text.lstrip().split("\n"))
    try:
        captions = webvtt.from_buffer(io.StringIO(source), format=kind).captions
    except (webvtt.errors.MalformedFileError, webvtt.errors.MalformedCaptionError, ValueError) as error:
        raise UnreadableFileError(f"it is not {kind_name} ({str(error).rstrip('.')}); export it again") from error
    cues = [(caption.start, caption.raw_text) for caption in captions]
    outline = outline_transcript(title, [*_turns(list(_lines(cues, is_rolling=bool(_WORD_TIME.search(text)))))])
    above_text = (line for line, below in itertools.pairwise(text.split("\n")) if below.strip())
    timings = sum(1 for line in above_text if re.search(r"\d\s*-->", line))
    if len(cues) < timings:
        outline.problems.append(f"{timings - len(cues)} cues were not read; write their times as {example_time}")
    return outline


def _lines(cues: list[tuple[str, str]], *, is_rolling: bool) -> Iterator[_Line]:
    """Rolling captions show a line in several cues."""
    last = ""
    for time, cue in cues:
        unnamed, *voiced = _VOICE.split(cue)
        opens_cue = True
        for voice, said in [("", unnamed), *itertools.batched(voiced, 2)]:
            for line in filter(None, (storable(html.unescape(part)) for part in _TAG.sub("", said).split("\n"))):
                if not is_rolling or line != last:
                    yield _Line(full_time(time), line, storable(html.unescape(voice)), opens_cue)
                    opens_cue = False
                last = line


def _turns(lines: list[_Line]) -> list[Turn]:
    """A line that names no one goes on with the last speaker, unless it is marked as a change of speaker."""
    labels = [_LABEL.match(line.words) for line in lines]
    names = {} if any(line.voice for line in lines) else _names(lines, labels)
    said: list[tuple[str, _Line]] = []
    speaker = ""
    for at, (line, label) in enumerate(zip(lines, labels, strict=True)):
        if label and at in names:
            speaker, line.words = names[at], line.words[label.end() :]
        elif line.voice or (names and _is_a_change(line)):
            speaker = line.voice
        if line.words:
            said.append((speaker, line))
    return [Turn(who, _joined([line for _, line in run])) for who, run in itertools.groupby(said, lambda item: item[0])]


def _is_a_change(line: _Line) -> bool:
    return line.words.startswith(">>") or (line.words.startswith("- ") and not line.opens_cue)


def _names(lines: list[_Line], labels: list[re.Match[str] | None]) -> dict[int, str]:
    """The speaker that each line names, by the line's index. It is empty for a file that does not name them so."""
    cues = sum(line.opens_cue for line in lines)
    found = {at: label for at, label in enumerate(labels) if label and _label_text(label)}
    # Brackets with no colon mostly describe a sound, so they name speakers only in a file that is full of them.
    bare = {at for at, label in found.items() if label["bracketed"] and not label["colon"]}
    with_words = {at for at in bare if _has_words(lines, at, found[at].end())}
    left_out = bare - with_words if len(with_words) > max(cues / 5, len(found) / 2) else bare
    written = {at: _label_text(label) for at, label in found.items() if at not in left_out}
    counts = Counter(written.values())
    likenesses = {name: likeness(name) for name in counts}
    # Where every cue has a label, one word that recurs is someone's name, even "will".
    if sum(lines[at].opens_cue for at in written) == cues:
        recurring = (name for name in counts if counts[name] > 1 and " " not in name and not is_a_note(name))
        likenesses |= {name: max(likenesses[name], Likeness.HANDLE) for name in recurring}
    # Zoom opens every cue with a name, whatever its owner typed.
    names_every_cue = sum(lines[at].opens_cue and bool(likenesses[name]) for at, name in written.items()) >= 0.9 * cues
    names = {}
    for at, name in written.items():
        opens_sentence = at == 0 or bool(found[at]["change"]) or ends_sentence(lines[at - 1].words)
        if names_every_cue and lines[at].opens_cue:
            least = Likeness.NONE if counts[name] > 2 else Likeness.WEAK if cues > 10 else Likeness.HANDLE
        elif names_every_cue and counts[name] == 1 and not found[at]["change"] and " " not in name:
            continue
        elif opens_sentence:
            least = Likeness.HANDLE
        elif lines[at].opens_cue or counts[name] > 1:
            least = Likeness.NAME
        else:
            continue
        if likenesses[name] >= least or (likenesses[name] and counts[name] > 1 and lines[at].opens_cue):
            names[at] = name
    speakers = Counter(name for name in names.values() if likenesses[name] >= Likeness.HANDLE)
    is_common = len(names) > cues / 5 and (len(names) > 1 or 0 in names)
    is_a_dialogue = len(speakers) > 1 and (0 in names or max(speakers.values()) > 1)
    return names if is_common or is_a_dialogue else {}


def _label_text(label: re.Match[str]) -> str:
    if label["bracketed"] and _SOUND.search(label["bracketed"]):
        return ""
    return (label["name"] or label["bracketed"] or "").strip()


def _has_words(lines: list[_Line], at: int, start: int) -> bool:
    """Whether the cue goes on after this place in one of its lines."""
    return bool(lines[at].words[start:]) or (at + 1 < len(lines) and not lines[at + 1].opens_cue)


def _joined(lines: list[_Line]) -> list[Block]:
    groups: list[list[_Line]] = []
    length = 0
    for line in lines:
        if not groups or (line.opens_cue and length >= _WORDS * (1 if ends_sentence(groups[-1][-1].words) else 2)):
            groups.append([])
            length = 0
        groups[-1].append(line)
        length += len(line.words.split())
    texts = [(group[0].time, " ".join(line.words for line in group)) for group in groups]
    return [Block("paragraph", text, attributes={"time": time}) for time, text in texts]
