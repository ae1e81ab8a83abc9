"""Bytes to text, for every text format."""

from kg.errors import UnreadableFileError


def decode(data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UnreadableFileError(f"it is not UTF-8 text (see byte {error.start}); save it as UTF-8") from error
    if "\0" in text:
        raise UnreadableFileError("it is not UTF-8 text (it holds NUL bytes); save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")
