import shutil

import pytest
from playwright.sync_api import sync_playwright
from support import HOSTILE, SAMPLE, serving

import kg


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
