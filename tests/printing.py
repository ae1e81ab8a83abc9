"""Make small PDFs for tests."""

import io

import pymupdf
from PIL import Image
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Paragraph, SimpleDocTemplate

GRID = ("GRID", (0, 0), (-1, -1), 0.5, "black")
_STYLES = getSampleStyleSheet()


def paragraph(text, style="BodyText"):
    return Paragraph(text, _STYLES[style])


def flowed(path, *story, **options):
    SimpleDocTemplate(str(path)).build(list(story), **options)
    return path


def placed(path, *pages):
    """Each page is a list of (x, y, text), or of (x, y, text, size, font)."""
    with pymupdf.open() as pdf:
        for lines in pages:
            page = pdf.new_page(width=612, height=792)
            for x, y, text, *style in lines:
                size, font = style or (10, "helv")
                page.insert_text((x, y), text, fontsize=size, fontname=font)
        pdf.save(path)
    return path


def scanned(source, path, angle=0, dpi=200):
    """A picture of a PDF's first page, turned anticlockwise."""
    image = pymupdf.open(source)[0].get_pixmap(dpi=dpi).pil_image()
    image = image.rotate(angle, Image.Resampling.BICUBIC, expand=angle >= 90, fillcolor="white")
    image.save(data := io.BytesIO(), "PNG")
    with pymupdf.open() as pdf:
        page = pdf.new_page(width=image.width * 72 / dpi, height=image.height * 72 / dpi)
        page.insert_image(page.rect, stream=data.getvalue())
        pdf.save(path, deflate=True)
    return path


def tagged(path, tree):
    """One tagged page. A node is (tag, children, more of its dictionary), and a leaf is (x, y, text)."""
    pdf = pymupdf.open()
    page = pdf.new_page()
    page.insert_font("helv")
    stream, owners = [], []

    def element(node, parent):
        tag, children, more = node
        own, kids = pdf.get_new_xref(), []
        for child in children:
            if isinstance(child[0], str):
                kids.append(f"{element(child, own)} 0 R")
            else:
                x, y, text = child
                kids.append(str(len(owners)))
                stream.append(f"/P <</MCID {len(owners)}>> BDC BT /helv 10 Tf {x} {y} Td ({text}) Tj ET EMC")
                owners.append(f"{own} 0 R")
        pdf.update_object(own, f"<</S/{tag}/P {parent} 0 R/Pg {page.xref} 0 R/K[{' '.join(kids)}]{more}>>")
        return own

    root, contents = pdf.get_new_xref(), pdf.get_new_xref()
    top = element(("Document", tree, ""), root)
    pdf.update_object(root, f"<</Type/StructTreeRoot/K {top} 0 R/ParentTree<</Nums[0[{' '.join(owners)}]]>>>>")
    pdf.update_object(contents, "<<>>")
    pdf.update_stream(contents, "\n".join(stream).encode())
    page.set_contents(contents)
    pdf.xref_set_key(page.xref, "StructParents", "0")
    pdf.xref_set_key(pdf.pdf_catalog(), "StructTreeRoot", f"{root} 0 R")
    pdf.save(path)
    return path


def add_field(page, rect, value):
    """A text field, or a tick box for True and False."""
    widget = pymupdf.Widget()
    is_box = isinstance(value, bool)
    widget.field_type = pymupdf.PDF_WIDGET_TYPE_CHECKBOX if is_box else pymupdf.PDF_WIDGET_TYPE_TEXT
    widget.field_name, widget.rect, widget.field_value = f"field{page.number}-{rect}", pymupdf.Rect(rect), value
    widget.text_fontsize = 9
    page.add_widget(widget)
