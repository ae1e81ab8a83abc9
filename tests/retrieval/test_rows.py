"""Hits in long tables."""

import csv
import random
import re
from urllib.parse import urlencode

import pymupdf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect
from printing import GRID, flowed, paragraph
from reportlab.platypus import Table
from support import read_text, run_kg, serving

import kg
from kg.text.figures import range_in
from kg.text.tables import table_of

VALLEYS = ["Ashdale", "Birchvale", "Cobnut", "Damson", "Elderholm", "Filbert", "Greengage", "Hawthorn"]


def block(left, right):
    chance = random.Random(left)
    figures = [[str(chance.randrange(100, 999)) for _ in range(4)] for _ in range(18)]
    rows = [[f"${5000 * n:,}", f"${5000 * (n + 1):,}", *own] for n, own in enumerate(figures)]
    return [["", "", left, "", right, ""], *rows]


HEADER = [["Sales", "", "Acres", "", "", ""], ["At least", "Less than", "1", "2", "1", "2"]]
BLOCKS = {left: block(left, right) for left, right in zip(VALLEYS[::2], VALLEYS[1::2], strict=True)}
ROWS = HEADER + [row for own in BLOCKS.values() for row in own]


def markdown(rows):
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join(["# Frost allowance", "", lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


@pytest.fixture(scope="module", params=["md", "pdf"])
def allowances(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")
    path = folder / f"allowance.{request.param}"
    if request.param == "md":
        path.write_text(markdown(ROWS))
    else:
        headings = [at for at, row in enumerate(ROWS) if not row[0]]
        spans = [("SPAN", (0, 0), (1, 0)), ("SPAN", (2, 0), (5, 0))]
        spans += [("SPAN", (column, at), (column + 1, at)) for at in headings for column in (2, 4)]
        table = Table(ROWS, colWidths=70, repeatRows=2, style=[GRID, *spans, ("ALIGN", (0, 0), (-1, -1), "CENTER")])
        flowed(path, paragraph("Frost allowance", "Title"), table)
    with kg.open(folder / "rows.kg") as library:
        library.add(path)
        library.folder = folder / "rows.kg"
        yield library


@pytest.mark.parametrize(
    ("valley", "sales", "row"), [("Elderholm", "$62,000", 13), ("Cobnut", "85k", 18), ("Greengage", "5000", 2)]
)
def test_a_number_finds_its_row_under_its_own_headings(allowances, valley, sales, row):
    hit = allowances.search(f"frost allowance in {valley} for 2 acres and sales of {sales}")[0]
    lines, wanted = hit.text.splitlines(), " | ".join(BLOCKS[valley][row])
    assert lines[0].startswith("Sales") and lines[1] == " | ".join(HEADER[1])
    named = [line for line in lines[: lines.index(wanted)] if any(name in line for name in VALLEYS)]
    assert valley in named[-1]


def test_the_highlight_covers_the_rows_shown_and_no_others(allowances):
    hit = allowances.search("Elderholm allowance for sales of $62,000")[0]
    if not hit.source.endswith(".pdf"):
        assert hit.boxes == []
        return
    pdf = pymupdf.open(hit.source)
    marked = {word for box in hit.boxes for word in pdf[box.page - 1].get_text(clip=box[1:]).split()}
    shown = {word for line in hit.text.splitlines()[2:] if "left out" not in line for word in line.split()}
    assert marked - {word for row in HEADER for cell in row for word in cell.split()} == shown - {"|"}
    assert hit.pages == sorted({box.page for box in hit.boxes})
    assert allowances.page(hit) == allowances.page(hit.chunk_ids, rows=hit.rows) != allowances.page(hit.chunk_ids, 2)


def test_the_web_page_opens_at_the_rows(allowances, page):
    hit = allowances.search(query := "Greengage allowance for sales of $62,000")[0]
    with serving(allowances.folder) as url:
        page.goto(f"{url}?{urlencode({'q': query})}")
        expect(page.locator("#passage .words")).to_have_text(hit.text, timeout=30_000)
        if hit.pages:
            expect(page.get_by_alt_text(f"Page {hit.pages[0]}, with the passage highlighted")).to_be_visible()


def test_the_table_as_a_dataframe_and_as_csv(allowances):
    hit = allowances.search("Elderholm allowance")[0]
    frame = allowances.table(hit)
    assert list(frame.columns[:5]) == ["Sales / At least", "Sales / Less than", "Subheading", "Acres / 1", "Acres / 2"]
    row = frame[(frame["Subheading"] == "Elderholm") & (frame["Sales / At least"] == "$60,000")]
    assert (len(frame), row["Acres / 2"].tolist()) == (72, [BLOCKS["Elderholm"][13][3]])
    table_id = next(name for name in hit.chunk_ids if allowances.chunk(name).level == "table")
    printed = run_kg("show", table_id, "--csv", "--store", allowances.folder).stdout
    assert list(csv.reader(printed.splitlines())) == [list(frame.columns), *frame.to_numpy().tolist()]
    with pytest.raises(kg.QueryError, match="is not a table"):
        allowances.table(table_id.partition(":")[0])


def test_a_cell_is_not_a_formula_in_csv(library, tmp_path):
    (tmp_path / "a.md").write_text(markdown([["Sum", "Change"], ["=1+1", "-4.5"], ["@x", "-A1"]]))
    library.add(tmp_path / "a.md")
    table_id = library.search("sum", where={"level": "table"})[0].chunk_ids[-1]
    printed = run_kg("show", table_id, "--csv", "--store", tmp_path / "test.kg").stdout
    assert printed.splitlines() == ["Sum,Change", "'=1+1,-4.5", "'@x,'-A1"]


@given(st.lists(st.integers(0, 11), min_size=1, max_size=3, unique=True))
def test_any_groups_stand_under_their_subheading_with_each_gap_marked(chosen):
    table = table_of(read_text(markdown(ROWS)).chunks[1])
    parts = [part for at in sorted({at % len(table.groups) for at in chosen}) for part in table.groups[at]]
    at, valley = 0, None
    for line in table.written(table.under_headings(parts)).splitlines():
        if gap := re.fullmatch(r"\[… (\d+) rows? left out …\]", line):
            at += int(gap[1])
            continue
        assert line == " | ".join(ROWS[at]).rstrip("| ")
        valley = ROWS[at][2] if not ROWS[at][0] else valley
        assert at < 2 or ROWS[at] in BLOCKS[valley]
        at += 1
    assert at == len(ROWS)


@pytest.mark.parametrize(
    ("cell", "inside", "outside"),
    [
        ("$10,000 - 19,999", [10_000, 19_999], [20_000]),
        ("Over $100 but not over $200", [101, 200], [100]),
        ("$525,000 and over", [525_000, 1e9], [1]),
        ("under 65", [64], [65]),
    ],
)
def test_a_range_in_one_cell(cell, inside, outside):
    assert [value for value in inside + outside if range_in(cell).holds(value)] == inside


@pytest.mark.parametrize(("header", "row"), [(["At least", "But less than"], 2), (["Over", "But not over"], 1)])
def test_the_header_says_which_row_has_a_bound(header, row):
    rows = [[*header, "Levy"], ["0", "100", "1"], ["100", "200", "2"], ["200", "300", "3"], ["300", "—", "4"]]
    ranges = table_of(read_text(markdown(rows)).chunks[1]).ranges
    assert [[at for at, (span,) in ranges.items() if span.holds(value)] for value in (100, 5000)] == [[row], [4]]
