"""The default training, which changes how queries are embedded and no stored vector."""

import json
import shutil

import pytest
from support import SAMPLE, SMALL_EMBEDDER, run_kg

import kg

# Words that no model could know, so only training can tie them to their passages.
JARGON = {"zorbl": "Dues are 2%", "quixat": "before 1900"}
FRAMES = ["{}", "what is {}", "{} rules", "explain {}", "my {}", "{} help", "about the {}", "is {} a thing",
          "{} please", "how does {} work", "tell me of {}", "{} meaning"]  # fmt: skip


def write(path, rows):
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def ranking(library):
    return [(hit.chunk_ids, hit.score) for hit in library.search("so, zorbl?")]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("queries")
    rows = [{"quote": quote, "queries": [frame.format(word) for frame in FRAMES]} for word, quote in JARGON.items()]
    rows.append({"quote": "words that the library lacks", "queries": ["left out"]})
    asked = [
        {"query": f"{frame.format(word)} today", "evidence": [[{"quote": quote}]]}
        for word, quote in JARGON.items()
        for frame in FRAMES
    ]
    with kg.open(folder / "s.kg", embedder=SMALL_EMBEDDER) as library:
        library.add(SAMPLE)
        before, vectors = ranking(library), library._store.read(lambda index: index.vectors)
        run = library.train(
            folder / "model", kg.Recipe(epochs=40, learning_rate=3e-3), train_on=write(folder / "train.jsonl", rows),
            questions=write(folder / "asked.jsonl", asked),
        )  # fmt: skip
        assert (library._store.read(lambda index: index.vectors) == vectors).all()
    return folder, run, before


def test_the_users_questions_are_learned_adopted_and_undone(trained, tmp_path):
    folder, run, before = trained
    assert (run.sides, run.pairs, run.adopted) == ("query", 24, True) and run.table["mrr"].gain.mean > 0.3
    with kg.open(shutil.copytree(folder / "s.kg", tmp_path / "moved.kg")) as library:
        assert library.stats()["embedder"] == SMALL_EMBEDDER
        assert "Dues are 2%" in library.search("so, zorbl?")[0].text
        library.embed(run.output)
        library.embed_back()
        assert ranking(library) == before and not any((tmp_path / "moved.kg/models").iterdir())


def test_an_adapter_rests_while_the_library_has_another_embedder(trained, tmp_path):
    with kg.open(shutil.copytree(trained[0] / "s.kg", tmp_path / "s.kg")) as library:
        library.embed(kg.models.DEFAULT_EMBEDDER)
        assert not library.stats()["query_adapter"] and library.search("dues")
        library.embed_back()
        assert "Dues are 2%" in library.search("so, zorbl?")[0].text


def test_a_servers_other_clients_get_the_adapter(trained, server_url, tmp_path, monkeypatch):
    with kg.open(server_url, embedder=SMALL_EMBEDDER) as library:
        library.add(SAMPLE)
        library.embed(trained[1].output)
    monkeypatch.setattr("kg.store.location.cache_folder", lambda: tmp_path / "another")
    with kg.open(server_url) as other:
        assert "Dues are 2%" in other.search("so, zorbl?")[0].text


def test_an_adapter_for_another_embedder_is_refused(trained, orchard):
    with pytest.raises(kg.ModelError, match="another embedder"):
        orchard.embed(trained[1].output)


def test_a_gain_that_cannot_be_shown_is_not_adopted(sample_store, tmp_path):
    run = run_kg("train", tmp_path / "model", "--writer", "none", "--epochs", "1", "--store", sample_store)
    assert "The library is unchanged" in run.stdout and (tmp_path / "model/query_adapter.npz").exists()


def test_questions_about_another_library_are_refused(sample, tmp_path):
    with pytest.raises(kg.QueryError, match="holds none of the passages"):
        sample.train(tmp_path / "m", train_on=write(tmp_path / "q.jsonl", [{"quote": "absent", "queries": ["q"]}]))


def test_a_win_on_machine_made_questions_does_not_replace_the_tax_adapter(orchard, tmp_path, monkeypatch):
    monkeypatch.setattr("kg.training.validation.objection", lambda *_: "")
    run = orchard.train(tmp_path / "model", kg.Recipe(writer=None, epochs=1))
    assert not run.adopted and "--questions" in run.objection
