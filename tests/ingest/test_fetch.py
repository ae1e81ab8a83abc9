import functools
import http.server
import json
import threading

import pytest
from reportlab.pdfgen.canvas import Canvas
from support import run_kg

import kg


@pytest.fixture
def site(tmp_path, monkeypatch):
    root = tmp_path / "site"
    titles = {
        "irs-pdf/f88orc.pdf": "2030 Form 88-ORC",
        "irs-pdf/i88orc.pdf": "2030 Instructions for Form 88-ORC",
        "irs-prior/f88orc--2028.pdf": "2028 Form 88-ORC",
        "irs-pdf/f88sa.pdf": "2030 Schedule A (Form 88)",
        "irs-pdf/fw2c.pdf": "Form W-2c (Rev. January 2030)",
        "irs-pdf/iw2w3.pdf": "2030 General Instructions for Forms W-2 and W-3",
    }
    for name, title in titles.items():
        (root / "pub" / name).parent.mkdir(parents=True, exist_ok=True)
        canvas = Canvas(str(root / "pub" / name))
        canvas.setTitle(title)
        canvas.showPage()
        canvas.save()
    (root / "pub/irs-pdf/p8.pdf").write_text("%PDF-1.7 and no more")
    (root / "pub/irs-pdf/p9.pdf").write_text("<html>Page moved</html>")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=root)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("KG_IRS_URL", f"http://127.0.0.1:{server.server_port}")
        yield
        server.shutdown()


def test_a_form_and_its_booklet_are_saved(site, tmp_path):
    assert [path.name for path in kg.fetch("88-ORC", to=tmp_path / "out").files] == ["f88orc.pdf", "i88orc.pdf"]


@pytest.mark.parametrize(
    ("name", "titles"),
    [("88-ORC", []), ("88 Schedule A", []), ("W-2c", []), ("88-SA", ["2030 Schedule A (Form 88)"]), ("Pub. 8", [""])],
)
def test_a_file_whose_title_does_not_name_the_document_is_listed(site, tmp_path, name, titles):
    assert list(kg.fetch(name, to=tmp_path).unconfirmed.values()) == titles


def test_another_document_is_not_saved_without_a_warning(site, tmp_path):
    run = run_kg("fetch", "88-SA", "--to", tmp_path, "--json")
    assert "may not be 88-SA: its title is 2030 Schedule A (Form 88)" in run.stderr
    assert json.loads(run.stdout)["unconfirmed"] == {str(tmp_path / "f88sa.pdf"): "2030 Schedule A (Form 88)"}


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
