"""Floors under the figures in docs/benchmarks.md, on real documents."""

import json
import random
import shutil
import subprocess
import sys
from pathlib import Path

from support import ROOT, build, read, score

import kg


def test_the_dividend_forms_boxes(core):
    assert {"box_1b", "box_2e", "box_6"} <= {
        name for step in core.includes("1099-DIV", "1a") for name in step.chunk.canonical_ids
    }
    filer = core.field("1099-DIV", "2e")[1]
    assert "Section 897 gain." in [step.chunk.title for step in core.edges_from(filer, edge_types=["see_also"])]
    assert [entry.doc_type for entry in core.field("1099-DIV", "1b")] == [
        "form",
        "filer_instructions",
        "recipient_instructions",
    ]
    hits = core.search("What's included in total ordinary dividends?")
    returned = {
        name for hit in hits if hit.doc_id == "1099-DIV" for c in hit.chunk_ids for name in core.chunk(c).canonical_ids
    }
    assert {"box_1a", "box_1b", "box_2e", "box_6"} <= returned


def test_search_finds_the_evidence_and_more_with_the_graph(core_store, shared):
    arguments = "score_search.py", shared / "labels/irs-questions.jsonl", "--store", core_store
    with_graph, without = score(*arguments), score(*arguments, "--options", '{"expand": false}')
    assert with_graph["found"] >= 0.9
    assert with_graph["ndcg@10"] > without["ndcg@10"]


def test_the_graph_matches_the_labels(core_store, shared):
    figures = score(
        "score_graph.py", shared / "labels/irs-graph.json", shared / "corpus/irs/core", "--store", core_store
    )
    floors = {
        "fields_recall": 0.98,
        "fields_precision": 0.98,
        "same_field": 0.98,
        "amounts_recall": 0.92,
        "amounts_precision": 0.92,
    }
    floors |= {
        "links": 0.97,
        "headings": 0.98,
        "nesting": 0.97,
        "text_kept": 0.998,
        "pages": 0.998,
        "exceptions": 0.8,
        "definitions": 0.8,
    }
    assert {name: figures[name] for name, floor in floors.items() if figures[name] < floor} == {}


def test_the_printed_page_alone_gives_nearly_the_same_graph(core_store, shared, tmp_path):
    import kg

    labels, folder = shared / "labels/irs-graph.json", shared / "corpus/irs/core"
    subprocess.run(
        [sys.executable, shared / "tools/score_graph.py", labels, folder, "--strip-to", tmp_path / "bare"], check=True
    )
    # Starting from the tagged library reuses most of its vectors.
    with kg.open(shutil.copytree(core_store, tmp_path / "bare.kg")) as library:
        library.add(tmp_path / "bare")
        library.remove(folder)
    figures = score("score_graph.py", labels, folder, "--store", tmp_path / "bare.kg")
    floors = {
        "fields_recall": 0.95,
        "fields_precision": 0.95,
        "same_field": 0.95,
        "amounts_recall": 0.9,
        "amounts_precision": 0.9,
    }
    floors |= {
        "links": 0.9,
        "headings": 0.93,
        "nesting": 0.85,
        "text_kept": 0.995,
        "pages": 0.995,
        "exceptions": 0.75,
        "definitions": 0.75,
    }
    assert {name: figures[name] for name, floor in floors.items() if figures[name] < floor} == {}


def test_a_files_name_changes_nothing(shared, tmp_path):
    """A reader is told the name, to title a document that has no title."""
    for path in random.Random(1).sample(sorted((shared / "corpus/irs/core").glob("[fi]*.pdf")), 4):
        assert build(read(shutil.copy(path, tmp_path / "f1040--1999.pdf"))) == build(read(path))


def test_years_of_one_form_never_mix(core_store, shared, tmp_path):
    import kg

    forms = {"1040 Schedule B": "2025", "1040 Schedule D": "2025", "8889": "2023"}
    with kg.open(shutil.copytree(core_store, tmp_path / "years.kg")) as library:
        library.add(
            [path for name in ("1040sb", "1040sd", "8889") for path in (shared / "corpus/irs/more").glob(f"?{name}-*")]
        )
        nodes = library.graph.nodes
        ends = [
            (nodes[a], nodes[b]) for a, b in library.graph.edges() if nodes[a]["doc_id"] == nodes[b]["doc_id"] in forms
        ]
        assert len({a["revision"] for a, _ in ends}) > 2 and all(a["revision"] == b["revision"] for a, b in ends)
        for query in ("HSA contribution limit", "capital loss carryover", "foreign account question"):
            hits = [hit for hit in library.search(query, k=30) if hit.doc_id in forms]
            assert hits and all(hit.revision == forms[hit.doc_id] for hit in hits)
        revisions = {hit.revision for hit in library.search("2021 Schedule D line 21", k=20)}
        assert "2021" in revisions and revisions <= {"2019", "2021"}


def test_everyday_questions_are_found_and_unanswerable_ones_flagged(shared, tmp_path):
    labels, store = shared / "labels", tmp_path / "more.kg"
    with kg.open(store) as library:
        library.add(shared / "corpus/irs/more" / name for name in (labels / "irs-more-files.txt").read_text().split())
    questions = labels / "irs-more-questions.jsonl"
    assert score("score_search.py", questions, "--store", store)["found"] >= 0.83
    reworded = score("score_search.py", questions, "--store", store, "--rewrites", labels / "irs-more-rewrites.jsonl")
    assert reworded["found"] >= 0.96 and reworded["mrr"] >= 0.93
    abstention = score("score_abstention.py", questions, labels / "irs-more-unanswerable.jsonl", "--store", store)
    assert abstention["auc"] >= 0.86 and abstention["kept"] >= 0.9


def test_the_training_questions_still_point_at_their_passages(core):
    places = {(Path(data["source"]).name, name.partition(":")[2]) for name, data in core.graph.nodes(data=True)}
    sources = {source for source, _ in places}
    lines = (line for path in (ROOT / "data/tax-questions").iterdir() for line in path.read_text().splitlines())
    asked = [(row["source"], row["chunk"]) for row in map(json.loads, lines) if row["source"] in sources]
    assert len(asked) > 1000 and sum(place in places for place in asked) > 0.95 * len(asked)
