"""What a framework's document carries of a hit."""

from kg.retrieval.context import citation
from kg.schema import Hit, Metadata, Results


def metadata_of(hit: Hit, results: Results) -> Metadata:
    """A retriever returns only a list, so each of its items has what is known of the whole search."""
    names = ("source", "doc_id", "doc_type", "revision", "title", "breadcrumb", "pages", "score", "chunk_ids")
    described = {"citation": citation(hit), "via": str(hit.via), "also_in": list(map(citation, hit.also_in))}
    of_search = {name: getattr(results, name) for name in ("confidence", "likely_answered", "notes")}
    of_search["held_back"] = list(map(str, results.held_back))
    return hit.metadata | {name: getattr(hit, name) for name in names} | described | of_search
