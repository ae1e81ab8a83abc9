"""The reader for plain text."""

import re

from kg.extraction.blocks import Block
from kg.extraction.formats import Content


def plain_blocks(content: Content) -> list[Block]:
    return read_plain(content.text)


def read_plain(text: str) -> list[Block]:
    return [Block("paragraph", " ".join(part.split())) for part in re.split(r"\n\s*\n", text) if part.strip()]
