"""A document's name: from its file where it has no title, and as the user states it."""

import json

import pytest
from support import SAMPLE, contents, run_kg

import kg

NOTE = "Ladders are stored in the long shed, and are checked each spring.\n"
BOOKLET = "# How to fill it in\n\n## Line 2\n\nEnter the number of ladders.\n"


def named(library):
    return [(file["doc_id"], file["revision"], file["doc_type"]) for file in library.stats()["files"]]


@pytest.mark.parametrize(
    ("text", "title"),
    [(NOTE, "ladder rules"), (f"# Contents\n\n{NOTE}", "ladder rules"), (f"LADDER POLICY\n\n{NOTE}", "LADDER POLICY")],
)
def test_the_files_name_stands_in_for_a_title(library, tmp_path, text, title):
    (tmp_path / "ladder_rules.md").write_text(text)
    assert library.add(tmp_path / "ladder_rules.md").added[0].title == title


def test_such_a_title_follows_a_rename_and_keeps_the_users_edges(library, tmp_path):
    (old := tmp_path / "old.txt").write_text(NOTE)
    library.add(old)
    library.cypher("MATCH (c:Document) CREATE (c)-[:OWNED_BY]->(:Person {name: 'Ivy'})", write=True)
    report = library.add(new := old.rename(tmp_path / "ladders.txt"))
    assert (report.moved, named(library)) == ({str(new): str(old)}, [("ladders", "", "document")])
    assert library.cypher("MATCH (c)-[:OWNED_BY]->() RETURN c.title").to_numpy().tolist() == [["ladders"]]
    assert library.add(new).unchanged == [str(new)]


def test_a_stated_identity_guides_the_reading_and_lasts(library, tmp_path):
    (path := tmp_path / "a.md").write_text(BOOKLET)
    library.add(path, doc_id="Form 55", revision=2031, doc_type="filer_instructions")
    stated = [("55", "2031", "filer_instructions")]
    assert library.field("55", "2")[0].body == "Enter the number of ladders."
    assert library.add(path).unchanged == [str(path)]
    path.write_text(f"{BOOKLET}\nCount stepladders too.\n")
    library.add(path)
    library.add(path := path.rename(tmp_path / "b.md"))
    library.add(path, chunk_size=64)
    assert named(library) == stated

    library.add(path, revision="2032-03")
    assert named(library) == [("55", "2032-03", "filer_instructions")]
    library.add(path, doc_id="", revision="", doc_type="")
    with kg.open(tmp_path / "clean.kg") as clean:
        clean.add(path, chunk_size=64)
        assert contents(library) == contents(clean)


def test_equal_files_may_be_stated_differently_from_the_command(tmp_path):
    store, copy = tmp_path / "s.kg", tmp_path / "copy.pdf"
    copy.write_bytes((SAMPLE / "f88orc-2030.pdf").read_bytes())
    run_kg("add", SAMPLE / "f88orc-2030.pdf", "--store", store)
    run = run_kg("add", copy, "--doc-id", "89-ORC", "--revision", "2029", "--store", store, "--json")
    (added,) = json.loads(run.stdout)["added"]
    assert (added["doc_id"], added["revision"], added["doc_type"], added["fields"] > 5) == (
        "89-ORC",
        "2029",
        "form",
        True,
    )


@pytest.mark.parametrize(
    "given", [{"revision": "last year"}, {"revision": "2024-13"}, {"doc_type": "memo"}, {"doc_id": "--"}]
)
def test_an_identity_that_cannot_be_is_refused(library, given):
    with pytest.raises(kg.QueryError, match=next(iter(given))):
        library.add(SAMPLE, **given)


def test_records_name_themselves(library, tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"text": "A ladder."}')
    with pytest.raises(kg.AddError, match="names itself"):
        library.add(path, doc_id="X")
