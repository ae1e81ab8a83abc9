"""Bytes to text for every text format, and text that is safe to store."""

from kg.errors import UnreadableFileError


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
