"""What Cypher changes, the Python API shows; and what the API gives out is a copy."""

import pytest
from support import SAMPLE, contents

import kg

FROST, DUES = "(a {title: 'Frost Nights'})", "(b {title: 'Chapter 2 Guild Dues'})"


def test_new_nodes_edges_and_properties_are_seen_and_outlast_other_writes(orchard, tmp_path):
    orchard.cypher(f"MATCH {FROST}, {DUES} CREATE (a)-[:SEE_ALSO]->(b) SET a.owner = 'Ada'", write=True)
    orchard.cypher(f"MATCH {FROST} CREATE (a)-[:NOTED_IN {{by: 'Ada'}}]->(:Note {{text: 'Ask again'}})", write=True)
    (tmp_path / "more.md").write_text("# Bees\n\nHives stand by the quinces.")
    orchard.add(tmp_path / "more.md")
    frost = next(chunk for chunk in orchard.outline("i88orc-2030.pdf") if chunk.title == "Frost Nights")
    (link,) = [s for s in orchard.edges_from(frost, edge_types=["see_also"]) if s.edge.created_by == "user"]
    (note,) = orchard.edges_from(frost, edge_types=["noted_in"])
    assert (link.chunk.title, note.chunk.text, note.edge.attributes) == (
        "Chapter 2 Guild Dues",
        "Ask again",
        {"by": "Ada"},
    )
    graph = orchard.graph
    assert graph.nodes[frost.chunk_id]["owner"] == "Ada" and graph.nodes[note.chunk.chunk_id]["labels"] == ["Note"]
    assert len(graph.edges) == orchard.cypher("MATCH ()-[e]->() RETURN count(e) AS n").n[0]
    assert "three hours" in orchard.search("What is a frost night?")[0].text
    for name in ("graph.json", "graph.graphml", "graph.html"):
        assert "noted_in" in orchard.export(tmp_path / name)[0].read_text()
    orchard.remove("i88orc-2030.pdf")
    assert "user" not in set(orchard.edges().created_by)


def test_a_users_property_may_share_a_name_with_one_of_kgs(library):
    library.add(SAMPLE / "p9-2030.md")
    library.cypher(
        f"MATCH {DUES} CREATE (:Person {{position: 'clerk', boxes: 3, doc_id: 7}})"
        "-[:SEE_ALSO {confidence: 'high', created_by: 'Ada', start: 2030}]->(b)",
        write=True,
    )
    (edge,) = library.edges().query("created_by == 'Ada'").itertuples()
    assert (edge.confidence, edge.user_confidence, edge.user_start) == (1, "high", 2030)
    assert library.graph.nodes[edge.start]["user_position"] == "clerk" and library.search("dues")


def test_a_deleted_edge_and_changed_text_are_seen(orchard):
    orchard.cypher("MATCH ()-[e:INCLUDES]->() DELETE e", write=True)
    orchard.cypher(f"MATCH {FROST} SET a.text = 'A frost night brings out the marmots.'", write=True)
    assert "includes" not in set(orchard.edges().edge_type)
    assert "marmots" in orchard.search("marmots")[0].text


def test_a_change_that_could_not_be_shown_is_refused_whole(orchard):
    before = contents(orchard)
    for change in (
        "MATCH (c {_root: 1, doc_id: 'Pub. 9'}) DETACH DELETE c",
        "MATCH (c {doc_id: 'Pub. 9'}) DETACH DELETE c",
        f"MATCH {FROST} SET a.source = 'elsewhere.md'",
        f"MATCH {FROST} SET a.pages = 'two'",
        f"MATCH {FROST} SET a.chunk_id = 'mine'",
        f"MATCH {FROST} SET a.position = 0",
        f"MATCH {FROST} SET a = {{}}",
        f"MATCH {FROST} CREATE (copy:Chunk) SET copy = properties(a)",
        "MATCH ()-[e:SEE_ALSO]->() REMOVE e.confidence",
    ):
        with pytest.raises(kg.QueryError, match="was not run"):
            orchard.cypher(change, write=True)
    assert contents(orchard) == before


def test_a_server_takes_a_change_too(server_url):
    with kg.open(server_url) as library:
        library.add(SAMPLE / "p9-2030.md")
        library.cypher("UNWIND range(1, 30) AS n CREATE (:Note {number: n})", write=True)
        assert library.nodes().number.sum() == 465


def test_read_only_cypher_loads_no_file_but_may_speak_of_one(sample):
    with pytest.raises(kg.QueryError, match="LOAD CSV"):
        sample.cypher("CALL { load /* x */ csv FROM 'file://a.csv' AS row RETURN row } RETURN row")
    assert sample.cypher("MATCH (c) WHERE c.text CONTAINS 'download csv' RETURN c").empty


@pytest.mark.parametrize("parameters", [{"": 1}, {"a`b": 1}, {"a": "\ud800"}])
def test_a_parameter_that_cannot_be_sent_is_named(sample, parameters):
    with pytest.raises(kg.QueryError, match="parameter"):
        sample.cypher("RETURN 1", parameters)


def test_graphs_are_copies(sample):
    before = contents(sample)
    first = sample.outline("Pub. 9")[1].chunk_id
    for graph in (sample.graph, sample.subgraph(first)):
        graph.nodes[first]["breadcrumb"].append("changed")
        graph.clear()
    assert contents(sample) == before and "changed" not in sample.chunk(first).breadcrumb


def test_empty_tables_have_their_columns(library, sample):
    library.add(SAMPLE / "p9-2030.md")
    library.remove("p9-2030.md")
    assert library.edges().empty and list(library.edges()) == list(sample.edges())
    assert library.nodes().empty and {"chunk_id", "text", "parent_chunk_id"} <= set(library.nodes()) <= set(
        sample.nodes()
    )
