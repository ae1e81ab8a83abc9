"""Open a PDF with PyMuPDF and read its text, tags, rules, links and bookmarks."""

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import pymupdf

from kg.errors import LockedFileError, UnreadableFileError
from kg.extraction.blocks import FROM_LAYOUT, FROM_OCR, FROM_TAGS, Link
from kg.extraction.pdf.characters import needs_repair, repaired, strokes_through
from kg.extraction.pdf.drawings import mark_cut_off_figures, read_drawings
from kg.extraction.pdf.floats import CAPTION
from kg.extraction.pdf.lines import read_pieces, whole_lines
from kg.extraction.pdf.ornaments import drop_line_numbers, watermarks, with_drop_caps
from kg.extraction.pdf.page import Bookmark, Drawn, Line, Page, Pdf, Rect, pages_listed
from kg.extraction.pdf.widgets import is_annotated, is_filled_in, take_entries

MAX_PAGES = 10_000

_FLAGS = pymupdf.TEXT_MEDIABOX_CLIP | pymupdf.TEXT_PRESERVE_WHITESPACE | pymupdf.TEXT_COLLECT_STRUCTURE
_MOST_CELL_WORDS = 14
_GARBLED = "garbled text was left out, as its font does not say which letters it draws; export it again or OCR it"
_NO_OCR = "a scanned image needs OCR; install Tesseract (apt install tesseract-ocr) and add the file again"
_POOR_OCR = (
    "OCR is poor, so words may be wrong or missing; scan it again more sharply, or name its language in KG_OCR_LANGUAGE"
)

# MuPDF would print its complaints to stdout, where results go.
pymupdf.TOOLS.mupdf_display_errors(False)


def read_pdf(data: bytes, password: str | None = None) -> Pdf:
    try:
        document = pymupdf.open(stream=data, filetype="pdf")
    except RuntimeError as error:
        raise UnreadableFileError("it is damaged or not a PDF; download or export it again") from error
    with document:
        # MuPDF would mend what is left of such a file, and say nothing of the rest.
        if document.is_repaired and b"%%EOF" not in data[-2048:]:
            raise UnreadableFileError("it is damaged, as its end is missing; download or export it again")
        if document.needs_pass and not document.authenticate(password or ""):
            cause = "the password is wrong" if password else "it is locked with a password"
            raise LockedFileError(f"{cause}; give the right one with --password")
        if len(document) > MAX_PAGES:
            raise UnreadableFileError(f"it has {len(document):,} pages and the limit is {MAX_PAGES:,}; split it")
        reader = _PageReader(document)
        pages = list(map(reader.read, document))
        drop_line_numbers(pages)
        reports = [f"{pages_listed(numbers)}: {problem}" for problem, numbers in reader.problems.items()]
        is_written_on = reader.is_filled or any(map(is_annotated, document))
        return Pdf(pages, _bookmarks(document), reports, is_written_on, any(page.has_fields for page in pages))


class _PageReader:
    def __init__(self, document: pymupdf.Document) -> None:
        self.is_filled = any(map(is_filled_in, document))
        # A scan's pages mostly lie the same way, so the turn that last worked is tried first.
        self._turns = [0, 90, 270, 180]
        self.problems: dict[str, list[int]] = defaultdict(list)

    def read(self, source: pymupdf.Page) -> Page:
        if source.rotation:
            source.remove_rotation()
        rules, shaded = read_drawings(source)
        pieces, garbled = _pieces(source, rules)
        if turn := _turn(source, pieces):
            source.set_rotation(turn)
            to_page = tuple(source.derotation_matrix)
            source.remove_rotation()
            rules, shaded = read_drawings(source)
            pieces, garbled = _pieces(source, rules)
            for piece in pieces:
                piece.to_page = to_page
        page = Page(source.number + 1, source.rect.width, source.rect.height, [], rules, shaded=shaded)
        if source.first_widget:
            page.has_fields = True
            pieces, page.entered = take_entries(source, pieces, is_filled=self.is_filled)
        page.confidence = FROM_TAGS if _is_tagged(pieces) else FROM_LAYOUT
        # A few unknown glyphs among good text are the pieces of large brackets and operators.
        if garbled > 15 or (garbled and not pieces):
            self.problems[_GARBLED].append(page.number)
        if not garbled and not turn and _is_scan(source, pieces):
            pieces = self._with_ocr(source, page, pieces)
        mark_cut_off_figures(source, pieces)
        page.drawn = [Drawn(piece.text, piece.x0, piece.y0, piece.x1, piece.y1) for piece in pieces + page.entered]
        if marks := watermarks(pieces):
            pieces = [piece for piece in pieces if piece not in marks]
        page.lines = whole_lines(with_drop_caps(pieces), is_tagged=page.confidence == FROM_TAGS)
        _attach_links(source, page)
        return page

    def _with_ocr(self, source: pymupdf.Page, page: Page, real: list[Line]) -> list[Line]:
        """Real text is never replaced. It may be a stamp on a scan, or all that a slide says over its background."""
        from kg.extraction.pdf.ocr import read_scan
        from kg.extraction.pdf.tesseract import NoOcrError

        is_stamp = sum(piece.words for piece in real) < 3 or max(piece.size for piece in real) < 15
        try:
            scan = read_scan(source, self._turns if is_stamp else [0], [piece.rect for piece in real])
        except NoOcrError:
            self.problems[_NO_OCR].append(page.number)
            return real
        if not is_stamp and (scan.is_poor or scan.sure_words < 3):
            return real
        if scan.is_poor:
            self.problems[_POOR_OCR].append(page.number)
        self._turns.sort(key=lambda turn: turn != scan.turn)
        page.width, page.height, page.rules, page.confidence = scan.width, scan.height, scan.rules, FROM_OCR
        for piece in real:
            piece.upright &= not scan.turn
        return scan.pieces + real


