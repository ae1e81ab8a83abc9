"""New rules reach a library that older ones built."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import grimp
import pytest
from support import ROOT, SAMPLE, contents, files_holding, run_kg

import kg
from kg.rules import SOURCES


@pytest.fixture
def old(tmp_path):
    """A store that commit 9aee6e8 wrote, and its files, which are no longer where it has them."""
    shutil.unpack_archive(ROOT / "tests/stores/with-files/9aee6e8.tar.gz", tmp_path, filter="data")
    return tmp_path / "old.kg", tmp_path / "files"


def search_terms(store):
    with closing(sqlite3.connect(store / "snapshot.sqlite")) as db:
        return sorted(db.execute("SELECT root, term, data FROM postings JOIN documents ON id = document"))


def test_an_old_store_opens_whole_and_searches_without_its_files(old):
    store, _ = old
    before = (store / "snapshot.sqlite").read_bytes()
    with kg.open(store) as library:
        stats = library.stats()
        assert (stats["documents"], stats["chunks"], stats["edges"], stats["older_rules"]) == (7, 88, 263, True)
        results = library.search("What is a frost night?")
        assert "three hours" in results[0].text and results[0].metadata == {"team": "ops"}
        assert {item.revision for item in results.held_back} == {"2028"}
        assert library.search("How much are the dues?")[0].revision == "2030"
    assert "built by older rules" in run_kg("stats", "--store", store).stdout
    # So it may be in a read-only folder.
    assert (store / "snapshot.sqlite").read_bytes() == before


def test_files_that_are_gone_stay_as_they_were_and_are_reported(old):
    store, _ = old
    with kg.open(store) as library:
        nodes = set(library.graph)
        report = library.add()
        assert (len(report.outdated), report.upgraded, report.embedded) == (7, [], 0)
        assert set(library.graph) >= nodes and library.stats()["older_rules"]
        assert "three hours" in library.search("What is a frost night?")[0].text


def test_add_makes_an_old_store_equal_a_clean_build(old, tmp_path):
    store, files = old
    assert files_holding(store, "quincewort")
    with kg.open(store) as library, kg.open(tmp_path / "clean.kg") as clean:
        report = library.add(files)
        # Only the notes have new text: they are no longer taken for the publication that they mention.
        assert (len(report.upgraded), report.outdated, report.embedded) == (7, [], 1)
        assert not library.stats()["older_rules"] and not files_holding(store, "quincewort")
        kept = library.edges().query("edge_type == 'reminds_of'")
        assert sorted(kept.note.fillna("")) == ["", "cold"]
        library.cypher("MATCH ()-[e:REMINDS_OF]->() DELETE e", write=True)
        clean.add(files, metadata={"team": "ops"})
        assert contents(library) == contents(clean)
        assert library.stats()["files"] == clean.stats()["files"]
        assert len(library.add(files).unchanged) == 7
    assert search_terms(store) == search_terms(tmp_path / "clean.kg")


@pytest.fixture
def older_kg(tmp_path):
    """Runs a kg that finds no specification's name, and indexes one more word."""
    shutil.copytree(ROOT / "kg", tmp_path / "older/kg")
    for name, rule, older in (
        ("families/spec/references.py", "\n_SERIES = ", '\n_SERIES = "NONE" or '),
        ("text/terms.py", "if word not in STOP_WORDS", 'if word not in STOP_WORDS - {"the"}'),
    ):
        path = tmp_path / "older/kg" / name
        assert rule in path.read_text()
        path.write_text(path.read_text().replace(rule, older))

    def run(code):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "older")}
        subprocess.run([sys.executable, "-c", f"import kg; {code}"], cwd=tmp_path, env=environment, check=True)

    return run


def test_any_change_of_rules_reaches_files_that_are_not_named_but_not_an_edit(older_kg, tmp_path):
    (tmp_path / "notes.md").write_text("# Fees\n\nWe follow EIP-90001 for the crate fee.")
    (tmp_path / "diary.md").write_text("# Diary\n\nThe pears are ripe.")
    older_kg("kg.open('s.kg').add(['notes.md', 'diary.md'], metadata={'team': 'ops'})")
    (tmp_path / "diary.md").write_text("# Diary\n\nThis line is not ready to be shared.")
    with kg.open(tmp_path / "s.kg") as library, kg.open(tmp_path / "clean.kg") as clean:
        assert "external_ref" not in library.stats()["edge_types"]
        report = library.add(SAMPLE / "p9-2030.md", metadata={"team": "tax"})
        assert (report.upgraded, report.outdated) == ([str(tmp_path / "notes.md")], [str(tmp_path / "diary.md")])
        assert "EIP-90001" in set(library.nodes().doc_id)
        assert "pears" in library.search("diary")[0].text
        assert library.search("crate fee")[0].metadata == {"team": "ops"}
        library.add(tmp_path / "diary.md")
        clean.add([*tmp_path.glob("*.md"), SAMPLE / "p9-2030.md"])
        assert contents(library) == contents(clean)
    assert search_terms(tmp_path / "s.kg") == search_terms(tmp_path / "clean.kg")


def test_an_upgrade_keeps_what_a_language_model_wrote(older_kg, tmp_path, api):
    jobs = ["contexts", "summaries", "references"]
    claude = f"kg.Claude(base_url={api.url!r})"
    older_kg(f"l = kg.open('s.kg'); l.add({str(SAMPLE)!r}); l.enrich({claude}, jobs={jobs}, min_confidence=0.95)")
    with kg.open(tmp_path / "s.kg") as library:

        def written():
            by_model = sorted(library.edges().query("created_by == 'llm'").edge_id)
            return (
                by_model,
                library.nodes().generated_context.count(),
                [c.text for c in library.concepts() if c.kind == "summary"],
            )

        before = written()
        report = library.add()
        assert (len(report.upgraded), report.embedded) == (3, 0)
        assert all(before) and written() == before


def test_the_version_covers_every_module_that_derives_something():
    graph = grimp.build_graph("kg", cache_dir=None)
    roots = ("kg.ingest.reading", "kg.families", "kg.store.passages", "kg.concepts.assembly")
    used = {module for root in roots for module in (root, *graph.find_upstream_modules(root))}
    # These keep and fetch what the others derive.
    plumbing = ("kg.store", "kg.errors", "kg.forking", "kg.rules", "kg.models", "kg.retrieval.query")
    covered = {path for pattern in SOURCES for path in (ROOT / "kg").glob(pattern)}
    paths = {ROOT / Path(*name.split(".")).with_suffix(".py") for name in used if not name.startswith(plumbing)}
    assert {path for path in paths if path.exists()} - covered == set()
