"""A library as a LangChain retriever."""

from typing import Any

from pydantic import ConfigDict

from kg.errors import require_extra
from kg.integrations.metadata import metadata_of
from kg.library import Library

require_extra("langchain_core", "langchain")

from langchain_core.documents import Document  # noqa: E402
from langchain_core.retrievers import BaseRetriever  # noqa: E402


class KgRetriever(BaseRetriever):
    model_config = ConfigDict(extra="forbid")

    library: Library
    k: int = 10
    # Those of `Library.search`, such as `where`. `invoke(query, also=[...])` gives them for one call.
    options: dict[str, Any] = {}  # noqa: RUF012

    def _get_relevant_documents(self, query: str, *, run_manager: Any, **given: Any) -> list[Document]:
        options: dict[str, Any] = {"k": self.k, **self.options, **given}
        hits = self.library.search(query, **options)
        return [Document(hit.text, id=hit.chunk_ids[0], metadata=metadata_of(hit, hits)) for hit in hits]
