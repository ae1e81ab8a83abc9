"""Read one file into a document: choose its reader and its profile, chunk it, and name its chunks."""

import hashlib
from dataclasses import dataclass, field

from kg.errors import UnreadableFileError
from kg.extraction import generic
from kg.extraction.blocks import Outline
from kg.extraction.chunker import Chunker, Chunking, Count
from kg.extraction.coverage import unplaced_lines
from kg.extraction.irs import profile as irs
from kg.extraction.links import ChunkLink, resolve_links
from kg.extraction.markdown import read_markdown
from kg.extraction.paper import profile as paper
from kg.extraction.paper.bibliography import group_references
from kg.extraction.pdf.page import Pdf
from kg.extraction.pdf.reader import read_pdf
from kg.extraction.records import outline_records
from kg.extraction.text import decode
from kg.schema import Chunk, slug


@dataclass(slots=True)
class Extracted:
    """One file's chunks in reading order. The first is the root, and its id starts every other."""

    chunks: list[Chunk]
    links: list[ChunkLink]
    problems: list[str] = field(default_factory=list)
    unplaced: list[str] = field(default_factory=list)


def read_outline(data: bytes, suffix: str, password: str | None) -> tuple[Outline, list[str], list[tuple[int, str]]]:
    """The outline, what could not be read, and each printed line with its page."""
    pdf = read_pdf(data, password) if suffix == ".pdf" else Pdf([], [], [])
    printed = [(line.page, line.text) for page in pdf.pages for line in page.lines]
    if suffix == ".pdf":
        outline = _outline_pdf(pdf) if printed else None
    else:
        outline = (outline_records if suffix == ".jsonl" else _outline_markdown)(decode(data))
    if not outline or not any(block.text for block in outline.root.blocks()):
        raise UnreadableFileError("; ".join(pdf.problems) or "it holds no text; check that it is the right file")
    return outline, pdf.problems, printed


def extract(data: bytes, suffix: str, count: Count, chunking: Chunking, password: str | None = None) -> Extracted:
    outline, problems, printed = read_outline(data, suffix, password)
    chunker = Chunker(outline, count, chunking)
    chunks = chunker.chunks
    group_references(chunks)
    extracted = Extracted(chunks, resolve_links(chunks, chunker.pieces), problems, unplaced_lines(printed, chunks))
    _name_chunks(extracted)
    return extracted


def _outline_pdf(pdf: Pdf) -> Outline:
    return irs.outline_pdf(pdf) or paper.outline_pdf(pdf) or generic.outline_pdf(pdf)


def _outline_markdown(text: str) -> Outline:
    head, blocks = generic.split_title(read_markdown(text))
    return irs.outline_text(head, blocks) or paper.outline_text(head, blocks) or generic.outline_text(head, blocks)


def _name_chunks(extracted: Extracted) -> None:
    """Ids depend on what was read and on nothing else, so equal ids mean equal documents."""
    root = extracted.chunks[0]
    root.pages = root.pages or next((chunk.pages[:1] for chunk in extracted.chunks if chunk.pages), [])
    digest = hashlib.sha256(repr(extracted).encode()).hexdigest()[:10]
    kind = root.doc_type.rpartition("_")[2]
    prefix = "-".join(filter(None, [slug(root.doc_id, limit=32), root.revision[:4], kind, digest]))

    def full(name: str) -> str:
        return f"{prefix}:{name}" if name else prefix

    for chunk in extracted.chunks:
        chunk.chunk_id = full(chunk.chunk_id)
        chunk.parent_chunk_id = None if chunk.parent_chunk_id is None else full(chunk.parent_chunk_id)
    extracted.links = [ChunkLink(full(link.start), full(link.end), link.label) for link in extracted.links]
