"""Word files, as they read with all tracked changes accepted. Headers, footers and comments are not in their body."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import docx
from docx.oxml.ns import qn

from ...core.errors import BadRecord
from ...core.text import clean_text
from .blocks import (
    CHAPTER,
    CHINESE_SECTION,
    GUESSED,
    LIST_MARKER,
    Document,
    Piece,
    could_be_heading,
    is_contents_entry,
    table_row,
)
from .word_numbering import BULLET, Numbering
from .word_text import is_on, text_boxes, text_of, value

MAX_UNPACKED_BYTES = 500_000_000
MAX_XML_BYTES = 100_000_000
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_BODY_LEVEL = 9
"""Word's outline level for text that is no heading. Headings have 0 to 8."""
_CONTENTS_STYLE = re.compile(r"toc( \d| heading)?|contents( \d| heading)|table of figures|index \d")
_CODE_STYLE = re.compile(r"\bcode\b|preformatted|verbatim|代码")
_TYPED_HEADING = re.compile(rf"(第\s*\w{{1,4}}\s*章)|\W?({CHINESE_SECTION.pattern})|\d\d?((?:\.\d\d?)+)\.?\s")
_STATED_FIGURE = re.compile(r"[:：].*\d")
"""As in "Deadline: 10 August", which is bold for emphasis."""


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


def _within(element: Any, *names: str) -> Iterator[Any]:
    """The children with these names, also where content controls or tracked insertions wrap them."""
    for child in element:
        if child.tag in map(qn, names):
            yield child
        elif child.tag in map(qn, ("w:sdt", "w:sdtContent", "w:ins", "w:customXml")):
            yield from _within(child, *names)


def _runs_on(paragraph: Any) -> bool:
    """Whether it is only the start of the next paragraph: its end is deleted or moved, or it is a drop cap."""
    is_gone = value(paragraph, "w:pPr/w:rPr/w:del") or value(paragraph, "w:pPr/w:rPr/w:moveFrom")
    return bool(is_gone) or value(paragraph, "w:pPr/w:framePr", "w:dropCap") in ("drop", "margin")


def _is_link(paragraph: Any) -> bool:
    """Whether all of it leads to a place in the file, as in a table of contents that has no style of its own."""
    links = [link for link in paragraph.iter(qn("w:hyperlink")) if link.get(qn("w:anchor"))]
    return bool(links) and clean_text("".join(map(text_of, links))) == clean_text(text_of(paragraph))


