"""Take removed text out of everything that a store keeps beside the graph.

A model's reply quotes the passages that it was given, so each saved reply is filed with their keys. Before a document
is dropped, the keys that go with it are noted. The write is finished, by any client, by deleting those replies and
writing the store's files anew.
"""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from kg.schema import Chunk
from kg.store.properties import passage_key

if TYPE_CHECKING:
    from kg.store.connection import Connection

# The tables of text that models wrote.
WRITTEN = ("replies", "questions")
_SOURCES, _REMOVED, _PENDING = "sources", "removed", "erasing"
# In place of a reply's sources, so that one that arrives late is not saved either.
_GONE = "gone"


def note_sources(db: "Connection", sources: Mapping[str, list[Chunk] | None]) -> None:
    """File each reply's key with the passages that it is about. None stands for passages that are already gone."""
    noted = {key: _GONE if chunks is None else " ".join(map(passage_key, chunks)) for key, chunks in sources.items()}
    db.put(_SOURCES, noted)


def keys_of_removed_text(db: "Connection", keys: list[str]) -> set[str]:
    return {key for key, sources in db.get(_SOURCES, keys).items() if sources == _GONE}


def note_removed(db: "Connection", document: str, passage_keys: Iterable[str]) -> None:
    db.put(_REMOVED, {document: " ".join(passage_keys)})


def request_erasure(db: "Connection", *, of_unfiled_replies: bool) -> None:
    """Replies that are filed with no passage at all may quote any, so a removal deletes them too."""
    db.put(_PENDING, {"files": ""} | ({"unfiled": ""} if of_unfiled_replies else {}))


def delete_replies(db: "Connection") -> bool:
    """Delete the replies about removed passages, and return whether the store's files must be written anew."""
    pending, removed = db.get(_PENDING), db.get(_REMOVED)
    if removed:
        gone, sources = set(" ".join(removed.values()).split()), db.get(_SOURCES)
        doomed = {key for key, passages in sources.items() if passages == _GONE or gone.intersection(passages.split())}
        for table in WRITTEN:
            unfiled = set(db.keys(table)) - sources.keys() if "unfiled" in pending else set()
            db.put(table, dict.fromkeys(doomed | unfiled))
        db.put(_SOURCES, dict.fromkeys(doomed, _GONE))
        db.forget(_REMOVED)
    return bool(pending)


def finish_erasure(db: "Connection") -> None:
    db.forget(_PENDING)
