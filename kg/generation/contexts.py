"""A sentence from Claude that places each chunk in its document. It is indexed, and never shown as source text."""

import itertools
from collections.abc import Iterator

from kg.family import family_of
from kg.models.claude import Request, Strict
from kg.schema import Chunk
from kg.store.index import Index

_PART_WORDS = 6000
_CHUNKS_A_REQUEST = 12
_MOST_WORDS = 45
_ASK = (
    "For each listed chunk of the document, write one short sentence that would help a search find it: {focus}. "
    "Add no facts."
)


class Placed(Strict):
    chunk: int
    context: str


class Contexts(Strict):
    contexts: list[Placed]


def context_requests(index: Index) -> Iterator[tuple[list[Chunk], Request[Contexts]]]:
    """The document goes in a prefix that its requests share. A long one goes by parts, each with the chunks in it."""
    for entry in index.entries.values():
        root = entry.root
        task = _ASK.format(focus=family_of(root).context_focus)
        chunks = [c for c in index.chunks_of(entry) if c.role != "contents" and c.level != "reference"]
        totals = itertools.accumulate(len(chunk.text.split()) for chunk in chunks)
        for _, group in itertools.groupby(zip(totals, chunks, strict=True), key=lambda pair: pair[0] // _PART_WORDS):
            part = [chunk for _, chunk in group]
            texts = {chunk.position: chunk.text for chunk in part}
            prefix = {"document": root.title, "under": part[0].breadcrumb[1:], "chunks": texts}
            quoted = tuple(chunk.chunk_id for chunk in part)
            for wanted in itertools.batched([chunk for chunk in part if index.rows_of(chunk)], _CHUNKS_A_REQUEST):
                if not all("generated_context" in chunk.attributes for chunk in wanted):
                    data = {"write_for_chunks": [chunk.position for chunk in wanted]}
                    yield list(wanted), Request(task, data, Contexts, 45 * len(wanted), prefix, quoted)


def placed(chunks: list[Chunk], reply: Contexts) -> Iterator[tuple[Chunk, str]]:
    said = {item.chunk: " ".join(item.context.split()[:_MOST_WORDS]) for item in reply.contexts}
    return ((chunk, said[chunk.position]) for chunk in chunks if said.get(chunk.position))
