"""The formats that kg reads, and a file's content as a family is shown it."""

import contextlib
import functools
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kg.extraction.blocks import KINDS, Block, Outline, Source
from kg.extraction.titles import split_title, titled_outline
from kg.schema import REVISION
from kg.text.plain import decode

if TYPE_CHECKING:
    from kg.extraction.pdf.page import Pdf


@dataclass(frozen=True, slots=True)
class Format:
    """How the files with one suffix are found and read.

    Attributes:
        reader: A function from `Content` to blocks, or "module:function", so that it is imported only when needed.
            It is None for a format that its family outlines straight from the text.
        accepts: Tells whether a file that is found in a folder is a document. One that the user names always is.
        has_strays: Other files have this suffix too, so in a folder binary and blank ones and links are passed over.
        needs: A module that the reader needs, and the extra that installs that.
        name_of: Gives the name that other files know a file by, if that is part of its meaning.
    """

    reader: "Callable[[Content], list[Block]] | str | None" = None
    max_bytes: int = 50 << 20
    accepts: Callable[[Path], bool] | None = None
    has_strays: bool = False
    needs: tuple[str, str] | None = None
    name_of: Callable[[Path], str] | None = None


FORMATS = {
    ".pdf": Format("kg.extraction.pdf.layout:pdf_blocks", max_bytes=1 << 30),
    ".md": Format("kg.extraction.markdown:markdown_blocks"),
    ".markdown": Format("kg.extraction.markdown:markdown_blocks"),
    ".txt": Format("kg.extraction.plain:plain_blocks", has_strays=True),
}


class Content:
    """One file. Each view of it is made when it is first asked for."""

    def __init__(self, source: Source, format: Format) -> None:
        self.source, self._reader = source, format.reader
        self.is_markdown, self.is_plain = source.suffix in (".md", ".markdown"), source.suffix == ".txt"
        # What a reader could not read. The user is shown these.
        self.problems: list[str] = []

    @functools.cached_property
    def text(self) -> str:
        """The file as UTF-8 text. Use `blocks` to take any format."""
        if self.pdf:
            raise TypeError("a PDF has no `content.text`; use `content.blocks`")
        return decode(self.source.data)

    @functools.cached_property
    def pdf(self) -> "Pdf | None":
        """A PDF's pages, with each line's place and type. None for any other format."""
        if self.source.suffix != ".pdf":
            return None
        from kg.extraction.pdf.reader import read_pdf

        pdf = read_pdf(self.source.data, self.source.password)
        self.problems += pdf.problems
        return pdf

    @functools.cached_property
    def blocks(self) -> list[Block]:
        """Its headings, paragraphs, list items and tables in reading order, whatever its format."""
        reader = pkgutil.resolve_name(self._reader) if isinstance(self._reader, str) else self._reader
        blocks: list[Block] = list(reader(self)) if reader else []
        for block in blocks:
            if block.kind not in KINDS:
                raise ValueError(f"a block's kind is {block.kind!r}; use one of: {', '.join(KINDS)}")
            block.title = block.title or (block.text if block.kind == "heading" else "")
        return blocks

    @property
    def title(self) -> str:
        """Its opening heading, or else its first words."""
        return split_title(self.blocks)[0].title

    def outline(self, doc_type: str, doc_id: str = "", revision: str | int = "") -> Outline:
        """The blocks under their headings. Without a `doc_id`, one is made from the title."""
        if not REVISION.fullmatch(revision := str(revision)):
            raise ValueError(f"the revision is {revision!r}; give a year such as 2024, or a month such as 2024-03")
        outline = titled_outline(*split_title(self.blocks), self.source.stem)
        outline.root.doc_id, outline.root.doc_type, outline.revision = (
            str(doc_id) or outline.root.doc_id,
            doc_type,
            revision,
        )
        return outline


def opening_of(file: Path, size: int, unreadable: bytes = b"") -> bytes:
    with contextlib.suppress(OSError):
        if file.is_file():
            with file.open("rb") as stream:
                return stream.read(size)
    return unreadable
