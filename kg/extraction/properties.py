"""Markdown front matter as keys and values.

People write values that YAML refuses ("title: Meta: Berlin"), and only flat ones are used, so it is read by line.
"""

import re

FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(\w[^\n]*:.*?\n)---[ \t]*(?:\n|\Z)", re.S)
_PROPERTY = re.compile(r"^(\w[\w-]*)[ \t]*:(.*(?:\n[ \t-].*)*)", re.M)


def split_properties(text: str) -> tuple[dict[str, str], str]:
    """The properties, with a list's items parted by commas, and the text after them."""
    front = FRONT_MATTER.match(text)
    found = _PROPERTY.findall(front[1]) if front else []
    return {key.lower(): _plain(value) for key, value in found}, text[front.end() :] if front else text


def _plain(value: str) -> str:
    said = " ".join(re.sub(r"\n\s*- ", ", ", value).split()).removeprefix(", ")
    return said[1:-1] if said[:1] + said[-1:] in ('""', "''", "[]") else said
