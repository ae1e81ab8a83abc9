"""Filled-in forms, several in a file, and those of other issuers."""

import pymupdf
import pytest
from printing import add_field, placed
from support import build, read

BOXES = {"1": "Harvest payments", "2": "Levy withheld", "3": "Frost aid"}


def draw_statement(page, values=None, number="77-H", year="2030", top=40):
    """A form of boxes, as the IRS sets them."""
    page.insert_text((40, top + 20), "Form", fontsize=7)
    page.insert_text((60, top + 20), number, fontsize=18, fontname="hebo")
    page.insert_text((160, top + 20), "Harvest Payment Statement", fontsize=12, fontname="hebo")
    page.insert_text((420, top + 20), year, fontsize=18, fontname="hebo")
    page.insert_text((40, top + 32), "Department of the Treasury Internal Revenue Service", fontsize=6)
    for at, (key, label) in enumerate({"": "Grower's name", **BOXES}.items()):
        x = 40 + 130 * at
        page.draw_rect((x, top + 40, x + 130, top + 76))
        page.insert_text((x + 3, top + 49), key, fontsize=7, fontname="hebo")
        page.insert_text((x + (14 if key else 3), top + 49), label, fontsize=7)
        add_field(page, (x + 3, top + 58, x + 127, top + 73), (values or {}).get(key, ""))


def draw_return(page, values=None, masthead=("2031 Form CA-55", "Cascadia Department of Revenue")):
    """A form of lines, as a state sets them."""
    page.insert_text((40, 50), masthead[0], fontsize=16, fontname="hebo")
    page.insert_text((400, 50), masthead[1], fontsize=8)
    page.insert_text((40, 68), "Orchard Levy Return", fontsize=12, fontname="hebo")
    labels = ["Sales of fruit", "Sales of cider", "Add lines 1 and 2", "Tax from federal Form 1040"]
    for at, label in enumerate(labels, 1):
        page.insert_text((40, 170 + 30 * at), f"{at}.  {label}{'.' * 60} {at}.", fontsize=9)
        add_field(page, (400, 158 + 30 * at, 500, 174 + 30 * at), (values or {}).get(str(at), ""))


def save(path, *drawings, flatten=False):
    with pymupdf.open() as pdf:
        for draw in drawings:
            draw(pdf.new_page(width=612, height=792))
        if flatten:
            pdf.bake()
        pdf.save(path)
    return path


def values(chunks):
    return [(chunk.canonical_ids[0], chunk.attributes["value"]) for chunk in chunks if "value" in chunk.attributes]


IVY, OAK = {"": "Ivy Lane", "1": "1,234.00", "3": "56.00"}, {"": "Oak Hill", "1": "9,876.00"}


def test_a_value_belongs_to_its_box(tmp_path):
    chunks = read(save(tmp_path / "a.pdf", lambda page: draw_statement(page, IVY))).chunks
    assert values(chunks) == [("growers_name", "Ivy Lane"), ("box_1", "1,234.00"), ("box_3", "56.00")]
    assert [c.text for c in chunks if c.canonical_ids == ["box_1"]] == ["1 Harvest payments\n1,234.00"]


def test_amounts_keep_their_boxes_when_the_form_is_flattened(tmp_path):
    chunks = read(save(tmp_path / "a.pdf", lambda page: draw_statement(page, IVY), flatten=True)).chunks
    assert {("box_1", "1,234.00"), ("box_3", "56.00")} <= set(values(chunks))


def test_ticks_are_shown_in_any_document(tmp_path):
    lines = [
        (60, 100, "Stall request", 16, "hebo"),
        (60, 140, "Name of the stall:"),
        (80, 170, "Awning"),
        (80, 190, "Scales"),
    ]
    pdf = pymupdf.open(
        placed(tmp_path / "blank.pdf", [*lines, (60, 230, "Do you sell cider?"), (200, 230, "Yes"), (260, 230, "No")])
    )
    page = pdf[0]
    add_field(page, (150, 128, 300, 144), "Red Russet")
    for x, y, is_on in [(62, 160, False), (62, 180, True), (184, 220, False), (244, 220, True)]:
        add_field(page, (x, y, x + 12, y + 12), is_on)
    pdf.save(tmp_path / "a.pdf")
    (chunk,) = read(tmp_path / "a.pdf").chunks
    assert chunk.body.splitlines() == [
        "Name of the stall: Red Russet",
        "☐ Awning",
        "☒ Scales",
        "Do you sell cider? ☐ Yes ☒ No",
    ]


def test_a_tick_under_yes_or_no_says_which(tmp_path):
    def draw(page):
        draw_return(page)
        page.insert_text((520, 150), "Yes", fontsize=9)
        page.insert_text((550, 150), "No", fontsize=9)
        add_field(page, (522, 220, 532, 230), False)
        add_field(page, (550, 220, 560, 230), True)

    chunks = read(save(tmp_path / "a.pdf", draw)).chunks
    assert values(chunks) == [("line_2", "No")]
    assert any(chunk.text.endswith("☐ Yes | ☒ No") for chunk in chunks)


def test_copies_are_merged_only_when_their_values_are_equal(tmp_path):
    copies = [lambda page, own=own: draw_statement(page, own) for own in (None, IVY, OAK, IVY)]
    chunks = read(save(tmp_path / "a.pdf", *copies)).chunks
    boxes = [chunk for chunk in chunks if chunk.canonical_ids == ["box_1"]]
    assert [(c.attributes["value"], c.context, c.attributes["form_in_file"]) for c in boxes] == [
        ("1,234.00", "Ivy Lane", 1),
        ("9,876.00", "Oak Hill", 2),
    ]


