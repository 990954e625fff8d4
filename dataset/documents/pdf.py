"""PDF files. A PDF holds only letters and their places, so its lines are joined into headings, paragraphs and so on."""

import re
import unicodedata
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import pypdfium2
from pypdfium2 import raw

from ...core.errors import BadRecord
from .blocks import CELL_BREAK, GUESSED, BlockKind, ParsedDocument, Piece
from .patterns import CHAPTER, CJK, LIST_MARKER, SENTENCE_ENDS, could_be_heading
from .pdf_lines import PdfLine, body_size, read_lines, without_contents, without_running_heads

MAX_PAGES = 5000
_PICTURE_SHARE = 0.5
_FEWEST_CHARACTERS = 100
"""A page with fewer characters that is mostly pictures is a scan. A scanner may stamp a line on each page."""
_UNREADABLE_SHARE = 0.2
_OCR = "run it through text recognition, such as OCRmyPDF, and import the result"

_HEADING_SIZE = 1.12
_FOOTNOTE_SIZE = 0.92
_PARAGRAPH_GAP = 1.15
"""The first two are ratios to the body's font size, and the third to the usual distance between lines."""
_CJK = re.compile(f"[{CJK}“”‘’]")
_COMPOUND = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_SECTION_NUMBER = re.compile(r"(?:\d{1,2}|[A-Z])(?:\.\d{1,2})*\.?\s")
_WORD_OF_ONE_LETTER = re.compile(r"[AI] [a-z]")
_OPEN_ADDRESS = re.compile(r"(?:https?:|www\.)\S*(?<=[.:_=?&#-])$")
_FOOTNOTE = re.compile(r"[\d¹²³⁴-⁹*†‡]")


def read_pdf(data: bytes) -> ParsedDocument:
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
    return replace(_join_lines(body), scanned_pages=tuple(scanned))


