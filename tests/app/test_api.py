import io
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from PIL import Image
from support import SAMPLE, run_kg

import kg
from kg.app.web.guard import token_for


@pytest.fixture
def client(site):
    with httpx.Client(base_url=site, timeout=60, trust_env=False) as client:
        yield client


def test_a_search_is_the_same_as_in_python(client, site_store):
    found = client.get("api/search", params={"q": "heritage fruit", "k": 3, "where": "doc_id=88-ORC"}).json()
    with kg.open(site_store) as library:
        hits = library.search("heritage fruit", 3, where={"doc_id": "88-ORC"})
    assert [(hit["text"], hit["score"]) for hit in found["hits"]] == [(hit.text, hit.score) for hit in hits]


def test_every_route_is_described(client):
    described = client.get("openapi.json").json()
    assert "/api/search" in described["paths"] and "Hit" in described["components"]["schemas"]
    assert all(method["description"] for route in described["paths"].values() for method in route.values())
    assert len(client.get("api/field?doc_id=88-ORC&name=1a").json()) == 3
    assert client.get("api/concepts?name=heritage fruit").json()[0]["sources"][0]["citation"]


def test_the_highlight_lies_on_the_passage(sample):
    chunk = sample.field("88-ORC", "1a")[1]
    pixels = np.asarray(Image.open(io.BytesIO(sample.page(chunk))), int)
    rows, columns = np.nonzero(pixels[..., 0] - pixels[..., 2] > 40)
    marked = [columns.min(), rows.min(), columns.max(), rows.max()]
    assert np.array(marked) / 2 == pytest.approx(chunk.boxes[0][1:], abs=4)


def test_a_changed_file_is_not_shown_under_old_highlights(library, files):
    library.add(files / "i88orc-2030.pdf")
    (files / "i88orc-2030.pdf").write_bytes((SAMPLE / "f88orc-2030.pdf").read_bytes())
    with pytest.raises(kg.NotFoundError, match="has changed"):
        library.page(library.search("frost")[0])


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("api/stats", {"host": "localhost:1"}, 200),
        ("api/stats", {"host": "[::1]:1"}, 200),
        ("api/stats", {"host": "localhost.example.org"}, 403),
        ("", {"host": "example.org"}, 403),
        ("api/stats", {"sec-fetch-site": "cross-site"}, 403),
        ("api/stats", {"origin": "http://example.org"}, 403),
        ("api/page?id=/etc/passwd", {}, 404),
        ("static/%2e%2e/api.py", {}, 404),
        ("api/search?q=", {}, 400),
        ("api/search?q=x&k=0", {}, 400),
        ("api/search?q=x&rerank=some/model", {}, 400),
    ],
)
def test_what_is_refused(client, path, headers, status):
    assert client.get(path, headers=headers).status_code == status


def test_only_loopback_goes_without_a_token():
    assert [bool(token_for(host, None)) for host in ("127.0.0.1", "::1", "localhost", "0.0.0.0", "", "box.lan")] == [
        False, False, False, True, True, True,
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("CREATE (c)", "read-only"),
        ("load /* x */ csv FROM 'file://a' AS row RETURN row", "LOAD CSV"),
        ("MATCH (a), (b), (c), (d), (e), (f) WHERE a.depth + f.depth < 99 RETURN count(*)", "timed out"),
    ],
)
def test_cypher_only_reads_and_is_stopped_in_time(client, query, cause):
    assert cause in client.post("api/cypher", json={"query": query}).json()["error"]


def test_a_search_takes_other_wordings(client):
    found = client.get("api/search", params={"q": "what they take", "also": ["Guild dues", "yearly dues"]}).json()
    assert "Dues are 2%" in found["hits"][0]["text"] and len(found["also"]) == 2 and 0 < found["confidence"] <= 1


def test_many_requests_at_once_during_a_write(client, site_store, tmp_path):
    (tmp_path / "bees.md").write_text("# Bees\n\nHives stand by the quinces.")
    chunk = client.get("api/field?doc_id=88-ORC&name=1a").json()[0]["chunk_id"]
    paths = ["api/search?q=frost&rerank=false", f"api/page?id={chunk}", f"api/neighbourhood?id={chunk}", "api/stats"]
    with ThreadPoolExecutor(12) as threads, kg.open(site_store) as library:
        replies = [threads.submit(client.get, path) for path in paths * 20]
        replies += [threads.submit(client.post, "api/cypher", json={"query": "RETURN 1"}) for _ in range(12)]
        library.add(tmp_path / "bees.md")
        assert "Hives" in client.get("api/search?q=hives").json()["hits"][0]["text"]
        library.remove("bees.md")
    assert {reply.result().status_code for reply in replies} == {200}


def test_a_port_in_use_is_named(site_store):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = run_kg("serve", "--store", site_store, "--port", taken.getsockname()[1])
    assert run.returncode == 1 and "choose another --port" in run.stderr
