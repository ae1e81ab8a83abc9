"""Join the parts of a table that runs on in the next column or on the next page."""

import re

from kg.extraction.blocks import Block, Row
from kg.extraction.pdf.floats import CAPTION
from kg.extraction.tables import fill_table, width_of
from kg.text.plain import match_key

_CONTINUED = re.compile(r"\bcont(?:inued|\.|[’']d)\W*$|\(cont", re.I)
_NOTE = re.compile(r"[*†‡§★]")
_TOP_ROWS = 8


def join_continued_tables(blocks: list[Block]) -> list[Block]:
    joined: list[Block] = []
    parts: list[list[Block]] = []
    between: list[Block] = []
    for block in blocks:
        if block.kind != "table":
            between.append(block)
            continue
        if parts and _continues(parts[-1], block, between):
            parts[-1].append(block)
            _name_from_pointer(parts[-1][0], between)
            notes = {other.text: other for other in joined[-9:]}
            for note in (other for other in between if not _is_pointer(other)):
                if note.text in notes:
                    notes[note.text].lines += note.lines
                else:
                    joined.append(note)
        else:
            parts.append([block])
            joined += [*between, block]
        between = []
    for first, *rest in (own for own in parts if len(own) > 1):
        caption, rows = _caption(first), list(first.rows)
        for part in rest:
            rows += _in_columns_of(first.rows, _without_header(part.rows, first.rows))
            first.lines += part.lines
            first.links += part.links
        fill_table(first, caption, rows)
    return joined + between


def _caption(table: Block) -> str:
    return table.text.partition("\n")[0] if table.title else ""


def _is_pointer(block: Block) -> bool:
    """ "(Continued)", or "2025 Tax Table—Continued"."""
    return len(block.text.split()) <= 10 and _CONTINUED.search(block.text) is not None


def _name_from_pointer(table: Block, between: list[Block]) -> None:
    """A table with no caption may be named over its later parts."""
    for pointer in (block for block in between if _is_pointer(block) and not table.title):
        if name := _CONTINUED.split(pointer.text)[0].strip(" —–-(,:"):
            table.title, table.text = name, f"{name}\n{table.text}"


def _continues(parts: list[Block], second: Block, between: list[Block]) -> bool:
    first, last = parts[0], parts[-1]
    has_header = any(row.is_header for row in second.rows[:_TOP_ROWS])
    if has_header and _header_key(second.rows) != _header_key(first.rows):
        return False
    if second.title:
        says_so = re.search(r"\bcont(?:inued|\.|’d)", _caption(second), re.I)
        is_named_alike = second.title.split()[:2] == first.title.split()[:2]
        is_repeated = match_key(_caption(second)) in match_key(_caption(first))
        return is_named_alike and bool(says_so or (is_repeated and (CAPTION.match(second.title) or not between)))
    end, start = last.rows[-1].lines[-1], second.rows[0].lines[0]
    is_next = start.page == end.page + 1 or (start.page == end.page and start.y0 < end.y0 - 20)
    if not is_next or not all(_is_pointer(b) or _NOTE.match(b.text) or b.role == "footnote" for b in between):
        return False
    if has_header:
        # Under a title of its own, the same header starts another table.
        return second.rows[0].is_header or second.rows[0].texts in [row.texts for row in first.rows[:_TOP_ROWS]]
    widths = width_of(first.rows), width_of(second.rows)
    return widths[0] == widths[1] or (start.page > end.page and abs(widths[0] - widths[1]) == 1)


def _header_key(rows: list[Row]) -> list[str]:
    """The letters of a header, which a second printing may break into other lines and cells."""
    return sorted(match_key(" ".join(text for row in rows[:_TOP_ROWS] if row.is_header for text in row.texts)))


def _without_header(rows: list[Row], first: list[Row]) -> list[Row]:
    printed = [row.texts for row in first[:_TOP_ROWS] if len(row.cells) == 1 or row.is_header]
    is_same = _header_key(rows) == _header_key(first)
    end = 0
    while end < len(rows) and ((is_same and rows[end].is_header) or rows[end].texts in printed):
        end += 1
    return rows[end:]


def _in_columns_of(first: list[Row], rows: list[Row]) -> list[Row]:
    """A part in which a column is blank throughout has one too few, so its cells go by where they stand."""
    fullest = max(first, key=lambda row: len(row.cells)).cells
    if width_of(rows) < width_of(first) == len(fullest):
        for row in rows:
            places = [min(fullest, key=lambda other: abs(other.centre - cell.centre)).first for cell in row.cells]
            if len(row.cells) > 1 and places == sorted(set(places)):
                for cell, place in zip(row.cells, places, strict=True):
                    cell.first = cell.last = place
    return rows
