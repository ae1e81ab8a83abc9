import random

import pymupdf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from printing import GRID, flowed, paragraph, placed, scanned, tagged
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Table
from support import read, read_text, titled

import kg
from kg.extraction import html_tables
from kg.text.tables import cells_of, table_of


def tables(extracted):
    return [chunk for chunk in extracted.chunks if chunk.level == "table"]


def only_table(extracted):
    (table,) = tables(extracted)
    return table


def test_a_header_that_every_page_repeats_is_kept_once(tmp_path):
    rows = [["Row", "Trees", "Yield"], *([f"Row {n}", str(20 + n % 7), f"{n * 13} kg"] for n in range(100))]
    extracted = read(flowed(tmp_path / "a.pdf", Table(rows, colWidths=120, repeatRows=1, style=[GRID])))
    table = only_table(extracted)
    assert table.text.splitlines() == [" | ".join(row) for row in rows]
    assert (table.pages, extracted.problems) == ([1, 2, 3], [])


def test_so_is_one_with_no_rules(tmp_path):
    rows = [["Row", "Trees", "Yield"], *([f"Row {n}", str(20 + n % 7), f"{n * 13}"] for n in range(100))]
    table = only_table(read(flowed(tmp_path / "a.pdf", Table(rows, colWidths=120, repeatRows=1))))
    assert table.text.splitlines() == [" | ".join(row) for row in rows]


def test_cells_are_in_printed_order_whatever_the_order_of_their_tags(tmp_path):
    rows = [["Day", "Picker", "Bins", "Grade"], ["Monday", "Ivy", "4", "Fancy"], ["Friday", "Oak", "2", "Cider"]]
    chance = random.Random(3)
    cells = [[(70 + 90 * at, 700 - 16 * n, text) for at, text in enumerate(row)] for n, row in enumerate(rows)]
    tree = [("TR", [("TD", [cell], "") for cell in chance.sample(row, 4)], "") for row in cells]
    table = only_table(read(tagged(tmp_path / "a.pdf", [("Table", tree, "")])))
    assert table.text.splitlines() == [" | ".join(row) for row in rows]


def test_a_table_with_no_rules_or_caption_keeps_its_blanks_and_its_stacked_headers(tmp_path):
    rows = [["Fruit", "Bins\nPicked", "Mean\nPrice", "Sales\n(dollars)"], ["Pears", "410", "$ 2.10", "$ 861"]]
    rows += [["Plums", "1,020", "$ 3.00", "$ 3,060"], ["Total", "1,430", "", "$ 3,921"]]
    style = [("ALIGN", (1, 0), (-1, -1), "RIGHT"), ("VALIGN", (0, 0), (-1, -1), "BOTTOM")]
    before, after = "The sales of the two fruits that we grow were as follows:", "No quinces were sold in the year."
    story = paragraph(before), Table(rows, colWidths=[150, 90, 90, 90], style=style), paragraph(after)
    extracted = read(flowed(tmp_path / "a.pdf", *story))
    assert only_table(extracted).text.splitlines() == [" | ".join(row).replace("\n", " ") for row in rows]
    assert [chunk.text for chunk in extracted.chunks if chunk.level != "table"] == [before, after]


def test_columns_of_prose_and_a_contents_list_are_not_tables(tmp_path):
    prose = [(50 + 180 * at, 100 + 12 * n, "the rows run on and on") for n in range(8) for at in range(3)]
    names = ["Planting", "Pruning", "Picking", "Storing"]
    contents = [
        line for n, name in enumerate(names) for line in [(50, 300 + 14 * n, name), (500, 300 + 14 * n, str(n + 2))]
    ]
    assert tables(read(placed(tmp_path / "a.pdf", prose + contents))) == []


def test_a_typed_report_is_a_table(tmp_path):
    lines = [
        "Fruit       Bins     Price",
        "Pears        410      2.10",
        "Plums         20      3.00",
        "Figs           7     12.50",
    ]
    path = placed(tmp_path / "a.pdf", [(50, 200 + 12 * n, line, 10, "cour") for n, line in enumerate(lines)])
    assert only_table(read(path)).text.splitlines() == [" | ".join(line.split()) for line in lines]


