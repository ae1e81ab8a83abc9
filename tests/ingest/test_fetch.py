import functools
import http.server
import shutil
import threading

import pytest
from support import SAMPLE, run_kg

import kg
from kg.ingest.fetch import file_stems


@pytest.fixture
def site(tmp_path, monkeypatch):
    root = tmp_path / "site"
    for name in ("irs-pdf/f88orc.pdf", "irs-pdf/i88orc.pdf", "irs-prior/f88orc--2028.pdf"):
        (root / "pub" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SAMPLE / "f88orc-2030.pdf", root / "pub" / name)
    (root / "pub/irs-pdf/p9.pdf").write_text("<html>Page moved</html>")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=root)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("KG_IRS_URL", f"http://127.0.0.1:{server.server_port}")
        yield
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "stems"),
    [
        ("form w-2", ["fw2", "iw2w3"]),
        ("1099-C", ["f1099c", "i1099ac"]),
        ("1099-MISC", ["f1099msc", "i1099mec"]),
        ("1040 Schedule SE", ["f1040sse", "i1040sse"]),
        ("1065 Schedule K-1", ["f1065sk1", "i1065sk1"]),
        ("Publication 590-A", ["p590a"]),
    ],
)
def test_file_names(name, stems):
    assert file_stems(name) == stems


def test_a_form_and_its_booklet_are_saved(site, tmp_path):
    assert [path.name for path in kg.fetch("88-ORC", to=tmp_path / "out").files] == ["f88orc.pdf", "i88orc.pdf"]


def test_a_missing_booklet_is_a_warning(site, tmp_path):
    run = run_kg("fetch", "88-ORC", "--year", 2028, "--to", tmp_path)
    assert (run.returncode, "i88orc--2028.pdf" in run.stderr) == (0, True)
    assert (tmp_path / "f88orc--2028.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("name", "cause"), [("77", "has no 77"), ("Pub. 9", "did not return a PDF"), ("../x", "not the name")]
)
def test_failures_name_their_cause(site, tmp_path, name, cause):
    with pytest.raises(kg.FetchError, match=cause):
        kg.fetch(name, to=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_different_file_is_never_overwritten(site, tmp_path):
    (tmp_path / "f88orc.pdf").write_text("filled in")
    with pytest.raises(kg.FetchError, match="exists and differs"):
        kg.fetch("88-ORC", to=tmp_path)
    assert (tmp_path / "f88orc.pdf").read_text() == "filled in"
