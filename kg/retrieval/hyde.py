"""HyDE: for a complex query, Claude imagines a passage that answers it, and the search looks near that too."""

from kg.models.claude import Client, Request, Strict
from kg.retrieval.query import QueryReader

_IMAGINE = (
    "Write one short paragraph, as it might stand in a reference document, that answers the question. "
    "Use that document's likely terms. It is only used for searching."
)
_LONG_WORDS = 12


class Passage(Strict):
    passage: str


def imagined_passage(client: Client, text: str) -> str:
    """Empty for a simple query, and where Claude gives no reply."""
    query = QueryReader(set()).read(text)
    if query.kind not in ("comparative", "procedural", "edge_case") and len(text.split()) < _LONG_WORDS:
        return ""
    (reply,) = client.run([Request(_IMAGINE, {"question": query.text}, Passage, 150)])
    return reply.passage if reply else ""
