"""Cut an outline into a tree of chunks. One chunker serves every kind of document."""

import bisect
import itertools
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from kg.errors import QueryError
from kg.extraction.blocks import Block, Outline, Printed, Section, boxes_of
from kg.schema import MAX_HIT_WORDS, Chunk
from kg.text.plain import match_key, normalize, slug
from kg.text.sentences import sentence_spans, sentences

Count = Callable[[str], int]

# A span this long is cut by its length first, so that no word is counted more than a few times.
_LONG_CHARACTERS = 4000
# A heading stands in the breadcrumb of every chunk under it. All of a longer one is still in its own chunk's text.
_MOST_TITLE_CHARACTERS = 1000
_GROUP_SIZE = 7


@dataclass(frozen=True, slots=True)
class Chunking:
    """A chunk's greatest size, and how much of the text before it is indexed with it, both in tokens."""

    size: int = 192
    overlap: int = 0

    def __post_init__(self) -> None:
        if not 16 <= self.size <= 8192 or not 0 <= self.overlap < self.size:
            problem = "The chunk size must be from 16 to 8,192 tokens, and the overlap from 0 to less than that."
            raise QueryError(problem)


@dataclass(slots=True)
class Piece:
    """A block, or as much of one as fits in a chunk."""

    block: Block
    start: int
    end: int
    tokens: int

    @property
    def text(self) -> str:
        said = self.block.text[self.start : self.end]
        return said if self.block.kind == "source" else said.strip()


class _LineFinder:
    """Finds the printed lines of one block's pieces, in order. It counts letters, as joining changes the rest."""

    def __init__(self, block: Block) -> None:
        self.block = block
        self._ends = list(itertools.accumulate(len(match_key(line.text)) for line in block.lines))
        self._offset = self._letters = 0

    def lines_of(self, piece: Piece) -> list[Printed]:
        first, last = self._letters_before(piece.start), self._letters_before(piece.end)
        return self.block.lines[bisect.bisect_right(self._ends, first) : bisect.bisect_left(self._ends, last) + 1]

    def _letters_before(self, offset: int) -> int:
        self._letters += len(match_key(self.block.text[self._offset : offset]))
        self._offset = offset
        return self._letters


