"""A forked child, as under `gunicorn --preload` or `multiprocessing.Pool`, can do all that its parent can."""

import subprocess
import sys

import pytest
from support import SAMPLE

PARENT = f"""
import multiprocessing, os, pathlib, sys, kg
library = kg.open("s.kg")
library.add({str(SAMPLE)!r})
expected = [hit.chunk_ids for hit in library.search("frost bonus")]
"""
PRELOADED = """
if not (child := os.fork()):
    assert [hit.chunk_ids for hit in library.search("frost bonus")] == expected
    assert library.search("who must file")
    pathlib.Path("bees.md").write_text("# Bees\\n\\n" + "Hives stand by the quinces. " * 100)
    library.add("bees.md")
    sys.exit()
assert os.waitpid(child, 0)[1] == 0
assert "Hives" in library.search("hives")[0].text
assert library.remove("bees.md")
"""
POOL = """
def work(query):
    with kg.open("s.kg") as own:
        return len(own.search(query, 2)), len(library.cypher("RETURN 1"))
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(work, ["guild dues", "who must file", "levy"]) == [(2, 1)] * 3
assert library.remove("p9-2030.md")
"""


@pytest.mark.parametrize("code", [PRELOADED, POOL], ids=["preloaded", "pool"])
def test_a_forked_child_searches_and_writes(tmp_path, code):
    run = subprocess.run(
        [sys.executable, "-c", PARENT + code], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert run.returncode == 0 and "Traceback" not in run.stderr, run.stderr
