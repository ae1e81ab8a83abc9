"""Time each feature on one store: in Python, on the command line, and through the API."""

import json
import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path

import httpx
from timing import KG, median_seconds, output, seconds

import kg
from kg.models import DEFAULT_EMBEDDER
from kg.models.catalog import load_embedder

CYPHER = "MATCH (a)-[:INCLUDES]->(b) RETURN count(*)"


def warm(library: kg.Library) -> None:
    """Load the models, and empty the caches that an earlier store's searches left in them."""
    library.warm_up()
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
    text = note.read_text()
    steps = {
        "add one file": ("add", text),
        "add a sentence to it": ("add", f"{text}Do this in January."),
        "change that sentence": ("add", f"{text}Do this in March."),
        "remove it": ("remove", text),
    }

    def medians(run: Callable[[str], object], rounds: int) -> list[float]:
        times = []
        for verb, content in [*steps.values()] * rounds:
            note.write_text(content)
            times.append(seconds(run, verb))
        # The first round loads the model.
        return [round(statistics.median(times[at :: len(steps)][1:]), 3) for at in range(len(steps))]

    by_command = medians(lambda verb: output(*KG, verb, note, "--store", store), 4)
    with kg.open(store) as library:
        in_python = medians(lambda verb: getattr(library, verb)(note), 6)
    return {name: [in_python[at], by_command[at], None] for at, name in enumerate(steps)}
