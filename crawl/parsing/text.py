"""The text that a reader sees in an element or in a piece of HTML, line by line."""

import re
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from unicodedata import normalize

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser
from selectolax.lexbor import LexborNode as Node

from ...core.records import Span
from ...core.text import clean_text, indentation
from . import formulas
from .formulas import PLAIN_POWER, SUBSCRIPTS, SUPERSCRIPTS
from .nesting import MarkupTooDeep, is_too_deep

_MARKED, _LINKED, _PREFORMATTED, _CODE, _RAISED, _LOWERED = 1, 2, 4, 8, 16, 32
_STYLE_OF_TAG = {"pre": _PREFORMATTED, "code": _CODE, "sup": _RAISED, "sub": _LOWERED}
_KEEPS_LINES = re.compile(r"white-space\s*:\s*pre", re.IGNORECASE)
_CODE_BLOCK = _PREFORMATTED | _CODE
_CODE_CLASS = re.compile("code|lang|highlight|prettyprint|brush")  # Some sites put plain prose in <pre>.
_OTHER_POWER = re.compile(r"(?!(?i:st|nd|rd|th|tm|sm|er|re|ème|[eoa])$)[-−+]?\w[\w.,+−/*×-]{0,11}")
COMMON_TAGS = (
    "p|div|br|li|ul|ol|pre|h[1-6]|blockquote|table|a|b|i|u|em|strong|span|code|sup|sub|font|math|td|del|strike"
)
_MARKUP = re.compile(rf"</(?:{COMMON_TAGS})>|<(?:br ?/?>|p>|img\s)", re.IGNORECASE)