def test_two_peoples_copies_on_one_sheet_are_kept_apart(tmp_path):
    def draw(page):
        draw_statement(page, IVY)
        draw_statement(page, OAK, top=400)

    found = values(read(save(tmp_path / "a.pdf", draw)).chunks)
    assert [value for _, value in found] == ["Ivy Lane", "1,234.00", "56.00", "Oak Hill", "9,876.00"]


def test_each_form_of_a_package_has_its_own_identity(tmp_path, library):
    forms = [
        lambda page: draw_statement(page, IVY),
        lambda page: draw_statement(page, OAK, "78-H", "2028"),
        lambda page: draw_return(page, {"3": "700"}),
    ]
    library.add(save(tmp_path / "package.pdf", *forms))
    fields = [library.field(name, number)[0] for name, number in [("77-H", "1"), ("78-H", "1"), ("CA-55", "3")]]
    assert [(c.revision, c.attributes["value"]) for c in fields] == [
        ("2030", "1,234.00"),
        ("2028", "9,876.00"),
        ("2031", "700"),
    ]
    assert {hit.doc_id for hit in library.search("harvest payments", where={"year": 2028})} == {"78-H"}
    assert [step.chunk.canonical_ids for step in library.includes("CA-55", "3")] == [["line_1"], ["line_2"]]


@pytest.mark.parametrize(
    ("masthead", "doc_id"),
    [
        (("2031 Form CA-55", "Cascadia Department of Revenue"), "CA-55"),
        (("2031 Form 1040", "Cascadia State Tax Commission"), "Cascadia 1040"),
    ],
)
def test_another_issuers_form_has_its_number_year_and_lines(tmp_path, masthead, doc_id):
    document = build(read(save(tmp_path / "a.pdf", lambda page: draw_return(page, masthead=masthead))))
    assert (document.root.doc_id, document.root.revision, document.root.doc_type) == (doc_id, "2031", "form")
    assert [c.title for c in document.chunks if c.level == "field"][:2] == ["1. Sales of fruit", "2. Sales of cider"]
    assert "1040" in {reference.target.doc_id for reference in document.references}


def test_the_state_returns(shared):
    for name, last in [("OR-40", 53), ("IL-1040", 40)]:
        chunks = read(shared / f"corpus/state-forms/{name}.pdf").chunks
        assert (chunks[0].doc_id, chunks[0].revision) == (name, "2021")
        numbers = {int(n[5:].rstrip("abcde")) for chunk in chunks for n in chunk.canonical_ids if n[:5] == "line_"}
        assert numbers == set(range(1, last + 1))


def field_texts(path, doc_type="form"):
    return {n: c.text for c in read(path).chunks if c.doc_type == doc_type for n in c.canonical_ids}


def test_side_cells_long_rows_steps_and_blank_boxes(shared):
    more = shared / "corpus/irs/more"
    w9 = field_texts(more / "fw9--2024.pdf")
    assert (
        "Exempt payee code" in w9["line_4"] and "Exempt payee" not in w9["line_3a"] and "Requester" not in w9["line_5"]
    )
    assert field_texts(more / "f5498--2025.pdf")["box_7"] == "7 IRA SEP SIMPLE Roth IRA"
    assert field_texts(more / "fw4--2026.pdf")["step_4c"].startswith("(c) Extra withholding.")
    assert {"box_2", "box_3"} <= set(field_texts(more / "f1098t--2025.pdf"))
    booklet = read(more / "i1040nr--2024.pdf").chunks
    assert {c.doc_id for c in booklet if c.canonical_ids and "of Schedule NEC" in c.title} == {"1040-NR Schedule NEC"}


def test_every_amount_of_a_real_return_is_on_its_own_line(shared, tmp_path):
    """Each space for an amount is filled with the line's number that is printed just before it."""
    pdf, expected = pymupdf.open(shared / "corpus/irs/core/f1040--2025.pdf"), {}
    for page in pdf:
        for widget in page.widgets([pymupdf.PDF_WIDGET_TYPE_TEXT]):
            x0, y0, _, y1 = widget.rect
            before = page.get_text(clip=(x0 - 21, y0 + 2, x0 - 1, y1 - 2)).strip()
            if x0 > 400 and before[:1].isdigit() and before.isalnum() and before != "3":
                widget.field_value = expected[f"line_{before}"] = f"{len(expected) + 1}00"
                widget.update()
    pdf.save(tmp_path / "a.pdf")
    assert len(expected) > 40 and dict(values(read(tmp_path / "a.pdf").chunks)) == expected


def test_a_flattened_amount_may_have_a_box_for_each_digit_or_printed_cents(tmp_path):
    def draw(page):
        draw_return(page)
        page.insert_text((470, 230), ".00", fontsize=9, fontname="tiro")
        page.insert_text((449, 230), "6125", fontsize=9)
        for at, digit in enumerate("4830"):
            page.insert_text((410 + 16 * at, 200), digit, fontsize=12, fontname="cour")

    chunks = read(save(tmp_path / "a.pdf", draw, flatten=True)).chunks
    assert values(chunks) == [("line_1", "4830"), ("line_2", "6125")]


def test_a_form_of_a_package_has_its_own_outline(tmp_path, library):
    library.add(save(tmp_path / "a.pdf", lambda page: draw_statement(page, IVY), draw_return))
    assert {chunk.doc_id for chunk in library.outline("CA-55")[1:]} == {"CA-55"}
