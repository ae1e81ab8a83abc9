"""Source code as blocks of whole lines. A language that kg does not parse has no more structure than this."""

from kg.extraction.blocks import Block, Outline, Section

_MOST_LINES = 12


def source_blocks(lines: list[str], start: int, end: int) -> list[Block]:
    """Lines from `start` up to `end`, cut after blank lines. Nothing is left out, so they join up again."""
    blocks, first = [], start
    for at in range(start, end):
        has_text = any(line.strip() for line in lines[first:at])
        if has_text and lines[at].strip() and (not lines[at - 1].strip() or at - first >= _MOST_LINES):
            blocks.append(source_block(lines, first, at))
            first = at
    return [*blocks, source_block(lines, first, end)] if any(line.strip() for line in lines[first:end]) else blocks


def source_block(lines: list[str], start: int, end: int) -> Block:
    return Block("source", "\n".join(lines[start:end]), first_line=start + 1)


def outline_source(text: str, name: str) -> Outline:
    lines = text.split("\n")
    root = Section(Block("heading", "", name), [*source_blocks(lines, 0, len(lines))], level="document")
    root.doc_id, root.doc_type = name, "code"
    return Outline(root)
