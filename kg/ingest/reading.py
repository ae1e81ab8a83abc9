"""Read one file into a document: choose its family, cut its outline into chunks, and find its edges."""

import contextlib
import traceback
from collections.abc import Iterator
from pathlib import Path

from kg.errors import KgError, UnreadableFileError
from kg.extraction.blocks import Outline, Source
from kg.extraction.chunker import Chunking, Count
from kg.extraction.document import Extracted, extract
from kg.extraction.formats import Content
from kg.extraction.pdf.page import Page
from kg.family import Families, Family, family_of
from kg.graph.model import Document

_KG = Path(__file__).parent.parent


def read_document(source: Source, families: Families, count: Count, chunking: Chunking) -> Document:
    return build_document(extract(*read_outline(source, families), count, chunking), families)


def build_document(extracted: Extracted, families: Families) -> Document:
    # spaCy is slow to import, and only workers need it.
    from kg.graph.builder import Builder

    family = family_of(extracted.chunks[0])
    builder = Builder(extracted, family.is_label)
    for other in families if family.is_prose else ():
        with _blaming(other, families):
            other.add_references(builder.working_for(other.doc_types[0]))
    with _blaming(family, families):
        family.add_edges(builder.working_for(family.doc_types[0]))
        if unknown := {r.target.family for r in builder.document.references} - set(families.doc_types):
            raise UnreadableFileError(f"a kg.Target has the family {min(unknown)!r}; give one of its `doc_types`")
        builder.document.publication = None if extracted.is_unofficial else family.publication(extracted.chunks)
    return builder.finish()


def read_outline(source: Source, families: Families) -> tuple[Outline, list[Page]]:
    """The outline that the first family to recognise the file gives, and the pages that it was read from."""
    if source.suffix not in families.formats:
        raise UnreadableFileError(f"no family that was given reads {source.suffix} files; give the one that does")
    content = Content(source, families.formats[source.suffix])
    pages, outline = content.pdf.pages if content.pdf else [], None
    for family in families.candidates(source) if not content.pdf or any(page.lines for page in pages) else ():
        with _blaming(family, families):
            if outline := family.outline(content):
                if not isinstance(outline, Outline) or outline.root.doc_type not in family.doc_types:
                    raise ValueError("`outline` must return None, or `content.outline` with one of its `doc_types`")
                break
    if not outline or not any(block.text for block in outline.root.blocks()):
        raise UnreadableFileError("; ".join(content.problems) or "it holds no text; check that it is the right file")
    outline.problems += content.problems
    root, stated = outline.root, source.stated
    if any(stated) and not family_of(root).can_be_stated:
        raise UnreadableFileError(
            f"it is read as {root.doc_type}, which names itself; add it without a doc_id, revision or doc_type"
        )
    if not outline.is_as_stated:
        root.doc_id, root.doc_type = stated.doc_id or root.doc_id, stated.doc_type or root.doc_type
        outline.revision = stated.revision or outline.revision
    return outline, pages


@contextlib.contextmanager
def _blaming(family: Family, families: Families) -> Iterator[None]:
    """A fault in a user's own family must not pass for a damaged file."""
    try:
        yield
    except Exception as error:
        if family not in families.custom or isinstance(error, KgError):
            raise
        frames = traceback.extract_tb(error.__traceback__)
        file = next((f.filename for f in frames if not Path(f.filename).is_relative_to(_KG)), "")
        lines = [f", at {Path(file).name}:{frame.lineno}" for frame in frames if frame.filename == file]
        cause = f"{type(error).__name__}: {error}{''.join(lines[-1:])}"
        raise UnreadableFileError(f"the family {type(family).__name__} failed on it ({cause}); mend that") from error
