"""What a framework's document carries of a hit."""

from kg.retrieval.context import citation
from kg.schema import Hit, Metadata


def metadata_of(hit: Hit) -> Metadata:
    names = ("source", "doc_id", "doc_type", "revision", "title", "breadcrumb", "pages", "score", "chunk_ids")
    return (
        hit.metadata | {name: getattr(hit, name) for name in names} | {"citation": citation(hit), "via": str(hit.via)}
    )
