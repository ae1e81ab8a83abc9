import json
import os
import random
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import PASSWORD, ROOT, SAMPLE, contents, is_serving, run_kg, server_pid

import kg
from kg.store.connection import Connection
from kg.store.record import Record

OTHER_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def test_closing_leaves_no_server_and_searching_starts_none(tmp_path):
    store = tmp_path / "s.kg"
    with kg.open(store) as library:
        library.add(SAMPLE / "p9-2030.md")
        assert is_serving(store)
    assert not is_serving(store)
    with kg.open(store) as library:
        assert library.search("dues")
        assert not is_serving(store)


def test_two_clients_share_a_server_and_see_each_others_additions(tmp_path):
    with kg.open(tmp_path / "s.kg") as first:
        first.add(SAMPLE / "p9-2030.md")
        assert {hit.doc_id for hit in first.search("frost")} == {"Pub. 9"}
        with kg.open(tmp_path / "s.kg") as second:
            second.add(SAMPLE / "i88orc-2030.pdf")
        assert first.search("frost")[0].doc_id == "88-ORC"
        assert first.cypher("MATCH (c {doc_type: 'filer_instructions'}) RETURN count(c) AS n").n[0] > 0


def test_what_add_returned_survives_a_killed_server(tmp_path, sample):
    store = tmp_path / "s.kg"
    with kg.open(store) as library:
        library.add(SAMPLE)
        os.kill(server_pid(store), signal.SIGKILL)
    (store / "snapshot.sqlite").unlink()
    with kg.open(store) as library:
        assert contents(library) == contents(sample)


def test_any_order_of_adds_edits_and_removes_gives_a_clean_build(library, files, tmp_path):
    chance = random.Random(7)
    guide = files / "p9-2030.md"
    text = guide.read_text()
    shutil.copy(files / "f88orc-2030.pdf", files / "copy of the form.pdf")
    held = set()
    for step in range(24):
        path = chance.choice(sorted(files.iterdir()))
        if path in held and chance.random() < 0.5:
            library.remove(path)
            held.remove(path)
        else:
            if path == guide:
                guide.write_text(
                    text + f"\nSee box {chance.randint(2, 5)} of Form 88-ORC and Form {chance.randint(60, 62)}.\n"
                )
            library.add(path)
            held.add(path)
        if step % 8 == 7:
            with kg.open(tmp_path / f"clean{step}.kg") as clean:
                clean.add(sorted(held))
                assert contents(library) == contents(clean)


def test_an_external_reference_becomes_see_also_and_back(library):
    def targets(kind):
        return set(library.cypher(f"MATCH ()-[:{kind}]->(b) RETURN b.doc_id AS id")["id"])

    library.add(SAMPLE / "i88orc-2030.pdf")
    assert "Pub. 9" in targets("EXTERNAL_REF")
    library.add(SAMPLE / "p9-2030.md")
    assert "Pub. 9" in targets("SEE_ALSO") - targets("EXTERNAL_REF")
    library.remove("p9-2030.md")
    assert "Pub. 9" in targets("EXTERNAL_REF") - targets("SEE_ALSO")


def test_writers_and_readers_at_once(tmp_path, sample):
    store = tmp_path / "s.kg"
    with ThreadPoolExecutor(4) as threads, kg.open(store) as library:
        library.add(SAMPLE / "p9-2030.md")
        writers = [threads.submit(run_kg, "add", path, "--store", store) for path in SAMPLE.glob("*.pdf")]
        while not all(writer.done() for writer in writers):
            assert all(threads.map(lambda query: library.search(query), ["dues", "levy"]))
        assert [writer.result().stderr for writer in writers] == ["", ""]
        assert contents(library) == contents(sample)


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(b"junk" * 9999)])
def test_a_copied_store_rebuilds_a_lost_or_damaged_snapshot(sample, sample_store, tmp_path, damage):
    copy = shutil.copytree(sample_store, tmp_path / "copied é.kg")
    damage(copy / "snapshot.sqlite")
    with kg.open(copy) as library:
        assert library.search("frost bonus") == sample.search("frost bonus")


