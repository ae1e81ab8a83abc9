"""Open a PDF with PyMuPDF and read its text, tags, rules, links and bookmarks."""

import functools
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pymupdf

from kg.errors import LockedFileError, UnreadableFileError
from kg.extraction.blocks import FROM_TAGS, Link
from kg.extraction.pdf.page import LIST_LABEL, Bookmark, Line, Page, Pdf, Rect, Span, Tag, text_of

MAX_PAGES = 10_000

_FLAGS = pymupdf.TEXT_MEDIABOX_CLIP | pymupdf.TEXT_PRESERVE_WHITESPACE | pymupdf.TEXT_COLLECT_STRUCTURE
_BOLD = re.compile(r"Bold|Bd|Blk|Black|Heavy|Demi|Dem$|Medi(?!um)|Semibold|BX\d|\.BI?\b|-BI?$", re.I)
_ITALIC = re.compile(r"Itali?|Obli|It$|TI\d|\.B?I\b")
_INLINE_TAGS = frozenset({"Span", "Link", "Reference", "Quote", "Code", "Em", "Strong", "Sub", "NonStruct", "Annot"})
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\ufeff\ud800-\udfff]")

# MuPDF would print its complaints to stdout, where results go.
pymupdf.TOOLS.mupdf_display_errors(False)


def read_pdf(data: bytes, password: str | None = None) -> Pdf:
    try:
        document = pymupdf.open(stream=data, filetype="pdf")
    except RuntimeError as error:
        raise UnreadableFileError("it is damaged or not a PDF; download or export it again") from error
    with document:
        if document.needs_pass and not document.authenticate(password or ""):
            cause = "the password is wrong" if password else "it is locked with a password"
            raise LockedFileError(f"{cause}; give the right one with --password")
        if len(document) > MAX_PAGES:
            raise UnreadableFileError(f"it has {len(document):,} pages and the limit is {MAX_PAGES:,}; split it")
        heights = functools.cache(lambda number: document.page_cropbox(number).height)
        pages = [_read_page(page, heights) for page in document]
        return Pdf(pages, _bookmarks(document), [])


def _read_page(source: pymupdf.Page, heights: Any) -> Page:
    number = source.number + 1
    blocks = source.get_text("dict", flags=_FLAGS)["blocks"]
    pieces = [
        line for tag, raw in _tagged_lines(blocks, Tag(), itertools.count(1)) if (line := _line(number, raw, tag))
    ]
    page = Page(number, source.rect.width, source.rect.height, _join_pieces(pieces), _rules(source))
    if len({line.tag.element for line in pieces}) > 1:
        page.confidence = FROM_TAGS
    _attach_links(source, page.lines, heights)
    return page


def _tagged_lines(blocks: list[Any], tag: Tag, numbers: Iterator[int]) -> Iterator[tuple[Tag, Any]]:
    for block in blocks:
        if "lines" in block:
            for line in block["lines"]:
                yield tag, line
        elif "blocks" in block:
            yield from _tagged_lines(block["blocks"], _enter(tag, block["std"], next(numbers)), numbers)


def _enter(tag: Tag, name: str, number: int) -> Tag:
    if name in _INLINE_TAGS:
        return tag
    inner = replace(tag, element=number)
    if name == "Table":
        inner.table = tag.table or number
    elif name == "TR":
        inner.row, inner.cell = number, 0
    elif name in ("TD", "TH"):
        inner.cell = number
    elif name == "LI":
        inner.in_list = True
    elif name == "Figure":
        inner.in_figure = True
    elif name[:1] == "H" and name[1:].isdigit():
        inner.heading = int(name[1:])
    return inner


@functools.cache
def _style(font: str, flags: int) -> tuple[bool, bool]:
    bold = bool(flags & pymupdf.TEXT_FONT_BOLD or _BOLD.search(font))
    return bold, bool(flags & pymupdf.TEXT_FONT_ITALIC or _ITALIC.search(font))


def _line(page: int, raw: Any, tag: Tag) -> Line | None:
    spans: list[Span] = []
    main, longest = None, 0
    for piece in raw["spans"]:
        text, flags, box = piece["text"], piece["flags"], piece["bbox"]
        if not text.isprintable():
            text = _INVISIBLE.sub("", text)
        length = len(text.strip(" ."))
        if piece["size"] > 1 and (length > longest or (main is None and text.strip())):
            main, longest = piece, length
        if spans and not text.strip():
            spans[-1].text += text
        elif text.strip():
            bold, italic = _style(piece["font"], flags)
            spans.append(Span(text, box[0], box[2], piece["size"], piece["font"], bold, italic, bool(flags & 1)))
    visible = [span for span in spans if span.size > 1]
    if main is None or not visible:
        return None
    size, baseline = round(main["size"], 1), main["origin"][1]
    upright = raw["dir"][0] > 0.9
    # Fonts claim all sorts of heights, so an upright line's comes from its size.
    y0, y1 = (baseline - 0.85 * size, baseline + 0.25 * size) if upright else (raw["bbox"][1], raw["bbox"][3])
    return Line(page, spans, visible[0].x0, y0, visible[-1].x1, y1, baseline, size, text_of(spans), tag, upright)


def _join_pieces(pieces: list[Line]) -> list[Line]:
    """Mend the lines that a link, a tag, a list label or wide justification broke."""
    lines: list[Line] = []
    for piece in pieces:
        last = lines[-1] if lines else None
        if last and last.upright and piece.upright and last.tag.cell == piece.tag.cell and last.same_row(piece):
            gap = (piece.x0 - last.x1) / max(piece.size, last.size)
            if -0.5 < gap < (2.5 if LIST_LABEL.fullmatch(last.text) else 0.7):
                last.extend(piece)
                continue
        lines.append(piece)
    return lines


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


def _attach_links(page: pymupdf.Page, lines: list[Line], heights: Any) -> None:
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
