"""Word files, as they read with all tracked changes accepted. Headers, footers and comments are not in their body."""

import io
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import docx
from docx.oxml.ns import qn

from ...core.errors import BadRecord
from ...core.text import clean_text
from .blocks import GUESSED, ParsedDocument, Piece, superscript, table_row
from .patterns import CHAPTER, CHINESE_SECTION, LIST_MARKER, could_be_heading, is_contents_entry

MAX_UNPACKED_BYTES = 500_000_000
MAX_XML_BYTES = 100_000_000
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_BODY_LEVEL = 9
"""Word's outline level for text that is no heading. Headings have 0 to 8."""
_CONTENTS_STYLE = re.compile(r"toc( \d| heading)?|contents( \d| heading)|table of figures|index \d")
_CODE_STYLE = re.compile(r"\bcode\b|preformatted|verbatim|代码")
_TYPED_HEADING = re.compile(rf"(第\s*\w{{1,4}}\s*章)|\W?({CHINESE_SECTION.pattern})|\d\d?((?:\.\d\d?)+)\.?\s")
_STATED_FIGURE = re.compile(r"[:：].*\d")
"""Matches a line such as "Deadline: 10 August", which is bold for emphasis and is no heading."""

_BULLET = "- "
_DEEPEST = 8
_CHINESE_DIGITS = "〇一二三四五六七八九"
_ROMAN_DIGITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")

