"""HyDE: for a complex query, Claude imagines a passage that answers it, and the search looks near that too."""

from kg.models.claude import Client, Request, Strict
from kg.models.claude_settings import Claude
from kg.retrieval.query import QueryReader
from kg.store.replies import SavedReplies
from kg.store.store import Store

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


def imagined_passage(store: Store, claude: Claude, text: str) -> str:
    """Empty for a simple query, and where Claude gives no reply."""
    query, client = QueryReader(store.families).read(text), Client(claude, SavedReplies(store))
    is_of_code = query.asks_about_code and store.read(lambda index: index.has_code)
    is_simple = query.kind not in ("comparative", "procedural", "edge_case") and len(query.text.split()) < _LONG_WORDS
    if is_simple and not is_of_code:
        return ""
    (reply,) = client.run([Request(_IMAGINE_CODE if is_of_code else _IMAGINE, {"question": query.text}, Passage, 150)])
    return reply.passage if reply else ""
