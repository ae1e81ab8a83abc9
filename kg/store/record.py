"""What a store records about itself, beside its graph."""

import json
from dataclasses import asdict, dataclass, field, fields
from typing import Literal, NamedTuple, Self

from kg.store.location import FORMAT

# A version that starts so belongs to a write that is under way, or that was cut short.
OPEN = "open-"


class ModelName(NamedTuple):
    name: str
    # A digest of its weights.
    identity: str


class KeptAdapter(NamedTuple):
    name: str
    # How many embedders the store had before the one that it fits.
    embedder: int


@dataclass(frozen=True, slots=True)
class Record:
    embedder: str
    embedder_identity: str
    format: int = FORMAT
    # New after every write.
    version: str = ""
    # New after a write that cannot be followed document by document. Snapshots are then copied anew.
    epoch: str = ""
    # The version of the rules that linked the documents. It is empty in a store that is older than such versions.
    rules: str = ""
    # By `doc_type`, the version of each of the user's own families.
    families: dict[str, str] = field(default_factory=dict)
    chunk_size: int | None = None
    chunk_overlap: int | None = None
    code_embedder: ModelName | None = None
    earlier_embedders: tuple[ModelName, ...] = ()
    # The query adapters from `kg train`, the oldest first.
    query_adapters: tuple[KeptAdapter, ...] = ()
    # The user's own terms, and what each means in the documents' words.
    glossary: dict[str, str] = field(default_factory=dict)
    # While the embedder is changed: whether the new vectors are being written, or are all there to be swapped in.
    staging: Literal["", "begun", "complete"] = ""

    @property
    def is_open(self) -> bool:
        return self.version.startswith(OPEN)

    @property
    def query_adapter(self) -> str:
        """The name of the one in use, or ""."""
        last = self.query_adapters[-1] if self.query_adapters else None
        return last.name if last and last.embedder == len(self.earlier_embedders) else ""

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        # Stores of format 1 may hold a change of embedder that was cut short, in this form.
        if (staged := stored.get("staged")) is not None:
            stored |= staged | {"staging": "complete" if staged else "begun"}
        stored["code_embedder"] = ModelName(*stored["code_embedder"]) if stored.get("code_embedder") else None
        stored["earlier_embedders"] = tuple(ModelName(*model) for model in stored.get("earlier_embedders", ()))
        stored["query_adapters"] = tuple(KeptAdapter(*kept) for kept in stored.get("query_adapters", ()))
        return cls(**{own.name: stored[own.name] for own in fields(cls) if own.name in stored})
