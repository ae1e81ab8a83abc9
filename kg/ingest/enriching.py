"""Claude's jobs on a whole library: plan them, show the cost, run them, and store what passes."""

import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from kg.concepts import gate
from kg.concepts.build import with_vectors
from kg.concepts.contexts import context_requests, placed
from kg.concepts.questions import question_requests, questions_in
from kg.concepts.references import Doubt, doubts
from kg.concepts.writing import Answer, Commission, answer, answer_brief, concept_commissions, summary_commissions
from kg.errors import LlmError, QueryError
from kg.graph.model import document_of
from kg.graph.store import records
from kg.ingest.replies import SavedReplies
from kg.ingest.store import Store
from kg.ingest.vectors import code_embedder, code_vectors, embed_chunks
from kg.models.claude import Client, Request
from kg.models.claude_settings import Claude, Usage
from kg.retrieval.index import Index
from kg.retrieval.passages import passages
from kg.schema import CODE, Chunk, Edge, Results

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
            _code_without_questions(index) if "questions" in jobs else {},
        )

    (unsure, references), contexts, concepts, summaries, code = store.read(plan)
    questions = question_requests({name: passages(chunk)[0] for name, chunk in code.items()})
    client = Client(claude, SavedReplies(store))
    sizes = len(unsure), sum(len(chunks) for chunks, _ in contexts), len(concepts), len(summaries), len(code)
    plain = [*(doubt.request for doubt in unsure), *(request for _, request in contexts + questions)]
    items = {job: size for job, size in zip(JOBS, sizes, strict=True) if job in jobs and (size or job != "questions")}
    planned = estimate(client, plain, [commission.brief for commission in concepts + summaries], items)
    result = Enrichment(planned, round(len(unsure) / max(1, references), 4), usage=client.usage)
    announce(planned)
    if not dry_run:
        require_within_cap(planned, claude)
        outcomes: Counter[str] = Counter()
        _classify(store, client, unsure, outcomes)
        _place(store, client, contexts, outcomes)
        _question(store, client, code, questions, outcomes)
        _write(store, client, concepts + summaries, outcomes)
        result.outcomes = dict(+outcomes)
    return result


def ask(store: Store, hits: Results, claude: Claude, dry_run: bool, announce: Callable[[Estimate], None]) -> Answer:
    client, briefs = Client(claude, SavedReplies(store)), [answer_brief(hits)] if hits else []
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
    outcomes["contexts written"] += _annotate(store, "generated_context", found)


def _code_without_questions(index: Index) -> dict[str, Chunk]:
    code = index.snapshot.chunks(
        "document > 0 AND json_extract(json, '$.doc_type') = ? ORDER BY document, position", CODE
    )
    return {c.chunk_id: c for c in code if passages(c) and "generated_questions" not in c.attributes}


def _question(
    store: Store, client: Client, code: dict[str, Chunk], requests: list[Any], outcomes: Counter[str]
) -> None:
    replies = zip(requests, client.run([request for _, request in requests]), strict=True)
    found = [(code[name], asked) for (names, _), reply in replies for name, asked in questions_in(names, reply).items()]
    outcomes["chunks given questions"] += _annotate(store, "generated_questions", found)


def _annotate(store: Store, key: str, found: list[tuple[Chunk, Any]]) -> int:
    """Give chunks something that is indexed with them, and return how many changed."""
    if not any(chunk.attributes.get(key) != value for chunk, value in found):
        return 0
    with store.writing() as record:
        # An earlier job may have added to a chunk since it was read.
        nodes = store.documents.nodes([chunk.chunk_id for chunk, _ in found])
        values = {chunk.chunk_id: value for chunk, value in found}
        chunks = [records.chunk_from(n | {key: v}) for n in nodes if n.get(key) != (v := values[n["chunk_id"]])]
        vectors, _ = embed_chunks(chunks, store.embedder(record))
        of_code = code_vectors(chunks, code_embedder(store, record), store.documents)
        rows = [
            {"chunk_id": name, key: values[name], "_text_key": text_key, "_vectors": text}
            | ({"_code_vectors": of_code[name][1]} if name in of_code else {})
            for name, (text_key, text) in vectors.items()
        ]
        store.connection.update_record(epoch=uuid.uuid4().hex)
        store.documents.update_chunks(rows)
    return len(rows)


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
