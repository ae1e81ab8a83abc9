"""A graph as one HTML file that needs no server and no network."""

import base64
import hashlib
import html
import json
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from kg.retrieval.context import citation
from kg.retrieval.lookup import Shown, chunks_in
from kg.retrieval.walking import neighbourhood
from kg.schema import Chunk, Edge
from kg.store.index import Index

STATIC = Path(__file__).with_name("static")


class Drawing(str):
    """The HTML. A notebook shows it in a frame that cannot reach the notebook."""

    def __repr__(self) -> str:
        return f"<HTML drawing of {len(self):,} characters>"

    def _repr_html_(self) -> str:
        style = "width:100%;height:560px;border:1px solid #d5d9e0;border-radius:8px"
        return f'<iframe title="Graph" sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self)}"></iframe>'


def label(chunk: Chunk) -> str:
    return chunk.title or " ".join(chunk.text.split()[:8])


def graph_data(chunks: Iterable[Chunk], edges: Iterable[Edge]) -> dict[str, Any]:
    """What graph.js draws."""
    return {
        "nodes": [
            {"id": c.chunk_id, "label": label(c), "kind": c.chunk_type, "citation": citation(c), "text": c.text}
            for c in chunks
        ],
        "edges": [
            {"id": e.edge_id, "source": e.start, "target": e.end, "type": e.edge_type, "evidence": e.source_evidence}
            | {"condition": e.condition, "confidence": e.confidence, "created_by": e.created_by}
            for e in edges
        ],
    }


def drawing(chunks: Iterable[Chunk], edges: Iterable[Edge], centres: list[str]) -> Drawing:
    # With no "<" in it, no text can end the element that holds it.
    data = json.dumps(graph_data(chunks, edges) | {"centres": centres}).replace("<", "\\u003c")
    scripts = ("vendor/cytoscape.min.js", "graph.js", "file.js")
    script = "\n".join((STATIC / name).read_text("utf-8") for name in scripts)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-{digest}'"
    return Drawing(
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>kg graph</title>'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        f'<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<style>{(STATIC / "graph.css").read_text("utf-8")}</style><body class="file">'
        f'<script type="application/json" id="data">{data}</script><script>{script}</script></html>'
    )


def neighbourhood_drawing(index: Index, shown: Shown, hops: int, edge_types: Collection[str] | None) -> Drawing:
    centres = chunks_in(index, shown)
    return drawing(*neighbourhood(index, centres, hops, edge_types), [centre.chunk_id for centre in centres])
