"""When a removal returns, no file of a folder store holds the removed text."""

import random

import pytest
from support import SAMPLE, files_holding

import kg
from kg.store.connection import Connection
from kg.store.replies import SavedReplies

SECRET = "# Zygomorph Vault\n\nThe zygomorph vault opens to the code 4417, and only on a Monday after the harvest.\n"


def remove(library, path):
    library.remove(path)


def replace(library, path):
    path.write_text("# Shed\n\nThe shed has no lock.")
    library.add(path)


def prune(library, path):
    path.unlink()
    library.add(path.parent, prune=True)


def overwrite_with_a_copy(library, path):
    path.write_bytes((SAMPLE / "p9-2030.md").read_bytes())
    library.add(path)


@pytest.fixture
def private(library, tmp_path):
    (path := tmp_path / "files/private.md").parent.mkdir()
    path.write_text(SECRET)
    library.add([path, SAMPLE / "p9-2030.md"])
    return path


@pytest.mark.parametrize("take_out", [remove, replace, prune, overwrite_with_a_copy])
def test_removed_text_leaves_the_disk(library, private, tmp_path, take_out):
    assert len(files_holding(tmp_path / "test.kg", "zygomorph")) == 2
    take_out(library, private)
    assert files_holding(tmp_path / "test.kg", "zygomorph") == []
    assert "2%" in library.search("dues")[0].text


def test_replies_about_removed_text_go_and_the_others_stay(library, private, tmp_path, api):
    claude = kg.Claude(base_url=api.url)
    api.replies["Questions"] = lambda data: {
        "passages": [{"passage": int(at), "questions": [f"{text[:60]}?"]} for at, text in data["passages"].items()]
    }
    api.replies["Contexts"] = lambda data: {"contexts": []}
    library.enrich(claude, jobs=["contexts", "summaries"])
    library.pairs(claude=claude)
    assert "zygomorph" in library.ask("When does the vault open?", claude, k=1).text
    asked = library.ask("How much are the dues?", claude, k=1, rewrite=False)
    saved = SavedReplies(library._store)
    saved.note_sources(
        {"local": [library.search("vault")[0].chunk_ids[0]], "late": library.search("vault")[0].chunk_ids}
    )
    saved.put("questions", {"local": '["What opens the zygomorph vault?"]', "unfiled": '["A zygomorph?"]'})
    library.remove(private)
    saved.put("replies", {"late": "A batch about the zygomorph vault has ended."})
    assert files_holding(tmp_path / "test.kg", "zygomorph") == []
    again = library.ask("How much are the dues?", claude, k=1, rewrite=False)
    assert (again.text, again.usage.requests) == (asked.text, 0)


def test_an_edit_keeps_the_replies_about_passages_that_did_not_change(library, files, api):
    library.add(guide := files / "p9-2030.md")
    library.ask("How much are the dues?", kg.Claude(base_url=api.url), k=1)
    guide.write_text(guide.read_text().replace("single café", "single inn"))
    library.add(guide)
    assert library.ask("How much are the dues?", kg.Claude(base_url=api.url), k=1).usage.requests == 0


def test_an_erasure_that_was_cut_short_is_finished_by_the_same_add(library, private, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Connection, "rewriting_files", interrupt)
        replace(library, private)
    assert "no lock" in library.search("shed")[0].text and files_holding(tmp_path / "test.kg", "zygomorph")
    assert library.add(private).unchanged
    assert files_holding(tmp_path / "test.kg", "zygomorph") == []


def test_no_word_outlives_its_file_in_a_store_with_a_history(library, tmp_path):
    chance, held = random.Random(5), []
    for number in range(24):
        words = [f"{chance.randrange(10**6)}mark{number}x" for _ in range(chance.randint(10, 40))]
        (path := tmp_path / f"{number}.txt").write_text(" ".join(words))
        library.add(path)
        held.append(path)
        if number % 2:
            library.remove(gone := held.pop(chance.randrange(len(held))))
            assert files_holding(tmp_path / "test.kg", f"mark{gone.stem}x") == []


def test_adding_a_file_or_adding_to_one_writes_nothing_anew(library, private, tmp_path):
    log = tmp_path / "test.kg/falkordb/appendonlydir"
    before = sorted(log.iterdir())
    private.write_text(f"{SECRET}It closes at noon.\n\n## Keys\n\nThere are two.")
    assert len(library.add([private, SAMPLE / "f88orc-2030.pdf"]).added) == 2
    assert sorted(log.iterdir()) == before
