"""Text is read as the page shows it."""

import random
import textwrap
import unicodedata

import pymupdf
import pytest
from PIL import Image, ImageDraw
from printing import GRID, flowed, paragraph, placed, scanned, tagged
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Table
from support import read, titled

from kg.text.terms import terms

PROSE = (
    "Growers prune their pear trees in winter and thin the fruit in early summer so that the rest can swell. "
    "We gave each tree a dose of 9 litres of water and weighed the crop when it was picked in the autumn."
)


def text_of(path):
    return "\n".join(chunk.text for chunk in read(path).chunks if chunk.text)


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_scan_that_lies_sideways_is_turned(tmp_path, angle):
    lines = textwrap.wrap(PROSE, 70)
    upright = placed(tmp_path / "a.pdf", [(60, 100 + 16 * n, line, 12, "helv") for n, line in enumerate(lines)])
    extracted = read(scan := scanned(upright, tmp_path / "scan.pdf", angle))
    assert (" ".join(extracted.chunks[0].text.split()), extracted.problems) == (PROSE, [])
    page = pymupdf.open(scan)[0]
    dark = page.get_pixmap(colorspace="gray").pil_image().point(lambda value: 255 * (value < 200)).getbbox()
    boxes = [box[1:] for box in extracted.chunks[0].boxes]
    around = [pick(box[side] for box in boxes) for side, pick in enumerate((min, min, max, max))]
    assert around == pytest.approx(dark, abs=6)


def test_a_blurred_scan_is_reported(tmp_path):
    lines = textwrap.wrap(PROSE * 3, 90)
    clean = placed(tmp_path / "a.pdf", [(60, 100 + 11 * n, line, 8, "tiro") for n, line in enumerate(lines)])
    (problem,) = read(scanned(clean, tmp_path / "scan.pdf", dpi=70)).problems
    assert problem.startswith("page 1: OCR is poor")


def test_a_slides_own_text_is_not_replaced_by_ocr(tmp_path):
    chance, picture = random.Random(4), Image.new("L", (720, 540), 120)
    for _ in range(700):
        x, y = chance.randrange(400, 700), chance.randrange(500)
        ImageDraw.Draw(picture).ellipse((x, y, x + chance.randint(5, 25), y + chance.randint(5, 25)), outline=20)
    canvas = Canvas(str(tmp_path / "a.pdf"), pagesize=(720, 540))
    canvas.drawImage(ImageReader(picture), 0, 0, 720, 540)
    canvas.setFillGray(1)
    for y, size, text in [(350, 34, "Grafting"), (290, 22, "at the Château orchard, GR-204")]:
        canvas.setFont("Helvetica-Bold", size)
        canvas.drawString(40, y, text)
    canvas.save()
    extracted = read(tmp_path / "a.pdf")
    assert [(c.title, c.text) for c in extracted.chunks] == [("Grafting", "Grafting\nat the Château orchard, GR-204")]
    assert extracted.problems == []


def test_the_text_that_a_tag_stands_for_is_read_once(tmp_path):
    parts, x, leaves = ["Weigh each bin, ", "note its number ", "and stack it in the cellar."], 70, []
    for part in parts:
        leaves.append((x, 700, part))
        x += pymupdf.get_text_length(part, "helv", 10)
    tree = [("H1", [(70, 740, "Bins")], ""), ("P", leaves, f"/ActualText({''.join(parts)})")]
    assert text_of(tagged(tmp_path / "a.pdf", tree)) == f"Bins\n{''.join(parts)}"


def test_arabic_ligatures_numbers_and_full_stops_are_in_reading_order(tmp_path):
    """Word draws the glyphs from the left, and maps the one glyph for lam and alef to both letters."""
    registerFont(TTFont("DejaVu", "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf"))
    sentence, ligature = "يقطف الفلاح 25 سلة خلال اليوم.", "\ufefb"
    canvas = Canvas(str(tmp_path / "drawn.pdf"))
    canvas.setFont("DejaVu", 12)
    canvas.drawRightString(500, 700, sentence.replace("لا", ligature)[::-1].replace("52", "25"))
    canvas.save()
    pdf = pymupdf.open(tmp_path / "drawn.pdf")
    both = unicodedata.normalize("NFKC", ligature).encode("utf-16-be").hex().encode()
    for xref in range(1, pdf.xref_length()):
        if b"<FEFB>" in (stream := pdf.xref_stream(xref) or b""):
            pdf.update_stream(xref, stream.replace(b"<FEFB>", b"<" + both + b">"))
    pdf.save(tmp_path / "a.pdf")
    assert text_of(tmp_path / "a.pdf") == text_of(tmp_path / "drawn.pdf") == sentence


def test_struck_words_are_marked_and_underlined_ones_are_not(tmp_path):
    struck = "No ladder may be left leaning on a tree overnight, nor on any wall or shed of the orchard at any time."
    text = f"Dues are <strike>12</strike><u>15</u> crowns. <strike>{struck}</strike> Gates stay shut."
    path = flowed(tmp_path / "a.pdf", paragraph(text))
    assert text_of(path) == f"Dues are ~~12~~15 crowns. ~~{struck}~~ Gates stay shut."