class Chunker:
    """Builds the chunks of one document, and remembers the pieces that each was made from."""

    def __init__(self, outline: Outline, count: Count, chunking: Chunking) -> None:
        self._count, self._size, self._overlap = count, chunking.size, chunking.overlap
        self._revision, self._context = outline.revision, outline.context
        self._names: dict[str, int] = {}
        self._finder: _LineFinder | None = None
        self.chunks: list[Chunk] = []
        self.pieces: dict[str, list[Piece]] = {}
        self._section(outline.root, None)
        _group_references(self.chunks)

    def _section(self, section: Section, parent: Chunk | None) -> None:
        runs: list[list[Block] | Section] = [[section.head]]
        for item in section.items:
            last = runs[-1]
            if isinstance(item, Section):
                runs.append(item)
            elif isinstance(last, list) and (item.role == "contents") == (last[-1].role == "contents"):
                last.append(item)
            else:
                runs.append([item])
        own: Chunk | None = None
        for run in runs:
            if isinstance(run, Section):
                self._section(run, own)
                continue
            lead: Chunk | None = None
            previous: Chunk | None = None
            for pieces in self._pack(run):
                if own is None:
                    chunk = own = self._heading_chunk(section, parent, pieces)
                elif lead and pieces[0].block.kind == "item":
                    chunk = self._add(pieces, lead, own)
                    chunk.role = chunk.role or "list"
                    chunk.context = f"{chunk.context}\n{_lead_in(self.pieces[lead.chunk_id])}".strip("\n")
                else:
                    chunk = self._add(pieces, own, own)
                if self._overlap and previous:
                    chunk.context = f"{chunk.context} {self._tail(previous.text)}".strip()
                if any(piece.block.kind != "item" for piece in pieces):
                    lead = chunk
                previous = chunk
        # A heading alone is found through what stands under it.
        if own and not own.body and own.level in ("section", "document") and own is not self.chunks[-1]:
            own.role = own.role or "heading"

    def _heading_chunk(self, section: Section, parent: Chunk | None, pieces: list[Piece]) -> Chunk:
        head = section.head
        title = head.title[:_MOST_TITLE_CHARACTERS]
        name = head.canonical_ids[0].replace("_", "-") if head.canonical_ids else slug(title) or section.level
        chunk = self._add(pieces, parent, parent, name if parent else "")
        chunk.level, chunk.title, chunk.canonical_ids = section.level, title, head.canonical_ids
        chunk.doc_id, chunk.doc_type = section.doc_id or chunk.doc_id, section.doc_type or chunk.doc_type
        chunk.section_type = section.section_type or chunk.section_type
        chunk.revision = section.revision or chunk.revision
        return chunk

    def _add(self, pieces: list[Piece], parent: Chunk | None, section: Chunk | None, name: str | None = None) -> Chunk:
        text = _join(pieces)
        lines = [line for piece in pieces for line in self._lines_of(piece)]
        chunk = Chunk(
            self._unique(name if name is not None else (section.chunk_id if section else "") or "text"),
            text=text,
            text_normalized=normalize(text),
            boxes=boxes_of(lines, by_column=pieces[0].block.kind != "table"),
            pages=sorted({line.page for line in lines}),
            revision=parent.revision if parent else self._revision,
            role="code" if any(map(_is_long_code, pieces)) else pieces[0].block.role,
            context=pieces[0].block.context or self._context,
            position=len(self.chunks),
            token_count=self._count(text) if len(pieces) > 1 else pieces[0].tokens,
            extraction_confidence=min(piece.block.confidence for piece in pieces),
        )
        for piece in pieces:
            for key, value in piece.block.attributes.items():
                held: Any = chunk.attributes.get(key, [] if isinstance(value, list) else value)
                chunk.attributes[key] = held + value if isinstance(value, list) else held
        if written := [piece for piece in pieces if piece.block.first_line and piece.text.strip()]:
            first, blank = written[0], len(written[0].text) - len(written[0].text.lstrip())
            start = first.block.first_line + first.block.text.count("\n", 0, first.start + blank)
            chunk.attributes |= {"line_start": start, "line_end": start + text.count("\n")}
        if parent and section:
            chunk.parent_chunk_id, chunk.depth = parent.chunk_id, parent.depth + 1
            chunk.doc_id, chunk.doc_type, chunk.section_type = parent.doc_id, parent.doc_type, parent.section_type
            chunk.breadcrumb = [*section.breadcrumb, section.title] if section.title else section.breadcrumb
        self.chunks.append(chunk)
        self.pieces[chunk.chunk_id] = pieces
        return chunk

    def _lines_of(self, piece: Piece) -> list[Printed]:
        if piece.end - piece.start == len(piece.block.text) or not piece.block.lines:
            return piece.block.lines
        if self._finder is None or self._finder.block is not piece.block:
            self._finder = _LineFinder(piece.block)
        return self._finder.lines_of(piece)

    def _unique(self, name: str) -> str:
        self._names[name] = self._names.get(name, 0) + 1
        return name if self._names[name] == 1 else self._unique(f"{name}.{self._names[name]}")

    def _pack(self, blocks: list[Block]) -> list[list[Piece]]:
        """Fill chunks with whole passages where they fit, then with whole blocks, then with sentences."""
        chunks: list[list[Piece]] = [[]]
        for passage in _passages([piece for block in blocks for piece in self._split(block)]):
            if not self._fits(chunks[-1] + passage) and not _is_only_heading(chunks[-1]) and len(passage) > 1:
                chunks.append([])
            for piece in passage:
                current, is_led_in = chunks[-1], piece.block.kind in ("item", "equation")
                if self._fits([*current, piece]) or not current:
                    current.append(piece)
                elif _is_only_heading(current) or (is_led_in and current[-1].block.kind == "paragraph"):
                    chunks[-1:] = self._keep_together(current, piece)
                else:
                    chunks.append([piece])
        return [chunk for chunk in chunks if chunk]

    def _keep_together(self, current: list[Piece], piece: Piece) -> list[list[Piece]]:
        """A heading keeps its first words; a list or an equation keeps the sentence that introduces it."""
        if _is_only_heading(current):
            room = self._size - current[0].tokens - 2
            parts = self._cut(piece, room) if room >= 8 and piece.block.kind in ("paragraph", "item") else [piece]
            return [[*current, parts[0]], *([part] for part in parts[1:])]
        last = current[-1]
        start = last.start + sentence_spans(last.block.text[last.start : last.end])[-1][0]
        lead, before = self._piece(last.block, start, last.end), [*current[:-1]]
        before += [self._piece(last.block, last.start, start)] if start > last.start else []
        if piece.block.kind != "equation" and not self._fits([lead, piece]):
            return [current, [piece]]
        return [[*before, lead, piece]] if _is_only_heading(before) or not before else [before, [lead, piece]]

    def _fits(self, pieces: list[Piece]) -> bool:
        # A joint between two pieces can cost a token or two of its own.
        tokens = sum(piece.tokens + 2 for piece in pieces) - 2
        return tokens <= self._size and (tokens <= MAX_HIT_WORDS or len(_join(pieces).split()) <= MAX_HIT_WORDS)

    def _split(self, block: Block) -> list[Piece]:
        whole = self._piece(block, 0, len(block.text))
        if block.kind in ("table", "equation", "reference", "code") or self._fits([whole]):
            return [whole]
        return self._cut(whole, MAX_HIT_WORDS if block.kind == "source" else min(self._size, MAX_HIT_WORDS))

    def _cut(self, piece: Piece, limit: int) -> list[Piece]:
        """Cut into parts of even size at sentences, and a sentence that is too long at words."""
        units: list[Piece] = []
        for start, end in sentence_spans(piece.block.text[piece.start : piece.end]):
            for span in _short_spans(piece.block.text, piece.start + start, piece.start + end):
                units += self._halve(self._piece(piece.block, *span), limit)
        even = piece.tokens / math.ceil(piece.tokens / limit) if piece.tokens else limit
        parts = units[:1]
        for unit in units[1:]:
            total = parts[-1].tokens + unit.tokens + 1
            if total <= limit and total - unit.tokens / 2 <= even:
                parts[-1] = replace(parts[-1], end=unit.end, tokens=total)
            else:
                parts.append(unit)
        return [self._piece(part.block, part.start, part.end) for part in parts]

    def _halve(self, piece: Piece, limit: int) -> list[Piece]:
        if piece.tokens <= limit or piece.end - piece.start < 2:
            return [piece]
        middle = (piece.start + piece.end) // 2
        space = piece.block.text.find(" ", middle, piece.end - 1)
        at = space + 1 if space >= 0 else middle
        halves = self._piece(piece.block, piece.start, at), self._piece(piece.block, at, piece.end)
        return [part for half in halves for part in self._halve(half, limit)]

    def _piece(self, block: Block, start: int, end: int) -> Piece:
        return Piece(block, start, end, self._count(block.text[start:end].strip()))

    def _tail(self, text: str) -> str:
        words = text.split()[-self._overlap :]
        while self._count(" ".join(words)) > self._overlap:
            del words[0]
        return " ".join(words)


