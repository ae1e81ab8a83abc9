import asyncio
import os
import sys

import pytest
from mcp import Client, StdioServerParameters
from support import HOSTILE


def test_a_real_mcp_client_lists_and_calls_each_tool(site_store):
    arguments = ["-m", "kg", "mcp", "--store", str(site_store)]

    async def converse():
        async with Client(
            StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        ) as client:
            called = set()

            async def call(tool, **given):
                called.add(tool)
                reply = await client.call_tool(tool, given)
                return reply.content[0].text if reply.is_error else reply.structured_content

            assert HOSTILE[:-4] in (await call("search", query="zebra"))["hits"][0]["text"]
            reworded = await call("search", query="what they take", also=["Guild dues"], k=1)
            assert "Dues are 2%" in reworded["hits"][0]["text"] and 0 < reworded["confidence"] <= 1
            assert not (await call("search", query="bleeding a motorbike's brakes"))["likely_answered"]
            face, filer, _ = (await call("lookup_field", doc_id="88-ORC", name="1a"))["entries"]
            assert (await call("read_chunk", chunk_id=face["chunk_id"])) == face
            parts = await call("follow_edges", chunk_id=filer["chunk_id"], direction="out", edge_types=["includes"])
            assert [edge["title"][:6] for edge in parts["edges"]] == ["Box 1b", "Box 2."]
            assert (await call("read_concept", name="heritage fruit"))["concepts"][0]["sources"]
            assert (await call("cypher", query="RETURN $x", parameters={"x": HOSTILE}))["rows"] == [[HOSTILE]]
            assert "read-only" in await call("cypher", query="CREATE (c)")
            assert "There is no chunk" in await call("read_chunk", chunk_id="none")
            tools = (await client.list_tools()).tools
            assert {tool.name for tool in tools} == called and all(tool.annotations.read_only_hint for tool in tools)

    asyncio.run(converse())


def test_the_langchain_retriever(sample, monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    from kg.integrations.langchain import KgRetriever

    retriever = KgRetriever(library=sample, k=2, options={"where": {"doc_id": "Pub. 9"}})
    documents = retriever.invoke("dues")
    assert [d.page_content for d in documents] == [h.text for h in sample.search("dues", 2, where={"doc_id": "Pub. 9"})]
    assert (
        documents[0].metadata["citation"].startswith("Pub. 9") and asyncio.run(retriever.ainvoke("dues")) == documents
    )
    assert retriever.invoke("dues", k=1) == documents[:1]
    assert "Dues are 2%" in retriever.invoke("what they take", also=["Guild dues"])[0].page_content
    with pytest.raises(ValueError, match="where"):
        KgRetriever(library=sample, where={})


def test_the_llama_index_retriever_in_a_query_engine(sample):
    from llama_index.core import QueryBundle
    from llama_index.core.llms import MockLLM
    from llama_index.core.query_engine import RetrieverQueryEngine

    from kg.integrations.llama_index import KgRetriever

    # This model repeats its prompt.
    answer = RetrieverQueryEngine.from_args(KgRetriever(sample, 2), llm=MockLLM()).query("dues")
    hits = sample.search("dues", 2)
    assert [(node.text, node.score) for node in answer.source_nodes] == [(hit.text, hit.score) for hit in hits]
    assert "citation: Pub. 9" in str(answer) and hits[0].source not in str(answer)
    (node, _) = KgRetriever(sample, 2).retrieve(QueryBundle("what they take", custom_embedding_strs=["Guild dues"]))
    assert node.score == sample.search("what they take", also=["Guild dues"])[0].score
