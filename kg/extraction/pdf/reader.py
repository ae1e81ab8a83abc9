"""Open a PDF with PyMuPDF and read its text, tags, rules, links and bookmarks."""

import functools
import itertools
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable

import pymupdf

from kg.errors import LockedFileError, UnreadableFileError
from kg.extraction.blocks import FROM_LAYOUT, FROM_OCR, FROM_TAGS, Link
from kg.extraction.pdf.floats import CAPTION
from kg.extraction.pdf.lines import is_overprinted, join_pieces, join_scattered, read_pieces, without_overprint
from kg.extraction.pdf.page import Bookmark, Line, Page, Pdf, Rect

MAX_PAGES = 10_000

_FLAGS = pymupdf.TEXT_MEDIABOX_CLIP | pymupdf.TEXT_PRESERVE_WHITESPACE | pymupdf.TEXT_COLLECT_STRUCTURE
_OCR_DPI = 300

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
        heights = functools.cache(lambda number: document.page_cropbox(number).height)
        problems: dict[str, list[int]] = defaultdict(list)
        is_filled_in = any(map(_is_filled_in, document))
        pages = [_read_page(page, heights, problems) for page in document]
        reports = [
            f"page{'s' * (len(numbers) > 1)} {_listed(numbers)}: {problem}" for problem, numbers in problems.items()
        ]
        return Pdf(pages, _bookmarks(document), reports, is_filled_in, bool(document.is_form_pdf))


def _is_filled_in(page: pymupdf.Page) -> bool:
    if any(kind in (pymupdf.PDF_ANNOT_FREE_TEXT, pymupdf.PDF_ANNOT_INK) for _, kind, _ in page.annot_xrefs()):
        return True
    # Asked of MuPDF itself, since PyMuPDF's widgets take longer to make than the page takes to read.
    document = pymupdf.mupdf.pdf_specifics(page.parent.this)
    fields = (xref for xref, kind, _ in page.annot_xrefs() if kind == pymupdf.PDF_ANNOT_WIDGET)
    values = (pymupdf.mupdf.pdf_field_value(pymupdf.mupdf.pdf_load_object(document, xref)) for xref in fields)
    return any(value.strip() not in ("", "Off") for value in values)


def _read_page(source: pymupdf.Page, heights: Callable[[int], float], problems: dict[str, list[int]]) -> Page:
    number = source.number + 1
    if source.rotation:
        source.remove_rotation()
    pieces, garbled = _pieces(source)
    turn = _turn(source, pieces)
    if turn:
        source.set_rotation(turn)
        source.remove_rotation()
        pieces, garbled = _pieces(source)
    # A few unknown glyphs among good text are the pieces of large brackets and operators.
    if garbled > 15 or (garbled and not pieces):
        problems[
            "garbled text was left out, as its font does not say which letters it draws; export it again or OCR it"
        ].append(number)
    confidence = FROM_TAGS if len({piece.tag.element for piece in pieces}) > 1 else FROM_LAYOUT
    if not garbled and _is_scan(source, pieces):
        try:
            scanned = source.get_textpage_ocr(
                flags=_FLAGS, dpi=_OCR_DPI, full=True, language=os.environ.get("KG_OCR_LANGUAGE", "eng")
            )
            pieces, confidence = read_pieces(number, source.get_text("dict", textpage=scanned)["blocks"])[0], FROM_OCR
        except (RuntimeError, pymupdf.mupdf.FzErrorBase):
            problems[
                "a scanned image needs OCR; install Tesseract (apt install tesseract-ocr) and add the file again"
            ].append(number)
    lines = join_pieces(pieces) if confidence == FROM_TAGS else join_scattered(join_pieces(pieces))
    page = Page(number, source.rect.width, source.rect.height, lines, _rules(source), confidence)
    page.has_form_values = bool(source.first_widget) and confidence != FROM_TAGS
    for line in lines if turn else []:
        line.turned = turn, page.width, page.height
    _attach_links(source, page.lines, heights)
    return page


def _pieces(source: pymupdf.Page) -> tuple[list[Line], int]:
    pieces, garbled = read_pieces(source.number + 1, source.get_text("dict", flags=_FLAGS)["blocks"])
    if is_overprinted(pieces):
        return read_pieces(source.number + 1, without_overprint(source.get_text("rawdict", flags=_FLAGS)["blocks"]))
    return pieces, garbled


def _turn(source: pymupdf.Page, pieces: list[Line]) -> int:
    """The rotation that brings a page upright, if most of its text is set sideways, as a wide table may be."""
    if sum(len(piece.text) * (-1 if piece.upright else 1) for piece in pieces) <= 0:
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


def _listed(numbers: list[int]) -> str:
    runs = [
        [number for _, number in run]
        for _, run in itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    ]
    return ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _rules(page: pymupdf.Page) -> list[Rect]:
    rules: list[Rect] = []
    for path in page.get_cdrawings():
        for item in path["items"]:
            if item[0] == "l":
                (x0, x1), (y0, y1) = sorted((item[1][0], item[2][0])), sorted((item[1][1], item[2][1]))
            elif item[0] == "re":
                (x0, x1), (y0, y1) = sorted(item[1][0::2]), sorted(item[1][1::2])
            else:
                continue
            if min(x1 - x0, y1 - y0) <= 3 < max(x1 - x0, y1 - y0):
                rules.append((x0, y0, x1, y1))
            elif item[0] == "re" and "s" in path["type"]:
                rules += [(x0, y0, x1, y0), (x0, y1, x1, y1), (x0, y0, x0, y1), (x1, y0, x1, y1)]
    return rules


def _attach_links(page: pymupdf.Page, lines: list[Line], heights: Callable[[int], float]) -> None:
    for link in page.get_links():
        target = link.get("page")
        if not isinstance(target, int) or target < 0 or "to" not in link or "file" in link:
            continue
        x0, y0, x1, y1 = link["from"]
        # A named destination is measured from the foot of its page.
        y = heights(target) - link["to"].y if link["kind"] == pymupdf.LINK_NAMED else link["to"].y
        for line in lines:
            if y0 <= line.baseline - 0.3 * line.size <= y1 and line.x0 < x1 and line.x1 > x0:
                if label := _text_between(line, x0, x1):
                    line.links.append(Link(label, target + 1, round(y, 1)))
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
