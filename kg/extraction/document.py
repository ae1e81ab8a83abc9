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
from kg.schema import Chunk, slug


@dataclass(slots=True)
class Extracted:
    """One file's chunks in reading order. The first is the root, and its id starts every other."""

    chunks: list[Chunk]
    links: list[ChunkLink]
    problems: list[str] = field(default_factory=list)
    unplaced: list[str] = field(default_factory=list)


def extract(data: bytes, suffix: str, count: Count, chunking: Chunking, password: str | None = None) -> Extracted:
    pdf = read_pdf(data, password) if suffix == ".pdf" else Pdf([], [], [])
    printed = [(line.page, line.text) for page in pdf.pages for line in page.lines]
    outline = _outline_markdown(data) if suffix != ".pdf" else _outline_pdf(pdf) if printed else None
    chunker = Chunker(outline, count, chunking) if outline else None
    if not outline or not chunker or not any(chunk.text for chunk in chunker.chunks):
        raise UnreadableFileError("; ".join(pdf.problems) or "it holds no text; check that it is the right file")
    chunks = chunker.chunks
    group_references(chunks)
    extracted = Extracted(chunks, resolve_links(chunks, chunker.pieces), pdf.problems, unplaced_lines(printed, chunks))
    _name_chunks(extracted)
    return extracted


def _outline_pdf(pdf: Pdf) -> Outline:
    return irs.outline_pdf(pdf) or paper.outline_pdf(pdf) or generic.outline_pdf(pdf)


def _outline_markdown(data: bytes) -> Outline:
    head, blocks = generic.split_title(read_markdown(_decode(data)))
    return irs.outline_text(head, blocks) or paper.outline_text(head, blocks) or generic.outline_text(head, blocks)


def _decode(data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UnreadableFileError(f"it is not UTF-8 text (see byte {error.start}); save it as UTF-8") from error
    if "\0" in text:
        raise UnreadableFileError("it is not UTF-8 text (it holds NUL bytes); save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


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
