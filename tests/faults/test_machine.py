"""A full disk, a read-only folder, a broken download, no network, and input past the limits."""

import contextlib
import hashlib
import os
import resource
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import huggingface_hub
import pymupdf
import pytest
from support import SAMPLE, SMALL_EMBEDDER, contents, run_kg

import kg


def limited(kind, amount):
    return lambda: resource.setrlimit(kind, (amount, amount))


@pytest.mark.parametrize("kilobytes", [40, 250])
def test_a_full_disk_is_named_and_loses_nothing(tmp_path, sample, kilobytes):
    """No file may grow past the limit: the first stops the database's log, and the second the snapshot."""
    store = tmp_path / "s.kg"
    with kg.open(store) as library:
        library.add(SAMPLE / "p9-2030.md")
    run = run_kg("add", SAMPLE, "--store", store, preexec_fn=limited(resource.RLIMIT_FSIZE, kilobytes << 10))
    assert run.returncode == 1 and "space" in run.stderr and "Traceback" not in run.stderr
    # Under the second limit, unlike on a full disk, the snapshot cannot even be rolled back in place.
    assert kilobytes > 40 or (
        "Pub. 9"
        in run_kg("search", "dues", "--store", store, preexec_fn=limited(resource.RLIMIT_FSIZE, kilobytes << 10)).stdout
    )
    with kg.open(store) as library:
        assert library.search("dues", where={"doc_id": "Pub. 9"})
        library.add(SAMPLE)
        assert contents(library) == contents(sample)


def test_a_read_only_store_is_searched_and_refuses_a_write(sample_store, tmp_path):
    store = shutil.copytree(sample_store, tmp_path / "dépôt de fruits.kg")
    subprocess.run(["chmod", "-R", "a-w", store], check=True)
    # Root writes anywhere unless it gives up that right.
    command = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.getuid() == 0) + [sys.executable, "-m", "kg"]
    search, remove = (
        subprocess.run([*command, *arguments, "--store", store], capture_output=True, text=True)
        for arguments in (["search", "dues"], ["remove", "p9-2030.md"])
    )
    assert "Pub. 9" in search.stdout and remove.returncode == 1 and "check its permissions" in remove.stderr


def test_two_processes_write_at_once_on_paths_with_spaces_and_accents(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "mes déclarations")
    command = [sys.executable, "-m", "kg", "add", "--store", tmp_path / "à moi.kg"]
    writers = [subprocess.Popen([*command, *folder.glob(pattern)]) for pattern in ("*.pdf", "*.md")]
    assert [writer.wait() for writer in writers] == [0, 0]
    with kg.open(tmp_path / "à moi.kg") as both, kg.open(tmp_path / "clean.kg") as clean:
        clean.add(folder)
        assert contents(both) == contents(clean)


class Hub(BaseHTTPRequestHandler):
    """Serves the small embedder's files, and refuses the weights after one broken attempt while `server.breaks`."""

    def do_GET(self):
        self.server.requests.append(self.path)
        file = self.server.files / self.path.partition("/resolve/")[2].partition("/")[2].partition("?")[0]
        data = file.read_bytes() if file.is_file() else b""
        is_broken = self.server.breaks and file.suffix == ".safetensors" and self.command == "GET"
        self.send_response(404 if not data else 403 if is_broken and self.server.was_cut else 200)
        headers = {"X-Repo-Commit": "a" * 40, "ETag": hashlib.sha1(data).hexdigest(), "Content-Length": len(data)}
        for name, value in (headers | ({} if data else {"X-Error-Code": "EntryNotFound"})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.server.was_cut |= is_broken
        with contextlib.suppress(OSError):
            self.wfile.write(b"" if self.command == "HEAD" else data[: len(data) // 2] if is_broken else data)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.breaks, server.was_cut, server.files = [], False, False, tmp_path
        url = f"http://127.0.0.1:{server.server_port}"
        server.environment = os.environ | {"HF_ENDPOINT": url, "HF_HUB_CACHE": str(tmp_path / "hub")}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_broken_download_is_named_and_the_next_try_works(hub, tmp_path):
    kg.models.cache.exported(SMALL_EMBEDDER, "embed")
    hub.files = Path(huggingface_hub.try_to_load_from_cache(SMALL_EMBEDDER, "config.json")).parent
    load = [sys.executable, "-c", "from kg.models.cache import exported; print(exported('a/b', 'embed').dimension)"]
    hub.breaks, environment = True, hub.environment | {"KG_CACHE": str(tmp_path / "cache")}
    run = run_kg("add", SAMPLE, "--embedder", "a/b", cwd=tmp_path, env=environment)
    assert hub.was_cut and "a/b could not be loaded" in run.stderr and not (tmp_path / ".kg").exists()
    hub.breaks = False
    assert subprocess.run(load, env=environment, capture_output=True, text=True).stdout == "384\n"


def test_cached_models_need_no_network(hub, sample_store, tmp_path):
    for arguments in (["add", SAMPLE / "p9-2030.md"], ["search", "dues"]):
        assert run_kg(*arguments, cwd=tmp_path, env=hub.environment).returncode == 0
    assert hub.requests == []


def test_input_past_each_limit_is_refused_under_caps_on_memory_and_time(sample_store, tmp_path):
    for name, size in (("long.md", 51 << 20), ("heavy.pdf", 3 << 30)):
        with (tmp_path / name).open("wb") as file:
            file.truncate(size)
    with pymupdf.open() as document:
        document.new_page()
        while len(document) <= 10_000:
            document.insert_pdf(pymupdf.open(stream=document.tobytes()))
        document.save(tmp_path / "pages.pdf")
    (tmp_path / "deep.md").write_text(">" * 5000 + " text")
    (tmp_path / "deep.jsonl").write_text("[" * 200_000)
    (tmp_path / "deep.py").write_text("def f():\n  x = " + "[\n" * 3000 + "]" * 3000)
    caps = {"cwd": tmp_path, "timeout": 90, "preexec_fn": limited(resource.RLIMIT_DATA, 2 << 30)}
    lines = run_kg("add", ".", **caps).stderr.splitlines()
    causes = {line.split(": ")[1].rpartition("/")[2]: line for line in lines}
    assert all("limit" in causes[name] for name in ("long.md", "heavy.pdf", "pages.pdf", "deep.md"))
    assert "not JSON" in causes["deep.jsonl"] and "nested too deeply" in causes["deep.py"]
    assert "limit is 10,000" in run_kg("search", "x" * 100_000, "--store", sample_store, **caps).stderr


def test_a_deep_list_within_the_limit_keeps_its_text(library, tmp_path):
    (tmp_path / "list.md").write_text("".join(f"{'  ' * depth}- item {depth}\n" for depth in range(30)))
    library.add(tmp_path / "list.md")
    assert "item 29" in " ".join(library.nodes().text)
