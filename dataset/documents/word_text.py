"""The characters that a part of a Word file shows, with all tracked changes accepted."""

from collections.abc import Iterator
from typing import Any

from docx.oxml.ns import qn

from .blocks import raised

_CHARACTERS = {qn("w:tab"): " ", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
_TEXTS = {qn("w:t"), qn("m:t")}
_SYMBOL, _RUN, _TEXT_BOX = qn("w:sym"), qn("w:r"), qn("w:txbxContent")
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_NOT_TEXT = {qn("w:del"), qn("w:moveFrom"), qn("w:pPr"), qn("w:rPr"), qn("w:rt"), _FALLBACK}
_OPERATORS = {qn("m:num"): "", qn("m:den"): "/", qn("m:sup"): "^", qn("m:sub"): "_", qn("m:rad"): "√"}
"""The parts of an equation, each with what stands before it when the equation is written on one line."""
_SYMBOL_FONT = {
    **dict(enumerate(" !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_", 0xF020)),
    **dict(enumerate("‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼", 0xF060)),
    **dict(enumerate("€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…", 0xF0A0)),
    **dict(enumerate("ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑", 0xF0C0)),
}
"""Word stores the characters of the font Symbol by their place in it, from U+F000 on."""


def value(element: Any, path: str, attribute: str = "w:val") -> str | None:
    """A switch that stands there with no value is "true"."""
    found = None if element is None else element.find("/".join(map(qn, path.split("/"))))
    return None if found is None else found.get(qn(attribute), "true" if attribute == "w:val" else None)


def is_on(switch: str | None) -> bool:
    return switch in ("true", "1", "on")


def text_of(element: Any) -> str:
    """Without that of the text boxes which are anchored in it."""
    return "".join(map(_shown, element))


def text_boxes(element: Any) -> Iterator[Any]:
    for child in element:
        if child.tag == _TEXT_BOX:
            yield child
        elif child.tag not in _NOT_TEXT:
            yield from text_boxes(child)


def _shown(element: Any) -> str:
    tag = element.tag
    if tag in _TEXTS:
        return element.text or ""
    if tag in _CHARACTERS:
        return _CHARACTERS[tag]
    if tag == _SYMBOL:  # The other such fonts hold pictures.
        is_known = element.get(qn("w:font")) == "Symbol"
        return _SYMBOL_FONT.get(0xF000 | int(element.get(qn("w:char"), "0"), 16), "") if is_known else ""
    if tag in _NOT_TEXT or tag == _TEXT_BOX or not (text := text_of(element)):
        return ""
    if tag == _RUN:
        text = text if "dings" in (value(element, "w:rPr/w:rFonts", "w:ascii") or "") else text.translate(_SYMBOL_FONT)
        text = raised(text) if value(element, "w:rPr/w:vertAlign") == "superscript" else text
        return "" if is_on(value(element, "w:rPr/w:vanish")) else text
    if tag in _OPERATORS:
        return _OPERATORS[tag] + (text if text.isalnum() else f"({text})")
    return f"({text})" if tag == qn("m:d") else text
