from pathlib import Path
from typing import Any

import kg
from kg.app.options import DEFAULT_STORE, JsonOption, StoreOption
from kg.app.output import print_json, print_table, say


def stats(store: StoreOption = DEFAULT_STORE, as_json: JsonOption = False) -> None:
    """List the library's files, and count its chunks and edges."""
    with kg.open(store) as library:
        counted = library.stats()
    if as_json:
        return print_json(counted)
    columns = ["doc_id", "doc_type", "revision", "chunks", "source"]
    rows = [[*(file[name] for name in columns), _note(file)] for file in counted["files"]]
    has_notes = any(row[-1] for row in rows)
    print_table([*columns, "note"] if has_notes else columns, rows if has_notes else [row[:-1] for row in rows])
    say(f"\n{counted['documents']:,} documents, {counted['chunks']:,} chunks, {counted['edges']:,} edges", bold=True)
    for label, key in (("Nodes", "levels"), ("Edges", "edge_types")):
        say(f"{label}: " + (", ".join(f"{count:,} {name}" for name, count in counted[key].items()) or "none"))
    say(f"Embedder: {counted['embedder']}{', with a trained query adapter' if counted['query_adapter'] else ''}")
    if counted["older_rules"]:
        say("This library was built by older rules. `kg add` reads its files again, if they are still there.")


def _note(file: dict[str, Any]) -> str:
    notes = [f"superseded by {Path(file['superseded_by']).name}"] if file["superseded_by"] else []
    return "; ".join([*notes, "older rules"] if file["older_rules"] else notes)
