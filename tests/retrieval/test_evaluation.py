import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, run_kg, score

import kg
from kg.evaluation import metrics
from kg.evaluation.questions import Question, Retrieved

QUESTIONS = ROOT / "data/questions.jsonl"
RECORDS = [
    {"_id": "a", "title": "Night Harvest (film)", "text": "Night Harvest is a 1950 film directed by Ada Quince."},
    {"_id": "b", "title": "Ada Quince", "text": "Ada Quince was born in Tarn, and kept bees."},
    {"_id": 1040, "text": "A record with no title, about a film that was born of a novel."},
]


def asking(*quotes):
    return Question(query="q", evidence=[[{"quote": quote}] for quote in quotes])


def write_lines(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


@pytest.fixture
def beir(tmp_path):
    (tmp_path / "beir/qrels").mkdir(parents=True)
    write_lines(tmp_path / "beir/corpus.jsonl", RECORDS)
    write_lines(tmp_path / "beir/queries.jsonl", [{"_id": "q", "text": "Who directed the film Night Harvest?"}])
    (tmp_path / "beir/qrels/test.tsv").write_text("query-id\tcorpus-id\tscore\nq\ta\t2\nq\tb\t1\nq\t1040\t0\n")
    return tmp_path / "beir"


def test_the_metrics_of_a_known_ranking():
    passages = [Retrieved("a", text) for text in ("one two", "the pear", "three", "a Plum!")]
    ndcg = (1 / math.log2(3) + 1 / math.log2(5)) / (1 + 1 / math.log2(3) + 0.5)
    expected = dict(zip(metrics.METRICS, [1 / 3, 0, 0.5, 2 / 3, 2 / 3, 0.4, ndcg], strict=True))
    assert metrics.score(asking("pear", "plum", "fig"), passages, budget=5) == pytest.approx(expected)


@given(st.lists(st.sampled_from("abc"), min_size=1), st.lists(st.text("abcx ", max_size=4)), st.integers(1, 20))
def test_every_metric_is_a_share(quotes, texts, budget):
    scored = metrics.score(asking(*quotes), [Retrieved("a", text) for text in texts], budget)
    assert all(0 <= value <= 1 + 1e-9 for value in scored.values())


def test_the_baseline_is_always_compared(sample_store):
    results = json.loads(
        run_kg("eval", QUESTIONS, "--store", sample_store, "--compare", "rerank=true", "--json").stdout
    )
    assert [result["name"] for result in results] == ["default", "no graph", "rerank=true"]
    assert results[0]["metrics"]["found"] == {"mean": 1, "low": 1, "high": 1}
    assert "has no option 'depth'" in run_kg("eval", QUESTIONS, "--store", sample_store, "--compare", "depth=2").stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no question"),
        ("{", "line 1 is not JSON"),
        ('\n{"query": "q", "evidence": [[{}]]}', "line 2, evidence.0.0"),
    ],
)
def test_a_bad_question_file_is_named_with_its_line(sample, tmp_path, text, cause):
    (tmp_path / "q.jsonl").write_text(text)
    with pytest.raises(kg.UnreadableFileError, match=rf"q\.jsonl.*{cause}"):
        sample.evaluate(tmp_path / "q.jsonl")


def test_a_beir_folder_is_added_linked_and_scored(library, beir):
    assert len(library.add(beir).added) == 1
    edges = library.cypher("MATCH (a)-[:SEE_ALSO]->(b) RETURN a.record_id, b.record_id")
    assert edges.to_numpy().tolist() == [["a", "b"]]
    assert sorted(hit.metadata["record_id"] for hit in library.search("film")) == ["1040", "a", "b"]
    assert library.evaluate(beir)[0].metrics["ndcg@10"].mean == 1


def test_qrels_are_read_by_their_header_and_a_bad_row_is_named(library, beir):
    library.add(beir)
    qrels = beir / "qrels/test.tsv"
    qrels.write_text("score\tcorpus-id\tquery-id\t\r\n2.0\ta\tq\t\r\n1\tb\tq\r\n")
    assert library.evaluate(beir)[0].metrics["ndcg@10"].mean == 1
    qrels.write_text("q\ta\t1\nTotal\t\t4\n")
    with pytest.raises(kg.UnreadableFileError, match="line 2 reads"):
        library.evaluate(beir)


def test_evidence_that_the_library_lacks_is_named(sample, beir, tmp_path):
    rows = [{"query": "dues", "evidence": [[{"quote": quote}]]} for quote in ("2% of your", "9% of your")]
    assert sample.evaluate(write_lines(tmp_path / "q.jsonl", rows))[0].unanswerable == ["2"]
    with pytest.raises(kg.QueryError, match="holds none"):
        sample.tune(beir, apply=True)


def test_a_bad_record_fails_its_file(library, tmp_path):
    with pytest.raises(kg.AddError, match='line 2 has no "text"'):
        library.add(write_lines(tmp_path / "r.jsonl", [RECORDS[0], {"body": "x"}]))
    with pytest.raises(kg.AddError, match="lines 1 and 2 have the same id"):
        library.add(write_lines(tmp_path / "r.jsonl", [RECORDS[0]] * 2))


def test_tuning_scores_the_real_search(sample):
    (trial,) = sample.tune(QUESTIONS, sizes=[192], overlaps=[0], budget=60)
    real = sample.evaluate(QUESTIONS, budget=60)[0].metrics
    assert all(trial.metrics[name] == real[name] for name in trial.metrics)


def test_tuning_ranks_the_grid_and_applies_the_best(orchard):
    before = len(orchard.graph)
    trials = orchard.tune(QUESTIONS, sizes=[16, 64], overlaps=[0, 20], budget=60)
    assert sorted((trial.chunk_size, trial.chunk_overlap) for trial in trials) == [(16, 0), (64, 0), (64, 20)]
    figures = [(trial.metrics["found"].mean, trial.metrics["ndcg@10"].mean) for trial in trials]
    assert figures == sorted(figures, reverse=True) and figures[0] > figures[-1]
    assert len(orchard.graph) == before
    orchard.tune(QUESTIONS, sizes=[16], overlaps=[0], apply=True)
    assert len(orchard.graph) > before


def test_eval_agrees_with_the_independent_scorer(core, core_store, shared, tmp_path):
    questions = tmp_path / "some.jsonl"
    questions.write_text("\n".join((shared / "labels/irs-questions.jsonl").read_text().splitlines()[::6]))
    expected, ours = score("score_search.py", questions, "--store", core_store), core.evaluate(questions)[0].metrics
    for name in ("found", "complete", "mrr", "recall@5", "recall@10", "ndcg@10"):
        assert ours[name].mean == pytest.approx(expected[name], abs=0.001)
