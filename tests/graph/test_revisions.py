import pytest
from typeset import typeset

import kg


@pytest.fixture(scope="module")
def years(tmp_path_factory):
    folder = tmp_path_factory.mktemp("years")
    typeset(folder, 2028)
    typeset(folder, 2030)
    (folder / "guide.md").write_text("# Publication 8\n\nFor 2029 returns\n\n## Levy\n\nSee Form 88-ORC, box 2.")
    with kg.open(folder / "years.kg") as library:
        library.add(folder)
        yield library


def revisions(hits):
    return {hit.revision for hit in hits if hit.doc_id == "88-ORC"}


def test_edges_stay_within_a_revision(years):
    nodes = years.graph.nodes
    within = [
        (nodes[a], nodes[b]) for a, b in years.graph.edges() if nodes[a]["doc_id"] == nodes[b]["doc_id"] == "88-ORC"
    ]
    assert {(a["revision"], b["revision"]) for a, b in within} == {("2028", "2028"), ("2030", "2030")}


def test_a_reference_into_another_year_stops_at_the_document(years):
    (step,) = years.edges_from(years.outline("Pub. 8")[1], edge_types=["see_also"])
    assert (step.chunk.level, step.chunk.doc_type, step.chunk.revision) == ("document", "form", "2028")


@pytest.mark.parametrize(
    ("query", "where", "expected"),
    [
        ("who must file", None, {"2030"}),
        ("who must file the 2028 Form 88-ORC", None, {"2028"}),
        ("88orc for 2029: who must file", None, {"2028"}),
        ("who must file if the orchard was planted in 2028", None, {"2030"}),
        ("who must file", {"year": 2029}, {"2028"}),
        ("who must file", {"revision": "2030"}, {"2030"}),
        ("who must file", {"source": "i88orc-2028.pdf"}, {"2028"}),
        ("who must file", {"revision": "all"}, {"2028", "2030"}),
    ],
)
def test_search_picks_the_revision(years, query, where, expected):
    assert revisions(years.search(query, k=30, where=where)) == expected


def test_a_field_is_the_newest_unless_a_year_is_given(years):
    assert revisions(years.field("88-ORC", "2")) == {"2030"}
    assert revisions(years.field("88-ORC", "2", revision=2028)) == {"2028"}
