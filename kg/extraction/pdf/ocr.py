"""Read a scanned page: turned upright, straightened, and with the cells of its tables read one by one."""

import itertools
import re
import statistics
from dataclasses import dataclass, replace

import numpy as np
import pymupdf
from PIL import Image, ImageOps
from scipy import ndimage

from kg.extraction.pdf.page import Line, Rect, Span, Tag, text_of
from kg.extraction.pdf.tesseract import TextLine, recognize

_DPI = 300
_MOST_PIXELS_ACROSS = 5000
_MOST_SKEW = 3.0
_INK = 140
_SURE, _NOISE = 80, 40
# Clean scans have 0.97 or more of their words read surely. Those of screen pictures have 0.85 or less.
_GOOD_SHARE = 0.88
# Of a page that lies the wrong way, next to none are.
_UPRIGHT_SHARE = 0.55
# In points: longer than any stroke of a letter.
_SHORTEST_RULE = 28
_MOST_FRAGMENTS, _FRAGMENTS_A_SHEET = 1500, 150

# Rows and columns of pixels.
Area = tuple[slice, slice]


@dataclass(slots=True)
class Scan:
    """What was read, in points on the page as it was turned to be read."""

    pieces: list[Line]
    rules: list[Rect]
    width: float
    height: float
    turn: int
    words: int
    sure_words: int

    @property
    def is_poor(self) -> bool:
        return self.sure_words < _GOOD_SHARE * self.words


def read_scan(page: pymupdf.Page, turns: list[int], known: list[Rect]) -> Scan:
    """Try each turn, in degrees clockwise, until one reads well. `known` has the areas that need no reading."""
    scale = min(_DPI / 72, _MOST_PIXELS_ACROSS / max(page.rect.width, page.rect.height))
    image = page.get_pixmap(matrix=pymupdf.Matrix(scale, scale), colorspace="gray").pil_image().copy()
    for x0, y0, x1, y1 in known:
        image.paste(255, (int(scale * x0), int(scale * y0), int(scale * x1) + 2, int(scale * y1) + 2))
    readings: list[_Reading] = []
    for turn in turns:
        readings.append(reading := _Reading(image, scale, turn))
        if reading.sure_words >= _UPRIGHT_SHARE * reading.words > 0 or not reading.ink.any():
            break
    best = max(readings, key=lambda reading: reading.sure_words)
    if best.sure_words:
        best.read_cells()
    return best.scan(page.number + 1)