def test_a_newer_format_is_refused_untouched(sample_store, tmp_path):
    copy = shutil.copytree(sample_store, tmp_path / "new.kg")
    (copy / "kg.json").write_text(json.dumps({"format": 99}))
    before = {path: path.read_bytes() for path in copy.rglob("*") if path.is_file()}
    with pytest.raises(kg.StoreError, match=r"format 99.*upgrade kg"):
        kg.open(copy)
    assert before == {path: path.read_bytes() for path in copy.rglob("*") if path.is_file()}


@pytest.mark.parametrize("archive", sorted((ROOT / "tests/stores").glob("*.tar.gz")), ids=lambda path: path.name)
def test_a_store_of_each_format_opens(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path / "old.kg", filter="data")
    with kg.open(tmp_path / "old.kg") as library:
        assert "three hours" in library.search("What is a frost night?")[0].text
        library.remove("p9-2030.md")
        assert "Pub. 9" in [missing.name for missing in library.check().missing]


def test_a_folder_with_other_files_is_not_made_a_store(files):
    with kg.open(files) as library, pytest.raises(kg.StoreError, match="not a kg store"):
        library.add(SAMPLE)
    assert len(list(files.iterdir())) == 3


def test_a_store_keeps_its_embedder_and_refuses_another(tmp_path):
    with kg.open(tmp_path / "s.kg", embedder=OTHER_MODEL) as library:
        library.add(SAMPLE / "p9-2030.md")
    with kg.open(tmp_path / "s.kg") as library:
        assert library.stats()["embedder"] == OTHER_MODEL
        assert "2%" in library.search("how much are the dues")[0].text
    with kg.open(tmp_path / "s.kg", embedder=kg.models.DEFAULT_EMBEDDER) as library:
        for use in (lambda: library.search("dues"), lambda: library.add(SAMPLE)):
            with pytest.raises(kg.ModelError, match="was built with sentence-transformers/all-MiniLM"):
                use()


def test_a_server_with_caps_holds_the_same_library(server_url, sample, tmp_path):
    with kg.open(server_url) as library:
        library.add(SAMPLE)
        assert (tmp_path / "dump.rdb").exists()
    shutil.rmtree(tmp_path / "cache")
    with kg.open(server_url) as library:
        assert dict(library.graph.nodes(data=True)) == dict(sample.graph.nodes(data=True))
        assert sorted(library.graph.edges) == sorted(sample.graph.edges)
        assert library.search("frost night")[0].chunk_ids == sample.search("frost night")[0].chunk_ids
        with pytest.raises(kg.QueryError, match="cuts a result at 20 rows"):
            library.cypher("MATCH (c) RETURN c.title")
        assert PASSWORD not in repr(library)


def test_a_wrong_password_is_named_but_not_shown(server_url):
    run = run_kg("stats", "--store", server_url.replace(PASSWORD, "wrong-word"))
    assert run.returncode == 1
    assert "refused the password" in run.stderr
    assert "wrong-word" not in run.stderr


def test_a_slow_reader_holds_up_no_other(sample):
    inside, done = threading.Event(), threading.Event()
    slow = threading.Thread(target=sample._store.read, args=[lambda _: inside.set() or done.wait(60)])
    slow.start()
    inside.wait()
    assert sample.search("frost night") and slow.is_alive()
    done.set()
    slow.join()


def test_an_add_reads_a_new_document_back_once(library, monkeypatch):
    queries, read = [], Connection.read
    monkeypatch.setattr(
        Connection, "read", lambda db, query, **given: queries.append((query, given)) or read(db, query, **given)
    )
    library.add(SAMPLE)
    of_chunks = [given["document"] for query, given in queries if "document" in given and "-[e]-" not in query]
    assert sorted(of_chunks) == sorted(file["chunk_id"] for file in library.stats()["files"])
    assert library.concepts() and not any("names" in given for _, given in queries)


def test_a_change_of_embedder_that_format_1_left_unfinished_is_understood():
    stored = {"format": 1, "embedder": "old", "embedder_identity": "a", "version": "open-1"}
    assert Record.from_json(json.dumps(stored | {"staged": {}})).staging == "begun"
    record = Record.from_json(json.dumps(stored | {"staged": {"embedder": "new", "earlier_embedders": [["old", "a"]]}}))
    assert (record.staging, record.embedder, record.earlier_embedders[0].name) == ("complete", "new", "old")
