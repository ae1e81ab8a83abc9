"""Run the examples in the docs. A `python` or `sh` block runs; a `shell` block needs the network or a key.

A `text` block right after an `sh` block must be in its output.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.M | re.S)
OUTPUT = re.compile(r"^```sh\n[^`]*^```\n\n```text\n(.*?)^```", re.M | re.S)


def _comparable(output):
    """Without scores, which differ a little between processors, and without the terminal's line breaks."""
    return " ".join(re.sub(r"\d+\.\d\d ·", "", output).split())


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, command in (("sh", ["bash", "-ec"]), ("python", [sys.executable, "-c"])):
        code = "\n".join(block for name, block in BLOCK.findall(page.read_text()) if name == language)
        run = subprocess.run([*command, code], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
        for shown in OUTPUT.findall(page.read_text()) if language == "sh" else ():
            assert _comparable(shown) in _comparable(run.stdout)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
