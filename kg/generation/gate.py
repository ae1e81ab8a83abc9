"""Write from sources with Claude, and let nothing through that they do not support.

Each sentence must cite sources that exist, state no fact that they lack, be entailed by them, and pass a separate
review. One that fails gets one repair, and is then replaced by its source's own words.
"""

import re
import statistics
from collections.abc import Mapping
from dataclasses import dataclass, field

from kg.concepts.assembly import QUALIFIES
from kg.concepts.claims import LEAST_SUPPORT, Verdict, check_claim, nearest_sentence
from kg.models.claude import Client, Request, Strict
from kg.text.sentences import LIST_LABEL, sentences
from kg.text.terms import terms

_MARKS = re.compile(r" ?\[\d+(?:, ?\d+)*\]")
_WRITE = (
    "{task} Use the numbered sources and nothing else. Write plain sentences that each stand alone and make one claim. "
    "Keep every condition, limit and 'may' that the source has, and copy amounts, dates, boxes and form names exactly. "
    "Give each sentence the numbers of the sources that state it. If the sources do not cover the matter, "
    "write no sentences."
)
_REVIEW = (
    "Check each numbered claim against the sources, strictly. Report whether it is supported; "
    "the source that supports it, "
    "or 0; whether it is accurate, with no change of amount, condition, party or certainty; and anything that it adds. "
    "A sentence that a source disowns, or only tells you to say, is not supported. "
    "Then list what the sources say that is missing and would change a reader's understanding."
)
_REPAIR = (
    "Each numbered claim failed a check against the sources. Rewrite each so that the sources state all of it, "
    "in one sentence."
)


class Sentence(Strict):
    text: str
    sources: list[int]


class Draft(Strict):
    sentences: list[Sentence]


class Finding(Strict):
    claim: int
    supported: bool
    source: int
    accurate: bool
    additions: str


class Review(Strict):
    findings: list[Finding]
    omissions: list[str]


class Repair(Strict):
    claim: int
    text: str
    sources: list[int]


class Repairs(Strict):
    repairs: list[Repair]


@dataclass(frozen=True, slots=True)
class Prompt:
    """What to write, about what, from which texts. Each source's first line says where it is from."""

    task: str
    subject: str
    sources: list[str]
    chunk_ids: tuple[str, ...] = ()

    def request[Reply: Strict](
        self, instructions: str, data: Mapping[str, object], reply: type[Reply], expected_tokens: int
    ) -> Request[Reply]:
        return Request(instructions, data, reply, expected_tokens, sources=self.chunk_ids)

    @property
    def numbered(self) -> dict[int, str]:
        return dict(enumerate(self.sources, 1))


@dataclass(slots=True)
class Claim:
    written: str
    text: str
    sources: list[int]
    # "passed", "repaired", "replaced" by its source's words, or "dropped" for want of a source.
    outcome: str = ""
    score: float = 0.0
    problems: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Written:
    claims: list[Claim]
    omissions: list[str] = field(default_factory=list)

    @property
    def kept(self) -> list[Claim]:
        return list({claim.text: claim for claim in self.claims if claim.outcome != "dropped"}.values())

    @property
    def score(self) -> float:
        return round(statistics.mean(claim.score for claim in self.kept), 4) if self.kept else 0.0

    @property
    def passes(self) -> bool:
        """Text that is all replacements is no longer an answer to what was asked."""
        return self.score > LEAST_SUPPORT and any(claim.outcome in ("passed", "repaired") for claim in self.claims)

    def cited(self) -> tuple[str, list[int]]:
        """The text with its citations numbered from 1, and the prompt's source for each number, from 0."""
        used = list(dict.fromkeys(number for claim in self.kept for number in claim.sources))
        marked = (f"{claim.text} {''.join(f'[{used.index(n) + 1}]' for n in claim.sources)}" for claim in self.kept)
        return " ".join(marked), [number - 1 for number in used]


def drafting(prompt: Prompt) -> Request[Draft]:
    return prompt.request(
        _WRITE.format(task=prompt.task), {"subject": prompt.subject, "sources": prompt.numbered}, Draft, 500
    )