class _Reading:
    def __init__(self, image: Image.Image, scale: float, turn: int) -> None:
        self._scale, self._turn, self._size = scale, turn, image.size
        turned = image.rotate(-turn, expand=True)
        self._skew = _skew(turned)
        self._pixels = np.array(turned.rotate(-self._skew, Image.Resampling.BICUBIC, fillcolor=255))
        self._across, self._down = (self._find_rules(axis) for axis in (1, 0))
        # Tesseract takes a ruled table for a picture.
        for rows, columns in self._across + self._down:
            self._pixels[_widened(rows, 2), _widened(columns, 2)] = 255
        self._unread_words = 0
        self.ink = self._pixels < _INK
        self._lines = recognize(Image.fromarray(self._pixels), 72 * scale)

    @property
    def words(self) -> int:
        return sum(len(_confidences(line)) for line in self._lines) + self._unread_words

    @property
    def sure_words(self) -> int:
        return sum(value >= _SURE for line in self._lines if _is_text(line) for value in _confidences(line))

    def _find_rules(self, axis: int) -> list[Area]:
        length = round(_SHORTEST_RULE * self._scale)
        long = ndimage.maximum_filter1d(ndimage.minimum_filter1d(self._pixels < 170, length, axis), length, axis)
        return [area for area in ndimage.find_objects(ndimage.label(long)[0]) if _length(area[1 - axis]) < length / 8]

    def read_cells(self) -> None:
        """Tesseract skips a digit that stands alone, and joins words across a rule. So read those bits again."""
        lines = list(filter(_is_text, self._lines))
        size = statistics.median(line.size for line in lines)
        is_read = np.zeros_like(self.ink)
        for x0, y0, x1, y1 in (word.box for line in lines for word in line.words):
            is_read[int(y0) : int(y1), int(x0) : int(x1)] = True
        baselines = np.array([line.baseline for line in lines])

        def is_wanted(area: Area) -> bool:
            return self._is_in_a_grid(area) or (not is_read[area].any() and _may_be_text(area, baselines, size))

        wanted = list(filter(is_wanted, self._fragments(size)))
        for areas in itertools.batched(wanted[:_MOST_FRAGMENTS], _FRAGMENTS_A_SHEET):
            found = self._read_apart(areas, round(size))
            unread = (area for at, area in enumerate(areas) if at not in found and not is_read[area].any())
            self._unread_words += sum(int(_length(area[1]) / size / 3) for area in unread)
            for area, line in found.items():
                for old in self._lines:
                    old.words = [word for word in old.words if not _overlaps(word.box, areas[area])]
                self._lines.append(line)

    def _fragments(self, size: float) -> list[Area]:
        """Runs of ink as high as a line of text, each up to a wide gap or a rule."""
        joined = ndimage.maximum_filter(self.ink, (3, round(0.8 * size)))
        for rows, columns in self._down:
            joined[rows, _widened(columns, 2)] = False
        areas = ndimage.find_objects(ndimage.label(joined)[0] * self.ink)
        return [area for area in areas if area and 0.45 * size < _length(area[0]) < 1.6 * size]

    def _is_in_a_grid(self, area: Area) -> bool:
        return sum(rows.start < area[0].start < rows.stop for rows, _ in self._down) > 1

    def _read_apart(self, areas: tuple[Area, ...], size: int) -> dict[int, TextLine]:
        """Set the areas under each other on one sheet, and read that. The lines go by their area's index."""
        pitch, margin = 3 * size, size
        sheet = Image.new("L", (max(_length(area[1]) for area in areas) + 3 * margin, pitch * len(areas) + size), 255)
        corners = []
        for at, area in enumerate(areas):
            rows, columns = (_widened(side, 2) for side in area)
            crop = Image.fromarray(self._pixels[rows, columns])
            sheet.paste(ImageOps.autocontrast(crop, (0, 40)), (margin, pitch * at + size))
            corners.append((columns.start - margin, rows.start - pitch * at - size))
        found = {}
        for line in filter(_is_text, recognize(sheet, 72 * self._scale, is_one_column=True)):
            at = min(int(line.baseline - size) // pitch, len(areas) - 1)
            x, y = corners[at]
            words = [replace(w, box=(w.box[0] + x, w.box[1] + y, w.box[2] + x, w.box[3] + y)) for w in line.words]
            found[at] = TextLine(words, line.baseline + y, size)
        return found

    def scan(self, number: int) -> Scan:
        height, width = (side / self._scale for side in self._pixels.shape)
        to_page = pymupdf.Matrix(1, 0, 0, 1, -width / 2, -height / 2) * pymupdf.Matrix(-self._turn - self._skew)
        to_page *= pymupdf.Matrix(1, 0, 0, 1, *(side / self._scale / 2 for side in self._size))
        lines = list(filter(_is_text, self._lines))
        usual = statistics.median([line.size for line in lines] or [0])
        pieces = [piece for line in lines for piece in self._pieces(line, number, usual)]
        for piece in pieces:
            piece.to_page = tuple(to_page)
        across = [(columns.start, _middle(rows), columns.stop, _middle(rows)) for rows, columns in self._across]
        down = [(_middle(columns), rows.start, _middle(columns), rows.stop) for rows, columns in self._down]
        rules = [self._points(*rule) for rule in across + down]
        return Scan(pieces, rules, width, height, self._turn, self.words, self.sure_words)

    def _points(self, x0: float, y0: float, x1: float, y1: float) -> Rect:
        return x0 / self._scale, y0 / self._scale, x1 / self._scale, y1 / self._scale

    def _pieces(self, line: TextLine, number: int, usual: float) -> list[Line]:
        # Each line's type measures a little differently, which would read as a change of style.
        size = round((usual if 0.75 * usual < line.size < 1.3 * usual else line.size) / self._scale, 1)
        baseline = line.baseline / self._scale
        groups: list[list[Span]] = []
        for word in line.words:
            x0, _, x1, _ = self._points(*word.box)
            if not groups or max(x0 - groups[-1][-1].x1, groups[-1][-1].x0 - x1) > 1.2 * size:
                groups.append([])
            groups[-1].append(Span(f"{word.text} ", x0, x1, size, "", False, False))
        top, bottom = baseline - 0.85 * size, baseline + 0.25 * size
        pieces = []
        for spans in groups:
            edges = [(span.x0, span.x1) for span in spans]
            x0, x1, text = min(edges)[0], max(edges)[1], text_of(spans)
            pieces.append(Line(number, spans, x0, top, x1, bottom, baseline, size, text, Tag(), word_edges=edges))
        return pieces


def _may_be_text(area: Area, baselines: np.ndarray, size: float) -> bool:
    """It stands on a row of text, or is as long as a few words."""
    return bool(np.abs(baselines - area[0].stop).min() < 0.4 * size or _length(area[1]) > 4 * size)


def _confidences(line: TextLine) -> list[float]:
    return [word.confidence for word in line.words if re.search(r"\w", word.text)]


def _is_text(line: TextLine) -> bool:
    """Tesseract reads a sideways line too, but cannot say where it stands among the others."""
    return not line.is_sideways and statistics.mean(_confidences(line) or [0]) >= _NOISE


def _skew(image: Image.Image) -> float:
    """The angle at which the rows of ink are sharpest."""
    small = image.reduce(4).point(lambda value: 255 * (value < 160))

    def sharpness(angle: float) -> float:
        return float(np.square(np.diff(np.asarray(small.rotate(-angle)).sum(axis=1, dtype=np.float64))).sum())

    rough = max(sorted(np.arange(-_MOST_SKEW, _MOST_SKEW + 0.1, 0.5).tolist(), key=abs), key=sharpness)
    return float(max((rough + step for step in (0, -0.1, 0.1, -0.2, 0.2)), key=sharpness))


def _overlaps(box: Rect, area: Area) -> bool:
    rows, columns = area
    return bool(rows.start < (box[1] + box[3]) / 2 < rows.stop and box[0] < columns.stop and box[2] > columns.start)


def _length(side: slice) -> int:
    return int(side.stop - side.start)


def _middle(side: slice) -> float:
    return float(side.start + side.stop) / 2


def _widened(side: slice, by: int) -> slice:
    return slice(max(0, side.start - by), side.stop + by)
