import shutil

import pytest
from claude_server import claude_server
from hypothesis import settings
from support import SAMPLE, SHARED, falkor_server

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
    monkeypatch.setattr("kg.graph.store.location.cache_folder", lambda: tmp_path / "cache")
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
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    with claude_server() as server:
        yield server


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a slow fixture run in one process."""
    for item in items:
        shared = next((name for name in ("core_store", "site_files") if name in item.fixturenames), None)
        item.add_marker(pytest.mark.xdist_group(shared or item.path.stem))
