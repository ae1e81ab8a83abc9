"""Voyage and Gemini through their real SDKs, against a loopback server that embeds with the local model."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import SAMPLE

import kg
from kg.models.catalog import load_embedder


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        status = self.server.failures.pop() if self.server.failures else 200
        data = json.dumps(self.reply(body) if status == 200 else {"error": {"message": "no"}, "detail": "no"}).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def reply(self, body):
        embed, usage = load_embedder(kg.models.DEFAULT_EMBEDDER).queries, {"total_tokens": 1}
        if "documents" in body:
            scored = [
                {"index": at, "relevance_score": float("café" in text)} for at, text in enumerate(body["documents"])
            ]
            return {"data": sorted(scored, key=lambda row: -row["relevance_score"]), "usage": usage}
        if "input" in body:
            self.server.batches.append((body["input_type"], len(body["input"])))
            packed = [base64.b64encode(vector.tobytes()).decode() for vector in embed(body["input"])]
            return {"data": [{"index": at, "embedding": text} for at, text in enumerate(packed)], "usage": usage}
        texts = [request["content"]["parts"][0]["text"] for request in body["requests"]]
        self.server.batches.append((body["requests"][0]["taskType"].removeprefix("RETRIEVAL_").lower(), len(texts)))
        return {"embeddings": [{"values": vector.tolist()} for vector in embed(texts)]}

    def log_message(self, *_):
        pass


@pytest.fixture
def service(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.failures, server.batches = [], []
        for name in ("VOYAGE", "GEMINI"):
            monkeypatch.setenv(f"{name}_API_KEY", "key")
            monkeypatch.setenv(f"KG_{name}_URL", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("name", ["voyage:voyage-4-large", "gemini:gemini-embedding-2"])
def test_a_hosted_embedder_retries_and_keeps_the_roles_apart(service, tmp_path, name):
    service.failures.append(429)
    with kg.open(tmp_path / "s.kg", embedder=name) as library:
        library.add(SAMPLE)
    assert service.batches[0][0] == "document"
    with kg.open(tmp_path / "s.kg") as library:
        assert "Dues are 2%" in library.search("How much are the dues?", lexical=False)[0].text
        assert service.batches[-1] == ("query", 1)
        service.failures.append(401)
        with pytest.raises(kg.ModelError, match="check the key"):
            library.search("frost")


def test_requests_keep_to_each_services_limits(service):
    assert len(load_embedder("gemini:gemini-embedding-2").passages(["pear"] * 150)) == 150
    assert len(load_embedder("voyage:voyage-4-large").passages(["pear " * 200] * 150)) == 150
    assert [size for _, size in service.batches] == [100, 50, 100, 50]


def test_without_a_key_no_store_is_made(tmp_path, monkeypatch):
    monkeypatch.delenv("VOYAGE_API_KEY", raising=False)
    with pytest.raises(kg.ModelError, match="VOYAGE_API_KEY"):
        kg.open(tmp_path / "s.kg", embedder="voyage:voyage-4-large").add(SAMPLE)
    assert not (tmp_path / "s.kg").exists()


def test_voyages_reranker_decides_the_order(service, sample):
    assert "café" in sample.search("levy on payments", rerank="voyage:rerank-2.5")[0].text
