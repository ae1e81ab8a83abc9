"""A family holds all that is special to one kind of document. The rest of kg asks it, and tests no `doc_type`."""

import pickle
import pkgutil
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from kg.errors import QueryError
from kg.extraction.blocks import Outline, Source
from kg.extraction.formats import FORMATS, Content, Format
from kg.graph import topics
from kg.graph.editions import Publication
from kg.graph.linking import Links, titled
from kg.graph.model import Pending, Unresolved
from kg.schema import Chunk, Hit, Metadata
from kg.text.plain import pages_label

if TYPE_CHECKING:
    from kg.graph.builder import Builder
    from kg.retrieval.query import Query

_TITLE_WORDS = 14


class Family:
    """A kind of document. Subclass this, and override what differs from an ordinary one.

    Attributes:
        doc_types: The values of `doc_type` that its documents have.
        version: Change it when your rules change. The next `add` then reads the library's files again.
        formats: By suffix, any formats that it brings. One with no reader is read by this family alone.
        can_be_stated: Whether a user may state a file's `doc_id`, `revision` and `doc_type`.
        is_prose: Whether its text is made of sentences, in which every family may look for references.
        is_named_in_words: Whether a query may name a document by its title, its parties or its file's name.
        is_code: Whether a store's embedder for code is used on it.
        has_editions: Whether a later revision takes the place of an earlier in a search. See `publication`.
        is_entered_by_edges: Whether a search follows an edge to a whole document, to its best passages.
        parted_by: The attributes that tell apart the things in one file, such as posts. A hit never joins two.
        lookalikes: Pairs of an attribute and a value, of passages that resemble a question more than they answer it.
        least_twin_words: Two passages with equal text give one hit if they have this many words.
        query_adapter: A file of `kg train`'s, which adapts queries to its documents if the store has that model.
        kind_in_words: What a language model is told that its documents are, when it rewords a query for them.
        context_focus: What a language model is told to say of a chunk, to help a search find it.
    """

    doc_types: tuple[str, ...] = ("document",)
    version = "1"
    formats: Mapping[str, Format] = {}
    can_be_stated = is_prose = is_named_in_words = True
    is_code = has_editions = is_entered_by_edges = False
    parted_by: tuple[str, ...] = ()
    lookalikes: frozenset[tuple[str, str]] = frozenset()
    least_twin_words = 8
    query_adapter: Path | None = None
    kind_in_words = ""
    context_focus = "say what it is about and where it stands in the document"

    def outline(self, content: Content) -> Outline | None:
        """The file's sections and identity, or None if it is not of this family."""
        return content.outline("document") if type(self) is Family else None

    def add_references(self, builder: "Builder") -> None:
        """Find the words that point at this family's documents, in a document of any family."""

    def add_edges(self, builder: "Builder") -> None:
        """Find the edges within one of this family's documents."""
        builder.add_heading_edges()
        builder.add_numbered_edges()
        builder.add_exceptions_and_definitions()

    def link(self, links: Links, references: list[Pending]) -> None:
        """Turn one file's references to one of this family's documents into edges."""
        held = [edition for edition in links.editions if family_of(edition.root) is self]
        for chunk, reference in references:
            target = reference.target
            for edition in [edition for edition in held if edition.year == target.year > 0] or held:
                named = titled(target, edition.chunks)
                links.add_edge(chunk, reference, named[0] if named else edition.root)
                if target.heading and not named and reference.created_by != "link":
                    links.unresolved.append(Unresolved(chunk.chunk_id, reference.words, "no heading has this name"))
            if not held:
                links.add_external(chunk, reference, self.display_name(target.doc_id), self.doc_types[0])

    def publication(self, chunks: list[Chunk]) -> Publication | None:
        """What a document has in common with its other editions, or None if it neither replaces nor is replaced."""
        return Publication("", "", []) if self.has_editions and chunks[0].revision else None

    def display_name(self, doc_id: str) -> str:
        """A document's name in a citation."""
        return doc_id

    def document_title(self, chunk: Chunk) -> str:
        return (chunk.breadcrumb or [chunk.title])[0]

    def citation(self, item: Chunk | Hit, facts: Metadata, file: str) -> list[str]:
        """The parts of a passage's citation. `facts` are its attributes, and `file` is its file's name."""
        name = self.display_name(item.doc_id) + (f" ({item.revision})" if item.revision else "")
        return [name, file, pages_label(item.pages)]

    def how_to_get(self, doc_id: str) -> str:
        """The command that downloads a document that is referred to and missing, if there is one."""
        return ""

    def query_names(self, doc_id: str, files: Iterable[str]) -> dict[str, str]:
        """Each name that a query may use for a document, and the words to search for in its place, if any."""
        return {doc_id: self.display_name(doc_id)} if any(map(str.isdigit, doc_id)) and len(doc_id) < 25 else {}

    def typed_names(self, chunk: Chunk) -> tuple[str, ...]:
        """Ways that people type its document's name, for the questions that kg trains on."""
        return ()

    def read_query(self, query: "Query") -> "Query":
        """The query, with whatever more this family can read from it."""
        return query

    def indexed_path(self, chunk: Chunk, depth: int) -> list[str]:
        """The words that are indexed before a chunk's text: its document's title, and so many of its headings."""
        return [" ".join(self.document_title(chunk).split()[:_TITLE_WORDS]), *chunk.breadcrumb[1:][-depth:]]

    def is_label(self, chunk: Chunk) -> bool:
        """Whether a chunk only names a field, as on a form, and so explains nothing."""
        return False

    def read_with(self, chunk: Chunk, beside: Callable[[int], Chunk | None]) -> list[Chunk]:
        """Chunks that may be needed with a match though no edge says so. `beside(1)` is the next."""
        return []

    def whole_of(self, chunk: Chunk) -> str | None:
        """The id of a chunk whose `calls` and `implements` edges count for this one too."""
        return None

    def topic(self, chunk: Chunk) -> str:
        """The topic that a chunk heads, and that may have a concept, or ""."""
        return "" if self.is_label(chunk) or self.is_boilerplate(chunk) else topics.topic_in_heading(chunk)

    def is_boilerplate(self, chunk: Chunk) -> bool:
        return topics.stands_under(chunk, topics.INTRODUCTION)


