import os
import shutil

import pytest
from claude_server import claude_server
from hypothesis import settings
from playwright.sync_api import sync_playwright
from support import HOSTILE, SAMPLE, SHARED, falkor_server, serving

import kg

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def sample_store(tmp_path_factory):
    store = tmp_path_factory.mktemp("sample") / "sample.kg"
    with kg.open(store) as library:
        library.add(SAMPLE)
    return store


@pytest.fixture(scope="session")
def sample(sample_store):
    """The sample library, for tests that only read."""
    with kg.open(sample_store) as library:
        yield library


@pytest.fixture
def library(tmp_path):
    with kg.open(tmp_path / "test.kg") as library:
        yield library


@pytest.fixture
def files(tmp_path):
    """A copy of the sample files that a test may change."""
    return shutil.copytree(SAMPLE, tmp_path / "files")


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip(f"the evaluation corpus is not at {SHARED}")
    return SHARED


@pytest.fixture(scope="session")
def core_store(shared, tmp_path_factory):
    store = tmp_path_factory.mktemp("core") / "core.kg"
    with kg.open(store) as library:
        library.add(shared / "corpus/irs/core")
    return store


@pytest.fixture(scope="session")
def core(core_store):
    with kg.open(core_store) as library:
        yield library


@pytest.fixture
def server_url(tmp_path, monkeypatch):
    monkeypatch.setattr("kg.store.location.cache_folder", lambda: tmp_path / "cache")
    with falkor_server(tmp_path) as url:
        yield url


@pytest.fixture
def orchard(tmp_path):
    """A sample library that a test may change."""
    with kg.open(tmp_path / "orchard.kg") as library:
        library.add(SAMPLE)
        yield library


@pytest.fixture
def api(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "AWS_", "KG_API_KEY"))]:
        monkeypatch.delenv(name, raising=False)
    with claude_server() as server:
        yield server


@pytest.fixture(scope="session")
def site_files(tmp_path_factory):
    folder = shutil.copytree(SAMPLE, tmp_path_factory.mktemp("site") / "files")
    title, text = (HOSTILE.replace("<", "\\<").replace("`", "\\`") + word for word in ("", " zebra"))
    (folder / "<b>=x.md").write_text(f"# {title}\n\n## {title} again\n\n{text}. See Form 88-ORC, box 2, {text}.\n")
    return folder


@pytest.fixture(scope="session")
def site_store(site_files):
    """The sample, and a document that would do harm if its text were taken for anything else."""
    with kg.open(site_files.with_name("site.kg")) as library:
        library.add(site_files)
    return site_files.with_name("site.kg")


@pytest.fixture(scope="session")
def site(site_store):
    with serving(site_store) as url:
        yield url


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """It fails the test on a script error, a dialog, or a request that leaves the machine."""
    page, faults = browser.new_page(viewport={"width": 1366, "height": 768}), []
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
    local = ("http://127.0.0.1:", "file:", "blob:", "data:", "about:")
    page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
    yield page
    page.close()
    assert faults == []


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a slow fixture run in one process. Those that need the evaluation corpus are the slow ones."""
    for item in items:
        shared = next((name for name in ("core_store", "site_files") if name in item.fixturenames), None)
        if "shared" in item.fixturenames:
            item.add_marker(pytest.mark.corpus)
        item.add_marker(pytest.mark.xdist_group(shared or item.path.stem))
