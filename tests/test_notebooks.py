import shutil

import nbformat
import pytest
from nbclient import NotebookClient
from support import ROOT

SHOWN = {
    "1-build-and-explore": ["documents, ", "<iframe", "mathjax_ignore"],
    "2-search-and-evaluate": ["Concept: Heritage Fruit", "direct match", "image/png"],
    "3-pairs-and-training": ["The full search"],
}


@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_and_shows_its_results(path, tmp_path):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    (tmp_path / "notebooks").mkdir()
    # The first runs again in a new kernel, after one that was killed with the library open.
    for _ in range(2 if path.stem.startswith("1") else 1):
        notebook = nbformat.read(path, 4)
        NotebookClient(notebook, timeout=600, shutdown_kernel="immediate").execute(cwd=tmp_path / "notebooks")
        outputs = str([cell.get("outputs") for cell in notebook.cells])
        assert [text for text in SHOWN[path.stem] if text not in outputs] == []
