"""What a framework's document carries of a hit."""

from kg.retrieval.context import citation
from kg.schema import Hit, Metadata, Results


def metadata_of(hit: Hit, results: Results) -> Metadata:
    """A retriever returns only a list, so each of its items says what the search held back."""
    names = ("source", "doc_id", "doc_type", "revision", "title", "breadcrumb", "pages", "score", "chunk_ids")
    described = {"citation": citation(hit), "via": str(hit.via), "also_in": list(map(citation, hit.also_in))}
    held_back = {"held_back": list(map(str, results.held_back))}
    return hit.metadata | {name: getattr(hit, name) for name in names} | described | held_back
