import asyncio
import re
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect
from support import HOSTILE, serving
from typeset import typeset

import kg
from kg.app.mcp_server import make_server
from kg.display import notebook

expect.set_options(timeout=30_000)
AS_TEXT = re.compile(re.escape(HOSTILE[:-4].strip()))


def settled(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def test_search_read_and_follow_from_the_keyboard(page, site):
    page.goto(site)
    settled(page)
    page.keyboard.press("/")
    page.keyboard.type("What is included in total harvest payments?\n")
    expect(page.locator(".hit.chosen")).to_contain_text("Form 88-ORC (2030), filer instructions")
    expect(page.get_by_alt_text("Page 1, with the passage highlighted")).to_be_visible()
    expect(page.locator(".edges")).to_contain_text("Box 1a includes the amounts entered in boxes 1b and 2.")
    expect(page.locator(".canvas canvas").first).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.press("j")
    expect(page.locator(".hit").nth(1)).to_have_class("hit chosen")
    settled(page)
    second = page.locator("#passage h2").inner_text()
    page.locator(".edges button").first.press("Enter")
    expect(page.locator(".hit").nth(1)).to_have_class("hit")
    page.go_back()
    page.reload()
    expect(page.locator("#passage h2")).to_have_text(second)


def test_a_concepts_citation_opens_its_source_and_filters_narrow(page, site):
    page.goto(f"{site}?q=What is heritage fruit?")
    citation = page.locator(".concept .cite").first
    citation.click()
    expect(page.locator("#passage h2")).to_have_text(citation.get_attribute("title"))
    page.get_by_label("Kind of document").select_option("publication")
    expect(page.locator(".citation").first).to_contain_text("Pub. 9")
    assert all("Pub. 9" in text for text in page.locator(".citation").all_inner_texts())
    page.get_by_label("Another filter").fill("colour=red")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("There is no filter 'colour'")


def test_the_page_says_when_the_library_may_lack_the_answer(page, site):
    page.goto(f"{site}?q=how do I bleed the brakes on a motorbike")
    expect(page.locator(".doubt")).to_contain_text("may not hold the answer")
    page.goto(f"{site}?q=What is heritage fruit?")
    expect(page.locator(".hit").first).to_be_visible()
    expect(page.locator(".doubt")).to_have_count(0)


def test_outline_and_cypher(page, site):
    page.goto(f"{site}?view=documents")
    page.locator(".hit", has_text="i88orc").get_by_role("link").click()
    page.locator(".outline").get_by_role("link", name="Box 2. Frost Bonus").click()
    expect(page.locator(".edges")).to_contain_text("Frost Nights")
    page.get_by_role("link", name="Cypher").click()
    page.get_by_role("button", name="Run").click()
    expect(page.locator("table")).to_contain_text("PARENT_OF")
    page.get_by_label("Cypher query").fill("MATCH (c) DETACH DELETE c")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".note")).to_contain_text("read-only")