RawLine = tuple[Node, list[str], list[int]]
"""A line before cleaning: the block around it, its pieces of text, and the style of each piece."""

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
BLOCKS = {
    *HEADINGS,
    *("address", "article", "aside", "blockquote", "caption", "center", "dd", "details", "div", "dl", "dt"),
    *("fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "legend", "li", "main", "nav", "ol"),
    *("p", "pre", "section", "summary", "table", "tr", "ul"),
}
UNSEEN = {
    *("annotation", "audio", "canvas", "datalist", "dialog", "head", "iframe", "noembed", "noframes"),
    *("noscript", "object", "rp", "rt", "script", "select", "style", "svg", "template", "textarea", "title", "video"),
    *("del", "strike"),  # Without its line, what the author struck out would read as valid.
}
_HIDING_CLASSES = {"d-none", "hidden", "hide", "invisible", "screen-reader-text", "sr-only", "visually-hidden"}
_HIDING_CLASSES |= {"bbcode-s", "line-through"}  # Struck out, on Discourse and with Tailwind.
_SHOWN_WHEN_WIDE = re.compile(r"\b(?:sm|md|lg|xl)[:-](?:block|flex|grid|inline)")
_GONE = re.compile(r"(?<![\w-])(?:display:none|(?:left|top|text-indent):-\d{4})")
_FAINT = re.compile(r"(?<![\w-])(?:visibility:hidden|(?:opacity|font-size):0(?:px)?(?:[;!]|$))")
_NO_BOX = re.compile(r"(?<![\w-])(?:width|height):[01](?:px)?(?:[;!]|$)")
_STYLE_TOKEN = re.compile(r"([^{}]*+)([{}]|\Z)")
_CLASS_SELECTOR = re.compile(r"\s*+[a-z]*+\.([\w-]++)\s*+")
_CLASS_NAME = re.compile(r"\.([\w-]+)")
_SHOWING = re.compile(r"display\s*:\s*+(?!none)|max-height|transition")
_LONGEST_CACHED_SHEET = 1 << 19


@dataclass(slots=True)
class PageLine:
    text: str
    block: Node
    """The innermost block element around it."""
    marks: tuple[Span, ...] = ()
    """The parts of the text that are inside elements which match the `marked` selector."""
    linked: int = 0
    """How many of its characters stand in links."""

    @property
    def lead(self) -> int:
        """Where the marked run at the line's start ends; 0 if there is none."""
        end = 0
        for mark in self.marks:
            if self.text[end : mark.start].strip():
                break
            end = mark.end
        return end


def html_text(html: str, junk: str = "") -> str:
    """The clean, visible text of a piece of HTML, such as a post in a dump, without the elements that match `junk`.

    `MarkupTooDeep` if it is nested beyond the limits of a page.
    """
    tree = parse_html(f"<body>{html}".encode(errors="ignore"))
    hidden = hidden_classes(tree) if "<style" in html else set[str]()
    return as_text(read_raw_lines(tree.body, matches(tree.body, junk), (), lambda: hidden)) if tree.body else ""


def looks_like_html(text: str) -> bool:
    """Whether the text holds markup, and not only a sign such as `a < b` or `List<int>`."""
    return "<" in text and bool(_MARKUP.search(text))


def parse_html(source: bytes) -> LexborHTMLParser:
    """The tree of HTML in UTF-8. `MarkupTooDeep` if building it would take too long."""
    if is_too_deep(source):
        raise MarkupTooDeep
    return LexborHTMLParser(source, options=LexborDocumentOptions.WO_EVENTS)


def matches(root: Node, selector: str) -> Container[int]:
    """The `mem_id` of each matching element."""
    return {node.mem_id for node in root.css(selector)} if selector else ()


def read_raw_lines(
    root: Node, skipped: Container[int], marks: Container[int], hidden: Callable[[], set[str]]
) -> list[RawLine]:
    """The visible text in `root`, cut at each line break.

    This is the hottest loop of parsing, so it makes few calls. It does not recurse, since pages can be very deep.
    """
    raw_lines: list[RawLine] = []
    pieces: list[str] = []
    styles: list[int] = []
    later: list[tuple[Node, Node, int, str]] = []
    node, block, formula = root.first_child, root, None
    style = _STYLE_OF_TAG.get(root.tag or "", 0) & _PREFORMATTED | (root.mem_id in marks)
    while node is not None or later:
        if node is None:
            node, block, style, tag = later.pop()
        elif (tag := node.tag or "") == "-text" or (
            tag in formulas.TAGS and (formula := _formula(node, tag, skipped, pieces)) is not None
        ):
            text = (node.text_content if tag == "-text" else formula) or ""
            if style >= _RAISED:
                text = _raised_or_lowered(text, style, pieces[-1] if pieces else "")
            if style & _PREFORMATTED and "\n" in text:
                *whole, text = text.split("\n")
                for line in whole:
                    raw_lines += () if pieces else [(block, pieces, styles)]
                    pieces.append(line)
                    styles.append(style)
                    pieces, styles = [], []
            if pieces or (text and (not text.isspace() or style & _CODE_BLOCK == _CODE_BLOCK)):
                if not pieces:
                    raw_lines.append((block, pieces, styles))
                pieces.append(text)
                styles.append(style)
            node = node.next
            continue
        elif tag in UNSEEN or node.mem_id in skipped or (tag == "s" and "class" not in node.attrs):
            tag = ""  # With a class, <s> is as a rule an icon's box, which may be left open around the text after it.
        elif (child := node.first_child) is not None:
            if (attributes := node.attributes) and _is_hidden(node, attributes, hidden):
                node = node.next
                continue
            later.append((node, block, style, tag))
            if tag in BLOCKS:
                block = node
                if pieces:
                    pieces, styles = [], []
            elif tag == "a" and (href := attributes.get("href")) and not (href[0] == "#" and block.tag in HEADINGS):
                style |= _LINKED  # A heading's anchor to itself is no link.
            style |= _STYLE_OF_TAG.get(tag, 0) | (node.mem_id in marks)
            if "style" in attributes and _KEEPS_LINES.search(attributes["style"] or ""):
                style |= _PREFORMATTED
            elif tag == "pre" and _CODE_CLASS.search(attributes.get("class") or ""):
                style |= _CODE
            node = child
            continue
        elif pieces and tag in BLOCKS and _is_hidden(node, node.attributes, set):
            tag = ""
        if pieces:
            if tag in BLOCKS or tag == "br":
                pieces, styles = [], []
            elif tag in ("td", "th"):
                pieces.append(" ")
                styles.append(0)
        node = node.next
    return raw_lines


def _formula(node: Node, tag: str, skipped: Container[int], before: list[str]) -> str | None:
    text = formulas.formula_text(node, tag)
    if text is None or node.mem_id in skipped or _is_hidden(node, node.attributes, set):
        return None
    return f" {text}" if text[:1].isdigit() and before and before[-1][-1:].isdigit() else text  # One and a half.


def as_text(raw_lines: list[RawLine]) -> str:
    return "\n".join([text for _, pieces, styles in raw_lines if (text := _line_text(pieces, styles))])


def as_lines(raw_lines: list[RawLine]) -> list[PageLine]:
    lines = []
    for block, pieces, styles in raw_lines:
        if text := _line_text(pieces, styles):
            lines.append(line := PageLine(text, block))
            if any(styles):
                line.linked = sum([len(piece.strip()) for piece, s in zip(pieces, styles, strict=True) if s & _LINKED])
                if any(style & _MARKED for style in styles):
                    line.marks = tuple(_marks(text, pieces, styles))
    return lines


def _line_text(pieces: list[str], styles: list[int]) -> str:
    text = clean_line(raw := "".join(pieces))
    return indentation(raw) + text if text and styles[0] & _CODE_BLOCK == _CODE_BLOCK else text


def clean_line(raw: str) -> str:
    """`clean_text` on one line, with a short cut for the usual line: single spaces, and nothing invisible."""
    text = raw.strip()
    if "  " not in text and text.isprintable():
        return normalize("NFC", text)
    return clean_text(" ".join(text.split()))


def _raised_or_lowered(text: str, style: int, before: str) -> str:
    """A power or an index, written so that 10³ does not become 103."""
    if style & _RAISED and PLAIN_POWER.fullmatch(text):
        text = text.translate(SUPERSCRIPTS)
    elif style & _RAISED and (before[-1:].isalnum() or before.endswith(")")) and _OTHER_POWER.fullmatch(text):
        text = f"^{text}" if len(text) == 1 or text.isdecimal() else f"^({text})"
    elif style & _LOWERED and text.isdecimal() and (before[-1:].isdigit() or before.endswith(("/", "⁄"))):
        text = text.translate(SUBSCRIPTS)
    return text


def _marks(text: str, pieces: list[str], styles: list[int]) -> Iterator[Span]:
    """Each marked run, found again in the clean line. Only a space can lie between one run and the next."""
    position = len(indentation(text))
    for marked, group in groupby(zip(pieces, styles, strict=True), lambda piece: piece[1] & _MARKED):
        run = clean_line("".join([piece for piece, _ in group]))
        start = text.find(run, position, position + len(run) + 1)
        if start < 0:  # An accent outside the element has joined its last letter.
            return
        position = start + len(run)
        if marked and run:
            yield Span(start, position, run)


def _is_hidden(node: Node, attributes: Mapping[str, str | None], hidden: Callable[[], set[str]]) -> bool:
    if "hidden" in attributes:  # React streams a page's content into hidden elements with such ids.
        return attributes["hidden"] != "until-found" and not (attributes.get("id") or "").startswith("S:")
    style = attributes.get("style")
    if style and (_hides(style := _without_spaces(style)) or _is_faint(node, style) or "line-through" in style):
        return True
    if not (names := attributes.get("class")):
        return False
    classes = names.split()
    if _HIDING_CLASSES.isdisjoint(classes) and hidden().isdisjoint(classes):
        return False
    return not _SHOWN_WHEN_WIDE.search(names)


def hidden_classes(tree: LexborHTMLParser) -> set[str]:
    """The CSS classes that a plain rule in the page's own style sheets hides, and that no rule shows again."""
    hidden, shown = set(), set()
    for sheet in (node.text() for node in tree.tags("style") if not node.css_matches("[media*=print], noscript *")):
        hides, shows = (_cached_rules if len(sheet) <= _LONGEST_CACHED_SHEET else _rules)(sheet)
        hidden |= hides
        shown |= shows
    return hidden - shown


def _rules(sheet: str) -> tuple[set[str], set[str]]:
    """The classes that the sheet hides, and those that it shows."""
    hidden, shown = set(), set()
    selectors: list[str] = []
    for text, brace in _STYLE_TOKEN.findall(sheet):
        if brace == "{":
            selectors.append(text)
        elif selectors:
            selector = selectors.pop().rpartition("*/")[2]
            if _SHOWING.search(text):
                shown.update(_CLASS_NAME.findall(selector))
            elif not selectors and _hides(_without_spaces(text)):
                hidden.update(match[1] for part in selector.split(",") if (match := _CLASS_SELECTOR.fullmatch(part)))
    return hidden, shown


_cached_rules = lru_cache(32)(_rules)  # The pages of one site repeat their sheets.


def _without_spaces(declarations: str) -> str:
    return "".join(declarations.lower().split())


def _hides(style: str) -> bool:
    """Whether this CSS takes an element out of the page."""
    if (":none" in style or ":-" in style) and _GONE.search(style):
        return True
    return "overflow:hidden" in style and bool(_NO_BOX.search(style))


def _is_faint(node: Node, style: str) -> bool:
    """Whether the element is transparent or tiny. A wrapper or a moving element is not: it is about to fade in."""
    if not ((":0" in style or ":hidden" in style) and _FAINT.search(style)):
        return False
    if "transform" in style or "data-w-id" in node.attrs:
        return False
    children = (child for child in node.iter() if child.is_element_node)
    return not any(child.tag in BLOCKS or "font-size" in (child.attrs.get("style") or "") for child in children)
