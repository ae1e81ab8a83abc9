"""Read one file into a document: choose its reader and its profile, chunk it, and name its chunks."""

import hashlib
from dataclasses import dataclass, field

from kg.errors import UnreadableFileError
from kg.extraction import generic, spec
from kg.extraction.blocks import Block, Outline, Source
from kg.extraction.chunker import Chunker, Chunking, Count
from kg.extraction.code.modules import PARSED
from kg.extraction.coverage import losses
from kg.extraction.forum.saved import read_saved_thread
from kg.extraction.forum.thread import outline_thread
from kg.extraction.irs import profile as irs
from kg.extraction.links import ChunkLink, follow_links
from kg.extraction.markdown import read_markdown
from kg.extraction.paper import profile as paper
from kg.extraction.paper.bibliography import group_references
from kg.extraction.pdf.page import Page, Pdf
from kg.extraction.pdf.reader import pages_listed, read_pdf
from kg.extraction.plain import outline_source, read_plain
from kg.extraction.records import outline_records
from kg.extraction.text import decode
from kg.extraction.transcript.captions import outline_srt, outline_timed_text, outline_vtt
from kg.extraction.transcript.minutes import outline_minutes
from kg.schema import STATED_DOC_TYPES, TAX_DOC_TYPES, Chunk, Stated, slug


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


def read_outline(source: Source) -> tuple[Outline, list[Page]]:
    """The outline, and the pages that it was read from."""
    pdf = read_pdf(source.data, source.password) if source.suffix == ".pdf" else Pdf([], [], [])
    if source.suffix == ".pdf":
        outline = _outline_pdf(pdf, source) if any(page.lines for page in pdf.pages) else None
    else:
        outline = _outline_text(decode(source.data), source)
    if not outline or not any(block.text for block in outline.root.blocks()):
        raise UnreadableFileError("; ".join(pdf.problems) or "it holds no text; check that it is the right file")
    outline.problems += pdf.problems
    _apply_stated(outline, source.stated)
    return outline, pdf.pages


def _apply_stated(outline: Outline, stated: Stated) -> None:
    """A tax document was read by what the user stated. Any other only takes its name and date from that."""
    root = outline.root
    if any(stated) and root.doc_type not in STATED_DOC_TYPES:
        raise UnreadableFileError(
            f"it is read as {root.doc_type}, which names itself; add it without a doc_id, revision or doc_type"
        )
    if root.doc_type not in TAX_DOC_TYPES:
        root.doc_id, root.doc_type = stated.doc_id or root.doc_id, stated.doc_type or root.doc_type
        outline.revision = stated.revision or outline.revision


def extract(source: Source, count: Count, chunking: Chunking) -> Extracted:
    outline, pages = read_outline(source)
    chunker = Chunker(outline, count, chunking)
    chunks = chunker.chunks
    group_references(chunks)
    links, outward = follow_links(chunks, chunker.pieces)
    lost = losses(pages, chunks)
    unplaced = [f"p. {loss.page}: {line}" for loss in lost for line in loss.lines]
    if lost:
        counts = f"{sum(loss.lost_words for loss in lost):,} of {sum(loss.words for loss in lost):,} words"
        where = pages_listed([loss.page for loss in lost])
        outline.problems.append(f"{where}: {counts} reached no chunk; `kg check --all` lists each lost line")
    extracted = Extracted(
        chunks, links, outline.problems, unplaced, outward, outline.is_unofficial, outline.is_named_by_file
    )
    _name_chunks(extracted)
    return extracted


def _outline_text(text: str, source: Source) -> Outline:
    if source.suffix in PARSED:
        from kg.extraction.code.reader import outline_code

        return outline_code(text, source.name)
    if source.name:
        return outline_source(text, source.name)
    if source.suffix == ".json":
        from kg.extraction.forum.discourse import read_discourse

        return outline_thread(read_discourse(text))
    if source.suffix == ".txt":
        transcript = None if source.stated.doc_type else outline_timed_text(text) or outline_minutes(text)
        return transcript or _outline_blocks(read_plain(text), source, is_recognised=False)
    readers = {".jsonl": outline_records, ".vtt": outline_vtt, ".srt": outline_srt}
    return readers[source.suffix](text) if source.suffix in readers else _outline_markdown(text, source)


def _outline_pdf(pdf: Pdf, source: Source) -> Outline:
    outline = irs.outline_pdf(pdf, source.stated) or paper.outline_pdf(pdf, source.stated)
    return outline or generic.outline_pdf(pdf, source.stem)


def _outline_markdown(text: str, source: Source) -> Outline:
    if not source.stated.doc_type:
        if thread := read_saved_thread(text):
            return outline_thread(thread)
        if outline := spec.outline_text(text) or outline_minutes(text):
            return outline
    return _outline_blocks(read_markdown(text), source, is_recognised=True)


def _outline_blocks(blocks: list[Block], source: Source, *, is_recognised: bool) -> Outline:
    """Plain text has too little structure to be recognised as a tax document or a paper, unless the user says so."""
    head, blocks = generic.split_title(blocks)
    outline = None
    if is_recognised or source.stated.doc_type:
        outline = irs.outline_text(head, blocks, source.stated) or paper.outline_text(head, blocks, source.stated)
    return outline or generic.outline_text(head, blocks, source.stem)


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
