"""Run Claude's jobs or answer a question, once the cost has been shown and is within the cap."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from kg.errors import LlmError, QueryError
from kg.generation import gate
from kg.generation.jobs import Job, contexts_job, questions_job, references_job, writing_job
from kg.generation.references import uncertain_references
from kg.generation.rewording import Wordings, rewording_request
from kg.generation.writing import Answer, answer, answer_prompt, concept_tasks, summary_tasks
from kg.models.claude import Client, Request
from kg.models.claude_settings import Claude, Usage
from kg.schema import Results
from kg.store.index import Index
from kg.store.replies import SavedReplies
from kg.store.store import Store

JOBS = ("references", "contexts", "concepts", "summaries", "questions")
# Written text is also reviewed, and some of it repaired and reviewed again.
_GATE_FACTOR = 3


@dataclass(frozen=True, slots=True)
class Estimate:
    items: dict[str, int]
    requests: int
    dollars: float

    def __str__(self) -> str:
        items = ", ".join(f"{count:,} {name}" for name, count in self.items.items())
        return f"Estimate for {items}: about {self.requests:,} requests and ${self.dollars:.4f}."


# Is given the estimate before anything is sent.
Announce = Callable[[Estimate], None]


@dataclass(slots=True)
class Enrichment:
    estimate: Estimate
    # The share of all references that the rules were unsure of or could not resolve.
    unsure_share: float
    outcomes: dict[str, int] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)


def estimate(client: Client, plain: list[Request[Any]], prompts: list[gate.Prompt], items: dict[str, int]) -> Estimate:
    (asked, cost), (drafts, draft_cost) = client.estimate(plain), client.estimate(map(gate.drafting, prompts))
    return Estimate(items, asked + _GATE_FACTOR * drafts, cost + _GATE_FACTOR * draft_cost)


def require_within_cap(planned: Estimate, claude: Claude) -> None:
    if planned.dollars > claude.max_cost:
        raise LlmError(
            f"This would cost about ${planned.dollars:.4f} and the cap is ${claude.max_cost:g}; "
            f"raise --max-cost, or choose fewer jobs."
        )


def enrich(
    store: Store, claude: Claude, names: Collection[str], min_confidence: float, dry_run: bool, announce: Announce
) -> Enrichment:
    if unknown := set(names) - set(JOBS):
        raise QueryError(f"There is no job {min(unknown)!r}; use any of: {', '.join(JOBS)}.")
    unsure, total = (
        store.read(lambda index: uncertain_references(index, min_confidence)) if "references" in names else ([], 0)
    )
    planners: dict[str, Callable[[Index], Job]] = {
        "references": lambda _: references_job(unsure),
        "contexts": contexts_job,
        "concepts": lambda index: writing_job("concepts", list(concept_tasks(index))),
        "summaries": lambda index: writing_job("summaries", list(summary_tasks(index))),
        "questions": questions_job,
    }
    jobs = store.read(lambda index: {name: plan(index) for name, plan in planners.items() if name in names})
    client = Client(claude, SavedReplies(store))
    requests = [request for job in jobs.values() for request in job.requests]
    prompts = [prompt for job in jobs.values() for prompt in job.prompts]
    planned = estimate(
        client, requests, prompts, {name: job.size for name, job in jobs.items() if job.size or name != "questions"}
    )
    result = Enrichment(planned, round(len(unsure) / max(1, total), 4), usage=client.usage)
    announce(planned)
    if not dry_run:
        require_within_cap(planned, claude)
        result.outcomes = dict(sum((job.run(store, client) for job in jobs.values()), Counter()))
    return result


def ask(
    store: Store, question: str, search: Callable[[list[str]], Results], claude: Claude, rewrite: bool, dry_run: bool,
    announce: Announce,
) -> Answer:  # fmt: skip
    """`search` is given the wordings that the model wrote. Nothing is sent before the estimate is shown."""
    client, wordings, hits = Client(claude, SavedReplies(store)), Wordings(), search([])
    rewording = [store.read(lambda index: rewording_request(index, question))] if rewrite and hits else []

    def reworded() -> Results:
        wordings.add_from(client, rewording.pop())
        results = search(wordings.texts)
        results.notes += wordings.notes
        return results

    if rewording and not client.estimate(rewording)[0]:
        # It is saved, so the estimate can be for the very hits that will be sent.
        hits = reworded()
    planned = estimate(client, rewording, [answer_prompt(hits)] if hits else [], {"question": int(bool(hits))})
    announce(planned)
    if dry_run:
        return Answer(question, False, "Nothing was sent.", [], hits)
    require_within_cap(planned, claude)
    hits = reworded() if rewording else hits
    return answer(hits, next(iter(gate.write(client, [answer_prompt(hits)] if hits else [])), None), client.usage)
