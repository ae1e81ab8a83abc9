"""Cut an outline into a document's chunks, name them, and count what was lost on the way."""

import hashlib
from dataclasses import dataclass, field

from kg.extraction.blocks import Outline
from kg.extraction.chunker import Chunker, Chunking, Count
from kg.extraction.coverage import losses
from kg.extraction.links import ChunkLink, follow_links
from kg.extraction.pdf.page import Page, pages_listed
from kg.schema import Chunk
from kg.text.plain import slug


@dataclass(slots=True)
class Extracted:
    """One file's chunks in reading order. The first is the root, and its id starts every other."""

    chunks: list[Chunk]
    links: list[ChunkLink]
    problems: list[str] = field(default_factory=list)
    unplaced: list[str] = field(default_factory=list)
    outward: list[ChunkLink] = field(default_factory=list, repr=False)
    is_unofficial: bool = field(default=False, repr=False)
    is_named_by_file: bool = field(default=False, repr=False)


def extract(outline: Outline, pages: list[Page], count: Count, chunking: Chunking) -> Extracted:
    """`pages` are those that the outline was read from, if it is of a PDF."""
    chunker = Chunker(outline, count, chunking)
    chunks = chunker.chunks
    links, outward = follow_links(chunks, chunker.pieces)
    lost = losses(pages, chunks)
    unplaced = [f"p. {loss.page}: {line}" for loss in lost for line in loss.lines]
    if lost:
        counts = f"{sum(loss.lost_words for loss in lost):,} of {sum(loss.words for loss in lost):,} words"
        where = pages_listed([loss.page for loss in lost])
        outline.problems.append(f"{where}: {counts} reached no chunk; `kg check --all` lists each lost line")
    extracted = Extracted(chunks, links, outline.problems, unplaced, outward)
    extracted.is_unofficial, extracted.is_named_by_file = outline.is_unofficial, outline.is_named_by_file
    _name_chunks(extracted)
    return extracted


def _name_chunks(extracted: Extracted) -> None:
    """Ids depend on what was read and on nothing else, so equal ids mean equal documents."""
    root = extracted.chunks[0]
    root.pages = root.pages or next((chunk.pages[:1] for chunk in extracted.chunks if chunk.pages), [])
    digest = hashlib.sha256(f"{extracted}{extracted.outward or ''}".encode()).hexdigest()[:10]
    kind = root.doc_type.rpartition("_")[2]
    prefix = "-".join(filter(None, [slug(root.doc_id, limit=32), root.revision[:4], kind, digest]))

    def full(name: str) -> str:
        return f"{prefix}:{name}" if name else prefix

    for chunk in extracted.chunks:
        chunk.chunk_id = full(chunk.chunk_id)
        chunk.parent_chunk_id = None if chunk.parent_chunk_id is None else full(chunk.parent_chunk_id)
    extracted.links = [ChunkLink(full(link.start), full(link.end), link.label) for link in extracted.links]
    extracted.outward = [ChunkLink(full(link.start), link.end, link.label) for link in extracted.outward]
