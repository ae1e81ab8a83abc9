"""Check one claim against its sources, on this machine: its facts must stand there, and a model must agree."""

import calendar
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kg.models import ENTAILMENT_MODEL
from kg.models.cross_encoder import load_cross_encoder
from kg.text.fields import FIELD_LIST, expand_range, field_ranges
from kg.text.plain import match_key, normalize
from kg.text.sentences import LIST_LABEL, sentences
from kg.text.terms import terms

LEAST_SUPPORT = 0.95
_PREMISE_WORDS = 260
_NUMBER_WORDS = dict(
    zip(
        """two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
        eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety""".split(),
        [*range(2, 21), *range(30, 100, 10)],
        strict=True,
    )
)
_DUTY = re.compile(r"\b(?:must|shall|(?<!not )required|mandatory|obliged|ha(?:ve|s) to)\b")
_CHOICE = re.compile(r"\b(?:may|might|can|could|optional|choose|elect|not required)\b(?! ?not|'t)")
_SWEEPING = re.compile(
    r"\b(?:always|never|whenever|whatever|anyone|everyone|every|regardless|no matter|in (?:all|any) cases?)\b"
)
_CONDITION = re.compile(r"(?<!even )(?<!as )\b(?:if|unless|provided that|as long as) (?!any\b)[^,;.]+")
_HEDGE = re.compile(r"\b(?:if|unless|except|only|when|generally|usually|most|some|certain|may|can)\b")
# What a form or a schedule goes by: "1099-DIV", "W-2", "K-1", "D".
_NAME = r"(?:\d|[A-Z]{1,3}\b)\w*(?:-\w+)*"
_MONTHS = "|".join(name for name in calendar.month_name if name)


@dataclass(frozen=True, slots=True)
class Verdict:
    supported: bool
    # How likely the sources entail the claim: 1 if it is their own sentence, 0 if it states a fact that they do not.
    score: float
    reason: str


def check_claim(claim: str, passages: str | Sequence[str]) -> Verdict:
    """Whether the passages support the claim. It needs no key; the first use downloads an entailment model."""
    texts = [passages] if isinstance(passages, str) else list(passages)
    said = [sentence for text in texts for sentence in sentences(text)]
    if not match_key(claim) or not said:
        return Verdict(False, 0.0, "there is no claim, or no source")
    if is_word_for_word(claim, said):
        return Verdict(True, 1.0, "it is the source's own words")
    if absent := sorted(facts(claim) - facts(" ".join(texts), generous=True)):
        return Verdict(False, 0.0, f"the source does not state {', '.join(absent)}")
    if overstated := _overstatement(normalize(claim), said):
        return Verdict(False, 0.0, overstated)
    model = load_cross_encoder(ENTAILMENT_MODEL)
    odds = np.exp(model.logits([(_premise(claim, said), claim)])[0])
    score = float(odds[model.export.labels.index("entailment")] / odds.sum())
    reason = "the source entails it" if score > LEAST_SUPPORT else "the entailment model does not find it in the source"
    return Verdict(score > LEAST_SUPPORT, round(score, 4), reason)


def is_word_for_word(claim: str, said: list[str]) -> bool:
    """Only a whole sentence counts. A part of one, or a list item without its lead-in, can mean the opposite."""
    return any(normalize(claim) == normalize(sentence) and not LIST_LABEL.match(sentence) for sentence in said)


def facts(text: str, *, generous: bool = False) -> set[str]:
    """The amounts, dates, fields and form names in a text. A `generous` reading also takes in what ranges imply."""
    found = {f"{kind} {name}" for kind, name in re.findall(rf"(Form|Schedule)s? ({_NAME})", text)}
    found |= {f"{month} {day}".strip() for month, day in re.findall(rf"(?<!^)\b({_MONTHS})\b(?: (\d\d?)\b)?", text)}
    plain = normalize(text)
    for kind, numbers in re.findall(rf"\b(box|line)(?:e?s)? ({FIELD_LIST})", plain):
        ranges = field_ranges(numbers)
        found |= {f"{kind} {number}" for ends in ranges for number in (expand_range(*ends) if generous else ends)}
    if not generous:
        plain = re.sub(rf"\b(?:box|line)(?:e?s)? {FIELD_LIST}", "", plain)
    found |= {re.sub(r",|\.0+$", "", number) for number in re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", plain)}
    # "Two" may only count the items that a source lists.
    unit = "" if generous else r"[ -](?:\w+ )?(?:day|month|year|percent|dollar)"
    found |= {str(value) for word, value in _NUMBER_WORDS.items() if re.search(rf"\b{word}\b{unit}", plain)}
    if generous:
        found |= {f"Form {number}" for number in re.findall(rf"\b{_NAME}", text)} | set(re.findall(_MONTHS, text))
    return found


def _overstatement(claim: str, said: list[str]) -> str:
    """Entailment models let a choice pass for a duty, and a rule with a condition for one without."""
    nearest, whole = normalize(said[nearest_sentence(claim, said)]), normalize(" ".join(said))
    if _DUTY.search(claim) and _CHOICE.search(nearest) and not _DUTY.search(nearest) and not _CHOICE.search(claim):
        return "the source allows this, and does not require it"
    sweeping = next((words for words in _SWEEPING.findall(claim) if words not in whole), "")
    if sweeping and _HEDGE.search(nearest):
        return f'the source does not say "{sweeping}"'
    condition, stated = _CONDITION.search(nearest), set(terms(claim))
    if condition and not _HEDGE.search(claim):
        rule = set(terms(nearest.replace(condition[0], " ")))
        if not stated & (set(terms(condition[0])) - rule) and len(stated & rule) > 0.6 * len(stated):
            return f'it leaves out the condition "{condition[0]}"'
    return ""


def nearest_sentence(claim: str, said: list[str]) -> int:
    wanted = set(terms(claim))
    return max(
        range(len(said)), key=lambda at: len(wanted & set(terms(said[at]))) / (len(said[at].split()) + 20) ** 0.5
    )


def _premise(claim: str, said: list[str]) -> str:
    """As much as the model can read: the sentences most like the claim, with those around them, in order."""
    wanted = set(terms(claim))
    overlap = [len(wanted & set(terms(sentence))) for sentence in said]
    kept: list[int] = []
    words = 0
    for at in sorted(range(len(said)), key=lambda at: -(overlap[at] + 0.5 * max(overlap[max(0, at - 1) : at + 2]))):
        words += len(said[at].split())
        if words <= _PREMISE_WORDS or not kept:
            kept.append(at)
    return " ".join(said[at] for at in sorted(kept))
