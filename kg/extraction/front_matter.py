"""The parts of a printed document that are not its body: masthead, contents and index."""

from kg.extraction.blocks import LEAF, Block


def demote_masthead(blocks: list[Block], body_size: float) -> list[Block]:
    """Display type on the first page that heads no text is the masthead. It goes first, as plain text."""
    later = {block.rank for block in blocks if block.kind == "heading" and block.page > 1}
    masthead: list[Block] = []
    body: list[Block] = []
    first_prose = next((at for at, block in enumerate(blocks) if len(block.text.split()) > 15), 0)
    for index, block in reversed(list(enumerate(blocks))):
        if block.page == 1 and block.kind == "heading" and not block.bookmark and block.rank not in later:
            following = body[-1] if body else block
            heads = following.rank > block.rank
            heads = heads and (following.kind == "heading" or len(following.text.split()) > 15 or index > first_prose)
            if not heads or block.size > 1.95 * body_size or block.text.startswith("("):
                block.kind, block.title, block.rank = "paragraph", "", LEAF
                masthead.append(block)
                continue
        body.append(block)
    return masthead[::-1] + body[::-1]


def flatten_index(blocks: list[Block]) -> list[Block]:
    """An index's letters and entries are no headings, and like a contents list it is not worth searching."""
    for at, block in enumerate(blocks):
        if block.kind == "heading" and block.title == "Index" and at > len(blocks) / 2:
            block.role = "contents"
            for entry in blocks[at + 1 :]:
                if entry.kind == "heading" and entry.rank <= block.rank:
                    break
                entry.kind, entry.title, entry.rank, entry.role, entry.closed = "paragraph", "", LEAF, "contents", False
    return blocks
