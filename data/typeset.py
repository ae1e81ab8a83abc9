"""Typeset the sample: an invented form, its recipient's instructions and its two-column booklet.

    python data/typeset.py [FOLDER]

Form 88-ORC and the Orchard Keepers' Guild do not exist. The layout imitates a tax form's so that kg can be tried,
and tested, without any real document.
"""

import sys
from pathlib import Path

from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import BaseDocTemplate, Frame, NextPageTemplate, PageTemplate, Paragraph, Table

NOTICE = "Invented sample of the Orchard Keepers' Guild. Not a government form."
BOXES = {
    "1a": "Total harvest payments",
    "1b": "Heritage fruit payments",
    "2": "Frost bonus",
    "3": "Crate deposits returned",
    "4": "Guild dues withheld",
    "5": "Orchard code",
}
RECIPIENT = [
    "<b>Account number.</b> May show a number that the buyer uses to tell your orchards apart.",
    "<b>Box 1a.</b> Shows all that you were paid for fruit this year. Report it on line 3 of Form 77.",
    "<b>Box 1b.</b> Shows the portion of the amount in box 1a that was paid for heritage fruit. It may earn "
    "the reduced levy. See Pub. 9.",
    "<b>Box 2.</b> Shows a bonus for picking during a frost. This amount is included in box 1a if the fruit was sold.",
    "<b>Box 3.</b> Shows deposits refunded for crates that you gave back. This amount is not included in box 1a.",
    "<b>Box 4.</b> Shows dues that the buyer kept back and sent to the Guild for you.",
    "<b>Box 5.</b> The following codes tell what kind of orchard the fruit came from.",
    "<b>A—</b>Apples and pears grown on open ground.",
    "<b>W—</b>Fruit trained against a wall or grown under glass.",
]
LEVIES = [
    ["Fruit", "Ordinary levy", "Heritage levy"],
    ["Apples", "4%", "1%"],
    ["Pears", "5%", "2%"],
    ["Quinces", "6%", "3%"],
]

BODY = ParagraphStyle("body", fontName="Helvetica", fontSize=10, leading=12.5, spaceAfter=7)
ITEM = ParagraphStyle("item", BODY, leftIndent=12, spaceAfter=3)
H1 = ParagraphStyle(
    "h1", fontName="Helvetica-Bold", fontSize=14, leading=16, spaceBefore=8, spaceAfter=5, keepWithNext=1
)
H2 = ParagraphStyle("h2", H1, fontSize=11.5, leading=13)


def booklet_text(year: int) -> list[tuple[ParagraphStyle | None, str]]:
    threshold = 300 + 25 * (year - 2030)
    return [
        (H1, "General Instructions"),
        (H2, "Who Must File"),
        (BODY, f"File Form 88-ORC for each grower to whom you paid ${threshold} or more for fruit during the year. "
               "Count payments in cash, in cider and in labour alike, at their worth on the day of payment."),
        (BODY, "<b>Exceptions.</b> You need not report the following."),
        (ITEM, "Windfalls that were gathered from a public lane."),
        (ITEM, "Fruit that was bought for a school or a village fair."),
        (H2, "When To File"),
        (BODY, "Send Copy A to the Guild by the last day of February, and give Copy B to the grower by the last day of "
               "January. If you need longer, ask on Form 90 before that day. See section 12 of the Guild Charter."),
        (H2, "Heritage Fruit"),
        (BODY, "Heritage fruit is any fruit of a variety that was listed in the Guild's register before 1900 and that "
               "grew on a tree at least 40 years old. The grower's word is enough unless you have reason to doubt it."),
        (BODY, "<b>Exceptions.</b> The following is not heritage fruit."),
        (ITEM, "Fruit from a branch that was grafted within the last 5 years."),
        (ITEM, "Fruit that lay in cold storage for more than 60 days before the sale."),
        (BODY, "<b>Mixed crates.</b> Weigh each variety apart. If that cannot be done, "
               "treat the whole crate as ordinary."),
        (None, "Table 1. Levy by Fruit"),
        (H2, "Frost Nights"),
        (BODY, "A frost night is a night on which the air in the orchard stays below freezing for three hours or more. "
               "Keep the thermometer's record for four years, with the names of the pickers who worked that night."),
        (H1, "Specific Instructions"),
        (H2, "Account Number"),
        (BODY, "An account number is required if you file more than one form for the same grower."),
        (H2, "Box 1a. Total Harvest Payments"),
        (BODY, "Enter all payments for fruit, before any dues. Box 1a includes the amounts entered in boxes 1b and 2."),
        (H2, "Box 1b. Heritage Fruit Payments"),
        (BODY, 'Enter the portion of the payments in box 1a that was for heritage fruit. See <a href="#Heritage Fruit">'
               "<i>Heritage Fruit</i></a>, earlier. The rates are in Table 1."),
        (BODY, "<b>Caution.</b> Cold storage can cost fruit its standing. "
               "See <i>Exceptions</i> under <i>Heritage Fruit</i>, earlier."),
        (H2, "Box 2. Frost Bonus"),
        (BODY, "Enter any extra pay for picking on a frost night. See <i>Frost Nights</i>, earlier."),
        (H2, "Box 3. Crate Deposits Returned"),
        (BODY, "Enter the deposits that you refunded. Do not include this amount in box 1a. For lost crates, see "
               "<i>Breakage</i>, later."),
        (H2, "Boxes 4 and 5. Guild Information"),
        (BODY, "Enter the dues that you withheld and the orchard's code. "
               "The grower claims the dues on line 2 of Form 77. For the rates, see chapter 2 of Pub. 9."),
    ]  # fmt: skip


