import json

import networkx as nx
import pandas as pd
import pytest

import kg


def test_a_field_in_all_its_documents(sample):
    entries = sample.field("88-ORC", "1b")
    assert [entry.doc_type for entry in entries] == ["form", "filer_instructions", "recipient_instructions"]
    for entry in entries:
        twins = {step.chunk.chunk_id for step in sample.edges_from(entry, edge_types=["same_field"])}
        assert twins == {other.chunk_id for other in entries} - {entry.chunk_id}


def test_the_fuller_text_elaborates_the_shorter(sample):
    face, filer, recipient = sample.field("Form 88-ORC", "box 2")
    assert [step.chunk for step in sample.edges_from(filer, edge_types=["elaborates"])] == [face, recipient]


def test_an_unnumbered_field_aligns_by_its_label(sample):
    assert [entry.title for entry in sample.field("88-ORC", "account number")] == [
        "Account number (see instructions)", "Account Number", "Account number.",
    ]  # fmt: skip


def test_a_reworded_label_aligns_by_embedding(library, files):
    (files / "i88orc-2030.pdf").unlink()
    (files / "i.md").write_text(
        "# 2030 Instructions for Form 88-ORC\n\n## Name and Address of Buyer\n\nPrint it.\n\n## Box 2\n\nA."
    )
    library.add(files)
    edges = library.edges().query("created_by == 'embedding_match' and edge_type == 'elaborates'")
    assert list(edges.source_evidence) == ["BUYER'S name and address = Name and Address of Buyer"]


def test_what_an_amount_includes(sample):
    assert [step.chunk.canonical_ids for step in sample.includes("88-ORC", "1a")] == [["box_1b"], ["box_2"]]
    assert "if the fruit was sold" in set(sample.edges().condition)


def test_includes_is_transitive(library, tmp_path):
    (tmp_path / "i.md").write_text(
        "# Instructions for Form 77\n\n## Line 1\n\nA.\n\n## Line 2\n\nB.\n\n## Line 3\n\nAdd lines 1 and 2.\n\n"
        "## Line 4\n\nC.\n\n## Line 5\n\nAdd lines 3 and 4."
    )
    library.add(tmp_path / "i.md")
    assert [step.chunk.title for step in library.includes("77", "5")] == ["Line 3", "Line 4", "Line 1", "Line 2"]


def test_every_edge_has_its_evidence(sample):
    edges = sample.edges()
    assert edges.source_evidence.str.len().min() > 0
    assert edges.edge_id.is_unique
    assert set(edges.created_by) == {"structure", "link", "spacy", "regex"}
    assert edges.confidence.between(0.5, 1).all()


def test_a_path_and_a_subgraph(sample):
    face = sample.field("88-ORC", "1b")[0]
    definition = next(chunk for chunk in sample.outline("i88orc-2030.pdf") if chunk.title == "Heritage Fruit")
    steps = sample.path(face, definition)
    assert (len(steps), steps[-1].chunk) == (2, definition)
    assert len(sample.subgraph(face, edge_types=["same_field"])) == 3
    assert definition.chunk_id in sample.subgraph(face, hops=2)


def test_check_lists_what_is_unresolved_and_missing(sample):
    report = sample.check()
    assert [finding.words for document in report.documents for finding in document.unresolved] == ["Breakage"]
    assert (report.missing[0].name, report.missing[0].references, report.missing[0].fetch) == (
        "Form 77",
        2,
        'kg fetch "77"',
    )


def test_check_lists_a_field_with_no_counterpart(library, files):
    (files / "i88orc-2030.pdf").unlink()
    (files / "i.md").write_text("# 2030 Instructions for Form 88-ORC\n\n## Box 9\n\nA.")
    library.add(files)
    assert [f.words for document in library.check().documents for f in document.lone_fields] == ["88-ORC box 9"]


def test_cypher_sees_the_schema_and_none_of_the_bookkeeping(sample):
    table = sample.cypher("MATCH (a:Field)-[:INCLUDES]->(b:Chunk {title: $title}) RETURN a", {"title": "Box 2."})
    assert table.a[0]["title"] == "Box 1a."
    assert not [key for key in table.a[0] if key.startswith("_")]


def test_cypher_writes_only_when_asked(library, files):
    library.add(files)
    change = "MATCH (c {title: 'Frost Nights'}) SET c.title = 'Cold Nights'"
    with pytest.raises(kg.QueryError, match="read-only"):
        library.cypher(change)
    assert "Frost Nights" in set(library.nodes().title)
    library.cypher(change, write=True)
    assert "Cold Nights" in set(library.nodes().title)


def test_exports_load_again(sample, tmp_path):
    size = len(sample.graph), sample.graph.number_of_edges()
    (path,) = sample.export(tmp_path / "g.json")
    for graph in (
        nx.node_link_graph(json.loads(path.read_text())),
        nx.read_graphml(*sample.export(tmp_path / "g.graphml")),
    ):
        assert (len(graph), graph.number_of_edges()) == size
    assert tuple(len(pd.read_parquet(path)) for path in sample.export(tmp_path / "tables", format="parquet")) == size