def _short_spans(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Cut a span of any length, at spaces where it has them."""
    while end - start > _LONG_CHARACTERS:
        cut = text.rfind(" ", start + 1, start + _LONG_CHARACTERS) + 1 or start + _LONG_CHARACTERS
        yield start, cut
        start = cut
    yield start, end


def _passages(pieces: list[Piece]) -> list[list[Piece]]:
    """A list goes with its lead-in, and an equation with the text around it."""
    passages: list[list[Piece]] = []
    for piece in pieces:
        after_equation = passages and passages[-1][-1].block.kind == "equation" and piece.text[:1].islower()
        if passages and (piece.block.kind in ("item", "equation") or after_equation):
            passages[-1].append(piece)
        else:
            passages.append([piece])
    return passages


def _is_only_heading(pieces: list[Piece]) -> bool:
    return len(pieces) == 1 and pieces[0].text in ("", pieces[0].block.title)


def _join(pieces: list[Piece]) -> str:
    text = ""
    for previous, piece in zip([None, *pieces], pieces, strict=False):
        same_block = previous is not None and previous.block is piece.block
        text += ("\n" if not same_block else "" if piece.block.kind == "source" else " ") + piece.text
    # Source code keeps its first line's indentation.
    return re.sub(r"\A\s*\n", "", text).rstrip()


def _is_long_code(piece: Piece) -> bool:
    return piece.block.kind == "code" and piece.tokens > MAX_HIT_WORDS


def _lead_in(pieces: list[Piece]) -> str:
    last = next(piece for piece in reversed(pieces) if piece.block.kind != "item")
    return (sentences(last.text) or [""])[-1]


def _group_references(chunks: list[Chunk]) -> None:
    """Index entries in even groups of 5 to 10, each under its first entry, so that they do not crowd out the body."""
    for is_entry, run in itertools.groupby(chunks, key=lambda chunk: chunk.level == "reference"):
        entries = list(run) if is_entry else []
        count = min(math.ceil(len(entries) / _GROUP_SIZE), max(1, len(entries) // 5))
        for number in range(count):
            first, *rest = entries[number * len(entries) // count : (number + 1) * len(entries) // count]
            first.context = "\n".join(chunk.text for chunk in rest)
            for chunk in rest:
                chunk.role = "grouped"
