"""Claude's jobs on a whole library. Each is planned from the library as it stands, and stores what passes."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from kg.concepts.build import with_vectors
from kg.family import family_of
from kg.generation import gate
from kg.generation.contexts import context_requests, placed
from kg.generation.questions import question_requests, questions_in
from kg.generation.references import UncertainReference
from kg.generation.writing import WritingTask
from kg.models.claude import Client, Request
from kg.models.embedder import Embedder
from kg.schema import Chunk, Edge, document_of
from kg.store.generated import Generated
from kg.store.index import Index
from kg.store.passages import passages
from kg.store.properties import chunk_from
from kg.store.store import Store
from kg.store.vectors import code_embedder, code_vectors, embed_chunks


@dataclass(frozen=True, slots=True)
class Job:
    # How many references, chunks or concepts it is for.
    size: int
    # Sends what it planned, stores the results, and counts them by outcome.
    run: Callable[[Store, Client], Counter[str]]
    requests: list[Request[Any]] = field(default_factory=list)
    # What it sends through the gate.
    prompts: list[gate.Prompt] = field(default_factory=list)


def references_job(unsure: list[UncertainReference]) -> Job:
    def run(store: Store, client: Client) -> Counter[str]:
        outcomes: Counter[str] = Counter()
        # By the document that states them.
        dropped: dict[str, list[Edge]] = defaultdict(list)
        added: dict[str, dict[str, tuple[str, Edge]]] = defaultdict(dict)
        for uncertain, choice in zip(unsure, client.run(requests), strict=True):
            owner, edge = document_of(uncertain.passage.chunk_id), uncertain.edge(choice) if choice else None
            if edge:
                added[owner][edge.edge_id] = uncertain.key_for(edge), edge
                outcomes["references classified"] += 1
            elif choice:
                outcomes["choices not verified" if choice.target else "references rejected"] += 1
            if uncertain.guess and (edge or (choice and not choice.target)):
                dropped[owner].append(uncertain.guess)
        if owners := sorted(dropped.keys() | added.keys()):
            with store.writing() as (_, graph):
                for owner in owners:
                    graph.replace_edges(owner, dropped[owner], list(added[owner].values()))
        return outcomes

    requests = [uncertain.request for uncertain in unsure]
    return Job(len(unsure), run, requests)


def contexts_job(index: Index) -> Job:
    def run(store: Store, client: Client) -> Counter[str]:
        replies = zip(planned, client.run(requests), strict=True)
        found = [pair for (chunks, _), reply in replies if reply for pair in placed(chunks, reply)]
        return Counter({"contexts written": _annotate(store, "generated_context", found)})

    planned = list(context_requests(index))
    requests = [request for _, request in planned]
    return Job(sum(len(chunks) for chunks, _ in planned), run, requests)


def questions_job(index: Index) -> Job:
    """Only source code is given questions."""

    def run(store: Store, client: Client) -> Counter[str]:
        replies = zip(planned, client.run(requests), strict=True)
        found = [
            (code[name], asked) for (names, _), reply in replies for name, asked in questions_in(names, reply).items()
        ]
        return Counter({"chunks given questions": _annotate(store, "generated_questions", found)})

    chunks = (c for entry in index.entries.values() if family_of(entry.root).is_code for c in index.chunks_of(entry))
    code = {c.chunk_id: c for c in chunks if passages(c) and "generated_questions" not in c.attributes}
    planned = question_requests({name: passages(chunk)[0] for name, chunk in code.items()})
    requests = [request for _, request in planned]
    return Job(len(code), run, requests)


def writing_job(kind: str, planned: list[WritingTask]) -> Job:
    """`kind` is "concepts" or "summaries"."""

    def run(store: Store, client: Client) -> Counter[str]:
        made, outcomes = [], Counter[str]()
        for task, written in zip(planned, gate.write(client, prompts), strict=True):
            if written is not None:
                chunk = task.outcome(written, client.settings.model)
                is_written = chunk and chunk.attributes["written_by"] != "assembly"
                outcomes[f"{kind} {'written' if is_written else 'refused by the gate'}"] += 1
                outcomes.update(f"sentences {claim.outcome}" for claim in written.claims)
                made += [chunk] if chunk else []
        if made:
            with store.writing() as (record, graph):
                graph.replace_generated(
                    [], store.read_as_held(lambda index: _still_current(index, store.embedder(record), made))
                )
        return outcomes

    prompts = [task.prompt for task in planned]
    return Job(len(planned), run, prompts=prompts)


def _still_current(index: Index, embedder: Embedder, made: list[Chunk]) -> list[Generated]:
    """The library may have changed while Claude was writing."""
    topics = index.snapshot.topics_of_concepts()
    current = [
        (topics.get(c.chunk_id, ""), c)
        for c in made
        if all(map(index.chunk, c.source_chunk_ids)) and (c.role or c.chunk_id in topics)
        if (index.chunk(c.chunk_id) or c).attributes["basis"] == c.attributes["basis"]
    ]
    return with_vectors(index, embedder, current)


def _annotate(store: Store, key: str, found: list[tuple[Chunk, Any]]) -> int:
    """Give chunks something that is indexed with them, and return how many changed."""
    if not any(chunk.attributes.get(key) != value for chunk, value in found):
        return 0
    with store.writing() as write:
        # An earlier job may have added to a chunk since it was read.
        values = {chunk.chunk_id: value for chunk, value in found}
        nodes = write.graph.nodes(list(values))
        chunks = [chunk_from(n | {key: v}) for n in nodes if n.get(key) != (v := values[n["chunk_id"]])]
        vectors, _ = embed_chunks(chunks, store.embedder(write.record))
        of_code = code_vectors(chunks, code_embedder(store, write), write.graph)
        write.graph.update_chunks({name: {key: values[name]} for name in vectors}, vectors, of_code)
    return len(vectors)
