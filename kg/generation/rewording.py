"""Have a language model put a query into the documents' terms, or imagine a passage that answers it (HyDE)."""

from dataclasses import dataclass, field, replace
from typing import Any

from kg.errors import LlmError, QueryError
from kg.family import family_of
from kg.models.claude import Client, Request, Strict
from kg.models.claude_settings import Claude
from kg.retrieval.query import QueryReader
from kg.store.index import Index
from kg.store.replies import SavedReplies
from kg.store.store import Store

_REWORD = (
    "The question will be searched for in documents of the kinds given. Write one to three short search queries that "
    "ask the same in the terms that such documents use, with the names of any forms, rules or sections that apply. "
    "If the answer has several parts, write one query for each. Do not answer the question."
)
_IMAGINE = (
    "Write one short paragraph, as it might stand in a reference document, that answers the question. "
    "Use that document's likely terms. It is only used for searching."
)
_IMAGINE_CODE = (
    "Write the doc comment and signature of the function that the question asks about, with the names that its "
    "code would likely use. It is only used for searching."
)
_MOST_WORDINGS, _MOST_CHARACTERS = 3, 2000


class Queries(Strict):
    queries: list[str]


class Passage(Strict):
    passage: str


@dataclass(slots=True)
class Wordings:
    texts: list[str] = field(default_factory=list)
    # What to tell the user of a request that failed.
    notes: list[str] = field(default_factory=list)

    def add_from(self, client: Client, request: Request[Any]) -> None:
        """A search goes on whatever becomes of the request."""
        try:
            (reply,) = client.run([request])
        except LlmError as error:
            return self.notes.append(f"The query was searched for without a rewording. {error}")
        written = reply.queries if isinstance(reply, Queries) else [reply.passage] if reply else []
        self.texts += (texts := [text[:_MOST_CHARACTERS] for text in written if text.strip()][:_MOST_WORDINGS])
        if not texts:
            cause = ", ".join(client.usage.failures) or "the reply was empty"
            self.notes.append(f"The query was searched for without a rewording, because that request failed: {cause}.")


def rewording_request(index: Index, query: str) -> Request[Queries]:
    """It says what kinds of document the library has, and nothing of their text or titles."""
    types = {entry.root.doc_type for entry in index.entries.values()}
    kinds = sorted({family_of(name).kind_in_words or name for name in types})
    return Request(_REWORD, {"question": query, "documents": kinds}, Queries, 80)


def written_wordings(store: Store, text: str, rewrite: Claude | None, hyde: Claude | None) -> Wordings:
    if any(model and not isinstance(model, Claude) for model in (rewrite, hyde)):
        raise QueryError("`rewrite` and `hyde` take the model to ask, as in rewrite=kg.Claude().")
    query, wordings = QueryReader(store.families).read(text), Wordings()
    is_of_code = query.asks_about_code and store.read(lambda index: index.has_code)
    imagining = Request(_IMAGINE_CODE if is_of_code else _IMAGINE, {"question": query.text}, Passage, 150)
    rewording = store.read(lambda index: rewording_request(index, query.text))
    for claude, request in ((rewrite, rewording), (hyde, imagining)):
        if claude:
            wordings.add_from(Client(replace(claude, batch=False), SavedReplies(store)), request)
    return wordings
