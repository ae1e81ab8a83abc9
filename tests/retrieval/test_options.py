import numpy as np
import pytest

import kg
from kg.models.catalog import load_embedder

DUES = "How much are the dues?"


@pytest.mark.parametrize(
    "options",
    [
        {"expand": "pagerank"},
        {"concepts": "sources"},
        {"concepts": "merge"},
        {"concepts": "route"},
        {"rerank": True},
        {"instruction": "Prefer definitions."},
        {"rerank": "colbert:colbert-ir/colbertv2.0"},
    ],
    ids=str,
)
def test_each_option_changes_the_scores_finds_the_rule_and_keeps_to_the_filter(sample, options):
    query = "What is heritage fruit?"
    hits = sample.search(query, **options)
    assert "before 1900" in hits[0].text
    assert [hit.score for hit in hits] != [hit.score for hit in sample.search(query)]
    assert {hit.doc_type for hit in sample.search(query, where={"doc_type": "form"}, **options)} == {"form"}


def test_an_unknown_option_value_is_refused(sample):
    with pytest.raises(kg.QueryError, match="beside, sources"):
        sample.search(DUES, concepts="all")


def test_hyde_is_one_more_wording_and_falls_back(orchard, api):
    claude, vague = kg.Claude(base_url=api.url, retries=0), "How do I work out what I hand over annually?"
    api.replies["Passage"] = lambda _: 500
    assert orchard.search(vague, hyde=claude) == orchard.search(vague)
    imagined = "Guild dues are a percentage of payments, with a yearly cap."
    api.replies["Passage"] = lambda _: {"passage": imagined}
    assert orchard.search(vague, hyde=claude) == orchard.search(vague, also=[imagined]) != orchard.search(vague)


@pytest.mark.parametrize("budget", [120, 500])
def test_a_context_keeps_to_its_budget_and_quotes_every_line(sample, budget):
    block = sample.context("What is heritage fruit?", budget)
    assert load_embedder(kg.models.DEFAULT_EMBEDDER).count(block) <= budget
    assert block.hits
    heads = [line for line in block.splitlines() if line and not line.startswith("> ")]
    assert [head.split()[0] for head in heads] == [f"[{number}]" for number in range(1, len(block.hits) + 1)]
    assert all(hit.text.splitlines()[-1] in block for hit in block.hits)


def test_a_small_context_keeps_the_best_passage(sample):
    query = "What is included in total harvest payments?"
    assert len(sample.search(query)[0].chunk_ids) > 1 == len(sample.search(query, merge_words=0)[0].chunk_ids)
    assert "Box 1a includes the amounts" in sample.context(query, 100)


def test_a_budget_that_fits_no_hit_is_an_error(sample):
    with pytest.raises(kg.QueryError, match="the best needs"):
        sample.context(DUES, 5)


def test_a_batch_gives_what_single_searches_give(sample):
    assert sample.search_many([DUES, "frost night"], k=2) == [sample.search(DUES, 2), sample.search("frost night", 2)]


def test_a_hit_carries_its_parents_text(library, tmp_path):
    (tmp_path / "a.md").write_text(
        "# Guide\n\n## Levies\n\nThese bear the reduced levy.\n\n### Cafés\n\nA crêperie too."
    )
    library.add(tmp_path / "a.md", chunk_size=16)
    hit = library.search("crêperie", k=1, expand=False)[0]
    assert (hit.text, hit.parent_text) == ("Cafés\nA crêperie too.", "Levies\nThese bear the reduced levy.")


def test_late_chunking_lets_a_passage_take_meaning_from_its_neighbour(tmp_path):
    late = load_embedder("late:intfloat/e5-small-v2")
    about = "It has more than three million inhabitants."
    berlin, cairo = (late.passages([f"{city} is a capital.", about])[1] for city in ("Berlin", "Cairo"))
    assert np.argmax(np.array([cairo, berlin]) @ late.query("population of Berlin")) == 1
    (tmp_path / "a.md").write_text("# Cities\n\n## One\n\nBerlin is a capital.\n\n## Two\n\nPears ripen in autumn.")
    with kg.open(tmp_path / "s.kg", embedder="late:intfloat/e5-small-v2") as library:
        library.add(tmp_path / "a.md")
    with kg.open(tmp_path / "s.kg") as library:
        assert "Pears" in library.search("fruit", lexical=False)[0].text


def test_late_chunking_refuses_a_model_that_is_not_mean_pooled(tmp_path, files):
    with pytest.raises(kg.ModelError, match="mean-pooled"):
        kg.open(tmp_path / "s.kg", embedder=f"late:{kg.models.DEFAULT_EMBEDDER}").add(files)
    assert not (tmp_path / "s.kg").exists()
