"""How results, hits, chunks and concepts look in Jupyter."""

import sys
from collections.abc import Callable
from html import escape
from typing import Any

from kg.errors import StoreError
from kg.retrieval.context import also_in, citation
from kg.retrieval.held_back import held_back_note
from kg.schema import Chunk, Concept, Hit, Results

_SMALL = "opacity:.7;font-size:.9em"


def register() -> None:
    """Only where IPython is already running, so that nothing else pays for importing it."""
    if (ipython := sys.modules.get("IPython")) and (shell := ipython.get_ipython()):
        for kind, show in ((Results, _results), (Hit, _hit), (Chunk, _chunk), (Concept, _concept)):
            shell.display_formatter.formatters["text/html"].for_type(kind, show)


def overview(name: str, statistics: Callable[[], dict[str, Any]]) -> str | None:
    try:
        stats = statistics()
    except StoreError:
        return None
    rows = [(file["doc_id"], file["doc_type"], file["revision"], file["chunks"]) for file in stats["files"][:20]]
    cells = ("".join(f'<td style="text-align:left">{escape(str(cell))}</td>' for cell in row) for row in rows)
    heads = "".join(f'<th style="text-align:left">{head}</th>' for head in ("document", "type", "revision", "chunks"))
    counts = ", ".join(f"{stats[key]:,} {key}" for key in ("documents", "chunks", "edges"))
    more = f"and {len(stats['files']) - len(rows):,} more files" if len(stats["files"]) > len(rows) else ""
    table = f"<table><tr>{heads}</tr>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>"
    return _card(name, counts, "", more, inner=table)


def _results(results: Results) -> str:
    hits = (_hit(hit, f"{rank}. ") for rank, hit in enumerate(results, 1))
    note = held_back_note(results.held_back, 'give where={"revision": "all"}')
    held_back = [f'<p style="{_SMALL}">{escape(note)}</p>'] if note else []
    notes = [f"<p><b>{escape(text)}</b></p>" for text in (*results.notes, results.doubt) if text]
    return "".join([*notes, *map(_concept, results.concepts[:1]), *hits, *held_back]) or "Nothing was found."


def _hit(hit: Hit, rank: str = "") -> str:
    below = f"{also_in(hit)}\n{hit.via} · {hit.chunk_ids[0]}".strip()
    return _card(rank + citation(hit), " › ".join(hit.breadcrumb[1:]), hit.text, below)


def _chunk(chunk: Chunk) -> str:
    return _card(citation(chunk), " › ".join(chunk.breadcrumb[1:]), chunk.text or chunk.title, chunk.chunk_id)


def _concept(concept: Concept) -> str:
    sources = "\n".join(f"[{number}] {citation(source)}" for number, source in enumerate(concept.sources, 1))
    title = f"{concept.kind.capitalize()}: {concept.title}"
    return _card(title, " › ".join(concept.scope), concept.text, sources, colour="#8a5cd0")


def _card(title: str, above: str, text: str, below: str, *, colour: str = "#2f6fd0", inner: str = "") -> str:
    """The classes keep "$5 and $10" from being typeset as mathematics."""
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" style="border-left:3px solid {colour};padding:2px 12px;'
        f'margin:10px 0;max-width:54em;white-space:pre-wrap"><b>{escape(title)}</b>'
        f'<div style="{_SMALL}">{escape(above)}</div><div style="margin:4px 0">{escape(text)}</div>{inner}'
        f'<div style="{_SMALL}">{escape(below)}</div></div>'
    )