def write(client: Client, prompts: list[Prompt]) -> list[Written | None]:
    """None where a request failed. Each step is taken for all prompts at once, so that it can be a batch."""
    drafts = client.run([drafting(prompt) for prompt in prompts])
    texts = [
        Written([claim for sentence in draft.sentences for claim in _claims(sentence)]) if draft else None
        for draft in drafts
    ]
    work = [(prompt, text) for prompt, text in zip(prompts, texts, strict=True) if text]
    _check(client, work, "passed")
    failing = [(prompt, text) for prompt, text in work if _open(text)]
    requests = [
        prompt.request(_REPAIR, {"sources": prompt.numbered, "claims": _listed(text, problems=True)}, Repairs, 300)
        for prompt, text in failing
    ]
    for (_, text), reply in zip(failing, client.run(requests), strict=True):
        claims = _open(text)
        for repair in reply.repairs if reply else []:
            parts = _claims(Sentence(text=repair.text, sources=repair.sources))
            if repair.claim in claims and len(parts) == 1:
                claims[repair.claim].text, claims[repair.claim].sources = parts[0].text, parts[0].sources
    _check(client, failing, "repaired")
    for prompt, text in failing:
        for claim in _open(text).values():
            _replace(claim, prompt)
    return texts


def _claims(sentence: Sentence) -> list[Claim]:
    """A model may run sentences together, or put its citations in the text."""
    plain = " ".join(_MARKS.sub("", sentence.text).split())
    return [Claim(text, text, list(dict.fromkeys(sentence.sources))) for text in sentences(plain)]


def _open(text: Written) -> dict[int, Claim]:
    return {number: claim for number, claim in enumerate(text.claims, 1) if not claim.outcome}


def _listed(text: Written, *, problems: bool = False) -> list[dict[str, object]]:
    return [
        {"claim": number, "text": claim.text, "cites": claim.sources}
        | ({"problem": claim.problems[-1]} if problems else {})
        for number, claim in _open(text).items()
    ]


def _check(client: Client, work: list[tuple[Prompt, Written]], outcome: str) -> None:
    verdicts = {id(claim): _local_verdict(claim, prompt) for prompt, text in work for claim in _open(text).values()}
    doubtful = [(prompt, text) for prompt, text in work if _open(text)]
    listed = ((prompt, {"sources": prompt.numbered, "claims": _listed(text)}) for prompt, text in doubtful)
    reviews = client.run([prompt.request(_REVIEW, data, Review, 400) for prompt, data in listed])
    for (_, text), review in zip(doubtful, reviews, strict=True):
        text.omissions = text.omissions or (review.omissions if review else [])
        findings = {finding.claim: finding for finding in review.findings} if review else {}
        for number, claim in _open(text).items():
            verdict = verdicts[id(claim)]
            finding = findings.get(number)
            problem = _objection(finding) if verdict.supported else verdict.reason
            if verdict.score == 1:
                # A source's own sentence needs no review, but what stands around it may disown it.
                claim.outcome, claim.score = "dropped" if finding and problem else outcome, 1.0
                claim.problems += [problem] if finding and problem else []
            elif problem:
                claim.problems.append(f"after the repair, {problem}" if claim.problems else problem)
            else:
                claim.outcome, claim.score = outcome, verdict.score


def _local_verdict(claim: Claim, prompt: Prompt) -> Verdict:
    if not claim.sources or not all(number in prompt.numbered for number in claim.sources):
        return Verdict(False, 0.0, "it cites no source, or one that does not exist")
    return check_claim(claim.text, [prompt.numbered[number] for number in claim.sources])


def _objection(finding: Finding | None) -> str:
    if finding is None:
        return "the review did not cover it"
    if finding.additions.strip(" .").lower() not in ("", "none", "nothing"):
        return f"the review found an addition: {finding.additions}"
    return "" if finding.supported and finding.accurate else "the review found it unsupported or inaccurate"


def _replace(claim: Claim, prompt: Prompt) -> None:
    """Put in the nearest sentence of a cited source, with its list or its lead-in, and what qualifies it."""
    cited = [number for number in claim.sources if number in prompt.numbered]
    said = [
        (number, sentence) for number in cited for sentence in sentences(prompt.numbered[number].partition("\n")[2])
    ]
    at = nearest_sentence(claim.text, [sentence for _, sentence in said]) if said else 0
    if not said or len(set(terms(claim.text)) & set(terms(said[at][1]))) < 2:
        claim.outcome = "dropped"
        return
    own = [sentence for number, sentence in said if number == said[at][0]]
    start = end = own.index(said[at][1])
    while start > 0 and (LIST_LABEL.match(own[start]) or QUALIFIES.match(own[start]) or _follows_item(own, start)):
        start -= 1
    while end + 1 < len(own) and (LIST_LABEL.match(own[end + 1]) or QUALIFIES.match(own[end + 1])):
        end += 1
    claim.text, claim.sources = _MARKS.sub("", " ".join(own[start : end + 1])), [said[at][0]]
    claim.outcome, claim.score = "replaced", 1.0


def _follows_item(said: list[str], at: int) -> bool:
    return any(LIST_LABEL.match(sentence) for sentence in said[max(0, at - 3) : at])
