import json
import shutil

import numpy as np
import pytest
from support import SAMPLE, SMALL_EMBEDDER, contents, recipe

import kg
from kg.evaluation.metrics import figure
from kg.models import DEFAULT_EMBEDDER
from kg.store.graph import Graph
from kg.training import validation

QUERY = "What is heritage fruit?"


def ranking(library):
    return [(hit.chunk_ids, hit.score) for hit in library.search(QUERY)]


@pytest.fixture(scope="module")
def trained(sample, tmp_path_factory):
    """A run that its time budget stops after one step, and the run that finishes it."""
    folder, settings = tmp_path_factory.mktemp("trained"), {"epochs": 3, "learning_rate": 1e-4}
    stopped = sample.train(folder / "model", recipe(minutes=1e-9, **settings), base=SMALL_EMBEDDER)
    return stopped, sample.train(folder / "model", recipe(**settings), base=SMALL_EMBEDDER, track=folder / "runs")


def test_training_stops_in_time_goes_on_and_learns(trained):
    stopped, finished = trained
    assert stopped.steps == 1 and finished.steps == finished.planned_steps > 2 and min(finished.losses) == 2
    assert finished.losses[finished.steps] < stopped.losses[1]


def test_a_model_that_has_not_won_is_not_adopted(sample, trained):
    assert trained[1].objection and not trained[1].adopted
    assert sample.stats()["embedder"] == DEFAULT_EMBEDDER


def test_the_output_is_an_ordinary_model_with_a_card_and_a_tracked_run(trained):
    import mlflow
    from sentence_transformers import SentenceTransformer

    folder = trained[1].output
    new, old = (SentenceTransformer(name).encode(QUERY) for name in (str(folder), SMALL_EMBEDDER))
    assert 0.5 < new @ old < 0.99999
    card = (folder / "README.md").read_text()
    assert SMALL_EMBEDDER in card and "| mrr |" in card and "fruit" not in card
    assert json.loads((folder / "training.json").read_text())["recipe"]["epochs"] == 3
    client = mlflow.MlflowClient(f"sqlite:///{folder.parent}/runs/mlflow.db")
    (run,) = client.search_runs([client.get_experiment_by_name("kg").experiment_id])
    assert run.data.metrics["mrr_after"] == trained[1].table["mrr"].after.mean


def test_a_winner_is_adopted_travels_with_the_store_and_can_be_undone(tmp_path, monkeypatch):
    # The sample is too small for any gain to be beyond chance.
    monkeypatch.setattr(validation, "objection", lambda *_: "")
    with kg.open(tmp_path / "a.kg", embedder=SMALL_EMBEDDER) as library:
        library.add(SAMPLE)
        graph, before = contents(library), ranking(library)
        assert library.train(tmp_path / "model", recipe(loss="triplet", learning_rate=2e-4)).adopted
    shutil.rmtree(tmp_path / "model")
    with kg.open((tmp_path / "a.kg").rename(tmp_path / "b.kg")) as library:
        assert library.stats()["embedder"].startswith("store:model-")
        assert ranking(library) != before and contents(library) == graph
        assert library.embed_back() == SMALL_EMBEDDER
        assert [names for names, _ in ranking(library)[:3]] == [names for names, _ in before[:3]]
        assert not any((tmp_path / "b.kg/models").iterdir())
        with pytest.raises(kg.ModelError, match="no embedder but"):
            library.embed_back()


def test_a_servers_other_clients_get_the_model(trained, server_url, tmp_path, monkeypatch):
    with kg.open(server_url) as library:
        library.add(SAMPLE / "p9-2030.md")
        library.embed(trained[1].output)
        expected = ranking(library)
    monkeypatch.setattr("kg.store.location.cache_folder", lambda: tmp_path / "another")
    with kg.open(server_url) as other:
        assert ranking(other) == expected


@pytest.mark.parametrize(("step", "embedder"), [("stage", DEFAULT_EMBEDDER), ("unstage", SMALL_EMBEDDER)])
def test_embedding_that_is_cut_short_is_all_or_nothing(orchard, monkeypatch, step, embedder):
    original = getattr(Graph, step)

    def interrupted(*arguments, **options):
        original(*arguments, **options)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Graph, step, interrupted)
        orchard.embed(SMALL_EMBEDDER)
    assert orchard.stats()["embedder"] == embedder
    assert orchard.cypher("MATCH (c) WHERE c._staged IS NOT NULL RETURN c").empty
    (chunk, *_) = orchard.search(QUERY, lexical=False)
    assert "eritage" in chunk.text


def test_a_folder_of_other_files_is_not_overwritten(sample, files):
    with pytest.raises(kg.QueryError, match="holds other files"):
        sample.train(files)


def test_too_few_questions_are_refused_before_the_work(sample, tmp_path):
    with pytest.raises(kg.QueryError, match="20 or more"):
        sample.train(tmp_path, questions=SAMPLE.parent / "questions.jsonl")


def test_only_a_clear_gain_wins():
    def verdict(gains, recall=0.0):
        table = {
            name: validation.Comparison(figure([0]), figure([0]), figure(values))
            for name, values in (("mrr", gains), ("found", [recall]))
        }
        return validation.objection(table, len(gains))

    noise = list(np.random.default_rng(0).normal(0, 0.3, 100))
    assert verdict([gain + 0.2 for gain in noise]) == ""
    assert (
        "chance" in verdict(noise) and "finds less" in verdict([0.2] * 100, -0.01) and "too few" in verdict([1.0] * 5)
    )
