"""The lines of a PDF's pages, in the order in which the file draws them. Lengths are in points.

Running heads (page headers and footers), page numbers, tables of contents and indexes can be filtered out.
"""

import ctypes
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from pypdfium2 import PdfPage, PdfTextPage, raw

from .blocks import CELL_BREAK
from .patterns import BULLETS, CJK, LIST_MARKER, is_contents_entry

Face = Literal["plain", "bold", "fixed"]

_WORD = re.compile(r"[^\s\x02]+\x02?")  # PDFium puts U+0002 for a hyphen at a line's end.
_FIXED = re.compile(rb"(?i)mono(?!type)|courier|consol|menlo|cmtt|cmsltt|sftt|typewriter|nimbusmon")
_BOLD = re.compile(rb"(?i)bold|black|heavy|demi|-medi|cmbx|cmb10|sfbx")
_CJK = re.compile(f"[{CJK}]")
_LOOK_ALIKE = re.compile("[\ufb00-\ufb06\u2f00-\u2fd5]")  # Ligatures, and radicals that stand for whole characters.
_CONTROL = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe]")
_SYMBOL_BULLET = re.compile("^[\uf000-\uf0ff]")
_SECTION_NUMBER = re.compile(rf"[\dA-Z][\d.]{{0,12}}|[{BULLETS}]")
_SUBSECTION_NUMBER = re.compile(r"\d\d?(?:\.\d\d?)+\.?")
_CELL_GAP = 1.4
"""The least gap between two cells of a table, in font sizes. Justified text has narrower gaps."""
_WORDS_OF_PROSE = 6

_MARGIN = 0.2
"""The share of a page's height, at the top and at the bottom, in which running heads are looked for."""
_MOST_LINES = 4
_GAP = 1.7
"""The least distance between a running head and the page's text, in font sizes."""
_NUMBER = re.compile(r"(?<![\d.])\d{1,4}(?!\.?\d)")
_PAGE_NUMBER = re.compile(
    r"(?i)[\s|–—·-]*(?:(?:page|p\.|第)\s*)?(?:\d{1,4}|[ivx]{1,6})\s*页?[\s,，]*(?:(?:/|of|/?\s*共)\s*\d{1,4}\s*页?)?[\s|–—·-]*"
)


@dataclass(frozen=True, slots=True)
class PdfLine:
    text: str
    page: int
    left: float
    right: float
    y: float
    """The distance of the baseline from the top of the page."""
    page_height: float
    size: float
    face: Face
    """The kind of font: `plain`, unless all the line's words are bold or fixed-width."""
    cells: int
    first_word: float
    """The width of the first word, which shows whether it would have fitted on the line before."""


class _Word(NamedTuple):
    text: str
    left: float
    right: float
    y: float
    size: float
    face: Face
    degrees: int


def read_lines(page: PdfPage, number: int) -> list[PdfLine]:
    """A page's lines. Text that runs in another direction than most, such as a watermark, is left out."""
    with closing(page.get_textpage()) as text:
        words = list(_words(text))
    if not words:
        return []
    degrees = _weighted_mode((word.degrees, len(word.text)) for word in words)
    left, bottom, right, top = page.get_bbox()
    edges = [_rotated(x, y, degrees)[1] for x in (left, right) for y in (bottom, top)]
    rows: list[list[_Word]] = []
    for word in (word for word in words if word.degrees == degrees):
        if rows and _continues(rows[-1], word):
            rows[-1].append(word)
        elif not all(map(unicodedata.combining, word.text)):  # A stray accent starts no line.
            rows.append([word])
    return [_line(row, number, max(edges), max(edges) - min(edges)) for row in rows]


def _weighted_mode(weighed: Iterable[tuple[float, int]]) -> float:
    counts = Counter[float]()
    for value, weight in weighed:
        counts[value] += weight
    return counts.most_common(1)[0][0]


