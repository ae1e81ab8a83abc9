"""A page's rules and shaded areas, from its vector drawings."""

from typing import Any

import pymupdf

from kg.extraction.pdf.page import Rect, end_to_end

_THICKEST_RULE = 3


def read_drawings(page: pymupdf.Page) -> tuple[list[Rect], list[Rect]]:
    """The thin horizontal and vertical strokes, and the rectangles that are filled with a colour."""
    rules: list[Rect] = []
    shaded: list[Rect] = []
    stubs: list[Rect] = []
    for path in page.get_cdrawings():
        if _is_tinted(path):
            shaded.append(tuple(path["rect"]))
        for item in path["items"]:
            if item[0] == "l":
                (x0, x1), (y0, y1) = sorted((item[1][0], item[2][0])), sorted((item[1][1], item[2][1]))
            elif item[0] == "re":
                (x0, x1), (y0, y1) = sorted(item[1][0::2]), sorted(item[1][1::2])
            else:
                continue
            if min(x1 - x0, y1 - y0) <= _THICKEST_RULE < max(x1 - x0, y1 - y0):
                rules.append((x0, y0, x1, y1))
            elif item[0] == "re" and "s" in path["type"]:
                rules += [(x0, y0, x1, y0), (x0, y1, x1, y1), (x0, y0, x0, y1), (x1, y0, x1, y1)]
            elif y0 == y1 and (thickness := path.get("width")):
                # Some typesetters draw an upright rule as a stack of very short, thick lines across.
                stubs.append((x0, y0 - thickness / 2, x1, y1 + thickness / 2))
    return rules + [rule for rule in end_to_end(stubs) if rule[3] - rule[1] > _THICKEST_RULE], shaded


def _is_tinted(path: dict[str, Any]) -> bool:
    return "f" in path["type"] and 0.3 < min(path.get("fill") or [1]) < 0.97
