"""What is indexed for a chunk: its whole text, under its document's name and its heading path."""

import hashlib
import re

from kg.family import family_of
from kg.schema import Chunk
from kg.text.plain import normalize
from kg.text.tables import table_of

_CODE_CHARACTERS = 800
_LEAST_BODY_WORDS = 12


def passages(chunk: Chunk, *, depth: int = 3) -> list[str]:
    """One passage for most chunks, one for each row group of a long table, and none for a bare heading."""
    if chunk.role in ("contents", "heading", "grouped", "quote") or not chunk.text:
        return []
    path = " > ".join(family_of(chunk).indexed_path(chunk, depth))
    header = "\n".join(filter(None, [path, chunk.attributes.get("generated_context"), chunk.context]))
    return [f"{header}\n{text}".strip() for text in parts(chunk)]


def embedded_texts(chunk: Chunk) -> list[str]:
    """A chunk has a vector for each of its passages, and for each question that was written for it."""
    return [*passages(chunk), *chunk.attributes.get("generated_questions", [])]


def wording_keys(chunk: Chunk, count: int) -> list[int]:
    """A number for each of a chunk's passages that is equal where the text is, or 0 where equal text means little.

    A few words, or a label on a form, say different things in different places.
    """
    family = family_of(chunk)
    if len(chunk.text) <= 200 and (family.is_label(chunk) or len(chunk.text.split()) < family.least_twin_words):
        return [0] * count
    # One contract's "8. Termination" is another's "9. Ending". But the heading of a field or a turn matters.
    is_prose = chunk.level in ("document", "section") and not chunk.canonical_ids
    text = chunk.body if is_prose and len(chunk.body.split()) >= _LEAST_BODY_WORDS else chunk.text
    key = int.from_bytes(hashlib.sha256(normalize(text).encode()).digest()[:7])
    return [key + (at << 32) for at in range(count)]


def parts(chunk: Chunk) -> list[str]:
    """A long table as groups of rows, each under its headings. A long code block as groups of lines."""
    if chunk.role == "code":
        return _line_groups(chunk.text)
    if chunk.level != "table":
        return [chunk.text]
    table = table_of(chunk)
    return ["\n".join(text for _, text in table.under_headings(group)) for group in table.groups]


def _line_groups(text: str) -> list[str]:
    groups = [""]
    for piece in re.findall(rf"[^\n]{{1,{_CODE_CHARACTERS}}}\n*|\n+", text):
        # Between definitions where it can be.
        room = _CODE_CHARACTERS // (2 if groups[-1].endswith("\n\n") else 1)
        if len(groups[-1]) + len(piece) > room:
            groups.append("")
        groups[-1] += piece
    return [group.rstrip() for group in groups if group.strip()]
