"""Find a document's title among its blocks."""

import re
from dataclasses import replace

from kg.extraction.blocks import Block, Outline, nest
from kg.text.plain import slug, storable

_TITLE_WORDS = 12
# A number, or a heading that any document might start with.
_SAYS_NOTHING = re.compile(
    r"""[\W\d]* (?: (?:table\ of\ )?contents | introduction | overview | summary | background | untitled | draft
      | confidential | (?:page|exhibit|section|chapter|part|slide)\ [\w.-]+(?:\ of\ \d+)? )? [\W\d]*""",
    re.VERBOSE | re.I,
)


def titled_outline(head: Block, blocks: list[Block], stem: str) -> Outline:
    """`stem` is the file's name, which stands in for a title that is missing or says nothing."""
    name = storable(stem.replace("_", " ")) if not _is_a_title(head, blocks) else ""
    root = nest(replace(head, title=name or head.title), blocks)
    root.doc_id = slug(root.title, limit=80) or "untitled"
    return Outline(root, is_named_by_file=bool(name))


def split_title(blocks: list[Block]) -> tuple[Block, list[Block]]:
    """The title is an opening heading that outranks all others. Failing that, the first words stand in."""
    headings = [block for block in blocks if block.kind == "heading"]
    top = min(headings, key=lambda block: block.rank, default=None)
    if top and any(block is top for block in blocks[:8]) and sum(block.rank == top.rank for block in headings) == 1:
        return top, [block for block in blocks if block is not top]
    return Block("heading", "", " ".join(_first_line(blocks).split()[:_TITLE_WORDS])[:120]), blocks


def _first_line(blocks: list[Block]) -> str:
    first = next((block for block in blocks if block.role != "front_matter"), None)
    return (first.title or first.text).partition("\n")[0] if first else ""


def _is_a_title(head: Block, blocks: list[Block]) -> bool:
    """First words will do if they are a short line of their own, and no sentence or row of a table."""
    if _SAYS_NOTHING.fullmatch(head.title):
        return False
    line = _first_line(blocks)
    return bool(head.text) or (line == head.title and not re.search(r"(?:^| )\|(?: |$)|[a-z]{2}[.,;:]$|^[a-z•]", line))
