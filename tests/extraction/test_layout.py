import pymupdf
import pytest
from support import read

LEFT = [f"Left line {n} of the first column runs on and" for n in range(6)]
RIGHT = [f"right line {n} of the second column runs on and" for n in range(6)]
PLACED = [(x, 100 + 12 * row, text) for x, column in ((50, LEFT), (320, RIGHT)) for row, text in enumerate(column)]


def typeset(path, pages, rotation=0):
    with pymupdf.open() as pdf:
        for lines in pages:
            page = pdf.new_page()
            for x, y, text in lines:
                page.insert_text((x, y), text, fontsize=10, rotate=rotation)
        pdf.save(path)
    return read(path).chunks


@pytest.mark.parametrize(
    "order", [PLACED, sorted(PLACED, key=lambda line: line[1]), PLACED[6:] + PLACED[:6], PLACED[::-1]]
)
def test_columns_are_read_in_order_however_they_were_drawn(tmp_path, order):
    assert [chunk.text for chunk in typeset(tmp_path / "a.pdf", [order])] == [" ".join(LEFT + RIGHT)]


def test_a_paragraph_runs_over_the_page_past_its_running_head(tmp_path):
    bodies = [
        "The first page ends in the middle of a sen-",
        "tence about long-term gains, which are long-",
        "term and taxed less.",
    ]
    pages = [
        [(50, 30, "Annual Report"), (50, 200, body), (300, 810, str(number))] for number, body in enumerate(bodies, 1)
    ]
    (chunk,) = typeset(tmp_path / "a.pdf", pages)
    assert (
        chunk.text
        == "The first page ends in the middle of a sentence about long-term gains, which are long-term and taxed less."
    )
    assert chunk.pages == [1, 2, 3]


def test_sideways_text_is_read_and_boxed_where_it_stands(tmp_path):
    (chunk,) = typeset(
        tmp_path / "a.pdf", [[(100, 700, "A wide table is often set"), (112, 700, "sideways on its page.")]], 90
    )
    assert chunk.text == "A wide table is often set sideways on its page."
    (box,) = chunk.boxes
    assert (85 < box.x0 < box.x1 < 120, round(box.y1)) == (True, 700)
