import json
import os

import pytest
from support import run_kg


def test_add_summarises_and_fails_for_a_bad_file_after_adding_the_rest(files, tmp_path):
    (files / "empty.pdf").touch()
    (files / "photo.jpg").touch()
    run = run_kg("add", files, "-m", "team=ops", cwd=tmp_path)
    assert run.returncode == 1
    assert "Added 3 files" in run.stdout
    assert "1 of an unsupported kind skipped" in run.stdout
    assert run.stderr == f"Error: {files / 'empty.pdf'}: it is empty; download or save it again.\n"
    environment = os.environ | {"KG_STORE": str(tmp_path / ".kg")}
    assert json.loads(run_kg("remove", "p9-2030.md", "--json", env=environment).stdout) == {
        "removed": [str(files / "p9-2030.md")]
    }
    assert json.loads(run_kg("search", "dues", "-w", "team=ops", "--json", env=environment).stdout)["hits"]


@pytest.mark.parametrize(
    ("arguments", "shown", "key"),
    [
        (["search", "frost night"], "Form 88-ORC (2030), filer instructions, i88orc-2030.pdf, p. 1", "hits"),
        (["show", "88-ORC"], "    Heritage Fruit", 0),
        (["show", "88-ORC", "1a"], "→ includes (if the fruit was sold): Box 2.", 0),
        (["stats"], "3 documents", "files"),
        (["check"], 'kg fetch "77"', "missing"),
        (["cypher", "MATCH (c:Table) RETURN c.title, c.faithfulness_score"], "Table 1. Levy by Fruit", 0),
        (["export", "graph.graphml"], "Wrote graph.graphml", "files"),
    ],
)
def test_each_command_prints_text_or_json(sample_store, tmp_path, arguments, shown, key):
    assert shown in run_kg(*arguments, "--store", sample_store, cwd=tmp_path).stdout
    assert json.loads(run_kg(*arguments, "--store", sample_store, "--json", cwd=tmp_path).stdout)[key]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["search", ""], "The query is empty"),
        (["search", "x", "--where", "doc_id=W-9"], "No document has doc_id 'W-9'"),
        (["search", "x", "--where", "doc_id"], "KEY=VALUE"),
        (["show", "nothing"], "There is no chunk, document or file"),
        (["remove", "nothing.pdf"], "has no file nothing.pdf"),
        (["cypher", "MATCH ("], "refused the query"),
        (["export", "graph.xls"], "use one of: json, graphml, parquet"),
    ],
)
def test_errors_are_one_line(sample_store, arguments, message):
    run = run_kg(*arguments, "--store", sample_store)
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (1, "", 1)
    assert message in run.stderr


@pytest.mark.parametrize("arguments", [["search", "x"], ["stats"], ["remove", "x"], ["cypher", "RETURN 1"]])
def test_a_missing_store_is_an_error_and_is_not_created(tmp_path, arguments):
    run = run_kg(*arguments, cwd=tmp_path)
    assert (run.returncode, run.stderr.startswith("Error: There is no store at"), list(tmp_path.iterdir())) == (
        1,
        True,
        [],
    )


def test_escapes_and_markup_in_a_document_stay_text(tmp_path):
    (tmp_path / "[red]x.md").write_text("# [bold]T\x1b]0;owned\x07\n\nSome [/bold] text \x1b[2J here.")
    output = "".join(
        run_kg(*command, cwd=tmp_path).stdout
        for command in (["add", "[red]x.md"], ["search", "text"], ["show", "[red]x.md"])
    )
    assert "\x1b" not in output
    assert "[/bold] text" in output


@pytest.mark.parametrize(
    "arguments", [["--store", "falkor:/:S3cret@127.0.0.1:1/x"], ["falkor://:S3cret@127.0.0.1:1/x"]]
)
def test_a_misplaced_password_is_not_printed(tmp_path, arguments):
    run = run_kg("stats", *arguments, cwd=tmp_path)
    assert run.returncode == 1 and "URL" in run.stderr and "S3cret" not in run.stderr
