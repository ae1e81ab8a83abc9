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
    print_table(columns, [[file[name] for name in columns] for file in counted["files"]])
    say(f"\n{counted['documents']:,} documents, {counted['chunks']:,} chunks, {counted['edges']:,} edges", bold=True)
    for label, key in (("Nodes", "levels"), ("Edges", "edge_types")):
        say(f"{label}: " + (", ".join(f"{count:,} {name}" for name, count in counted[key].items()) or "none"))
    say(f"Embedder: {counted['embedder']}")
