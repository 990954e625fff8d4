"""Word files, as they read with all tracked changes accepted. Headers, footers and comments are not in their body."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from typing import Any

import docx
from docx.oxml.ns import qn

from ...core.errors import BadRecord
from ...core.text import clean_text
from .blocks import (
    CHINESE_SECTION,
    GUESSED,
    LIST_MARKER,
    Document,
    Piece,
    could_be_heading,
    is_contents_entry,
    table_row,
)

MAX_UNPACKED_BYTES = 500_000_000
MAX_XML_BYTES = 100_000_000
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_BODY_LEVEL = 9
"""Word's outline level for text that is no heading. Headings have 0 to 8."""
_CHARACTERS = {qn("w:tab"): " ", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
_TEXTS = {qn("w:t"), qn("m:t")}
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_NOT_TEXT = {qn("w:del"), qn("w:moveFrom"), qn("w:pPr"), qn("w:rt"), _FALLBACK}
_CONTENTS_STYLE = re.compile(r"toc( \d| heading)?|contents( \d| heading)|table of figures|index \d")
_CODE_STYLE = re.compile(r"\bcode\b|preformatted|verbatim|代码")
_TYPED_HEADING = re.compile(rf"(第\s*\w{{1,4}}\s*章)|({CHINESE_SECTION.pattern})|\d\d?((?:\.\d\d?)+)\.?\s")


def read_word(data: bytes) -> Document:
    if data.startswith(_OLD_OFFICE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise BadRecord("password", "it has a password; save a copy without one")
        raise BadRecord("old_format", "it is in Word's format from before 2007; save it as .docx")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            sizes = Counter[bool]()
            for member in archive.infolist():
                sizes[member.filename.endswith(".xml")] += member.file_size
        if sizes[True] > MAX_XML_BYTES or sizes.total() > MAX_UNPACKED_BYTES:
            limits = f"{MAX_XML_BYTES // 10**6} MB of XML, or {MAX_UNPACKED_BYTES // 10**6} MB in all"
            raise BadRecord("too_large", f"it unpacks to more than {limits}; split it")
        document = docx.Document(io.BytesIO(data))
        return Document.of(_Body(document).pieces(document.element.body))
    except BadRecord:
        raise
    except Exception as error:  # python-docx checks nothing, so a damaged part fails in any way.
        message = "it is damaged, or no Word document; open it in Word and save it as .docx"
        raise BadRecord("damaged", message) from error


def _value(element: Any, path: str) -> str | None:
    found = None if element is None else element.find("/".join(map(qn, path.split("/"))))
    return None if found is None else found.get(qn("w:val"), "true")


def _text(element: Any) -> Iterator[str]:
    for child in element:
        if child.tag in _TEXTS:
            yield child.text or ""
        elif child.tag in _CHARACTERS:
            yield _CHARACTERS[child.tag]
        elif child.tag not in _NOT_TEXT and _value(child, "w:rPr/w:vanish") not in ("true", "1"):
            edge = "\n" * (child.tag == qn("w:p"))  # A paragraph of a text box or a cell.
            yield from (edge, *_text(child), edge)


def _within(element: Any, *names: str) -> Iterator[Any]:
    """The children with these names, also where content controls or tracked insertions wrap them."""
    for child in element:
        if child.tag in map(qn, names):
            yield child
        elif child.tag in map(qn, ("w:sdt", "w:sdtContent", "w:ins", "w:customXml")):
            yield from _within(child, *names)


class _Body:
    """It reads the XML itself, since python-docx passes over inserted text, content controls and list numbers."""

    def __init__(self, document: Any) -> None:
        self._styles = {style.get(qn("w:styleId")): style for style in document.styles.element.iter(qn("w:style"))}
        self._counts: dict[str, Counter[int]] = {}
        self._levels: dict[tuple[str, int], Any] = {}
        parts = [rel.target_part for rel in document.part.rels.values() if rel.reltype.endswith("/numbering")]
        for numbering in (part.element for part in parts):
            abstract = {each.get(qn("w:abstractNumId")): each for each in numbering.iter(qn("w:abstractNum"))}
            for number in numbering.iter(qn("w:num")):
                for level in abstract.get(_value(number, "w:abstractNumId"), number).iter(qn("w:lvl")):
                    self._levels[number.get(qn("w:numId")), int(level.get(qn("w:ilvl")))] = level

    def pieces(self, parent: Any) -> Iterator[Piece]:
        for element in _within(parent, "w:p", "w:tbl"):
            if element.tag == qn("w:p"):
                yield from self._paragraph(element)
                continue
            for row in _within(element, "w:tr"):
                cells = list(_within(row, "w:tc"))
                if len(cells) == 1 and len(cells[0].findall(qn("w:p"))) > 1:  # A frame around text.
                    yield from self.pieces(cells[0])
                else:
                    yield table_row(clean_text("".join(_text(cell))).replace("\n", " ") for cell in cells)

    def _setting(self, paragraph: Any, path: str) -> str | None:
        """The paragraph's own value, or else that of its style or of a style that this is based on."""
        value, style = _value(paragraph, path), self._styles.get(_value(paragraph, "w:pPr/w:pStyle"))
        for _ in range(10):  # Styles can be based on each other in a circle.
            if value is not None or style is None:
                break
            value, style = _value(style, path), self._styles.get(_value(style, "w:basedOn"))
        return value

    def _paragraph(self, paragraph: Any) -> Iterator[Piece]:
        raw, style = "".join(_text(paragraph)), (self._setting(paragraph, "w:name") or "").lower()
        if not (text := clean_text(raw)) or _CONTENTS_STYLE.fullmatch(style) or is_contents_entry(text):
            return
        links = (link for link in paragraph.iter(qn("w:hyperlink")) if link.get(qn("w:anchor")))
        if clean_text("".join(letter for link in links for letter in _text(link))) == text:
            return  # An entry of a table of contents that has no style of its own.
        named = re.fullmatch(r"heading (\d)", style)
        level = int(named[1]) - 1 if named else int(self._setting(paragraph, "w:pPr/w:outlineLvl") or _BODY_LEVEL)
        if style == "title" or (level < _BODY_LEVEL and len(text) <= 200):
            yield Piece("heading", text, -1 if style == "title" else level)
        elif _CODE_STYLE.search(style):
            yield Piece("code", raw.rstrip())
        elif marker := self._marker(paragraph):
            yield Piece("list", marker + text)
        elif could_be_heading(text) and (level := self._level_by_look(paragraph, text)):
            yield Piece("heading", text, GUESSED + level)
        else:
            is_entry = LIST_MARKER.match(text) or style.startswith("list")
            yield Piece("list" if is_entry else "paragraph", text)

    def _marker(self, paragraph: Any) -> str:
        """Word stores no bullets or numbers in the text. Every kind of numbering is written 1., 2., 3."""
        number = self._setting(paragraph, "w:pPr/w:numPr/w:numId") or "0"
        depth = min(int(self._setting(paragraph, "w:pPr/w:numPr/w:ilvl") or 0), 8)
        if number == "0":
            return ""
        level, counts = self._levels.get((number, depth)), self._counts.setdefault(number, Counter())
        counts[depth] += 1
        for deeper in range(depth + 1, 9):
            del counts[deeper]
        is_bullet = _value(level, "w:numFmt") in (None, "bullet", "none")
        return "  " * depth + ("- " if is_bullet else f"{int(_value(level, 'w:start') or 1) + counts[depth] - 1}. ")

    def _level_by_look(self, paragraph: Any, text: str) -> int:
        """Many writers make a heading by typing its number, or by making it bold. 0 if it is neither."""
        if (typed := _TYPED_HEADING.match(text)) and len(text) <= 40:
            return 2 if typed[1] else 3 if typed[2] else 3 + typed[3].count(".")
        runs = [run for run in paragraph.iter(qn("w:r")) if "".join(_text(run)).strip()]
        if all((_value(run, "w:rPr/w:b") or self._setting(paragraph, "w:rPr/w:b")) in ("true", "1") for run in runs):
            half_points = float(_value(runs[0], "w:rPr/w:sz") or 0) if runs else 0
            return 1 if half_points >= 36 else 3 if half_points >= 28 else 10
        return 0