def draw_face(canvas: Canvas, year: int, copy: str, reader: str) -> None:
    def text(x: float, y: float, words: str, size: float = 7, *, bold: bool = False) -> None:
        canvas.setFont("Helvetica-Bold" if bold else "Helvetica", size)
        canvas.drawString(x, y, words)

    text(50, 745, "Form")
    text(70, 745, "88-ORC", 18, bold=True)
    text(200, 745, "Orchard Harvest Payments", 13, bold=True)
    text(420, 745, str(year), 20, bold=True)
    text(500, 752, copy, 10, bold=True)
    text(500, 741, f"For {reader}", 9, bold=True)
    for row, label in enumerate(["BUYER'S name and address", "GROWER'S name", "Account number (see instructions)"]):
        canvas.rect(50, 680 - 50 * row, 200, 50)
        text(54, 720 - 50 * row, label)
    for index, (number, label) in enumerate(BOXES.items()):
        x, y = 250 + 155 * (index % 2), 680 - 50 * (index // 2)
        canvas.rect(x, y, 155, 50)
        text(x + 4, y + 40, f"{number}   ", bold=True)
        text(x + 19, y + 40, label)
    text(50, 565, NOTICE, 9)
    canvas.showPage()


def typeset_form(path: Path, year: int) -> None:
    canvas = Canvas(str(path), pagesize=(612, 792), invariant=True)
    draw_face(canvas, year, "Copy A", "the Guild")
    draw_face(canvas, year, "Copy B", "Recipient")
    story = [Paragraph("Instructions for Recipient", H2), *(Paragraph(text, BODY) for text in RECIPIENT)]
    for x in (50, 320):
        Frame(x, 520, 245, 230).addFromList(story, canvas)
    canvas.save()


def typeset_booklet(path: Path, year: int) -> None:
    def foot(canvas: Canvas, document: BaseDocTemplate) -> None:
        canvas.setFont("Helvetica-Bold", 8)
        canvas.drawString(56, 36, f"Instructions for Form 88-ORC ({year})")
        canvas.drawRightString(560, 36, str(document.page))

    def masthead(canvas: Canvas, document: BaseDocTemplate) -> None:
        for y, size, words in (
            (735, 30, str(year)),
            (702, 24, "Instructions for Form 88-ORC"),
            (680, 12.5, "Orchard Harvest Payments"),
        ):
            canvas.setFont("Helvetica-Bold", size)
            canvas.drawString(56, y, words)
        canvas.setFont("Helvetica", 9)
        canvas.drawString(56, 664, NOTICE)
        foot(canvas, document)

    def columns(top: float) -> list[Frame]:
        return [Frame(x, 200, 250, top - 200) for x in (50, 316)]

    story = [NextPageTemplate("later")]
    for style, text in booklet_text(year):
        if style is None:
            grid = [("GRID", (0, 0), (-1, -1), 0.5, "black"), ("FONTSIZE", (0, 0), (-1, -1), 9)]
            story += [
                Paragraph(f"<b>{text}</b>", ParagraphStyle("caption", BODY, keepWithNext=1)),
                Table(LEVIES, style=grid),
            ]
        else:
            anchor = f'<a name="{text}"/>' if style is H2 else ""
            story.append(Paragraph(anchor + text, style, bulletText="•" if style is ITEM else None))
    templates = [PageTemplate("first", columns(650), onPage=masthead), PageTemplate("later", columns(750), onPage=foot)]
    BaseDocTemplate(str(path), pagesize=(612, 792), pageTemplates=templates, invariant=True).build(story)


def typeset(folder: Path, year: int = 2030) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    form, booklet = folder / f"f88orc-{year}.pdf", folder / f"i88orc-{year}.pdf"
    typeset_form(form, year)
    typeset_booklet(booklet, year)
    return [form, booklet]


if __name__ == "__main__":
    typeset(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "sample")