_CHARACTERS = {qn("w:tab"): " ", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
_TEXTS = {qn("w:t"), qn("m:t")}
_SYMBOL, _RUN, _TEXT_BOX = qn("w:sym"), qn("w:r"), qn("w:txbxContent")
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_HIDDEN_OR_STRUCK_OUT = ("vanish", "strike", "dstrike")
_NOT_TEXT = {qn("w:del"), qn("w:moveFrom"), qn("w:pPr"), qn("w:rPr"), qn("w:rt"), _FALLBACK}
_OPERATORS = {qn("m:num"): "", qn("m:den"): "/", qn("m:sup"): "^", qn("m:sub"): "_", qn("m:rad"): "√"}
"""The parts of an equation, each with the sign that precedes it when the equation is written on one line."""
_SYMBOL_FONT = {
    **dict(enumerate(" !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_", 0xF020)),
    **dict(enumerate("‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼", 0xF060)),
    **dict(enumerate("€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…", 0xF0A0)),
    **dict(enumerate("ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑", 0xF0C0)),
}
"""The characters of the font Symbol, which Word stores as U+F000 plus their index in the font."""


def read_word(data: bytes) -> ParsedDocument:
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
        return ParsedDocument.of(_Body(document).pieces(document.element.body))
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


def _joins_next(paragraph: Any) -> bool:
    """Whether the paragraph runs on into the next: its paragraph mark is deleted or moved, or it is a drop cap."""
    is_gone = _value(paragraph, "w:pPr/w:rPr/w:del") or _value(paragraph, "w:pPr/w:rPr/w:moveFrom")
    return bool(is_gone) or _value(paragraph, "w:pPr/w:framePr", "w:dropCap") in ("drop", "margin")


def _is_link(paragraph: Any) -> bool:
    """Whether the whole paragraph is a link within the file, as in a table of contents that has no style."""
    links = [link for link in paragraph.iter(qn("w:hyperlink")) if link.get(qn("w:anchor"))]
    return bool(links) and clean_text("".join(map(_text_of, links))) == clean_text(_text_of(paragraph))


class _Body:
    """Reads a document's XML directly, since python-docx skips inserted text, content controls and list numbers."""

    def __init__(self, document: Any) -> None:
        self._styles = {style.get(qn("w:styleId")): style for style in document.styles.element.iter(qn("w:style"))}
        self._numbering = _Numbering(document)
        self._chapter_level = GUESSED + 1
        """The level of the last chapter with a heading style. A writer may give that style to only some chapters."""

    def pieces(self, parent: Any, in_cell: bool = False) -> Iterator[Piece]:
        start, last = "", Piece("paragraph", "")
        for element, following in pairwise([*_within(parent, "w:p", "w:tbl"), None]):
            assert element is not None
            if element.tag == qn("w:tbl"):
                yield from self._table(element)
                continue
            raw, start = start + _text_of(element), ""
            if _joins_next(element) and (not raw or (following is not None and following.tag == qn("w:p"))):
                start = raw
            elif in_cell:
                yield Piece("table", self._marker(element) + clean_text(raw))
            else:
                for piece in self._paragraph(element, raw):
                    is_announced = piece.kind == "list" and (last.kind == "list" or last.text.endswith((":", "：")))
                    if is_announced or not _is_link(element):
                        yield (last := piece)
            for box in _text_boxes(element):
                yield from self.pieces(box, in_cell)

    def _table(self, table: Any) -> Iterator[Piece]:
        for row in _within(table, "w:tr"):
            cells = [] if _value(row, "w:trPr/w:del") else list(_within(row, "w:tc"))
            is_frame = len(cells) == 1 and len(cells[0].findall(qn("w:p"))) > 1
            if is_frame or any(cell.find(qn("w:tbl")) is not None for cell in cells):  # It only lays out the page.
                yield from (piece for cell in cells for piece in self.pieces(cell))
            else:
                texts = (" ".join(piece.text for piece in self.pieces(cell, in_cell=True)) for cell in cells)
                yield table_row(" ".join(text.split()) for text in texts)

    def _setting(self, paragraph: Any, path: str) -> str | None:
        """The paragraph's own value, or else that of its style or of a style that this is based on."""
        found, style = _value(paragraph, path), self._styles.get(_value(paragraph, "w:pPr/w:pStyle"))
        for _ in range(10):  # Styles can be based on each other in a circle.
            if found is not None or style is None:
                break
            found, style = _value(style, path), self._styles.get(_value(style, "w:basedOn"))
        return found

    def _paragraph(self, paragraph: Any, raw: str) -> Iterator[Piece]:
        marker, style = self._marker(paragraph), (self._setting(paragraph, "w:name") or "").lower()
        if not (text := clean_text(raw)) or _CONTENTS_STYLE.fullmatch(style) or is_contents_entry(text):
            return
        title = marker.lstrip().removeprefix(_BULLET) + text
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
        """The paragraph's bullet or number. Call it once for each paragraph, since it advances the list's count."""
        if not (id := self._list_of(paragraph)):
            return ""
        return self._numbering.next_marker(id, int(self._setting(paragraph, "w:pPr/w:numPr/w:ilvl") or 0))

    def _level_by_look(self, paragraph: Any, text: str, is_entry: bool) -> int | None:
        """The level of a heading that has no heading style, but is bold or has a typed section number. Else None."""
        typed, is_alone = _TYPED_HEADING.match(text) if len(text) <= 40 else None, could_be_heading(text)
        if _STATED_FIGURE.search(text) or not (is_alone or (typed and could_be_heading(text.rstrip(":：")))):
            return None
        runs = [run for run in paragraph.iter(qn("w:r")) if _text_of(run).strip()]
        is_bold = runs and all(
            _is_on(_value(run, "w:rPr/w:b") or self._setting(paragraph, "w:rPr/w:b")) for run in runs
        )
        if typed and (is_bold or (is_alone and not is_entry)):
            return self._chapter_level if typed[1] else GUESSED + 3 + (typed[3] or "").count(".")
        if is_bold and not is_entry:
            half_points = float(_value(runs[0], "w:rPr/w:sz") or 0)
            return GUESSED + (2 if half_points >= 36 else 3 if half_points >= 28 else 10)
        return None


class _Numbering:
    """The bullets and numbers that Word shows before paragraphs. A file stores only the rules for counting them."""

    def __init__(self, document: Any) -> None:
        self._levels: dict[tuple[str, int], Any] = {}
        self._restarts: dict[tuple[str, int], int] = {}
        self._counts = defaultdict[str, dict[int, int]](dict)
        """For each list, the latest number at each depth. Lists with the same definition share their counters."""
        for relation in document.part.rels.values():
            if relation.reltype.endswith("/numbering"):
                self._read(relation.target_part.element)

    def _read(self, rules: Any) -> None:
        definitions = {each.get(qn("w:abstractNumId")): each for each in rules.iter(qn("w:abstractNum"))}
        counts = defaultdict[Any, dict[int, int]](dict)
        for entry in rules.iter(qn("w:num")):
            id, definition = entry.get(qn("w:numId")), definitions.get(_value(entry, "w:abstractNumId"), entry)
            self._counts[id] = counts[definition]
            for level in (*definition.iter(qn("w:lvl")), *entry.iter(qn("w:lvl"))):
                self._levels[id, int(level.get(qn("w:ilvl")))] = level
            for override in entry.iter(qn("w:lvlOverride")):
                if start := _value(override, "w:startOverride"):
                    self._restarts[id, int(override.get(qn("w:ilvl")))] = int(start)

    def next_marker(self, id: str, depth: int) -> str:
        """The next marker, such as "- ", "2.1 " or "第三条 ", indented by its depth. Empty if the list shows none."""
        depth = min(depth, _DEEPEST)
        level, counts = self._levels.get((id, depth)), self._counts[id]
        following = counts[depth] + 1 if depth in counts else self._start(id, depth)
        counts[depth] = self._restarts.pop((id, depth), following)
        for deeper in range(depth + 1, _DEEPEST + 1):
            counts.pop(deeper, None)

        def number(placeholder: re.Match[str]) -> str:
            at = int(placeholder[1]) - 1
            form = None if _value(level, "w:isLgl") else _value(self._levels.get((id, at)), "w:numFmt")
            return _formatted_number(counts.setdefault(at, self._start(id, at)), form or "decimal")

        pattern = "•" if level is None else (_value(level, "w:lvlText") or "").strip()
        if not pattern:
            return ""
        is_bullet = level is None or _value(level, "w:numFmt") == "bullet"
        return "  " * depth + (_BULLET if is_bullet else re.sub(r"%(\d)", number, pattern) + " ")

    def _start(self, id: str, depth: int) -> int:
        return int(_value(self._levels.get((id, depth)), "w:start") or 1)


def _formatted_number(number: int, form: str) -> str:
    """A list number in Word's format `form`. A rare format, or a number too large for it, gives digits."""
    tens, ones = divmod(number, 10)
    if form == "none":
        return ""
    if form.endswith("Letter") and 0 < number <= 26:
        letter = chr(ord("a") + number - 1)
        return letter.upper() if form.startswith("upper") else letter
    if form.endswith("Roman") and 0 < number < 40:
        numeral = "x" * tens + _ROMAN_DIGITS[ones]
        return numeral.upper() if form.startswith("upper") else numeral
    if re.match("(chinese|japanese|taiwanese)Counting", form) and 0 < number < 100:
        return (
            f"{_CHINESE_DIGITS[tens]}十{_CHINESE_DIGITS[ones]}".removeprefix("〇十").replace("一十", "十").rstrip("〇")
        )
    if form.startswith("decimalEnclosedCircle") and 0 < number <= 20:
        return chr(ord("①") + number - 1)
    return f"{number:02}" if form == "decimalZero" else str(number)


def _value(element: Any, path: str, attribute: str = "w:val") -> str | None:
    """An attribute of the element at this path. An on/off element without a value gives "true"."""
    found = None if element is None else element.find("/".join(map(qn, path.split("/"))))
    return None if found is None else found.get(qn(attribute), "true" if attribute == "w:val" else None)


def _is_on(switch: str | None) -> bool:
    return switch in ("true", "1", "on")


def _text_of(element: Any) -> str:
    """The element's visible text, without the text boxes that are anchored in it."""
    return "".join(map(_shown, element))


def _text_boxes(element: Any) -> Iterator[Any]:
    for child in element:
        if child.tag == _TEXT_BOX:
            yield child
        elif child.tag not in _NOT_TEXT:
            yield from _text_boxes(child)


def _shown(element: Any) -> str:
    tag = element.tag
    if tag in _TEXTS:
        return element.text or ""
    if tag in _CHARACTERS:
        return _CHARACTERS[tag]
    if tag == _SYMBOL:  # The other such fonts hold pictures.
        is_known = element.get(qn("w:font")) == "Symbol"
        return _SYMBOL_FONT.get(0xF000 | int(element.get(qn("w:char"), "0"), 16), "") if is_known else ""
    if tag in _NOT_TEXT or tag == _TEXT_BOX or not (text := _text_of(element)):
        return ""
    if tag == _RUN:
        text = text if "dings" in (_value(element, "w:rPr/w:rFonts", "w:ascii") or "") else text.translate(_SYMBOL_FONT)
        text = superscript(text) if _value(element, "w:rPr/w:vertAlign") == "superscript" else text
        return "" if any(_is_on(_value(element, f"w:rPr/w:{look}")) for look in _HIDDEN_OR_STRUCK_OUT) else text
    if tag in _OPERATORS:
        return _OPERATORS[tag] + (text if text.isalnum() else f"({text})")
    return f"({text})" if tag == qn("m:d") else text
