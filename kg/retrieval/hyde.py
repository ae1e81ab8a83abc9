"""HyDE: for a complex query, Claude imagines a passage that answers it, and the search looks near that too."""

from kg.models.claude import Client, Request, Strict
from kg.retrieval.query import QueryReader

_IMAGINE = (
    "Write one short paragraph, as it might stand in a reference document, that answers the question. "
    "Use that document's likely terms. It is only used for searching."
)
_IMAGINE_CODE = (
    "Write the doc comment and signature of the function that the question asks about, with the names that its "
    "code would likely use. It is only used for searching."
)
_LONG_WORDS = 12


class Passage(Strict):
    passage: str


def imagined_passage(client: Client, text: str, *, has_code: bool) -> str:
    """Empty for a simple query, and where Claude gives no reply."""
    query = QueryReader(set()).read(text)
    is_of_code = has_code and query.asks_about_code
    if (
        not is_of_code
        and query.kind not in ("comparative", "procedural", "edge_case")
        and len(text.split()) < _LONG_WORDS
    ):
        return ""
    (reply,) = client.run([Request(_IMAGINE_CODE if is_of_code else _IMAGINE, {"question": query.text}, Passage, 150)])
    return reply.passage if reply else ""
