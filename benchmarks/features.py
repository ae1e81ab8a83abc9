"""Time each feature on one store: in Python, on the command line, and through the API."""

import json
import statistics
import subprocess
from pathlib import Path

import httpx
from timing import KG, median_seconds, output, seconds

import kg
from kg.models import DEFAULT_EMBEDDER, DEFAULT_RERANKER
from kg.models.catalog import load_embedder, load_reranker

CYPHER = "MATCH (a)-[:INCLUDES]->(b) RETURN count(*)"


def warm(library: kg.Library) -> None:
    """Load the models, and empty the caches that an earlier store's searches left in them."""
    library.warm_up()
    load_reranker(DEFAULT_RERANKER).forget()
    load_embedder(DEFAULT_EMBEDDER).query.cache_clear()


def time_features(store: Path, queries: list[str], note: Path) -> dict[str, list[float | None]]:
    """Median seconds. Python and the API are warm, and each query is new to them; a command is a new process."""
    serve = [*KG, "serve", "--store", store, "--port", "0", "--json"]
    with kg.open(store) as library, subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            api = httpx.Client(base_url=json.loads(server.stdout.readline())["url"] + "api", trust_env=False)
            warm(library)
            entry, topic = library.field("1099-DIV", "1a")[0], "qualified dividends"
            name, graph = entry.chunk_id, note.with_name("graph.json")

            def get(path: str, **parameters: str) -> None:
                api.get(path, params=parameters).raise_for_status()

            searches = [(seconds(library.search, q), seconds(lambda q=q: get("search", q=q))) for q in queries]
            in_python, by_api = (round(statistics.median(side), 4) for side in zip(*searches, strict=True))
            rows = {"search": [in_python, median_seconds(output, *KG, "search", queries[0], "--store", store), by_api]}
            features = {
                "field": (
                    lambda: library.field("1099-DIV", "1a"),
                    ["show", "1099-DIV", "1a"],
                    lambda: get("field", doc_id="1099-DIV", name="1a"),
                ),
                "outline": (
                    lambda: library.outline("1099-DIV"),
                    ["show", "1099-DIV"],
                    lambda: get("outline", document="1099-DIV"),
                ),
                "edges": (lambda: library.draw(name), ["show", name], lambda: get("neighbourhood", id=name)),
                "page": (lambda: library.page(name), None, lambda: get("page", id=name)),
                "stats": (library.stats, ["stats"], lambda: get("stats")),
                "cypher": (
                    lambda: library.cypher(CYPHER),
                    ["cypher", CYPHER],
                    lambda: api.post("cypher", json={"query": CYPHER}),
                ),
                "export": (lambda: library.export(graph), ["export", graph], None),
            }
            if library.stats()["levels"].get("concept"):
                features["concept"] = (
                    lambda: library.concepts(topic),
                    ["concepts", topic],
                    lambda: get("concepts", name=topic),
                )
            for feature, (call, command, request) in features.items():
                runs = 1 if feature == "export" else 3
                by_command = command and median_seconds(output, *KG, *command, "--store", store, runs=runs)
                rows[feature] = [median_seconds(call, runs=runs), by_command, request and median_seconds(request)]
        finally:
            server.terminate()
    return rows | time_small_add(store, note)


def time_small_add(store: Path, note: Path) -> dict[str, list[float | None]]:
    times = []
    for _ in range(3):
        times.append([seconds(output, *KG, verb, note, "--store", store) for verb in ("add", "remove")])
    with kg.open(store) as library:
        warm = [[seconds(verb, note) for verb in (library.add, library.remove)] for _ in range(4)][1:]
    return {
        name: [*(round(statistics.median(run[at] for run in runs), 3) for runs in (warm, times)), None]
        for at, name in enumerate(("add one file", "remove it"))
    }
