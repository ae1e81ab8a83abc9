"""Read WebVTT: cues joined into turns."""

import html
import itertools
import re
from collections.abc import Iterator
from typing import Any

import webvtt

from kg.errors import UnreadableFileError
from kg.extraction.blocks import Block, Outline
from kg.extraction.sentences import ends_sentence
from kg.extraction.text import storable
from kg.extraction.transcript.turns import Turn, outline_transcript

_SPEAKER = re.compile(r"([^\s:][^:.?!,]{0,48}(?:[.,][^:.?!,]{0,20})?): +(?=\S)")
_VOICE = re.compile(r"<v(?:\.[\w.-]+)?[ \t]+([^<>\n]+)>")
_WORD_TIME = re.compile(r"<\d[\d:]+\.\d{3}>")
# Any other "<" is text.
_TAG = re.compile(rf"</?(?:[cibuv]|ruby|rt|lang)(?:[. ][^<>\n]*)?>|{_WORD_TIME.pattern}")
# Cues are joined until there are so many words and a sentence ends, or twice as many.
_WORDS = 40


def outline_vtt(text: str) -> Outline:
    try:
        cues = webvtt.from_string(text.lstrip()).captions
    except (webvtt.errors.MalformedFileError, webvtt.errors.MalformedCaptionError, ValueError) as error:
        raise UnreadableFileError(f"it is not WebVTT ({str(error).rstrip('.')}); export it again") from error
    timings = len(re.findall(r"^[^\n]*\d\s*-->.*\n[ \t]*\S", text, re.M))
    spoken = _with_speakers(list(_lines(cues, is_rolling=bool(_WORD_TIME.search(text)))))
    turns: list[Turn | Block] = [
        Turn(speaker, _joined([(time, words) for _, time, words in run]))
        for speaker, run in itertools.groupby(spoken, lambda cue: cue[0])
    ]
    outline = outline_transcript(text.lstrip().partition("\n")[0].removeprefix("WEBVTT").strip(" -\t"), turns)
    if len(cues) < timings:
        outline.problems.append(f"{timings - len(cues)} cues were not read; write their times as 00:01:02.300")
    return outline


def _lines(cues: list[Any], *, is_rolling: bool) -> Iterator[tuple[str, str, str]]:
    """Each voice in each cue, with the time and its words. Rolling captions show a line in several cues."""
    last = ""
    for cue in cues:
        unnamed, *voiced = _VOICE.split(cue.raw_text)
        for voice, said in [("", unnamed), *itertools.batched(voiced, 2)]:
            new = []
            for line in filter(None, (storable(html.unescape(part)) for part in _TAG.sub("", said).split("\n"))):
                new += [] if is_rolling and line == last else [line]
                last = line
            if new:
                yield html.unescape(voice), cue.start[:8], " ".join(new)


def _with_speakers(cues: list[tuple[str, str, str]]) -> list[tuple[str, str, str]]:
    """A name before a colon is a speaker only in a file that names them so. A cue with none goes on with the last."""
    labels = [_SPEAKER.match(words) for _, _, words in cues]
    count = sum(map(bool, labels))
    is_labelled = count > len(cues) / 5 and (count > 1 or len(cues) == 1) and not any(voice for voice, _, _ in cues)
    named, speaker = [], ""
    for (voice, time, words), label in zip(cues, labels, strict=True):
        if is_labelled and label and len(label[1].split()) <= 6:
            voice, words = label[1], words[label.end() :]
        named.append((speaker := storable(voice) or speaker, time, words))
    return named


def _joined(cues: list[tuple[str, str]]) -> list[Block]:
    blocks: list[Block] = []
    for time, words in cues:
        length = len(blocks[-1].text.split()) if blocks else 0
        if blocks and length < _WORDS * (1 if ends_sentence(blocks[-1].text) else 2):
            blocks[-1].text += f" {words}"
        else:
            blocks.append(Block("paragraph", words, attributes={"time": time}))
    return blocks
