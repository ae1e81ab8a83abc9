from typing import Annotated

import typer
from typer import Argument, Option

import kg
from kg.app.options import DEFAULT_STORE, JsonOption, StoreOption
from kg.app.output import print_csv, print_json, safe, say
from kg.retrieval.context import citation
from kg.text.plain import pages_label


def show(
    name: Annotated[str, Argument(help="A chunk id, a document such as 1099-DIV, or a file.")],
    field: Annotated[str | None, Argument(help='A field of that document, such as 1a or "line 7".')] = None,
    store: StoreOption = DEFAULT_STORE,
    revision: Annotated[str | None, Option(help="The field's year, if not the newest.")] = None,
    as_csv: Annotated[bool, Option("--csv", help="Print a table, given by its chunk id, as CSV.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show a chunk or a field with its edges, or a document's outline."""
    if as_csv and (field or as_json or ":" not in name):
        raise kg.QueryError("--csv takes a table's chunk id alone; `kg search --where level=table` shows the ids.")
    with kg.open(store) as library:
        if as_csv:
            table = library.table(name)
            return print_csv(list(table.columns), table.to_numpy().tolist())
        if not field and ":" not in name:
            return _outline(library.outline(name), as_json)
        chunks = library.field(name, field, revision=revision) if field else [library.chunk(name)]
        shown = [(chunk, library.edges_from(chunk), library.edges_to(chunk)) for chunk in chunks]
    if as_json:
        items = [{"chunk": chunk, "edges": [step.edge for step in (*out, *into)]} for chunk, out, into in shown]
        return print_json(items if field else items[0])
    for chunk, outward, inward in shown:
        say(citation(chunk), bold=True)
        say(" > ".join(chunk.breadcrumb) + f"\n{chunk.chunk_id}", dim=True)
        say(f"{chunk.text or chunk.title}\n", indent=2)
        for arrow, steps in (("→", outward), ("←", [step for step in inward if step.edge.direction != "both"])):
            for step in steps:
                edge, other = step.edge, step.chunk
                condition = f" ({edge.condition})" if edge.condition else ""
                title = (other.title or other.text)[:60]
                say(f"{arrow} {edge.edge_type}{condition}: {title}  [{other.chunk_id}]", indent=2)
                if edge.created_by != "structure":
                    say(f"“{edge.source_evidence}” ({edge.created_by}, {edge.confidence:.2f})", indent=6, dim=True)
        say()


def _outline(chunks: list[kg.Chunk], as_json: bool) -> None:
    if as_json:
        return print_json(chunks)
    for chunk in chunks:
        title = citation(chunk) if chunk.level == "document" else chunk.title[:80]
        details = typer.style(f"{pages_label(chunk.pages)}  {chunk.chunk_id}".strip(), dim=True)
        typer.echo(f"{'  ' * chunk.depth}{safe(title)}  {details}")