def _is_tagged(pieces: list[Line]) -> bool:
    return len({piece.tag.element for piece in pieces}) > 1


def _pieces(source: pymupdf.Page, rules: list[Rect], flags: int = _FLAGS) -> tuple[list[Line], int]:
    number, text = source.number + 1, source.get_textpage(flags=flags)
    pieces, garbled = read_pieces(number, text.extractDICT()["blocks"])
    # MuPDF repeats the text that a tag says it stands for, once for each piece of what is printed.
    if flags == _FLAGS and any(map(_is_crammed, pieces)):
        printed, unknown = _pieces(source, rules, _FLAGS | pymupdf.TEXT_IGNORE_ACTUALTEXT)
        if unknown <= garbled and _letters(printed) < _letters(pieces) - 3:
            return printed, unknown
    if needs_repair(pieces, strokes := strokes_through(pieces, rules)):
        pieces, garbled = read_pieces(number, repaired(text.extractRAWDICT()["blocks"], strokes))
    if not _is_tagged(pieces):
        _place_words(pieces, text.extractWORDS())
    return pieces, garbled


def _is_crammed(piece: Line) -> bool:
    """Whether a piece has more letters than its width could hold."""
    return piece.upright and piece.x1 - piece.x0 < 0.28 * piece.size * len(piece.text) and _letters([piece]) > 5


def _letters(pieces: list[Line]) -> int:
    return sum(len(re.findall(r"\w", piece.text)) for piece in pieces)


def _place_words(pieces: list[Line], words: list[Any]) -> None:
    """Without tags, only the gaps between words tell the cells of a tight table apart."""
    lines = (list(line) for _, line in itertools.groupby(words, key=lambda word: word[5:7]))
    by_end = {(line[-1][4], round(line[0][0]), len(line)): line for line in lines if len(line) <= _MOST_CELL_WORDS}
    for piece in pieces:
        if line := by_end.get((piece.text.rpartition(" ")[2], round(piece.x0), piece.words)):
            piece.word_edges = [(word[0], word[2]) for word in line]


def _turn(source: pymupdf.Page, pieces: list[Line]) -> int:
    """The rotation that brings a page upright, if most of its text is set sideways, as a wide table may be."""
    if sum(len(piece.text) * (-1 if piece.upright else 1) for piece in pieces if not piece.is_slanted) <= 0:
        return 0
    # Under an upright caption, the sideways text is a figure's labels.
    if any(piece.upright and CAPTION.match(piece.text) for piece in pieces):
        return 0
    lines = [line for block in source.get_text("dict", flags=0)["blocks"] for line in block["lines"]]
    direction = Counter((round(line["dir"][0]), round(line["dir"][1])) for line in lines).most_common(1)[0][0]
    return {(0, -1): 90, (0, 1): 270, (-1, 0): 180}.get(direction, 0)


def _is_scan(source: pymupdf.Page, pieces: list[Line]) -> bool:
    """A page-sized image with no more text over it than a stamp, or any image on a page without text."""
    letters = sum(len(piece.text) for piece in pieces)
    if letters > 100 or not source.get_images():
        return False
    covered = sum(abs(pymupdf.Rect(image["bbox"]) & source.rect) for image in source.get_image_info())
    return bool(covered > (0.8 if letters else 0.02) * abs(source.rect))


def _links(source: pymupdf.Page) -> Iterator[pymupdf.mupdf.FzLink]:
    """Asked of MuPDF itself, since PyMuPDF's links take a tenth of a page's reading time to make."""
    link = pymupdf.mupdf.fz_load_links(source.this)
    while link.m_internal:
        yield link
        link = link.next()


def _attach_links(source: pymupdf.Page, page: Page) -> None:
    for link in _links(source):
        if not (address := link.uri()).startswith("#"):
            page.addresses.append(address)
            continue
        place, _, y = pymupdf.mupdf.fz_resolve_link(source.parent.this, address)
        if place.page < 0:
            continue
        area = link.rect()
        x0, y0, x1, y1 = area.x0, area.y0, area.x1, area.y1
        for line in page.lines:
            if y0 <= line.baseline - 0.3 * line.size <= y1 and line.x0 < x1 and line.x1 > x0:
                if label := _text_between(line, x0, x1):
                    line.links.append(Link(label, place.page + 1, 0 if math.isnan(y) else round(y, 1)))
                break


def _text_between(line: Line, x0: float, x1: float) -> str:
    """The words of a line that lie mostly between two edges, taking letters as equally wide."""
    words = []
    for span in line.spans:
        if span.x0 < x1 and span.x1 > x0:
            pitch = (span.x1 - span.x0) / len(span.text)
            for word in re.finditer(r"\S+", span.text):
                if x0 <= span.x0 + pitch * (word.start() + word.end()) / 2 <= x1:
                    words.append(word[0])
    return " ".join(words)


def _bookmarks(document: pymupdf.Document) -> list[Bookmark]:
    path: list[str] = []
    bookmarks = []
    for level, title, page in document.get_toc():
        path[level - 1 :] = [title.strip()]
        bookmarks.append(Bookmark(tuple(path), page))
    return bookmarks
