"""What is indexed for a chunk: its whole text, under its document's name and its heading path."""

import functools
import hashlib
import re

import Stemmer

from kg.names import display_name, field_number
from kg.schema import RECORDS, STOP_WORDS, TAX_DOC_TYPES, Chunk, normalize
from kg.tables import table_of

_CODE_CHARACTERS = 800
_TITLE_WORDS = 14
_LEAST_TWIN_WORDS, _LEAST_BODY_WORDS = 8, 12
_EMPTY_HEADING = re.compile(r"(?:General|Specific) Instructions\b")
_WORD = re.compile(r"[^\W_]+(?:[-,.][^\W_]+)*")
_JOINT = re.compile(r"_|[A-Z](?:(?<=[a-z\d].)[a-z]|[A-Z][a-z]{2})")
_NAME = re.compile(r"\w+")
_HUMP = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_MEMBER = re.compile(r"\.(?<=[A-Za-z_].)(?=[A-Za-z_]{2}\w*(?![\w.-]*/))(?!(?:gov|com|org)\b)")
_UNSPACED = re.compile(r"[\u2e80-\u9fff\uf900-\ufaff]+")


def passages(chunk: Chunk, *, depth: int = 3) -> list[str]:
    """One passage for most chunks, one for each row group of a long table, and none for a bare heading."""
    if chunk.role in ("contents", "heading", "grouped", "quote") or not chunk.text:
        return []
    return [f"{_header(chunk, depth)}\n{text}".strip() for text in parts(chunk)]


def embedded_texts(chunk: Chunk) -> list[str]:
    """A chunk has a vector for each of its passages, and for each question that was written for it."""
    return [*passages(chunk), *chunk.attributes.get("generated_questions", [])]


def wording_keys(chunk: Chunk, count: int) -> list[int]:
    """A number for each of a chunk's passages that is equal where the text is, or 0 where equal text means little.

    A few words, or a label on a form, say different things in different places. A record is whole however short.
    """
    is_long = len(chunk.text) > 200 or (chunk.doc_type != "form" and len(chunk.text.split()) >= _LEAST_TWIN_WORDS)
    if not is_long and chunk.doc_type != RECORDS:
        return [0] * count
    # One contract's "8. Termination" is another's "9. Ending". But the heading of a field or a turn matters.
    is_prose = chunk.level in ("document", "section") and not chunk.canonical_ids
    text = chunk.body if is_prose and len(chunk.body.split()) >= _LEAST_BODY_WORDS else chunk.text
    key = int.from_bytes(hashlib.sha256(normalize(text).encode()).digest()[:7])
    return [key + (at << 32) for at in range(count)]


def _header(chunk: Chunk, depth: int) -> str:
    """Every word here is embedded once for each chunk, so a tax document goes by its short name."""
    title, *headings = chunk.breadcrumb or [chunk.title]
    if chunk.doc_type == RECORDS:
        return "\n".join(filter(None, [*headings, chunk.attributes.get("generated_context"), chunk.context]))
    if chunk.doc_type in TAX_DOC_TYPES:
        subject = (
            title.partition(": ")[2]
            if chunk.doc_type != "publication" and " and " not in title.partition(":")[0]
            else ""
        )
        title = f"{display_name(chunk.doc_id).partition(' (')[0]} {subject}".strip()
    else:
        title = " ".join(title.split()[:_TITLE_WORDS])
    path = [title, *[heading for heading in headings if not _EMPTY_HEADING.match(heading)][-depth:]]
    if chunk.level == "symbol" or (chunk.level == "post" and chunk.text):
        path.append(chunk.title)
    if chunk.doc_type == "form":
        path += [field.replace("_", " ") for field in chunk.canonical_ids if field_number(field)]
    return "\n".join(filter(None, [" > ".join(path), chunk.attributes.get("generated_context"), chunk.context]))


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


def terms(text: str) -> list[str]:
    """Stems for BM25. A compound such as "1099-DIV" counts whole, run together, and by its parts.

    So does an identifier such as "calc_base_fee" or "CalcBaseFee".
    """
    plain = normalize(_MEMBER.sub(" ", text))
    words = []
    for name in filter(_JOINT.search, _NAME.findall(text)) if _JOINT.search(text) else ():
        pieces = name.strip("_").split("_")
        words += ["".join(pieces).lower()] * (len(pieces) > 1)
        words += [hump.lower() for piece in pieces if len(humps := _HUMP.findall(piece)) > 1 for hump in humps]
    for word in _WORD.findall(plain if plain.isascii() else _UNSPACED.sub(_pairs, plain)):
        if word.isalnum():
            words.append(word)
        else:
            words += [re.sub(r"[-,]", "", word), *(word.split("-") if "-" in word else [])]
    return [_stem(word) for word in words if word not in STOP_WORDS]


@functools.lru_cache(1 << 16)
def _stem(word: str) -> str:
    # A stemmer is not safe to share between threads, and is cheap to make.
    return str(Stemmer.Stemmer("english", 0).stemWord(word))


def _pairs(run: re.Match[str]) -> str:
    """Scripts without spaces are indexed by pairs of characters."""
    return " " + " ".join(run[0][at : at + 2] for at in range(max(1, len(run[0]) - 1))) + " "