def _rotated(x: float, y: float, degrees: float) -> tuple[float, float]:
    """The point's coordinates after the page is rotated so that the text runs from left to right."""
    if not degrees:
        return x, y
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return x * cos + y * sin, y * cos - x * sin


def _words(page: PdfTextPage) -> Iterator[_Word]:
    handle, matrix, box, font = page.raw, raw.FS_MATRIX(), raw.FS_RECTF(), ctypes.create_string_buffer(200)
    x, y, flags = ctypes.c_double(), ctypes.c_double(), ctypes.c_int()
    codes = (raw.FPDFText_GetUnicode(handle, at) for at in range(page.count_chars()))
    for word in _WORD.finditer("".join([chr(code) if code < 0x110000 else "\ufffd" for code in codes])):
        first, last = word.start(), word.end() - 1
        raw.FPDFText_GetMatrix(handle, first, matrix)
        raw.FPDFText_GetCharOrigin(handle, first, x, y)
        raw.FPDFText_GetLooseCharBox(handle, last, box)
        font.value = b""
        raw.FPDFText_GetFontInfo(handle, first, font, len(font), flags)
        size = abs(raw.FPDFText_GetFontSize(handle, first)) * math.hypot(matrix.a, matrix.b)
        if not math.isfinite(size + x.value + y.value + box.left + box.right + box.top + box.bottom):
            continue
        degrees = round(math.degrees(math.atan2(matrix.b, matrix.a)) / 10) * 10 % 360
        left, baseline = _rotated(x.value, y.value, degrees)
        right = max(_rotated(box.left, box.bottom, degrees)[0], _rotated(box.right, box.top, degrees)[0])
        yield _Word(word[0], left, right, baseline, max(round(size, 1), 1), _face(font.value), degrees)


@lru_cache(maxsize=1000)
def _face(font: bytes) -> Face:
    return "fixed" if _FIXED.search(font) else "bold" if _BOLD.search(font) else "plain"


def _continues(row: list[_Word], word: _Word) -> bool:
    size = max(row[0].size, word.size)
    is_level = min(abs(word.y - row[0].y), abs(word.y - row[-1].y)) < 0.55 * size
    return is_level and word.left > row[-1].left - size


def _line(words: list[_Word], page: int, top: float, height: float) -> PdfLine:
    size = _weighted_mode((word.size, len(word.text)) for word in words)
    if words[0].face == "bold" and _SUBSECTION_NUMBER.fullmatch(words[0].text):
        size = max(size, words[0].size)  # A heading's words may be a name, set in the small font for code.
    faces = {word.face for word in words if any(map(str.isalpha, word.text))} or {words[0].face}
    face: Face = faces.pop() if len(faces) == 1 else "bold" if "plain" not in faces else "plain"  # pyright: ignore[reportAssignmentType]
    parts = [words[0].text]
    for before, word in pairwise(words):
        gap = (word.left - before.right) / size
        if gap > _CELL_GAP and face != "fixed" and not (gap < 3 * _CELL_GAP and _may_have_wide_space(parts)):
            parts += CELL_BREAK, word.text
        elif gap < 0.05 or (gap < 0.5 and _CJK.match(before.text[-1]) and _CJK.match(word.text)):
            parts.append(word.text)
        else:
            parts += " ", word.text
    text = "".join(parts).replace("\x02", "-").encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = _LOOK_ALIKE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), _CONTROL.sub("\ufffd", text))
    first_word = size if _CJK.match(text) else words[0].right - words[0].left
    y = top - _weighted_mode((word.y, len(word.text)) for word in words)
    cells = parts.count(CELL_BREAK) + 1
    text = unicodedata.normalize("NFC", _SYMBOL_BULLET.sub("•", text))
    return PdfLine(text, page, words[0].left, words[-1].right, y, height, size, face, cells, first_word)


