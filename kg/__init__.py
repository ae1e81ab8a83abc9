"""Cross-referential documents as a typed knowledge graph, and a search that follows it.

Importing kg loads nothing heavy: each name is imported when it is first used.
"""

import importlib
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from kg.errors import (
    ClusterError,
    FetchError,
    KgError,
    LlmError,
    MissingExtraError,
    ModelError,
    NotFoundError,
    QueryError,
    StoreError,
    UnreadableFileError,
)
from kg.schema import Chunk, Concept, Edge, HeldBack, Hit, Results, Via

if TYPE_CHECKING:
    from kg import concepts
    from kg.extraction.blocks import Block
    from kg.extraction.formats import Content, Format
    from kg.families.irs.fetch import fetch
    from kg.family import Family
    from kg.graph.builder import Builder
    from kg.graph.model import Target
    from kg.ingest.report import AddError, AddReport
    from kg.library import Library
    from kg.models.claude_settings import Claude
    from kg.training.settings import Recipe

__all__ = [
    "AddError", "AddReport", "Block", "Builder", "Chunk", "Claude", "ClusterError", "Concept", "Content", "Edge",
    "Family", "FetchError", "Format", "HeldBack", "Hit", "KgError", "Library", "LlmError", "MissingExtraError",
    "ModelError", "NotFoundError", "QueryError", "Recipe", "Results", "StoreError", "Target", "UnreadableFileError",
    "Via", "concepts", "fetch", "open",
]  # fmt: skip

# By module, the names that are imported when they are first used.
_LAZY = {
    "kg.extraction.blocks": ["Block"], "kg.extraction.formats": ["Content", "Format"], "kg.family": ["Family"],
    "kg.families.irs.fetch": ["fetch"], "kg.graph.builder": ["Builder"], "kg.graph.model": ["Target"],
    "kg.ingest.report": ["AddError", "AddReport"], "kg.library": ["Library"], "kg.models.claude_settings": ["Claude"],
    "kg.training.settings": ["Recipe"],
}  # fmt: skip


def open(
    store: str | os.PathLike[str] | None = None,
    *,
    embedder: str | os.PathLike[str] | None = None,
    code_embedder: str | os.PathLike[str] | None = None,
    families: "Iterable[Family] | None" = None,
) -> "Library":
    """Open the library in a folder, or at `falkor://host:6379/name`. The first `add` creates it.

    The store defaults to `KG_STORE`, then `./.kg`. `embedder` is a sentence-transformers model, for a new store.
    `code_embedder` gives source code a second one. `families` are your own kinds of document, as instances of
    subclasses of `Family`. They default to the classes that `KG_FAMILIES` names, as in "bylaws:Bylaws,memos:Memos".
    """
    from kg.family import families_named
    from kg.library import Library

    families = families_named(os.environ.get("KG_FAMILIES", "")) if families is None else families
    store = store or os.environ.get("KG_STORE") or ".kg"
    return Library(store, embedder=embedder, code_embedder=code_embedder, families=families)


def __getattr__(name: str) -> Any:
    if name == "concepts":
        return importlib.import_module("kg.concepts")
    for module, names in _LAZY.items():
        if name in names:
            return getattr(importlib.import_module(module), name)
    raise AttributeError(f"module 'kg' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
