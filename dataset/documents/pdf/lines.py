"""The lines of one page, in the order in which the file draws them. Lengths are in points."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from pypdfium2 import PdfPage, PdfTextPage, raw

from ..blocks import BULLETS, CELL_BREAK, CJK, LIST_MARKER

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
"""In font sizes. Justified text has narrower gaps."""
_WORDS_OF_PROSE = 6


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    page: int
    left: float
    right: float
    y: float
    """Of its baseline, from the top of the page."""
    page_height: float
    size: float
    face: Face
    """Plain, unless all its words have another."""
    cells: int
    first_word: float
    """Its width, which shows whether it would have fitted on the line before."""


class _Word(NamedTuple):
    text: str
    left: float
    right: float
    y: float
    size: float
    face: Face
    degrees: int


def read_lines(page: PdfPage, number: int) -> list[Line]:
    """Text that runs in another direction than most, such as a watermark, is left out."""
    with closing(page.get_textpage()) as text:
        words = list(_words(text))
    if not words:
        return []
    degrees = _commonest((word.degrees, len(word.text)) for word in words)
    left, bottom, right, top = page.get_bbox()
    edges = [_turned(x, y, degrees)[1] for x in (left, right) for y in (bottom, top)]
    rows: list[list[_Word]] = []
    for word in (word for word in words if word.degrees == degrees):
        if rows and _continues(rows[-1], word):
            rows[-1].append(word)
        elif not all(map(unicodedata.combining, word.text)):  # A stray accent starts no line.
            rows.append([word])
    return [_line(row, number, max(edges), max(edges) - min(edges)) for row in rows]


def _commonest(weighed: Iterable[tuple[float, int]]) -> float:
    counts = Counter[float]()
    for value, weight in weighed:
        counts[value] += weight
    return counts.most_common(1)[0][0]


def _turned(x: float, y: float, degrees: float) -> tuple[float, float]:
    """The point as it lies when the page is turned so that the text runs from left to right."""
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
        left, baseline = _turned(x.value, y.value, degrees)
        right = max(_turned(box.left, box.bottom, degrees)[0], _turned(box.right, box.top, degrees)[0])
        yield _Word(word[0], left, right, baseline, max(round(size, 1), 1), _face(font.value), degrees)


@lru_cache(maxsize=1000)
def _face(font: bytes) -> Face:
    return "fixed" if _FIXED.search(font) else "bold" if _BOLD.search(font) else "plain"


def _continues(row: list[_Word], word: _Word) -> bool:
    size = max(row[0].size, word.size)
    is_level = min(abs(word.y - row[0].y), abs(word.y - row[-1].y)) < 0.55 * size
    return is_level and word.left > row[-1].left - size


def _line(words: list[_Word], page: int, top: float, height: float) -> Line:
    size = _commonest((word.size, len(word.text)) for word in words)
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
    y = top - _commonest((word.y, len(word.text)) for word in words)
    cells = parts.count(CELL_BREAK) + 1
    text = unicodedata.normalize("NFC", _SYMBOL_BULLET.sub("•", text))
    return Line(text, page, words[0].left, words[-1].right, y, height, size, face, cells, first_word)


def _may_have_wide_space(parts: list[str]) -> bool:
    """After a bullet or a section's number; and after a sentence, where justified text stretches most."""
    if len(parts) == 1:
        return bool(LIST_MARKER.fullmatch(f"{parts[0]} ") or _SECTION_NUMBER.fullmatch(parts[0]))
    return parts[-1].endswith(".") and parts.count(" ") >= _WORDS_OF_PROSE and CELL_BREAK not in parts


def body_size(lines: Iterable[Line]) -> float:
    """The font size of most of the text that is not code."""
    return _commonest([(1.0, 0), *((line.size, 1 if line.face == "fixed" else len(line.text)) for line in lines)])