def test_spanning_cells_head_each_of_their_columns_and_rows(tmp_path):
    rows = [["Field", "Fruit", "Price", ""], ["", "", "Early", "Late"], ["North", "Pear", "3", "2"]]
    rows += [["", "Plum", "5", "4"], ["South", "Fig", "9", "8"]]
    spans = [("SPAN", (2, 0), (3, 0)), ("SPAN", (0, 0), (0, 1)), ("SPAN", (1, 0), (1, 1)), ("SPAN", (0, 2), (0, 3))]
    style = [GRID, *spans, ("ALIGN", (0, 0), (-1, -1), "CENTER"), ("VALIGN", (0, 0), (-1, -1), "MIDDLE")]
    frame = table_of(only_table(read(flowed(tmp_path / "a.pdf", Table(rows, colWidths=90, style=style))))).frame()
    assert list(frame.columns) == ["Field", "Fruit", "Price / Early", "Price / Late"]
    assert frame.to_numpy().tolist() == [rows[2], ["North", *rows[3][1:]], rows[4]]


@pytest.mark.parametrize("angle", [0, 1.2])
def test_a_scanned_table_is_read_cell_by_cell(tmp_path, angle):
    rows = [
        ["Variety", "Planted", "Lost", "First crop"],
        ["Conference", "12", "3", "40 kg"],
        ["Victoria", "8", "5", "25 kg"],
    ]
    style = [GRID, ("BACKGROUND", (0, 0), (-1, 0), "#a0c090"), ("FONTSIZE", (0, 0), (-1, -1), 12)]
    clean = flowed(tmp_path / "a.pdf", Table(rows, colWidths=110, rowHeights=32, style=style))
    extracted = read(scanned(clean, tmp_path / "scan.pdf", angle))
    assert (only_table(extracted).text.splitlines(), extracted.problems) == ([" | ".join(row) for row in rows], [])


HTML = """# Prices

<table><caption>By the bin</caption>
<tr><th rowspan=2>Field<th rowspan=2>Fruit<th colspan="2">Price</tr><tr><th>Early</th><th>Late</th></tr>
<tr><td rowspan="2">North</td><td>Pear</td><td>3</td><td>2</td></tr>

<tr><td>

**Plum**

</td><td>5</td><td>4 &amp; up</td></tr>
</table>

<h2>Storage</h2>

| Room | Fruit |
|---|---|
| Cellar | a \\| b |
"""


def test_html_tables_and_headings_in_markdown():
    extracted = read_text(HTML)
    prices, rooms = tables(extracted)
    assert prices.text.splitlines()[3:] == ["North | Pear | 3 | 2", "North | Plum | 5 | 4 & up"]
    assert (prices.title, prices.attributes["columns"][2:]) == ("By the bin", ["Price / Early", "Price / Late"])
    assert rooms.parent_chunk_id == titled(extracted.chunks, "Storage").chunk_id
    assert table_of(rooms).frame().to_numpy().tolist() == [["Cellar", "a | b"]]


def test_spans_cannot_make_a_table_of_any_size(monkeypatch):
    monkeypatch.setattr(html_tables, "MAX_CELLS", 10_000)
    with pytest.raises(kg.UnreadableFileError, match="limit of 10,000 cells"):
        read_text("<table>" + "<tr><td colspan=999999>a<td>b" * 20 + "</table>")


WORD = st.text("abcdefgh", min_size=4, max_size=7).map(str.capitalize)
FIGURE = st.integers(0, 99_999).map("{:,}".format)


@given(
    st.integers(2, 5).flatmap(
        lambda width: st.tuples(
            st.lists(WORD, min_size=width + 1, max_size=width + 1),
            st.lists(st.tuples(WORD, FIGURE, *[FIGURE | st.just("")] * (width - 1)), min_size=3, max_size=9),
        )
    ),
    st.sampled_from(["LEFT", "RIGHT", "CENTER"]),
)
def test_every_figure_of_a_ruled_table_stays_under_its_header(tmp_path_factory, table, alignment):
    header, rows = table
    style = [GRID, ("ALIGN", (1, 1), (-1, -1), alignment)]
    path = flowed(tmp_path_factory.mktemp("table") / "a.pdf", Table([header, *rows], colWidths=75, style=style))
    found = [cells_of(line) for line in only_table(read(path)).text.splitlines()]
    assert [cells + [""] * (len(header) - len(cells)) for cells in found] == [header, *map(list, rows)]


