import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kg
from kg.families import DEFAULT_FAMILIES
from kg.retrieval.query import QueryReader

DOC_IDS = ["1099-DIV", "1099-A", "W-2", "1040", "1040 Schedule D", "8889", "Pub. 550"]
READER = QueryReader(DEFAULT_FAMILIES, [(doc_id, "form", ()) for doc_id in DOC_IDS])


@pytest.mark.parametrize(
    ("text", "doc_ids", "field", "year"),
    [
        ("1099div box 1b", {"1099-DIV"}, "box_1b", 0),
        ("1099 DIV 1a vs 1b", {"1099-DIV"}, "box_1a", 0),
        ("my W2s, box #12 code DD", {"W-2"}, "box_12_code_dd", 0),
        ("2021 sched D ln 13", {"1040 Schedule D"}, "line_13", 2021),
        ("Schedule D of 1040", {"1040 Schedule D", "1040"}, None, 0),
        ("publication 550 for tax year 2019", {"Pub. 550"}, None, 2019),
        ("divorced in 2021 and paid $8889", set(), None, 0),
        ("I get a 1099 a year", set(), None, 0),
    ],
)
def test_names_are_read_however_they_are_typed(text, doc_ids, field, year):
    query = READER.read(text)
    assert (query.doc_ids, query.years) == (doc_ids, (year,) if year else ())
    assert field in query.fields if field else not query.fields


def test_a_hit_has_its_place(sample):
    hit = sample.search("What is a frost night?")[0]
    assert "below freezing for three hours" in hit.text
    assert (hit.doc_id, hit.revision, hit.pages, str(hit.via)) == ("88-ORC", "2030", [1], "direct match")
    assert hit.source.endswith("i88orc-2030.pdf")
    assert all(box.page == 1 and 0 < box.x0 < box.x1 < 612 for box in hit.boxes)


def test_expansion_says_which_edge_it_followed(sample):
    query = "total harvest payments"
    followed = [hit for hit in sample.search(query, k=20) if not hit.via.direct]
    assert followed
    for hit in followed:
        assert hit.via.evidence in {data["source_evidence"] for *_, data in sample.graph.edges(data=True)}
    assert all(hit.via.direct for hit in sample.search(query, k=20, expand=False))


@given(st.text(min_size=1, max_size=60).filter(str.strip), st.integers(1, 12))
def test_any_query_gives_ranked_whole_chunks_and_k_only_cuts(sample, query, k):
    hits = sample.search(query, k=40)
    assert sample.search(query, k=k) == hits[:k]
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    ids = [chunk_id for hit in hits for chunk_id in hit.chunk_ids]
    assert len(ids) == len(set(ids))
    assert all(hit.text == "\n".join(sample.chunk(name).text for name in hit.chunk_ids) for hit in hits)


def test_filters_apply_before_the_cut(sample):
    hits = sample.search("frost night", k=2, where={"doc_id": "Pub. 9"})
    assert {hit.doc_id for hit in hits} == {"Pub. 9"}
    kinds = ["form", "recipient_instructions"]
    assert {hit.doc_type for hit in sample.search("frost night", k=40, where={"doc_type": kinds})} == set(kinds)


def test_of_a_long_table_a_hit_has_the_matching_rows_under_the_header(library, tmp_path):
    rows = "".join(f"| Variety {n} | ripens in week {n % 52} |\n" for n in range(300))
    (tmp_path / "t.md").write_text(f"# Fruit\n\n| Name | Season |\n|---|---|\n{rows}| Medlar | after the frost |\n")
    library.add(tmp_path / "t.md")
    hit = library.search("When is the medlar ripe?")[0]
    assert hit.text.startswith("Name | Season\n")
    assert "Medlar | after the frost" in hit.text
    assert len(hit.text.split()) <= 400


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        (" ", {}, "query is empty"),
        ("x" * 20_000, {}, "limit is 10,000"),
        ("x", {"k": 0}, "1 hit or more"),
        ("x", {"where": {"doc_type": "forms"}}, "use one of: filer_instructions, form"),
        ("x", {"where": {"colour": "red"}}, "no filter 'colour'"),
        ("x", {"where": {"year": 1990}}, "such as: 2030"),
    ],
)
def test_a_bad_search_says_what_to_do(sample, query, options, message):
    with pytest.raises(kg.QueryError, match=message):
        sample.search(query, **options)


def test_searching_loads_nothing_heavy(sample_store):
    code = "import kg, sys; assert 'numpy' not in sys.modules; kg.open(sys.argv[1]).search('dues'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code, sample_store], capture_output=True, text=True, check=True)
    assert not {"torch", "spacy", "pandas", "networkx", "pymupdf", "redis", "openvino"} & set(loaded.stdout.split())
