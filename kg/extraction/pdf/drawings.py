"""A page's rules, shaded areas and clipped edges, from its vector drawings."""

from typing import Any

import pymupdf

from kg.extraction.pdf.page import Line, Rect, end_to_end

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


def mark_cut_off_figures(page: pymupdf.Page, pieces: list[Line]) -> None:
    """A web page's table is printed only as far as it was scrolled. The "1" that is left of "101" becomes "1…"."""
    edge = max((piece.x1 for piece in pieces), default=0)
    last = [piece for piece in pieces if piece.x1 > edge - piece.size and piece.text[-1].isdigit()]
    if len(last) < 3:
        return
    clips = [path["scissor"] for path in page.get_cdrawings(extended=True) if path["type"] == "clip"]
    for piece in last:
        if any(piece.x0 < x1 < piece.x1 - 1 and x0 < piece.x0 and y0 < piece.baseline < y1 for x0, y0, x1, y1 in clips):
            piece.spans[-1].text = f"{piece.spans[-1].text.rstrip()}…"
            piece.text += "…"


def _is_tinted(path: dict[str, Any]) -> bool:
    return "f" in path["type"] and 0.3 < min(path.get("fill") or [1]) < 0.97
