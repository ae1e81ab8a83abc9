"""Chunks, edges and references as FalkorDB properties, and back. kg's bookkeeping starts with an underscore."""

import base64
import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from kg.graph.editions import Publication
from kg.graph.model import Reference, Target, Unresolved
from kg.rules import rules_version
from kg.schema import Box, Chunk, Creator, Edge, Metadata, Stated

Properties = dict[str, Any]

# Follows the digest in the fingerprint of a PDF that was read where there is OCR.
WITH_OCR = "+ocr"
# Ends the fingerprint of a file whose name, which follows, is its title.
TITLED = " /"
# What a language model's jobs add to a chunk.
GENERATED_ATTRIBUTES = ("generated_context", "generated_questions")

_CHUNK_FIELDS = [field.name for field in fields(Chunk) if field.name != "attributes"]
_KNOWN = frozenset(_CHUNK_FIELDS)
_EDGE_FIELDS = [field.name for field in fields(Edge) if field.name not in ("start", "end", "attributes")]
_KNOWN_OF_EDGES = frozenset([*_EDGE_FIELDS, "edge_id", "direction"])


class Embedded(NamedTuple):
    """A chunk's vectors as text, and the key of the passages that they were made from."""

    key: str
    vectors: str


# By chunk id.
Vectors = dict[str, Embedded]


@dataclass(frozen=True, slots=True)
class File:
    """A path that was added. The fingerprint covers its bytes and how they were read."""

    fingerprint: str
    metadata: Metadata
    stated: Stated = Stated()  # noqa: RUF009

    @property
    def digest(self) -> str:
        return self.fingerprint.partition(" ")[0].removesuffix(WITH_OCR)

    @property
    def title(self) -> str:
        """The file's name, if its document has that for a title."""
        return self.fingerprint.partition(TITLED)[2]

    def titled(self, name: str) -> "File":
        plain = self.fingerprint.partition(TITLED)[0]
        return replace(self, fingerprint=f"{plain}{TITLED}{name}" if name else plain)

    @property
    def had_ocr(self) -> bool:
        return self.fingerprint.partition(" ")[0].endswith(WITH_OCR)


@dataclass(slots=True)
class Entry:
    """What the store knows of a document without reading its chunks."""

    root: Chunk
    files: dict[str, File]
    # New each time that the document's nodes are created.
    written: str
    size: int
    # The keys of the documents that this one is an edition of.
    provides: list[str]
    # For each document key that it refers to, the editions that it was last linked against.
    linked: dict[str, str | None]
    unread: list[str]
    unresolved: list[Unresolved]
    # The version of the rules that it was read by. It is empty for a document that is older than such versions.
    rules: str = ""
    publication: Publication | None = None

    @property
    def is_outdated(self) -> bool:
        return self.rules != rules_version()


def source_among(paths: dict[str, File]) -> str:
    """Of several names for the same content, the one that hits show: the shortest, whatever the order of adding."""
    return min(paths, key=lambda path: (len(path), path))


def files_json(files: dict[str, File]) -> str:
    return json.dumps({path: astuple(file) for path, file in sorted(files.items())})


def entry_properties(entry: Entry) -> Properties:
    about = [entry.size, entry.provides, entry.unread, entry.unresolved]
    return {
        "_files": files_json(entry.files),
        "_written": entry.written,
        "_linked": json.dumps(entry.linked),
        "_about": json.dumps(about),
        "_rules": entry.rules,
        "_publication": json.dumps(entry.publication and astuple(entry.publication)),
    }


def _file_from(fingerprint: str, metadata: Metadata, stated: Sequence[str] = ()) -> File:
    return File(fingerprint, metadata, Stated(*stated))


def entry_from(properties: Properties) -> Entry:
    files = {path: _file_from(*file) for path, file in json.loads(properties["_files"]).items()}
    size, provides, unread, unresolved = json.loads(properties["_about"])
    publication = json.loads(properties.get("_publication", "null"))
    return Entry(
        chunk_from(properties), files, properties["_written"], size, provides, json.loads(properties["_linked"]),
        unread, [Unresolved(*item) for item in unresolved], properties.get("_rules", ""),
        publication and Publication(*publication),
    )  # fmt: skip


def chunk_properties(chunk: Chunk) -> Properties:
    return chunk.attributes | {name: value for name in _CHUNK_FIELDS if (value := getattr(chunk, name)) is not None}


def chunk_from(properties: Properties) -> Chunk:
    chunk = Chunk(**{name: properties[name] for name in _CHUNK_FIELDS if name in properties})
    chunk.attributes = {name: value for name, value in properties.items() if name not in _KNOWN and name[0] != "_"}
    chunk.boxes = [Box(*box) for box in chunk.boxes]
    return chunk


def edge_properties(edge: Edge) -> Properties:
    own = {name: getattr(edge, name) for name in _EDGE_FIELDS}
    return edge.attributes | {"edge_id": edge.edge_id, "direction": edge.direction} | own


def edge_from(start: str, end: str, properties: Properties) -> Edge:
    attributes = {name: value for name, value in properties.items() if name not in _KNOWN_OF_EDGES and name[0] != "_"}
    return Edge(start, end, **{name: properties[name] for name in _EDGE_FIELDS}, attributes=attributes)


def references_json(references: list[Reference]) -> str:
    return json.dumps([astuple(reference) for reference in references])


def references_from(text: str) -> Iterator[Reference]:
    for chunk_id, words, evidence, target, *rest in json.loads(text):
        reference = Reference(chunk_id, words, evidence, Target(*target), *rest)
        yield reference if reference.target.family else _with_family(reference)


def _with_family(old: Reference) -> Reference:
    """A reference that was stored before they named their family and their creator."""
    family = "paper" if old.edge_type == "cites" else old.target.doc_type or "form"
    stated: Creator = "link" if old.confidence == 1 else "spacy"
    creator = "structure" if old.edge_type in ("calls", "requires") else stated
    return replace(old, target=replace(old.target, family=family), created_by=creator)


def text_key(passages: list[str]) -> str:
    """Equal for chunks whose vectors would be equal."""
    return hashlib.sha256("\0".join(passages).encode()).hexdigest()[:24]


def passage_key(chunk: Chunk) -> str:
    """Equal for a passage before and after an edit elsewhere in its file."""
    return text_key([*chunk.breadcrumb, chunk.title, chunk.text])[:16]


def vectors_text(vectors: np.ndarray) -> str:
    """Half precision keeps the ranking, and text is written many times faster than FalkorDB's own vectors."""
    return " ".join(base64.b64encode(vector.tobytes()).decode() for vector in vectors.astype("<f2"))


def vectors_bytes(text: str) -> bytes:
    return base64.b64decode(text)


def vectors_from(text: str) -> np.ndarray:
    return np.array([np.frombuffer(vectors_bytes(word), "<f2") for word in text.split()], np.float32)
