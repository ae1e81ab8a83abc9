import json
from dataclasses import replace

import datasets
import deltalake
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import recipe, run_kg

import kg
from kg.training.batches import batches
from kg.training.corpus import Corpus
from kg.training.settings import KINDS, NEGATIVE_KINDS

GRAPH = recipe(mix="graph", negatives=NEGATIVE_KINDS)


@pytest.fixture(scope="module")
def pairs(sample):
    return sample.pairs(recipe=GRAPH)


@pytest.fixture(scope="module")
def corpus(sample):
    with sample._store.frozen() as index:
        yield Corpus(index)


def test_every_kind_is_drawn_without_copies_and_the_mix_is_reported(sample, pairs):
    assert set(pairs.mix) == set(KINDS) and sum(pairs.mix.values()) == pytest.approx(1, abs=0.01)
    assert len({(pair.anchor, pair.positive) for pair in pairs}) == len(pairs)
    assert pairs.dropped and pairs.mix["neighbour"] < 0.25
    assert all({pair.anchor_id, pair.positive_id} <= set(sample.graph) and 0 < pair.weight <= 1 for pair in pairs)
    assert sample.pairs(recipe=GRAPH) == pairs != sample.pairs(recipe=replace(GRAPH, seed=1))


def test_a_mix_that_can_be_reached_is(sample):
    assert sample.pairs(recipe=recipe(mix={"question": 3, "parent": 1}, size=20)).mix == {
        "question": 0.75,
        "parent": 0.25,
    }


def test_no_held_out_text_is_trained_on(corpus, pairs):
    used = {"train": set(), "validation": set()}
    for pair in pairs:
        names = [pair.anchor_id, pair.positive_id, *(negative.chunk_id for negative in pair.negatives)]
        used[pair.split].update(source for name in names for source in corpus.behind(name))
    assert used["train"] and used["validation"] and used["train"].isdisjoint(used["validation"])


def test_negatives_are_not_neighbours_or_the_same_field(sample, pairs):
    graph, kinds = sample.graph.to_undirected(), set()
    for pair in pairs:
        own = graph.nodes[pair.positive_id]
        for negative in pair.negatives:
            other = graph.nodes[negative.chunk_id]
            kinds.add(negative.kind)
            joined = {
                edge["edge_type"]
                for edge in graph.get_edge_data(pair.positive_id, other["chunk_id"], default={}).values()
            }
            assert not joined or (negative.kind == "same_topic" and joined & {"exception_to", "excludes"})
            assert own["doc_id"] != other["doc_id"] or set(own["canonical_ids"]).isdisjoint(other["canonical_ids"])
            if negative.kind == "distant" and own["chunk_type"] == "atomic":
                assert (own["source"], own["level"]) == (other["source"], other["level"])
    assert kinds == {"distant", "near", "same_topic"}
    assert any(pair.negatives for pair in pairs if pair.kind == "concept_question")


def test_restatements_and_other_years_are_never_negatives(library, tmp_path):
    rule = "Windfall quinces must be weighed by the packhouse steward before any levy is deducted from the grower."
    others = "".join(f"## Matter {n}\n\nThe {n} ledger is kept by the clerk of the {n} orchard.\n\n" for n in "ABCDEF")
    (tmp_path / "a.md").write_text(f"# Rules\n\n## Windfalls\n\n{rule}\n\n{others}")
    (tmp_path / "b.md").write_text(f"# Guide\n\n## Fallen fruit\n\nRemember: {rule.lower()}\n\n## Bees\n\nBees fly.\n")
    library.add([tmp_path / "a.md", tmp_path / "b.md"])
    on_quinces = [pair for pair in library.pairs(recipe=recipe()) if "quinces" in pair.positive]
    assert any(pair.negatives for pair in on_quinces)
    assert not any("quinces" in negative.text for pair in on_quinces for negative in pair.negatives)


@given(seed=st.integers(0, 1000))
def test_each_pair_is_in_one_batch_and_no_neighbour_is_its_rival(corpus, pairs, seed):
    made = list(batches(corpus, pairs, recipe(seed=seed, epochs=1)))
    found = {
        (anchor, batch.passages[at]): {text for text, is_rival in zip(batch.passages, rivals, strict=True) if is_rival}
        for batch in made
        for anchor, at, rivals in zip(batch.anchors, batch.positives, batch.rivals, strict=True)
    }
    assert sum(len(batch.anchors) for batch in made) == len(found) == len(pairs)
    for pair in pairs:
        near = corpus.linked[pair.positive_id] - corpus.opposed[pair.positive_id]
        texts = {pair.positive, *(corpus.text(name) for name in near if name in corpus.chunks)}
        assert texts.isdisjoint(found[pair.anchor, pair.positive])


def test_claude_writes_questions_and_unanswered_ones_are_dropped(sample, api):
    asked = ["How much are the dues?", "Who won the football cup in Peru?"]
    api.replies["Questions"] = lambda data: {
        "passages": [{"passage": int(at), "questions": asked} for at in data["passages"]]
    }
    only_questions, estimates = recipe(mix="questions"), []
    pairs = sample.pairs(recipe=only_questions, claude=kg.Claude(base_url=api.url), announce=estimates.append)
    answers = [pair.positive for pair in pairs if pair.anchor == asked[0]]
    assert answers and all("dues" in text.lower() for text in answers)
    assert asked[1] not in {pair.anchor for pair in pairs} and estimates[0].requests == len(api.requests)


def test_a_local_model_writes_questions_once(sample, monkeypatch):
    settings = recipe(mix="questions", writer="google/flan-t5-small")
    written = sample.pairs(recipe=settings)
    assert {pair.anchor for pair in written} - {pair.anchor for pair in sample.pairs(recipe=recipe(mix="questions"))}
    monkeypatch.delattr("kg.training.written.write_questions")
    assert sample.pairs(recipe=settings) == written


def test_datasets_loads_what_the_command_writes(sample_store, tmp_path):
    run = run_kg(
        "pairs", tmp_path, "--store", sample_store, "--mix", "question=1,parent=1", "--writer", "none", "--json"
    )
    report = json.loads(run.stdout)
    for builder, suffix in (("json", "jsonl"), ("parquet", "parquet")):
        for name, count in (("pairs", report["pairs"]), ("triplets", report["negatives"])):
            files = [str(path) for path in tmp_path.glob(f"{name}-*.{suffix}")]
            table = getattr(datasets.Dataset, f"from_{builder}")(files, cache_dir=str(tmp_path / "cache"))
            assert len(table) == sum(count.values()) and table.column_names[:2] == ["anchor", "positive"]


def test_delta_tables_have_a_key_vectors_and_a_change_feed(sample, tmp_path):
    for _ in range(2):
        chunks, edges, pairs = map(deltalake.DeltaTable, sample.export(tmp_path, format="delta"))
    rows = chunks.to_pyarrow_table().to_pylist()
    assert chunks.metadata().configuration["delta.enableChangeDataFeed"] == "true"
    assert len({row["passage_id"] for row in rows}) == len(rows) > 20
    assert np.linalg.norm([row["embedding"] for row in rows], axis=1) == pytest.approx(1, abs=0.01)
    assert edges.to_pyarrow_table().num_rows == sample.stats()["edges"] and pairs.to_pyarrow_table().num_rows


@pytest.mark.parametrize(
    "settings", [{"mix": "best"}, {"mix": {"question": -1}}, {"mix": {"box": 1}}, {"negatives": ["far"]}, {"epochs": 0}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(kg.QueryError):
        recipe(**settings)
