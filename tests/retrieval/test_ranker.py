"""The learned ranker, the confidence, the shipped adapter, and queries that name a document."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SAMPLE, SMALL_EMBEDDER, run_kg

import kg
from kg.families.irs import Tax
from kg.models import DEFAULT_EMBEDDER
from kg.models.adapter import Adapter, load_adapter
from kg.models.catalog import load_embedder
from kg.retrieval.ranker import Network, shipped_ranker

DUES, ABSENT = "How much are the Guild's dues?", "how do I bleed the brakes on a motorbike"
CLAUSES = (
    "## Term\n\nThis agreement ends after {0} years, unless it is renewed.\n\n"
    "## Law\n\nThe law of {1} governs this agreement.\n\n## Fees\n\nThe customer pays within {0}0 days of an invoice."
)
PARTIES = {"hosting": ("Acme Cloud", "Birchwood Mills"), "supply": ("Corvid Foods", "Dunmore Freight"),
           "licence": ("Elmstead Audio", "Fenwick Press")}  # fmt: skip


@pytest.fixture(scope="module")
def contracts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("contracts")
    for years, (kind, (one, other)) in enumerate(PARTIES.items(), 2):
        opening = f"# {kind.title()} Agreement\n\nThis agreement is made between {one} Inc. and {other} Ltd.\n\n"
        (folder / f"deal-{one[:4].lower()}.md").write_text(opening + CLAUSES.format(years, f"State {years}"))
    with kg.open(folder / "s.kg") as library:
        library.add(folder.glob("*.md"))
        yield library


@pytest.mark.parametrize(
    "name",
    ["the agreement between Corvid Foods and Dunmore Freight", "the supply agreement", '"deal corv"', "deal-corv.md"],
)
def test_a_document_is_named_by_its_parties_title_or_file(contracts, name):
    results = contracts.search(f"In {name}: when does the term end?")
    assert "after 3 years" in results[0].text and results.notes == ["The query was taken to name deal-corv.md."]


def test_a_query_is_embedded_once(contracts):
    embed = load_embedder(DEFAULT_EMBEDDER).query
    embed.cache_clear()
    contracts.search("which law governs?")
    assert embed.cache_info().misses == 1


def test_hits_are_spread_over_the_files(contracts):
    hits = contracts.search("which law governs?", per_document=1)
    assert len({hit.source for hit in hits}) == len(hits) == 3 and all("governs" in hit.text for hit in hits)
    with pytest.raises(kg.QueryError, match="per_document is 0"):
        contracts.search("law", per_document=0)


def test_a_chinese_keyword_ranks_the_file_that_has_it_first(library, tmp_path):
    notes = {
        "钥匙": "备用钥匙放在门卫室的抽屉里。",
        "雨伞": "下午可能下雨，出门记得带雨伞。",
        "发票": "报销需要在月底以前提交发票。",
        "疫苗": "小猫下周要去医院打疫苗。",
        "钢琴": "孩子每天晚上练习半小时钢琴。",
        "咖啡": "厨房的咖啡已经喝完了。",
    }
    for at, text in enumerate(notes.values()):
        (tmp_path / f"{at}.md").write_text(f"# 记录\n\n{text}")
    library.add(tmp_path.glob("*.md"))
    assert all(word in library.search(word)[0].text for word in notes)


def test_every_interface_says_when_the_library_may_lack_the_answer(sample, sample_store):
    answered, absent = sample.search(DUES), sample.search(ABSENT)
    assert answered.likely_answered and absent and not absent.likely_answered
    assert "may not hold" in sample.context(ABSENT) and "may not hold" not in sample.context(DUES)
    assert "may not hold" in run_kg("search", ABSENT, "--store", sample_store).stdout


def test_confidence_works_with_another_embedder(tmp_path):
    with kg.open(tmp_path / "s.kg", embedder=SMALL_EMBEDDER) as library:
        library.add(SAMPLE)
        assert library.search(DUES).confidence > max(0.5, library.search(ABSENT).confidence)


def test_the_tax_adapter_is_small_and_moves_queries_only_through_its_matrices():
    embedder, adapter = load_embedder(DEFAULT_EMBEDDER), load_adapter(Tax.query_adapter)
    assert Tax.query_adapter.stat().st_size < 5_000_000
    idle = Adapter(adapter.model, {name: 0 * matrix for name, matrix in adapter.matrices.items()})
    plain = embedder.query(DUES)
    assert plain @ embedder.query(DUES, idle) > 0.99 > plain @ embedder.query(DUES, adapter)
    medicine, mortgage = embedder.passages(
        [
            "You can deduct what you pay for prescribed medicines and drugs.",
            "If you paid off a mortgage early, see below.",
        ]
    )
    assert (medicine - mortgage) @ embedder.query("can i write off ozempic", adapter) > 0


def test_other_families_are_searched_without_the_tax_adapter(contracts, monkeypatch):
    before = contracts.search("when must we pay?")
    monkeypatch.setattr(Tax, "query_adapter", None)
    with kg.open(contracts._store.location.path) as again:
        assert again.search("when must we pay?") == before


def test_the_ranker_has_a_weight_for_each_feature_of_a_search(sample):
    searcher = sample._store.read(sample._searcher_for)
    features = searcher.gather(["What is in box 1 of Form 88-ORC?", DUES], {}, kg.retrieval.search.Options()).features
    assert len(features) > 40 and features.keys() <= set(shipped_ranker().needed.names)


@given(st.lists(st.floats(-1e3, 1e3), min_size=1, max_size=5))
def test_a_network_gives_chances_and_survives_json(values):
    network = Network(["a", "b"], np.array([[1.0, 2], [-1, 0.5], [0.25, -1]]), np.array([0.5]))
    chances = network.chances({"a": values, "unknown": 7}, len(values))
    assert ((chances > 0) & (chances < 1)).all()
    again = Network.from_json(json.loads(json.dumps(network.to_json())))
    assert (again.chances({"a": values}, len(values)) == chances).all()