def test_so_are_those_that_a_reviewer_struck_out(tmp_path):
    pdf = pymupdf.open(placed(tmp_path / "a.pdf", [(60, 200, "Picking starts in June July each year.")]))
    page = pdf[0]
    page.add_strikeout_annot(page.search_for("June"))
    pdf.save(tmp_path / "b.pdf")
    assert text_of(tmp_path / "b.pdf") == "Picking starts in ~~June~~ July each year."


@pytest.mark.parametrize("every", [1, 5])
def test_a_manuscripts_line_numbers_are_dropped(tmp_path, every):
    parts = ["Abstract", PROSE * 2, "Introduction", PROSE * 4, "References"]
    parts += ["[1] Pear Society. On thinning. Fruit Letters, 2028.", "[2] Plum Society. On water. Fruit Letters, 2029."]
    lines = [(line, "tibo" if " " not in part else "tiro") for part in parts for line in textwrap.wrap(part, 80)]
    page = [(72, 60, "Thinning pears", 16, "tibo")]
    for n, (line, font) in enumerate(lines, 1):
        page += [(54 - 5 * len(str(n)), 70 + 24 * n, str(n), 9, "helv")] * (n % every == 0)
        page.append((72, 70 + 24 * n, line, 12, font))
    extracted = read(placed(tmp_path / "a.pdf", page))
    assert " ".join(chunk.text for chunk in extracted.chunks[1:]).split() == " ".join(parts).split()
    assert [chunk.level for chunk in extracted.chunks].count("reference") == 2 and not extracted.problems


def test_a_numbered_list_keeps_its_numbers(tmp_path):
    steps = [f"Check tree {name} for canker and" for name in "abcdefg"]
    page = []
    for n, step in enumerate(steps, 1):
        page += [(50, 100 + 26 * n, str(n)), (72, 100 + 26 * n, step), (72, 112 + 26 * n, "note what you find on it.")]
    assert all(f"{n} {step}" in text_of(placed(tmp_path / "a.pdf", page)) for n, step in enumerate(steps, 1))


@pytest.mark.parametrize("angle", [40, 0])
def test_a_watermark_is_in_no_cell_or_paragraph(tmp_path, angle):
    def mark(canvas, _):
        canvas.saveState()
        canvas.translate(300, 620)
        canvas.rotate(angle)
        canvas.setFillGray(0.8)
        canvas.setFont("Helvetica", 64)
        canvas.drawCentredString(0, 0, "NOT FOR SALE")
        canvas.restoreState()

    rows = [["Row", "Bins"], *([f"Row {n}", str(40 + n)] for n in range(12))]
    story = [paragraph("Yields", "Title"), paragraph("Pears", "Heading2"), paragraph(PROSE)]
    extracted = read(flowed(tmp_path / "a.pdf", *story, Table(rows, colWidths=150, style=[GRID]), onFirstPage=mark))
    table = "\n".join(map(" | ".join, rows))
    assert ([chunk.text for chunk in extracted.chunks], extracted.problems) == (
        ["Yields", f"Pears\n{PROSE}", table],
        [],
    )


def test_a_drop_cap_starts_its_word(tmp_path):
    lines = textwrap.wrap(PROSE[1:], 45)
    page = [(50, 60, "Orchard News", 26, "hebo"), (50, 110, "Pruning time", 15, "hebo"), (50, 160, "G", 44, "tiro")]
    page += [(84 if n < 3 else 50, 136 + 12 * n, line, 10, "tiro") for n, line in enumerate(lines)]
    assert titled(read(placed(tmp_path / "a.pdf", page)).chunks, "Pruning").text == f"Pruning time\n{PROSE}"


def test_a_fraction_and_a_footnote_mark_do_not_join_their_number(tmp_path):
    small = '<font size="6">{}</font>'.format
    half, sixteenths = (f"<super>{small(top)}</super>/{small(bottom)}" for top, bottom in [(1, 2), (3, 16)])
    text = f"At age 59{half} the limit is $7,000<super>3</super> or 2{sixteenths} acres."
    assert text_of(flowed(tmp_path / "a.pdf", paragraph(text))) == "At age 59½ the limit is $7,000³ or 2 3/16 acres."
    assert terms("age 59½") == terms("age 59 1/2")


@pytest.mark.parametrize(
    ("start", "end", "whole"),
    [
        ("See example.org/how-to-", "prune for more.", "See example.org/how-to-prune for more."),
        ("See https://www.example.", "org/pears for more.", "See https://www.example.org/pears for more."),
        ("See www.example.org.", "then prune.", "See www.example.org. then prune."),
    ],
)
def test_an_address_that_breaks_at_a_lines_end_is_whole(tmp_path, start, end, whole):
    assert text_of(placed(tmp_path / "a.pdf", [(50, 200, start), (50, 212, end)])).replace("\n", " ") == whole


def test_words_that_the_reader_takes_for_furniture_are_reported(tmp_path, library):
    """The same sentence heads each page, and is dropped. But it stands too close to the body for a running head."""
    pages = [
        [
            (50, 95, "Never spray in a wind of any strength."),
            (50, 111, f"{name} are sprayed in spring."),
            (50, 123, "Keep a record."),
        ]
        for name in ("Pears", "Plums", "Figs")
    ]
    path = placed(tmp_path / "a.pdf", *pages)
    (problem,) = library.add(path).problems[str(path)]
    assert problem.startswith("pages 1–3: 24 of 48 words reached no chunk")
    assert "p. 2: Never spray in a wind of any strength." in library.check().documents[0].unread
