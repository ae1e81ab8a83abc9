"""Run Tesseract on an image, and parse the hOCR that it writes."""

import io
import os
import subprocess
from dataclasses import dataclass
from xml.etree import ElementTree

from PIL import Image

from kg.extraction.pdf.page import Rect


class NoOcrError(Exception):
    """Tesseract, or its data for a language, is not installed."""


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    # In pixels, as all lengths here.
    box: Rect
    # From 0 to 100.
    confidence: float


@dataclass(slots=True)
class TextLine:
    words: list[Word]
    baseline: float
    size: float
    is_sideways: bool = False


def recognize(image: Image.Image, dpi: float, *, is_one_column: bool = False) -> list[TextLine]:
    image.save(data := io.BytesIO(), "PPM")
    command = ["tesseract", "stdin", "stdout", "-l", os.environ.get("KG_OCR_LANGUAGE", "eng"), "--dpi", f"{dpi:.0f}"]
    # Sauvola's threshold keeps the text in shaded boxes.
    command += ["--psm", "6"] if is_one_column else ["-c", "thresholding_method=2"]
    command += ["-c", "tessedit_create_hocr=1"]
    # Its threads only slow it down.
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
    try:
        done = subprocess.run(command, input=data.getvalue(), capture_output=True, check=True, env=environment)
    except (OSError, subprocess.CalledProcessError) as error:
        raise NoOcrError from error
    return list(map(_line, ElementTree.fromstring(done.stdout).iterfind(".//{*}p/{*}span")))


def _line(element: ElementTree.Element) -> TextLine:
    words = []
    for word in element:
        if text := "".join(word.itertext()).strip():
            about = _properties(word)
            x0, y0, x1, y1 = about["bbox"]
            words.append(Word(text, (x0, y0, x1, y1), about["x_wconf"][0]))
    about = _properties(element)
    baseline = about["bbox"][3] + about.get("baseline", [0, 0])[1]
    # Only the shape of its words gives away some sideways lines.
    shapes = [word.box[3] - word.box[1] > word.box[2] - word.box[0] for word in words if len(word.text) > 2]
    return TextLine(words, baseline, about["x_size"][0], "textangle" in about or 2 * sum(shapes) > len(shapes))


def _properties(element: ElementTree.Element) -> dict[str, list[float]]:
    """hOCR writes them as "bbox 1 2 3 4; x_wconf 96"."""
    return {name: list(map(float, values)) for name, *values in map(str.split, element.attrib["title"].split(";"))}