def _is_picture(page: pypdfium2.PdfPage) -> bool:
    bounds = (picture.get_bounds() for picture in page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return covered > _PICTURE_SHARE * page.get_width() * page.get_height()


@dataclass
class _Paragraph:
    kind: BlockKind
    lines: list[PdfLine]
    parts: list[str]
    """For each line, its text with what joins it to the line before."""


class _Typesetting:
    """The document's usual font size, line spacing, margins and words, against which each line is judged."""

    def __init__(self, lines: list[PdfLine]) -> None:
        self.size = body_size(lines)
        prose = [line for line in lines if line.face != "fixed" and line.cells == 1]
        self.has_code = 10 * len(prose) > len(lines)  # A typescript is not code.
        body = [line for line in (prose if self.has_code else lines) if abs(line.size - self.size) < 0.6]
        steps = Counter(round(after.y - line.y) for line, after in pairwise(body) if line.page == after.page)
        usual = [step for step, count in steps.items() if step >= 0.9 * self.size and 4 * count >= max(steps.values())]
        self.leading = min(*usual, 2.4 * self.size) / self.size if usual else 1.3
        rights = defaultdict[bool, list[float]](list)
        for line in body:
            rights[self._in_second_column(line)].append(line.right)
        self._margins = {column: sorted(found)[int(0.9 * len(found))] for column, found in rights.items()}
        large = (line for line in lines if line.size >= _HEADING_SIZE * self.size)
        self.numbers_large_headings = any(_SECTION_NUMBER.match(line.text) for line in large)
        self._words = Counter(word.lower() for line in lines for word in _COMPOUND.findall(line.text))

    @staticmethod
    def _in_second_column(line: PdfLine) -> bool:
        return line.left > 0.33 * line.page_height  # About the middle of an upright page.

    def kind_of(self, line: PdfLine) -> BlockKind:
        has_letters = any(map(str.isalpha, line.text))
        if line.size >= _HEADING_SIZE * self.size and has_letters and line.cells <= 2:
            return "heading"
        if line.face == "fixed" and self.has_code:
            return "code"
        return "list" if LIST_MARKER.match(line.text) else "table" if line.cells > 1 else "paragraph"

    def is_close(self, line: PdfLine, following: PdfLine) -> bool:
        """Whether the lines are no further apart than usual. The top of a new page or column counts as close."""
        step = following.y - line.y
        usual = self.leading * max(line.size, following.size)
        return following.page != line.page or step < 0 or step <= _PARAGRAPH_GAP * usual + 0.5

    def wraps(self, line: PdfLine, following: PdfLine) -> bool:
        """Whether the line ends only because it is full."""
        is_unfinished = not line.text.rstrip("\"'”’)）").endswith(SENTENCE_ENDS)
        if is_unfinished and (following.text[0].islower() or line.text.endswith((",", "，", "、", "-"))):
            return line.right - line.left > 8 * line.size
        room = self._margins.get(self._in_second_column(line), line.right) - line.right
        if is_unfinished:
            is_justified = abs(line.right - following.right) < 1 and line.right - line.left > 15 * line.size
            return is_justified or room < following.first_word + 4 * line.size
        return room < following.first_word + line.size

    def join(self, before: str, after: str) -> tuple[str, str]:
        """Join two lines: add a space, or remove a hyphen unless the document writes the word with one elsewhere."""
        if before[-1] in "-\xad" and before[-2:-1].isalpha():
            head, tail = _COMPOUND.findall(before[-60:])[-1].lower(), _COMPOUND.match(after)
            if not tail or not (after[0].islower() or self._words[head + tail[0].lower()]):
                return before, after
            words, rest = self._words, tail[0].lower()
            is_compound = words[f"{head}-{rest}"] or (min(words[head], words[rest]) > 1 and len(head) > 3)
            return before if is_compound and not words[head + rest] and before[-1] == "-" else before[:-1], after
        is_chinese = _CJK.match(before[-1]) and _CJK.match(after)
        is_address = _OPEN_ADDRESS.search(before[-100:]) and after[0].islower()
        is_tight = is_chinese or is_address or before[-1] in "，。；：、（/" or after[0] in "，。；：、）"
        return before, after if is_tight else f" {after}"


def _join_lines(lines: list[PdfLine]) -> ParsedDocument:
    setting = _Typesetting(lines)
    paragraphs: list[_Paragraph] = []
    footnotes: list[_Paragraph] = []
    for line, is_footnote in zip(lines, _footnote_flags(lines, setting.size), strict=True):
        run = footnotes if is_footnote else paragraphs
        if (is_footnote and _FOOTNOTE.match(line.text)) or not (run and _extend(run[-1], line, setting)):
            if not is_footnote and setting.kind_of(line) == "heading":  # Footnotes go at their section's end.
                paragraphs += footnotes
                footnotes = []
            run = footnotes if is_footnote else paragraphs
            run.append(_Paragraph("paragraph" if is_footnote else setting.kind_of(line), [line], [line.text]))
    paragraphs += footnotes
    _settle_kinds(paragraphs, setting)
    levels = {
        rank: place + GUESSED * (-rank[0] < round(_HEADING_SIZE * setting.size))
        for place, rank in enumerate(sorted(set(map(_rank, paragraphs))))
    }
    document = ParsedDocument.of(Piece(each.kind, "".join(each.parts), levels[_rank(each)]) for each in paragraphs)
    starts: list[tuple[int, int]] = []
    for block, paragraph in zip(document.blocks, paragraphs, strict=True):
        line_starts = accumulate(map(len, paragraph.parts[:-1]), initial=block.start)
        for line, start in zip(paragraph.lines, line_starts, strict=True):
            if not starts or starts[-1][1] != line.page:
                starts.append((start, line.page))
    return replace(document, page_starts=tuple(starts))


def _footnote_flags(lines: list[PdfLine], size: float) -> list[bool]:
    """Which lines are footnotes: the small lines at a page's end, from the first that starts with a number."""
    flags, end = [False] * len(lines), 0
    for place in reversed(range(len(lines))):
        line = lines[place]
        if place + 1 == len(lines) or lines[place + 1].page != line.page:
            end = place + 1
        if line.size > _FOOTNOTE_SIZE * size or line.y < 0.6 * line.page_height or line.cells > 1:
            end = 0
        elif end and _FOOTNOTE.match(line.text) and not LIST_MARKER.match(line.text):
            flags[place:end] = [True] * (end - place)
    return flags


def _extend(paragraph: _Paragraph, line: PdfLine, setting: _Typesetting) -> bool:
    """Add the line to the paragraph if it belongs there, and return whether it did."""
    first, last, kind, text = paragraph.lines[0], paragraph.lines[-1], setting.kind_of(line), line.text
    is_close, same_page = setting.is_close(last, line), line.page == last.page
    # A full line in a fixed font may be the start of a sentence, such as a long path.
    is_wrapped_name = kind == "paragraph" and is_close and last.right - last.left > 30 * last.size
    if "heading" in (paragraph.kind, kind):
        is_numbered = _SECTION_NUMBER.match(text) and not _WORD_OF_ONE_LETTER.match(text)
        goes_on = _same_size(last, line) and 0 < line.y - last.y < 1.6 * line.size and not is_numbered
        belongs = paragraph.kind == kind and same_page and (goes_on or CHAPTER.fullmatch(last.text))
        text = text if goes_on else f" {text}"
    elif same_page and line.left > last.right and -line.size < last.y - line.y < 8 * line.size:
        belongs, paragraph.kind, text = True, "table", CELL_BREAK + text  # The next cell, after one of several lines.
    elif paragraph.kind == "table":
        belongs = same_page and is_close and line.left > first.left + 2 * line.size
    elif paragraph.kind == "code" and not is_wrapped_name:
        belongs = kind == "code" and is_close
        text = "\n" + " " * min(max(round((line.left - first.left) / (0.55 * line.size)), 0), 40) + text
    else:
        belongs = is_close and setting.wraps(last, line) and not _starts_paragraph(line, kind, paragraph)
    if not belongs:
        return False
    if not text[0].isspace():
        paragraph.parts[-1], text = setting.join(paragraph.parts[-1], text)
    paragraph.lines.append(line)
    paragraph.parts.append(text)
    return True


def _same_size(line: PdfLine, other: PdfLine) -> bool:
    return abs(other.size - line.size) <= 0.12 * line.size


def _starts_paragraph(line: PdfLine, kind: BlockKind, before: _Paragraph) -> bool:
    """Whether the line starts a new paragraph, though it closely follows a full line of prose."""
    first, last = before.lines[0], before.lines[-1]
    after_sentence = last.text.endswith(SENTENCE_ENDS)
    # In running prose, a line may well start with a number and a full stop.
    starts_entry = kind == "list" and (before.kind == "list" or not line.text[0].isdecimal() or line.text[:2] == "1.")
    follows_bold_line = len(before.lines) == 1 and (last.face, line.face) == ("bold", "plain")
    starts_code = kind == "code" and last.text[-1] in ":："
    if starts_entry or follows_bold_line or starts_code or kind == "table" or not _same_size(last, line):
        return True
    if line.page != last.page:
        return after_sentence
    is_indented = len(before.lines) > 1 and line.size < line.left - last.left < 5 * line.size
    leaves_entry = before.kind == "list" and after_sentence and line.left < max(last.left - 1, first.left + 1)
    return is_indented or leaves_entry


def _settle_kinds(paragraphs: list[_Paragraph], setting: _Typesetting) -> None:
    """Correct each paragraph's kind by its whole text and by the paragraphs around it."""
    entry_left = None
    for paragraph, following in pairwise([*paragraphs, None]):
        assert paragraph
        first, text = paragraph.lines[0], "".join(paragraph.parts)
        is_bold = all(line.face == "bold" for line in paragraph.lines) and first.size > 0.95 * setting.size
        if paragraph.kind == "heading":
            paragraph.parts = [part.replace(CELL_BREAK, " ") for part in paragraph.parts]
            is_sentence = text.endswith((".", "。", ":", "：")) and first.size < 1.3 * setting.size
            paragraph.kind = "paragraph" if len(text) > 200 or is_sentence else "heading"
        elif is_bold and paragraph.kind in ("paragraph", "list") and could_be_heading(text):
            is_caption = following and following.kind == "table"
            opens_section = following and following.kind == "paragraph" and not setting.numbers_large_headings
            is_entry = paragraph.kind == "list" and not opens_section
            paragraph.kind = paragraph.kind if is_caption or is_entry or not following else "heading"
        if paragraph.kind == "list":
            entry_left = min(first.left, entry_left or first.left)
        elif paragraph.kind == "paragraph" and entry_left and 0.6 < (first.left - entry_left) / first.size < 6:
            is_first_line_indent = paragraph.lines[-1].left < first.left - first.size
            paragraph.kind, entry_left = ("paragraph", None) if is_first_line_indent else ("list", entry_left)
        elif paragraph.kind in ("heading", "paragraph"):
            entry_left = None


def _rank(paragraph: _Paragraph) -> tuple[int, int]:
    """A sort key for heading levels: larger fonts come first, and at equal size 2.1 comes before 2.1.3."""
    number = _SECTION_NUMBER.match(paragraph.parts[0])
    return -round(max(line.size for line in paragraph.lines)), number[0].rstrip(". ").count(".") if number else 0