class _Body:
    """It reads the XML itself, since python-docx passes over inserted text, content controls and list numbers."""

    def __init__(self, document: Any) -> None:
        self._styles = {style.get(qn("w:styleId")): style for style in document.styles.element.iter(qn("w:style"))}
        self._numbering = Numbering(document)
        self._chapter_level = GUESSED + 1
        """That of the last chapter with a heading's style, since a writer may give one to only some chapters."""

    def pieces(self, parent: Any, in_cell: bool = False) -> Iterator[Piece]:
        start, last = "", Piece("paragraph", "")
        for element, following in pairwise([*_within(parent, "w:p", "w:tbl"), None]):
            assert element is not None
            if element.tag == qn("w:tbl"):
                yield from self._table(element)
                continue
            raw, start = start + text_of(element), ""
            if _runs_on(element) and (not raw or (following is not None and following.tag == qn("w:p"))):
                start = raw
            elif in_cell:
                yield Piece("table", self._marker(element) + clean_text(raw))
            else:
                for piece in self._paragraph(element, raw):
                    is_announced = piece.kind == "list" and (last.kind == "list" or last.text.endswith((":", "：")))
                    if is_announced or not _is_link(element):
                        yield (last := piece)
            for box in text_boxes(element):
                yield from self.pieces(box, in_cell)

    def _table(self, table: Any) -> Iterator[Piece]:
        for row in _within(table, "w:tr"):
            cells = [] if value(row, "w:trPr/w:del") else list(_within(row, "w:tc"))
            is_frame = len(cells) == 1 and len(cells[0].findall(qn("w:p"))) > 1
            if is_frame or any(cell.find(qn("w:tbl")) is not None for cell in cells):  # It only lays out the page.
                yield from (piece for cell in cells for piece in self.pieces(cell))
            else:
                texts = (" ".join(piece.text for piece in self.pieces(cell, in_cell=True)) for cell in cells)
                yield table_row(" ".join(text.split()) for text in texts)

    def _setting(self, paragraph: Any, path: str) -> str | None:
        """The paragraph's own value, or else that of its style or of a style that this is based on."""
        found, style = value(paragraph, path), self._styles.get(value(paragraph, "w:pPr/w:pStyle"))
        for _ in range(10):  # Styles can be based on each other in a circle.
            if found is not None or style is None:
                break
            found, style = value(style, path), self._styles.get(value(style, "w:basedOn"))
        return found

    def _paragraph(self, paragraph: Any, raw: str) -> Iterator[Piece]:
        marker, style = self._marker(paragraph), (self._setting(paragraph, "w:name") or "").lower()
        if not (text := clean_text(raw)) or _CONTENTS_STYLE.fullmatch(style) or is_contents_entry(text):
            return
        title = marker.lstrip().removeprefix(BULLET) + text
        named = re.fullmatch(r"heading (\d)", style)
        level = int(named[1]) - 1 if named else int(self._setting(paragraph, "w:pPr/w:outlineLvl") or _BODY_LEVEL)
        # Contracts give a heading's style to their clauses, for its numbering.
        is_clause = text.endswith(("。", "；", ";")) or (len(text) > 60 and text.endswith((".", ":", "：")))
        if style == "title" or (level < _BODY_LEVEL and len(text) <= 200 and not is_clause):
            self._chapter_level = level if level < _BODY_LEVEL and CHAPTER.match(title) else self._chapter_level
            yield Piece("heading", title, -1 if style == "title" else level)
        elif _CODE_STYLE.search(style):
            yield Piece("code", raw.rstrip())
        elif (guessed := self._level_by_look(paragraph, title, is_entry=bool(marker))) is not None:
            yield Piece("heading", title, guessed)
        else:
            is_entry = self._list_of(paragraph) or LIST_MARKER.match(text) or style.startswith("list")
            yield Piece("list" if is_entry else "paragraph", marker + text)

    def _list_of(self, paragraph: Any) -> str | None:
        id = self._setting(paragraph, "w:pPr/w:numPr/w:numId")
        return None if id == "0" else id

    def _marker(self, paragraph: Any) -> str:
        """Call it once for each paragraph, since it counts them."""
        if not (id := self._list_of(paragraph)):
            return ""
        return self._numbering.next_marker(id, int(self._setting(paragraph, "w:pPr/w:numPr/w:ilvl") or 0))

    def _level_by_look(self, paragraph: Any, text: str, is_entry: bool) -> int | None:
        """Many writers make a heading by typing a section's number, or by making it bold."""
        typed, is_alone = _TYPED_HEADING.match(text) if len(text) <= 40 else None, could_be_heading(text)
        if _STATED_FIGURE.search(text) or not (is_alone or (typed and could_be_heading(text.rstrip(":：")))):
            return None
        runs = [run for run in paragraph.iter(qn("w:r")) if text_of(run).strip()]
        is_bold = runs and all(is_on(value(run, "w:rPr/w:b") or self._setting(paragraph, "w:rPr/w:b")) for run in runs)
        if typed and (is_bold or (is_alone and not is_entry)):
            return self._chapter_level if typed[1] else GUESSED + 3 + (typed[3] or "").count(".")
        if is_bold and not is_entry:
            half_points = float(value(runs[0], "w:rPr/w:sz") or 0)
            return GUESSED + (2 if half_points >= 36 else 3 if half_points >= 28 else 10)
        return None