def test_a_fraction_in_a_formula_keeps_its_division(tmp_path):
    rows = [["$2,500", "x", "$90 - $60", "=", "$750"], ["", "", "$100", "", ""]]
    cells = [[(70 + 70 * at, 700 - 14 * n, text) for at, text in enumerate(row) if text] for n, row in enumerate(rows)]
    cells.insert(1, [(210, 697, "________")])
    tree = [("TR", [("TD", [cell], "") for cell in row], "") for row in cells]
    table = only_table(read(tagged(tmp_path / "a.pdf", [("Table", tree, "")])))
    assert table.text == "$2,500 | x | ($90 - $60) ÷ $100 | = | $750"


def test_a_figure_that_the_page_cuts_off_is_marked(tmp_path):
    canvas = Canvas(str(tmp_path / "a.pdf"))
    window = canvas.beginPath()
    window.rect(40, 500, 262, 200)
    canvas.clipPath(window, stroke=0)
    for n in range(3):
        for x, text in [(50, "Row"), (150, f"{n + 1},000"), (230, "45"), (300, "101")]:
            canvas.drawString(x, 650 - 16 * n, text)
    canvas.save()
    assert only_table(read(tmp_path / "a.pdf")).text.splitlines()[0] == "Row | 1,000 | 45 | 1…"


def right(x, y, text, font="helv"):
    return x - pymupdf.get_text_length(text, font, 9), y, text, 9, font


def test_a_statement_keeps_the_rows_whose_currency_signs_are_drawn_last(tmp_path):
    rows = [("Apples", "1,200", "1,100"), ("Pears", "300", "250"), ("Plums", "90", "80"), ("Total", "1,590", "1,430")]
    lines = [right(400, 100, "2031", "hebo"), right(480, 100, "2030", "hebo")]
    for at, (label, *amounts) in enumerate(rows):
        lines.append((60, 116 + 14 * at, label, 9, "helv"))
        for x, amount in zip((400, 480), amounts, strict=True):
            lines.append(right(x, 116 + 14 * at, amount))
            lines += [right(x - 55, 116 + 14 * at, "$")] if at in (0, 3) else []
    assert only_table(read(placed(tmp_path / "a.pdf", lines))).text.endswith("80\nTotal | $ 1,590 | $ 1,430")


def test_neighbouring_headers_share_out_the_columns_under_them(tmp_path):
    lines = [(60, 112, "Grower", 9, "hebo"), right(259, 100, "Spring", "hebo"), right(412, 100, "Autumn", "hebo")]
    for column, x in enumerate(range(200, 500, 50)):
        lines.append(right(x, 112, "ABC"[column % 3] * 2, "hebo"))
    for at, name in enumerate(["Ivy", "Oak", "Ash"]):
        lines += [
            (60, 128 + 14 * at, name, 9, "helv"),
            *(right(x, 128 + 14 * at, f"{x + at}") for x in range(200, 500, 50)),
        ]
    columns = only_table(read(placed(tmp_path / "a.pdf", lines))).attributes["columns"]
    assert columns == [
        "Grower",
        *(f"{season} / {grade}" for season in ("Spring", "Autumn") for grade in ("AA", "BB", "CC")),
    ]


def test_a_row_of_words_or_of_blanks_in_markdown_heads_nothing():
    text = "|Plan|Free|Paid|\n|-|-|-|\n|Export|no|yes|\n|Audit| | |\n|Seats|1|50|\n|Sites|5|90|\n"
    attributes = only_table(read_text(text)).attributes
    assert (attributes["columns"], attributes["subheading_rows"]) == (["Plan", "Free", "Paid"], [])
