"""PDF files. A PDF holds only letters and their places, so lines, margins and paragraphs are worked out from those."""

import unicodedata
from contextlib import closing
from dataclasses import replace

import pypdfium2
from pypdfium2 import raw

from ....core.errors import BadRecord
from ..blocks import Document
from .lines import read_lines
from .margins import without_contents, without_running_heads
from .paragraphs import join_lines

MAX_PAGES = 5000
_PICTURE_SHARE = 0.5
_FEWEST_CHARACTERS = 100
"""With fewer on it, a page that one picture fills is a scan. A scanner may stamp a line of text on each page."""
_UNREADABLE_SHARE = 0.2
_OCR = "run it through text recognition, such as OCRmyPDF, and import the result"


def read_pdf(data: bytes) -> Document:
    pages, scanned = [], []
    try:
        with closing(pypdfium2.PdfDocument(data)) as pdf:
            if len(pdf) > MAX_PAGES:
                raise BadRecord("too_large", f"it has {len(pdf):,} pages, and the limit is {MAX_PAGES:,}; split it")
            for number in range(1, len(pdf) + 1):
                with closing(pdf[number - 1]) as page:
                    lines = read_lines(page, number)
                    if sum(len(line.text) for line in lines) < _FEWEST_CHARACTERS and _is_picture(page):
                        scanned.append(number)
                        lines = []
                    pages.append(lines)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise BadRecord("password", "it has a password; save a copy without one") from error
        raise BadRecord("damaged", "it is damaged, or no PDF; copy or export it again") from error
    if not any(pages):
        raise BadRecord("scan", f"its pages hold no text, as in a scan; {_OCR}")
    sample = "".join(line.text for page in pages[:: len(pages) // 50 + 1] for line in page)
    unreadable = sum(letter == "\ufffd" or unicodedata.category(letter) in ("Co", "Cn") for letter in sample)
    if unreadable > _UNREADABLE_SHARE * len(sample):
        raise BadRecord("unreadable_fonts", f"its fonts do not say which letters they draw; {_OCR}")
    body = [line for page in without_running_heads(pages) for line in without_contents(page)]
    return replace(join_lines(body), scanned_pages=tuple(scanned))


def _is_picture(page: pypdfium2.PdfPage) -> bool:
    bounds = (picture.get_bounds() for picture in page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return covered > _PICTURE_SHARE * page.get_width() * page.get_height()
