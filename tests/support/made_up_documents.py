"""Small PDF files, written by hand so that a test says where each line stands."""

import io

import pypdfium2

_FONTS = {"plain": "Helvetica", "bold": "Helvetica-Bold", "fixed": "Courier"}


def line(y, text, x=72, size=10, face="plain"):
    """`y` counts from the top of an A4 page. Chinese is set in a font that the file only names."""
    if text.isascii() or "•" in text:
        shown, font = text.encode("cp1252").hex(), face
    else:
        shown, font = text.encode("utf-16-be").hex(), "chinese"
    return f"BT /{font} {size} Tf {x} {842 - y} Td <{shown}> Tj ET"


def lines(y, text, **look):
    """Lines at the usual distance. An empty one leaves a gap."""
    return [line(y + 12 * place, each, **look) for place, each in enumerate(text.split("\n")) if each]


PICTURE = "q 595 0 0 842 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q"


def pdf(*pages, trailer=""):
    fonts = "".join(
        f"/{face} <</Type/Font/Subtype/Type1/BaseFont/{name}/Encoding/WinAnsiEncoding>>"
        for face, name in _FONTS.items()
    )
    fonts += """/chinese <</Type/Font/Subtype/Type0/BaseFont/STSong-Light/Encoding/UniGB-UCS2-H/DescendantFonts[<<
        /Type/Font/Subtype/CIDFontType0/BaseFont/STSong-Light
        /CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 2>>
        /FontDescriptor<</Type/FontDescriptor/FontName/STSong-Light/Flags 6/Ascent 880/Descent -120>>>>]>>"""
    kids = " ".join(f"{3 + 2 * place} 0 R" for place in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    for content in map("\n".join, pages):
        page = f"/MediaBox[0 0 595 842]/Resources<</Font<<{fonts}>>>>/Contents {len(objects) + 2} 0 R"
        objects += f"<</Type/Page/Parent 2 0 R{page}>>", f"<</Length {len(content)}>>stream\n{content}\nendstream"
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF".encode()


def locked_pdf():
    keys = f"/O <{'11' * 32}>/U <{'22' * 32}>"
    return pdf([line(100, "Secret")], trailer=f"/Encrypt<</Filter/Standard/V 1/R 2/P -4{keys}>>/ID[<00><00>]")


def empty_pdf(pages):
    document, saved = pypdfium2.PdfDocument.new(), io.BytesIO()
    for _ in range(pages):
        document.new_page(100, 100)
    document.save(saved)
    return saved.getvalue()
