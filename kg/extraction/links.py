"""Follow a publisher's links from the page to the chunks that they join."""

import bisect
import itertools
import re
from collections import defaultdict
from dataclasses import dataclass

from kg.extraction.blocks import Link, note_anchor
from kg.extraction.chunker import Piece
from kg.schema import Chunk
from kg.text.plain import match_key, normalize
from kg.text.terms import stem

_NEAR_PIECES = 3
_LinksByPiece = dict[int, list[Link]]


@dataclass(frozen=True, slots=True)
class ChunkLink:
    start: str
    end: str
    label: str


def follow_links(chunks: list[Chunk], pieces: dict[str, list[Piece]]) -> tuple[list[ChunkLink], list[ChunkLink]]:
    """The links between the document's chunks, and those that leave it, each of which ends in an address."""
    printed = _links_by_piece(pieces)
    placed = ((name, link) for name, own in pieces.items() for piece in own for link in printed[id(piece)])
    outward = [ChunkLink(name, link.href, link.label) for name, link in placed if link.href]
    return _inner_links(chunks, pieces, printed), outward


def _inner_links(chunks: list[Chunk], pieces: dict[str, list[Piece]], printed: _LinksByPiece) -> list[ChunkLink]:
    tops: dict[int, list[tuple[float, Piece, Chunk]]] = defaultdict(list)
    for chunk in chunks:
        for piece in pieces[chunk.chunk_id]:
            if piece.start == 0 and piece.block.lines:
                tops[piece.block.page].append((piece.block.lines[0].y0, piece, chunk))
    anchors = {match_key(chunk.title): chunk for chunk in reversed(chunks) if chunk.title}
    anchors |= {f"reference{chunk.attributes['label']}": chunk for chunk in chunks if "label" in chunk.attributes}
    notes = ((piece, chunk) for found in tops.values() for _, piece, chunk in found if chunk.role == "footnote")
    anchors |= {note_anchor(piece.block.lines[0]): chunk for piece, chunk in notes}
    links = []
    for chunk in chunks:
        for piece in pieces[chunk.chunk_id] if chunk.role != "contents" else []:
            for link in (link for link in printed[id(piece)] if not link.href):
                target = anchors.get(match_key(link.anchor)) if link.anchor else _target(link, tops[link.page])
                if target and target is not chunk:
                    links.append(ChunkLink(chunk.chunk_id, target.chunk_id, link.label))
    return links


def _links_by_piece(pieces: dict[str, list[Piece]]) -> _LinksByPiece:
    """A block's links come in reading order, so each is looked for near the one before. Pieces go by their `id`."""
    by_block: dict[int, list[Piece]] = defaultdict(list)
    for piece in (piece for own in pieces.values() for piece in own if piece.block.links):
        by_block[id(piece.block)].append(piece)
    found: dict[int, list[Link]] = defaultdict(list)
    for own in by_block.values():
        keys = [match_key(piece.text) for piece in own]
        whole, ends, cursor = "".join(keys), list(itertools.accumulate(map(len, keys))), 0
        for link in own[0].block.links:
            label = match_key(link.label)
            if (start := whole.find(label, cursor)) >= 0:
                cursor = start + len(label)
            here = bisect.bisect_left(ends, cursor)
            for at in range(max(0, here - _NEAR_PIECES), min(len(own), here + _NEAR_PIECES + 1)):
                if label in keys[at]:
                    found[id(own[at])].append(link)
    return found


def _target(link: Link, tops: list[tuple[float, Piece, Chunk]]) -> Chunk | None:
    """A destination gives a height but seldom a column, so the link's own words choose among what starts there."""
    label = _words(link.label)
    best, best_score = None, 0.0
    for top, piece, chunk in tops:
        distance = abs(top - link.y)
        if distance > 45:
            continue
        title = _words(piece.block.title)
        named = len(label & title) / min(len(label), len(title)) if label and title else 0
        mentioned = len(label & _words(piece.text)) / len(label) if label else 0
        if named >= 0.5 or (distance < 12 and mentioned >= 0.5) or distance < 2.5:
            score = 2 * named + mentioned + (0.5 if title else 0) + 1 - distance / 45
            best, best_score = (chunk, score) if score > best_score else (best, best_score)
    return best


def _words(text: str) -> set[str]:
    return set(map(stem, re.findall(r"\w+", normalize(text))))
