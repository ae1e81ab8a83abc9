"""A library as a LlamaIndex retriever."""

from typing import Any

from kg.errors import require_extra
from kg.integrations.metadata import metadata_of
from kg.library import Library

require_extra("llama_index.core", "llama-index")

from llama_index.core.retrievers import BaseRetriever  # noqa: E402
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode  # noqa: E402


class KgRetriever(BaseRetriever):
    def __init__(self, library: Library, k: int = 10, options: dict[str, Any] | None = None) -> None:
        """The options are those of `Library.search`, such as `where`. A bundle's `custom_embedding_strs` are `also`."""
        super().__init__()
        self._library = library
        self._options: dict[str, Any] = {"k": k, **(options or {})}

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        options = dict(self._options)
        if query_bundle.custom_embedding_strs:
            options["also"] = query_bundle.custom_embedding_strs
        hits, nodes = self._library.search(query_bundle.query_str, **options), []
        for hit in hits:
            node = TextNode(id_=hit.chunk_ids[0], text=hit.text, metadata=metadata_of(hit, hits))
            # A prompt needs the citation, and not the file's path or kg's ids.
            node.excluded_llm_metadata_keys = [key for key in node.metadata if key != "citation"]
            nodes.append(NodeWithScore(node=node, score=hit.score))
        return nodes