ORDINARY = Family()
# Any code that holds a chunk can ask its family. Only reading files and queries depends on which library is open.
_by_doc_type: dict[str, Family] = {}


class _Typed(Protocol):
    @property
    def doc_type(self) -> str: ...


def family_of(item: _Typed | str) -> Family:
    """The family of a chunk, a hit or a `doc_type`. One that was not given to kg counts as the ordinary one."""
    return _by_doc_type.get(item if isinstance(item, str) else item.doc_type, ORDINARY)


def topic_title(chunk: Chunk) -> str:
    return family_of(chunk).topic(chunk)


def format_of(suffix: str) -> Format:
    owned = (family.formats[suffix] for family in _by_doc_type.values() if suffix in family.formats)
    return next(owned, FORMATS.get(suffix, Format()))


class Families:
    """A library's families, in the order in which they are asked about a file: the user's own come first."""

    def __init__(self, built_in: Iterable[Family], custom: Iterable[Family] = ()) -> None:
        self._built_in, self.custom = tuple(built_in), (custom,) if isinstance(custom, Family) else tuple(custom)
        for family in self.custom:
            _check(family)
        self.doc_types = [doc_type for family in self for doc_type in family.doc_types]
        if taken := [name for name in self.doc_types if self.doc_types.count(name) > 1]:
            raise QueryError(f"More than one family has the doc_type {taken[0]!r}; give yours new `doc_types`.")
        _by_doc_type.update((doc_type, family) for family in self for doc_type in family.doc_types)
        self.formats = FORMATS | {suffix: own for family in list(self)[::-1] for suffix, own in family.formats.items()}
        self.stated_types = [doc_type for family in self if family.can_be_stated for doc_type in family.doc_types]
        # A store records this, to notice when the user's families change.
        self.versions = {doc_type: str(family.version) for family in self.custom for doc_type in family.doc_types}

    def __iter__(self) -> Iterator[Family]:
        return iter((*self.custom, *self._built_in, ORDINARY))

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker may not be able to import a user's module, so the code of that travels with the families."""
        import cloudpickle

        for family in self.custom:
            cloudpickle.register_pickle_by_value(sys.modules[type(family).__module__])
        try:
            return _unpickled, (self._built_in, cloudpickle.dumps(self.custom))
        except (TypeError, pickle.PicklingError) as error:
            raise QueryError(f"A family cannot be sent to a worker ({error}); make that inside its methods.") from error

    def candidates(self, source: Source) -> list[Family]:
        """The families that may read a file."""
        if not self.formats[source.suffix].reader:
            return [family for family in self if source.suffix in family.formats]
        return [family_of(source.stated), ORDINARY] if source.stated.doc_type else list(self)


def _check(family: Family) -> None:
    if not isinstance(family, Family):
        raise QueryError(f"{family!r} is not a family; give an instance of a subclass of kg.Family.")
    name = type(family).__name__
    if not family.doc_types or not all(re.fullmatch("[a-z][a-z_]+", str(own)) for own in family.doc_types):
        raise QueryError(f'The family {name} needs `doc_types` such as ("change_order",), in small letters.')
    if not all(re.fullmatch(r"\.[a-z0-9]+", key) and isinstance(own, Format) for key, own in family.formats.items()):
        raise QueryError(f'The family {name} needs `formats` such as {{".gz": kg.Format(read)}}, by last suffixes.')


def families_named(names: str) -> list[Family]:
    """From "module:Class" names, parted by commas."""
    try:
        return [pkgutil.resolve_name(name.strip())() for name in names.split(",") if name.strip()]
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise QueryError(
            f"KG_FAMILIES cannot be loaded ({error}); write MODULE:CLASS, with the module's folder in PYTHONPATH."
        ) from error


def _unpickled(built_in: tuple[Family, ...], custom: bytes) -> Families:
    return Families(built_in, pickle.loads(custom))
