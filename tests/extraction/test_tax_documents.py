import pytest
from support import SAMPLE, read, read_text, titled
from typeset import typeset


@pytest.fixture(scope="module")
def form():
    return read(SAMPLE / "f88orc-2030.pdf").chunks


@pytest.fixture(scope="module")
def booklet():
    return read(SAMPLE / "i88orc-2030.pdf").chunks


def test_the_sample_is_what_the_script_typesets(tmp_path):
    for path in typeset(tmp_path):
        assert [c.text for c in read(path).chunks] == [c.text for c in read(SAMPLE / path.name).chunks]


def test_documents_are_identified_from_their_content(form, booklet):
    assert (form[0].doc_id, form[0].doc_type, form[0].revision) == ("88-ORC", "form", "2030")
    assert (booklet[0].doc_id, booklet[0].doc_type, booklet[0].revision) == ("88-ORC", "filer_instructions", "2030")
    assert form[0].title == "Form 88-ORC: Orchard Harvest Payments"


def test_a_face_printed_twice_yields_each_box_once(form):
    boxes = [c.title for c in form if c.doc_type == "form" and c.canonical_ids[:1] and c.canonical_ids[0][:3] == "box"]
    assert boxes[:2] == ["1a Total harvest payments", "1b Heritage fruit payments"]
    assert len(boxes) == 6


def test_the_back_of_the_form_is_the_recipients(form):
    entry = titled(form, "Box 1b.")
    assert (entry.doc_type, entry.canonical_ids, entry.pages) == ("recipient_instructions", ["box_1b"], [3])


def test_each_code_is_a_field_under_its_box(form):
    code = titled(form, "W—")
    assert (code.canonical_ids, code.parent_chunk_id) == (["box_5_code_w"], titled(form, "Box 5.").chunk_id)


def test_columns_and_pages_are_read_in_order_without_running_feet(booklet):
    headings = [c.title for c in booklet if c.depth == 2]
    assert headings[:5] == ["Who Must File", "When To File", "Heritage Fruit", "Frost Nights", "Account Number"]
    assert not any("Form 88-ORC (2030)" in chunk.text for chunk in booklet)


def test_a_list_stays_with_its_lead_in_under_its_run_in_heading(booklet):
    exceptions = titled(booklet, "Exceptions.")
    assert exceptions.text.splitlines()[:2] == [
        "Exceptions. You need not report the following.",
        "• Windfalls that were gathered from a public lane.",
    ]
    assert exceptions.parent_chunk_id == titled(booklet, "Who Must File").chunk_id


def test_a_ruled_table_is_one_chunk_with_its_caption(booklet):
    table = titled(booklet, "Table 1.")
    assert table.level == "table"
    assert table.text.splitlines()[1:3] == ["Fruit | Ordinary levy | Heritage levy", "Apples | 4% | 1%"]


@pytest.mark.parametrize(
    ("heading", "ids"),
    [
        ("Box 1c. Number of Units", ["box_1c"]),
        ("Box 3", ["box_3"]),
        ("Box 3—Wages.", ["box_3"]),
        ("Boxes 14–16", ["box_14", "box_15", "box_16"]),
        ("Lines 1a and 8a—Totals", ["line_1a", "line_8a"]),
        ("Lines 4a Through 4c", ["line_4a", "line_4b", "line_4c"]),
        ("Box b—Number", ["box_b"]),
        ("Box Sizes", []),
    ],
)
def test_entry_headings(heading, ids):
    assert read_text(f"# Instructions for Form 77\n\n## {heading}\n\nText.").chunks[1].canonical_ids == ids


def test_a_worksheets_and_a_schedules_lines_are_not_the_forms():
    chunks = read_text(
        "# Instructions for Form 77\n\n## Line 4\n\nA.\n\n### Instructions for the Loss Worksheet\n\n**Line 2.** B.\n\n"
        "## Schedule C. Dividends\n\n### Line 4\n\nC."
    ).chunks
    assert [(c.doc_id, c.canonical_ids) for c in chunks if c.canonical_ids] == [
        ("77", ["line_4"]),
        ("77 Schedule C", ["line_4"]),
    ]


def test_a_booklet_for_two_forms_gives_each_chunk_its_own():
    chunks = read_text(
        "# Instructions for Forms 77-A and 77-C\n\n## Specific Instructions for Form 77-A\n\n### Box 1\n\nA.\n\n"
        "## Specific Instructions for Form 77-C\n\n### Box 1\n\nC."
    ).chunks
    assert [chunk.doc_id for chunk in chunks if chunk.canonical_ids] == ["77-A", "77-C"]


def test_schedules_inside_a_form_number_their_own_lines(shared):
    chunks = read(shared / "corpus/irs/more/f1120--2023.pdf").chunks
    fours = {chunk.doc_id: chunk.title for chunk in chunks if chunk.canonical_ids == ["line_4"]}
    assert fours["1120"].startswith("4 Dividends and inclusions")
    assert fours["1120 Schedule J"] == "4 Add lines 1, 2, and 3"


def test_every_unlabelled_document_is_identified_and_kept_whole(shared):
    for path in sorted((shared / "corpus/irs/more").iterdir()):
        extracted = read(path)
        root = extracted.chunks[0]
        assert root.revision[:4] == path.stem[-4:], path
        assert root.doc_type == {"f": "form", "i": "filer_instructions", "p": "publication"}[path.name[0]], path
        assert len(extracted.unplaced) <= 2, path
