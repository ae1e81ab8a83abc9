"""Bytes to text, text that is safe to store, and text that is cleaned for comparing."""

import contextlib
import json
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kg.errors import UnreadableFileError

_PLAIN = {"’": "'", "‘": "'", "“": '"', "”": '"', "–": "-", "‑": "-", "‐": "-", "−": "-", "⁄": "/"}
_FRACTION = re.compile("(?=[¼-¾⅐-⅞])")


def storable(text: str) -> str:
    """On one line, and without a NUL or half a character, which nothing downstream can store."""
    return " ".join(text.encode(errors="replace").decode().replace("\0", " ").split())


def decode(data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UnreadableFileError(f"it is not UTF-8 text (see byte {error.start}); save it as UTF-8") from error
    if "\0" in text:
        raise UnreadableFileError("it is not UTF-8 text (it holds NUL bytes); save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def normalize(text: str) -> str:
    """Text cleaned for matching: one case, plain quotes and dashes, single spaces."""
    # Or 59½ would become 591⁄2.
    plain = unicodedata.normalize("NFKC", text if text.isascii() else _FRACTION.sub(" ", text))
    for printed, typed in () if plain.isascii() else _PLAIN.items():
        plain = plain.replace(printed, typed)
    return " ".join(plain.casefold().split())


def match_key(text: str) -> str:
    """Letters and digits alone, for comparing two printings of the same words."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


def slug(text: str, joiner: str = "-", limit: int = 48) -> str:
    return joiner.join(re.findall(r"[^\W_]+", normalize(text).replace("'", "")))[:limit].rstrip(joiner)


def json_lines(text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its line number."""
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            value = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise UnreadableFileError(f"line {number} is not JSON ({error}); put one object on each line") from error
        if not isinstance(value, dict):
            raise UnreadableFileError(f"line {number} is not a JSON object; put one object on each line")
        yield number, value


def pages_label(pages: list[int]) -> str:
    return "" if not pages else f"p. {pages[0]}" if len(pages) == 1 else f"pp. {', '.join(map(str, pages))}"


@contextlib.contextmanager
def text_of(path: Path) -> Iterator[str]:
    """A file that the user named. Any fault found in reading it, or in the text, is reported with its path."""
    try:
        yield decode(path.read_bytes())
    except OSError as error:
        raise UnreadableFileError(f"{path}: it cannot be read ({error.strerror}); check the path") from error
    except UnreadableFileError as error:
        raise UnreadableFileError(f"{path}: {error}") from error
