"""Equal text is shown once, and each place that has it keeps its own name and metadata."""

import json
import shutil
from pathlib import Path

import pytest
from support import run_kg

CLAUSE = "Either side may cancel this lease on sixty days of notice, and the tenant then hands back every key."


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def places(hit):
    return sorted(Path(place.source).name for place in (hit, *hit.also_in))


def test_a_shared_clause_is_shown_once_and_names_every_document(library, tmp_path):
    for name, crop in (("heron", "oats"), ("otter", "hops"), ("stoat", "flax")):
        text = f"# Lease to {name}\n\n## Use\n\nIt is for {crop}.\n\n## Ending for {name}\n\n{CLAUSE}"
        library.add(write(tmp_path / f"{name}.md", text), metadata={"tenant": name})
    query = "Which leases can be cancelled on sixty days of notice?"
    (hit,) = [hit for hit in library.search(query) if CLAUSE in hit.text]
    assert (places(hit), hit.also_in_count) == (["heron.md", "otter.md", "stoat.md"], 2)
    assert all(CLAUSE in twin.text and twin.metadata == {"tenant": Path(twin.source).stem} for twin in hit.also_in)
    for shown in (library.context(query), run_kg("search", query, "-k", 1, "--store", tmp_path / "test.kg").stdout):
        assert all(name in shown for name in places(hit))
    assert places(library.search(query, where={"tenant": ["otter", "stoat"]})[0]) == ["otter.md", "stoat.md"]


@pytest.mark.parametrize("copies", [3, 1200])
def test_equal_records_are_all_named_and_crowd_out_nothing(library, tmp_path, copies):
    rows = [{"id": f"t{number}", "text": "The gate hinge is rusty."} for number in range(copies)]
    rows.append({"id": "other", "text": "Someone oiled a door."})
    library.add(write(tmp_path / "tickets.jsonl", "\n".join(map(json.dumps, rows))))
    first, second = library.search("rusty gate hinge")
    named = {hit.metadata["record_id"] for hit in (first, *first.also_in)}
    assert (len(named), first.also_in_count) == (min(copies, 1001), copies - 1)
    assert second.metadata["record_id"] == "other"


def test_a_filter_gives_its_own_files_path_and_metadata(library, tmp_path):
    owners = {"ash": "north", "birchwood": "south"}
    for client, region in owners.items():
        library.add(write(tmp_path / client / "terms.md", CLAUSE), metadata={"client": client, "region": region})
    for client, region in owners.items():
        for where in ({"client": client}, {"source": tmp_path / client}):
            (hit,) = library.search("notice", where=where)
            assert (hit.source, hit.also_in) == (str(tmp_path / client / "terms.md"), [])
            assert hit.metadata == {"client": client, "region": region}
    assert library.search("notice", where={"client": "ash", "region": "south"}) == []
    assert [twin.metadata["client"] for twin in library.search("notice")[0].also_in] == ["birchwood"]


def test_a_filtered_concept_cites_its_own_files(library, files, tmp_path):
    library.add(files, metadata={"client": "ash"})
    library.add(shutil.copytree(files, tmp_path / "birchwood"), metadata={"client": "birchwood"})
    concept, *_ = library.search("What is heritage fruit?", where={"client": "birchwood"}).concepts
    assert {Path(source.source).parent.name for source in concept.sources} == {"birchwood"}


def test_a_moved_file_is_followed_and_an_edit_then_replaces_it(library, tmp_path):
    for client in ("ash", "birchwood"):
        write(tmp_path / "old" / client / "dues.md", "# Dues\n\nDues are 2% of payments.")
        library.add(tmp_path / "old" / client, metadata={"client": client})
    new = (tmp_path / "old").rename(tmp_path / "renamed")
    report = library.add(new)
    assert (len(report.moved), report.duplicates, report.embedded) == (2, {}, 0)
    assert {file["source"]: file["metadata"]["client"] for file in library.stats()["files"]} == {
        str(new / client / "dues.md"): client for client in ("ash", "birchwood")
    }
    for path in new.glob("*/dues.md"):
        path.write_text("# Dues\n\nDues are 7% of payments.")
    library.add(new)
    assert [hit.text for hit in library.search("dues")] == ["Dues\nDues are 7% of payments."]


def test_another_clients_copy_of_a_deleted_upload_does_not_take_its_place(library, tmp_path):
    library.add(first := write(tmp_path / "a.md", CLAUSE), metadata={"client": "ash"})
    first.unlink()
    library.add(second := write(tmp_path / "upload.md", CLAUSE), metadata={"client": "birchwood"})
    assert library.search("notice")[0].source == str(second)
    assert library.search("notice", where={"client": "ash"})[0].source == str(first)
