"""Claude's jobs on a whole library: plan them, show the cost, run them, and store what passes."""

import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any

from kg.concepts import gate
from kg.concepts.build import with_vectors
from kg.concepts.contexts import context_requests, placed
from kg.concepts.references import Doubt, doubts
from kg.concepts.writing import Answer, Commission, answer, answer_brief, concept_commissions, summary_commissions
from kg.errors import LlmError, QueryError
from kg.graph.model import document_of
from kg.ingest.store import Store
from kg.ingest.vectors import embed_chunks
from kg.models.claude import Client, Request
from kg.models.claude_settings import Claude, Usage
from kg.retrieval.index import Index
from kg.schema import Edge, Results

JOBS = ("references", "contexts", "concepts", "summaries")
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


@dataclass(slots=True)
class Enrichment:
    estimate: Estimate
    # The share of all references that the rules were unsure of or could not resolve.
    unsure_share: float
    outcomes: dict[str, int] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)


def estimate(client: Client, plain: list[Request[Any]], briefs: list[gate.Brief], items: dict[str, int]) -> Estimate:
    (asked, cost), (drafts, draft_cost) = client.estimate(plain), client.estimate(map(gate.drafting, briefs))
    return Estimate(items, asked + _GATE_FACTOR * drafts, cost + _GATE_FACTOR * draft_cost)


def require_within_cap(planned: Estimate, claude: Claude) -> None:
    if planned.dollars > claude.max_cost:
        raise LlmError(
            f"This would cost about ${planned.dollars:.4f} and the cap is ${claude.max_cost:g}; "
            f"raise --max-cost, or choose fewer jobs."
        )


def enrich(
    store: Store,
    claude: Claude,
    jobs: Collection[str],
    min_confidence: float,
    dry_run: bool,
    announce: Callable[[Estimate], None],
) -> Enrichment:
    if unknown := set(jobs) - set(JOBS):
        raise QueryError(f"There is no job {min(unknown)!r}; use any of: {', '.join(JOBS)}.")

    def plan(index: Index) -> Any:
        return (
            doubts(index, min_confidence) if "references" in jobs else ([], 0),
            list(context_requests(index)) if "contexts" in jobs else [],
            list(concept_commissions(index)) if "concepts" in jobs else [],
            list(summary_commissions(index)) if "summaries" in jobs else [],
        )

    (unsure, references), contexts, concepts, summaries = store.read(plan)
    client = Client(claude, store.connection)
    sizes = len(unsure), sum(len(chunks) for chunks, _ in contexts), len(concepts), len(summaries)
    plain = [*(doubt.request for doubt in unsure), *(request for _, request in contexts)]
    items = {job: size for job, size in zip(JOBS, sizes, strict=True) if job in jobs}
    planned = estimate(client, plain, [commission.brief for commission in concepts + summaries], items)
    result = Enrichment(planned, round(len(unsure) / max(1, references), 4), usage=client.usage)
    announce(planned)
    if not dry_run:
        require_within_cap(planned, claude)
        outcomes: Counter[str] = Counter()
        _classify(store, client, unsure, outcomes)
        _place(store, client, contexts, outcomes)
        _write(store, client, concepts + summaries, outcomes)
        result.outcomes = dict(+outcomes)
    return result


def ask(store: Store, hits: Results, claude: Claude, dry_run: bool, announce: Callable[[Estimate], None]) -> Answer:
    client, briefs = Client(claude, store.connection), [answer_brief(hits)] if hits else []
    planned = estimate(client, [], briefs, {"question": len(briefs)})
    announce(planned)
    if dry_run:
        return Answer(hits.query, False, "Nothing was sent.", [], hits)
    require_within_cap(planned, claude)
    return answer(hits, next(iter(gate.write(client, briefs)), None), client.usage)


def _classify(store: Store, client: Client, unsure: list[Doubt], outcomes: Counter[str]) -> None:
    changes: dict[str, tuple[list[Edge], list[tuple[str, Edge]]]] = defaultdict(lambda: ([], []))
    for doubt, choice in zip(unsure, client.run([doubt.request for doubt in unsure]), strict=True):
        edge = doubt.edge(choice) if choice else None
        if choice and (edge or choice.target == 0):
            dropped, added = changes[document_of(doubt.passage.chunk_id)]
            dropped += [doubt.guess] if doubt.guess else []
            added += [(doubt.key_for(edge), edge)] if edge else []
        if choice:
            outcomes[
                "references classified"
                if edge
                else "references rejected"
                if choice.target == 0
                else "choices not verified"
            ] += 1
    if any(dropped or added for dropped, added in changes.values()):
        with store.writing():
            store.connection.update_record(epoch=uuid.uuid4().hex)
            for owner, (dropped, added) in changes.items():
                store.documents.replace_edges(
                    owner, dropped, list({edge.edge_id: (key, edge) for key, edge in added}.values())
                )


def _place(store: Store, client: Client, contexts: list[Any], outcomes: Counter[str]) -> None:
    replies = client.run([request for _, request in contexts])
    found = [
        pair for (chunks, _), reply in zip(contexts, replies, strict=True) if reply for pair in placed(chunks, reply)
    ]
    chunks = [
        replace(c, attributes=c.attributes | {"generated_context": said})
        for c, said in found
        if c.attributes.get("generated_context") != said
    ]
    if not chunks:
        return
    with store.writing() as record:
        vectors, _ = embed_chunks(chunks, store.embedder(record))
        rows = [
            {"chunk_id": chunk.chunk_id, "generated_context": chunk.attributes["generated_context"]}
            | dict(zip(("_text_key", "_vectors"), vectors[chunk.chunk_id], strict=True))
            for chunk in chunks
        ]
        store.connection.update_record(epoch=uuid.uuid4().hex)
        store.documents.update_chunks(rows)
    outcomes["contexts written"] += len(chunks)


def _write(store: Store, client: Client, commissions: list[Commission], outcomes: Counter[str]) -> None:
    made = []
    for commission, written in zip(
        commissions, gate.write(client, [commission.brief for commission in commissions]), strict=True
    ):
        if written is not None:
            kind = "summaries" if commission.chunk.role == "summary" else "concepts"
            chunk = commission.outcome(written, client.settings.model)
            is_written = chunk and chunk.attributes["written_by"] != "assembly"
            outcomes[f"{kind} {'written' if is_written else 'refused by the gate'}"] += 1
            outcomes.update(f"sentences {claim.outcome}" for claim in written.claims)
            made += [chunk] if chunk else []

    def still_current(index: Index) -> Any:
        """The library may have changed while Claude was writing."""
        topics = dict(index.snapshot.select("SELECT id, topic FROM generated"))
        held = {chunk.chunk_id: (index.chunk(chunk.chunk_id) or chunk).attributes["basis"] for chunk in made}
        current = [
            c for c in made if all(map(index.chunk, c.source_chunk_ids)) and held[c.chunk_id] == c.attributes["basis"]
        ]
        return with_vectors(
            index,
            store.embedder(record),
            [(topics.get(c.chunk_id, ""), c) for c in current if c.role or c.chunk_id in topics],
        )

    if made:
        with store.writing() as record:
            store.documents.replace_generated([], store.read_as_held(still_current))