def test_a_phone_shows_the_list_and_then_the_passage(page, site):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(f"{site}?q=frost night")
    settled(page)
    expect(page.locator("#passage")).to_be_hidden()
    page.locator(".hit a").first.click()
    expect(page.locator("#passage img")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_moved_file_still_shows_its_text(page, site, site_files):
    moved = (site_files / "i88orc-2030.pdf").rename(site_files / "moved.pdf")
    try:
        page.goto(f"{site}?q=frost bonus&doc_type=filer_instructions")
        expect(page.locator("#passage .note")).to_contain_text("i88orc-2030.pdf has moved")
        expect(page.locator("#passage .words")).to_contain_text("rost")
    finally:
        moved.rename(site_files / "i88orc-2030.pdf")


def test_the_token_in_the_address_opens_the_page(page, site_store):
    with serving(site_store, "--token", "open sesame") as url:
        page.goto(url.partition("#")[0])
        expect(page.get_by_role("alert")).to_contain_text("needs the token")
        page.goto(url.replace("#", "?q=frost bonus#"))
        expect(page.locator("#passage img")).to_be_visible()
        assert "token" not in page.url


def test_hostile_text_stays_text_on_the_page(page, site):
    page.goto(f"{site}?q=zebra")
    for part in (".hit.chosen", "#passage", ".edges"):
        expect(page.locator(part)).to_contain_text(AS_TEXT)
    for view in ("documents", "cypher&cypher=MATCH (c) RETURN c.title, c.source"):
        page.goto(f"{site}?view={view}")
        expect(page.locator("#list")).to_contain_text(AS_TEXT)
        assert page.locator("#list img, #list b, #list script").count() == 0


def test_hostile_text_stays_text_in_an_export_and_a_notebook(page, site_store, tmp_path):
    with kg.open(site_store) as library:
        (file,) = library.export(tmp_path / "graph.html")
        results = library.search("zebra")
        chunk = library.chunk(results[0].chunk_ids[0])
        cells = library._repr_html_() + notebook._results(results) + notebook._chunk(chunk)
        cells += library.draw(results[0])._repr_html_()
    page.goto(file.as_uri())
    page.get_by_label("Find a node").fill("zebra")
    page.locator(".matches button").first.click()
    expect(page.locator(".edges")).to_contain_text(AS_TEXT)
    expect(page.locator("canvas").first).to_be_visible()
    page.goto("about:blank")
    page.set_content(cells)
    expect(page.frame_locator("iframe").locator(".reading")).to_contain_text(AS_TEXT)
    assert page.locator("img, script").count() == 0


def test_the_page_and_an_agent_are_told_of_older_editions_and_equal_text(page, tmp_path):
    for year in (2028, 2030):
        typeset(tmp_path / "files", year)
    for name in ("heron", "otter"):
        text = f"# Lease {name}\n\n## Ending\n\nEither side may cancel this lease on sixty days of notice."
        (tmp_path / f"files/{name}.md").write_text(text)
    with kg.open(tmp_path / "s.kg") as library:
        library.add(tmp_path / "files")
        # The browser's driver has this thread's event loop.
        with ThreadPoolExecutor(1) as thread:
            call = make_server(library).call_tool("search", {"query": "cancel the lease, and who must file"})
            reply = str(thread.submit(asyncio.run, call).result())
    assert "is superseded by i88orc-2030.pdf" in reply and "Also in: lease-" in reply
    with serving(tmp_path / "s.kg") as url:
        page.goto(f"{url}?q=who must file")
        expect(page.locator(".held-back")).to_contain_text("i88orc-2028.pdf (2028) is superseded by i88orc-2030.pdf")
        page.goto(f"{url}?q=cancel on sixty days of notice")
        expect(page.locator(".hit").first).to_contain_text(re.compile(r"heron\.md.*otter\.md|otter\.md.*heron\.md"))
        settled(page)


def test_the_page_says_who_made_an_edge_that_a_user_added(page, tmp_path):
    path = tmp_path / "lease.md"
    path.write_text("# Lease\n\n## Rent\n\nRent is due monthly.\n\n## Pets\n\nNo dogs.\n\n## Keys\n\nTwo are given.")
    with kg.open(tmp_path / "s.kg") as library:
        library.add(path)
        library.cypher(
            "MATCH (a {title: 'Rent'}), (b {title: 'Pets'}), (c {title: 'Keys'}) "
            "CREATE (a)-[:SEE_ALSO]->(b), (a)-[:SEE_ALSO {created_by: 'Ana'}]->(c)",
            write=True,
        )
    with serving(tmp_path / "s.kg") as url:
        page.goto(f"{url}?view=documents")
        page.locator(".hit").get_by_role("link").click()
        page.locator(".outline").get_by_role("link", name="Rent").click()
        expect(page.locator(".edges")).to_contain_text("added by user, confidence 1")
        expect(page.locator(".edges")).to_contain_text("added by Ana, confidence 1")
        settled(page)