def _may_have_wide_space(parts: list[str]) -> bool:
    """Whether a wide gap here may be just a space: after a bullet, a section number, or a justified sentence."""
    if len(parts) == 1:
        return bool(LIST_MARKER.fullmatch(f"{parts[0]} ") or _SECTION_NUMBER.fullmatch(parts[0]))
    return parts[-1].endswith(".") and parts.count(" ") >= _WORDS_OF_PROSE and CELL_BREAK not in parts


def body_size(lines: Iterable[PdfLine]) -> float:
    """The font size of most of the text that is not code."""
    return _weighted_mode([(1.0, 0), *((line.size, 1 if line.face == "fixed" else len(line.text)) for line in lines)])


def without_running_heads(pages: list[list[PdfLine]]) -> list[list[PdfLine]]:
    """Remove running heads. They are at a height where most lines repeat across pages, or carry the page number.

    All lines at that height then go, since a head that names its chapter may stand on one page only.
    """
    size = body_size(line for page in pages for line in page)
    heights = defaultdict[int, list[PdfLine]](list)
    for page in pages:
        for line in _outer_lines(page, size):
            distance = round(line.y if line.y < line.page_height / 2 else line.y - line.page_height)
            height = next((near for near in range(distance - 2, distance + 3) if near in heights), distance)
            heights[height].append(line)
    left_out: set[PdfLine] = set()
    for lines in heights.values():
        texts = Counter(_first_part(line) for line in lines)
        offsets = Counter(offset for line in lines for offset in _page_offsets(line))
        small = [line for line in lines if line.size <= 1.1 * size]
        numbers = {line for line in lines if _PAGE_NUMBER.fullmatch(line.text) and line.size <= 1.5 * size}
        running = numbers | {line for line in lines if texts[_first_part(line)] > (1 if line.size <= 1.1 * size else 2)}
        running |= {line for line in small if any(offsets[offset] > 1 for offset in _page_offsets(line))}
        is_common = len({line.page for line in running}) >= max(2, len(pages) / 5) and 2 * len(running) > len(lines)
        left_out |= {*running, *small} if is_common else numbers
    return [[line for line in page if line not in left_out] for page in pages]


def _first_part(line: PdfLine) -> str:
    """The line's first cell. A running head may have its chapter there, beside a section that changes on each page."""
    return line.text.partition(CELL_BREAK)[0]


def _page_offsets(line: PdfLine) -> set[int]:
    """Each number in the line minus the page's index. For a printed page number, that is equal on all pages."""
    return {int(number) - line.page for number in _NUMBER.findall(line.text)}


def _outer_lines(page: list[PdfLine], size: float) -> list[PdfLine]:
    """The few lines in the top and bottom margins that a gap separates from the rest."""
    found = []
    for from_top in (True, False):
        lines = sorted(page, key=lambda line: line.y, reverse=not from_top)[: _MOST_LINES + 1]
        parted = 0
        for place, (line, following) in enumerate(pairwise([*lines, None][: _MOST_LINES + 1]), 1):
            if not line or _MARGIN < line.y / line.page_height < 1 - _MARGIN:
                break
            is_number = place == 1 and _PAGE_NUMBER.fullmatch(line.text)  # A full page may reach down to its number.
            if is_number or not following or abs(following.y - line.y) > _GAP * size:
                parted = place
        found += lines[:parted]
    return list(dict.fromkeys(found))


def without_contents(page: list[PdfLine]) -> list[PdfLine]:
    """Remove a table of contents: dotted entries, the lines between them, and neighbours that end in a number."""
    entries = [place for place, line in enumerate(page) if is_contents_entry(line.text)]
    if len(entries) < 2 or 4 * len(entries) < entries[-1] - entries[0]:
        return page
    first, last = entries[0], entries[-1]
    while first and page[first - 1].text[-1].isdecimal():
        first -= 1
    while last + 1 < len(page) and page[last + 1].text[-1].isdecimal():
        last += 1
    return page[:first] + page[last + 1 :]
