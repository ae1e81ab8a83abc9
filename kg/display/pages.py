"""The real page of a PDF, with a passage highlighted."""

import io
import threading
from collections.abc import Collection
from pathlib import Path

from kg.errors import NotFoundError, QueryError, UnreadableFileError
from kg.extraction.blocks import Source
from kg.ingest.files import content_digest, read_source
from kg.retrieval.lookup import Shown, chunks_in, listed
from kg.schema import Box, Hit
from kg.store.properties import Entry
from kg.store.store import Store
from kg.text.tables import excerpt

# Pixels to a point.
SCALE = 2
_MOST_PIXELS_ACROSS = 4000
_MARKER, _OUTLINE, _MARGIN = (255, 214, 10, 70), (214, 140, 0, 255), 3

# PyMuPDF is not safe in threads.
_mutex = threading.Lock()


class Picture(bytes):
    """A PNG, which a notebook shows."""

    def __repr__(self) -> str:
        return f"<PNG of {len(self):,} bytes>"

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return bytes(self), {"width": 680}


def page_of(store: Store, shown: Shown, number: int | None, password: str | None, rows: Collection[int]) -> Picture:
    items = [(item, item.rows if isinstance(item, Hit) else rows) for item in listed(shown)]
    chunks = store.read(lambda index: [excerpt(c, own) for item, own in items for c in chunks_in(index, item)])
    if not chunks or chunks[0].chunk_type != "atomic":
        raise QueryError("Only text from a file has a page; give a hit, or one of a concept's sources.")
    entry = store.read(lambda index: index.entry_of(chunks[0]))
    own = [chunk for chunk in chunks if chunk.source == chunks[0].source]
    first = next((page for chunk in own for page in chunk.pages), 1)
    return _highlighted(entry, first if number is None else number, [b for c in own for b in c.boxes], password)


def source_note(store: Store, shown: Shown) -> str:
    chunk = store.read(lambda index: chunks_in(index, shown))[0]
    try:
        if chunk.chunk_type == "atomic":
            _original(store.read(lambda index: index.entry_of(chunk)))
    except NotFoundError as error:
        return str(error)
    return ""


def _original(entry: Entry) -> Source:
    """The document's file under any of its names, if it is still what was indexed."""
    cause = "has moved, or cannot be read"
    for path, file in entry.files.items():
        try:
            source = read_source(Path(path))
        except UnreadableFileError:
            continue
        if file.digest == content_digest(source):
            return source
        cause = "has changed since it was added"
    name = Path(entry.root.source).name
    raise NotFoundError(f"{name} {cause}; the library has its text, and can show the file once you add it again.")


def _highlighted(entry: Entry, number: int, boxes: list[Box], password: str | None) -> Picture:
    import pymupdf
    from PIL import ImageDraw

    name = Path(entry.root.source).name
    if not entry.root.pages:
        raise NotFoundError(f"{name} is not a PDF, so it has no pages to show.")
    data = _original(entry).data
    with _mutex, pymupdf.open(stream=data, filetype="pdf") as document:
        if document.needs_pass and not document.authenticate(password or ""):
            cause = "has another password" if password else "is locked"
            raise NotFoundError(f"{name} {cause}; give the right one to `kg serve --password`, or as `password`.")
        if not 1 <= number <= len(document):
            raise NotFoundError(f"{name} has no page {number}; its last is {len(document)}.")
        page = document[number - 1]
        scale = min(SCALE, _MOST_PIXELS_ACROSS / max(page.rect.width, page.rect.height))
        image = page.get_pixmap(matrix=pymupdf.Matrix(scale, scale)).pil_image()
    pen = ImageDraw.Draw(image, "RGBA")
    for _, x0, y0, x1, y1 in (box for box in boxes if box.page == number):
        corners = [scale * edge for edge in (x0 - _MARGIN, y0 - _MARGIN / 2, x1 + _MARGIN, y1 + _MARGIN / 2)]
        pen.rounded_rectangle(corners, 4, _MARKER, _OUTLINE)
    image.save(png := io.BytesIO(), "PNG", compress_level=1)
    return Picture(png.getvalue())
