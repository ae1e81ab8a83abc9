import random
import shutil

import pymupdf
import pytest
from support import PROTOCOL, SAMPLE

import kg


def sources(library):
    return [file["source"] for file in library.stats()["files"]]


def test_unchanged_files_are_skipped_and_unchanged_text_is_not_embedded_again(library, files):
    assert library.add(files).embedded > 30
    again = library.add(files)
    assert (len(again.unchanged), again.added, again.embedded) == (3, [], 0)
    guide = files / "p9-2030.md"
    guide.write_text(guide.read_text().replace("Dues are 2%", "Dues are 9%"))
    assert library.add(files).embedded == 1
    assert [
        hit.text.count("Dues are 9%") - hit.text.count("Dues are 2%")
        for hit in library.search("dues rate")
        if "Dues are" in hit.text
    ] == [1]


def test_two_files_of_one_name_are_two_documents(library, tmp_path):
    for folder in ("a", "b é"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "notes.md").write_text(f"# Notes\n\nFrom {folder}.")
        library.add(tmp_path / folder)
    with pytest.raises(kg.NotFoundError, match="Several files"):
        library.remove("notes.md")
    library.remove(tmp_path / "a")
    assert [hit.text for hit in library.search("notes")] == ["Notes\nFrom b é."]


def test_the_same_bytes_under_two_names_are_indexed_once(library, files):
    guide, copy = files / "p9-2030.md", files / "p9-2030 (1).md"
    shutil.copy(guide, copy)
    library.add(copy, metadata={"team": "b"})
    assert library.add(guide, metadata={"team": "a"}).duplicates == {str(guide): str(copy)}
    assert library.stats()["documents"] == 1
    assert library.search("dues", where={"team": "b"})[0].source == str(copy)
    library.remove(guide)
    assert library.search("dues")[0].source == str(copy)


def test_prune_drops_what_is_gone_and_a_rename_embeds_nothing(library, files):
    library.add(files)
    (files / "p9-2030.md").unlink()
    (files / "f88orc-2030.pdf").rename(files / "zzz.pdf")
    report = library.add(files, prune=True)
    assert (report.embedded, len(report.removed)) == (0, 2)
    assert sources(library) == [str(files / "i88orc-2030.pdf"), str(files / "zzz.pdf")]


def test_bad_files_are_named_and_the_others_are_added(library, files):
    (files / "empty.pdf").touch()
    (files / "junk.pdf").write_bytes(b"not a pdf")
    (files / "latin.md").write_bytes("caf\xe9".encode("latin-1"))
    (files / "photo.jpg").write_bytes(b"x")
    (files / ".secret.md").write_text("hidden")
    with pymupdf.open(SAMPLE / "i88orc-2030.pdf") as pdf:
        pdf.save(files / "locked.pdf", encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="pear")
    with pytest.raises(kg.AddError) as raised:
        library.add([files, files / "absent.pdf"])
    report = raised.value.report
    causes = {
        "absent.pdf": "no such file",
        "empty.pdf": "is empty",
        "junk.pdf": "not a PDF",
        "latin.md": "UTF-8",
        "locked.pdf": "password",
    }
    assert len(report.failed) == len(causes)
    assert all(cause in report.failed[str(files / name)] for name, cause in causes.items())
    assert (len(sources(library)), report.skipped) == (3, [str(files / "photo.jpg")])
    assert library.add(files / "locked.pdf", password=lambda path: "pear").duplicates
    with pytest.raises(kg.AddError, match="does not read this kind"):
        library.add(files / "photo.jpg")


def test_a_file_that_turns_unreadable_keeps_its_earlier_version(library, files):
    library.add(files)
    (files / "i88orc-2030.pdf").write_bytes((SAMPLE / "i88orc-2030.pdf").read_bytes()[:3000])
    with pytest.raises(kg.AddError, match="keeps its earlier version"):
        library.add(files)
    assert "three hours" in library.search("What is a frost night?")[0].text


def test_mutated_files_never_stop_the_run(library, tmp_path):
    chance, folder = random.Random(3), tmp_path / "mutants"
    folder.mkdir()
    sources = sorted([*SAMPLE.iterdir(), *PROTOCOL.glob("*.*"), *PROTOCOL.rglob("*.[pgr][yos]")])
    for number, source in enumerate(sources * 4 + sorted(SAMPLE.glob("*.pdf")) * 6):
        data = bytearray(source.read_bytes())
        for _ in range(chance.randint(1, 20)):
            data[chance.randrange(len(data))] = chance.randrange(1, 128 if number % 2 else 256)
        (folder / f"{number}{source.suffix}").write_bytes(data[: chance.choice([None, chance.randrange(1, len(data))])])
    with pytest.raises(kg.AddError) as raised:
        library.add(folder.iterdir())
    report = raised.value.report
    assert len(report.added) + len(report.duplicates) + len(report.failed) == number + 1
    assert [cause for cause in report.failed.values() if "Error" in cause or "crashed" in cause] == []


def test_text_stays_text(library, tmp_path):
    hostile = """a "quoted" \\ back'slash `}) DETACH DELETE c //` $x 😀 =1+1"""
    (tmp_path / 'o"dd\\.md').write_text(f"# T\n\n```\n{hostile}\n```\n")
    library.add(tmp_path / 'o"dd\\.md', metadata={'k"`': hostile})
    (hit,) = library.search(hostile, where={'k"`': hostile})
    assert (hit.text, hit.metadata, hit.source) == (f"T\n{hostile}", {'k"`': hostile}, str(tmp_path / 'o"dd\\.md'))


@pytest.mark.parametrize("metadata", [{"doc_id": "x"}, {"when": object()}])
def test_unusable_metadata_is_refused(library, metadata):
    with pytest.raises(kg.QueryError, match="metadata"):
        library.add(SAMPLE, metadata=metadata)
