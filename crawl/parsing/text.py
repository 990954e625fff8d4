"""The text that a reader sees in an element, line by line."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from selectolax.lexbor import LexborNode as Node

from ...core.records import Span
from ...core.text import clean_text

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = {
    *HEADINGS,
    *("address", "article", "aside", "blockquote", "caption", "center", "dd", "details", "div", "dl", "dt"),
    *("fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "legend", "li", "main", "nav", "ol"),
    *("p", "pre", "section", "summary", "table", "tr", "ul"),
}
_UNSEEN = {
    *("annotation", "audio", "canvas", "datalist", "dialog", "head", "iframe", "noembed", "noframes"),
    *("noscript", "object", "rp", "rt", "script", "select", "style", "svg", "template", "textarea", "title", "video"),
}
_HIDING_CLASSES = {"d-none", "hidden", "hide", "invisible", "screen-reader-text", "sr-only", "visually-hidden"}
_SHOWN_WHEN_WIDE = re.compile(r"\b(?:sm|md|lg|xl)[:-](?:block|flex|grid|inline)")
_GONE = re.compile(r"(?<![\w-])(?:display:none|(?:left|top|text-indent):-\d{4})")
_FAINT = re.compile(r"(?<![\w-])(?:visibility:hidden|(?:opacity|font-size):0(?:px)?(?:[;!]|$))")
_NO_BOX = re.compile(r"(?<![\w-])(?:width|height):[01](?:px)?(?:[;!]|$)")
_LINE_END = re.compile("([\n\r\v\f\x85\u2028\u2029])")


@dataclass(frozen=True, slots=True)
class Line:
    """One line of clean text."""

    text: str
    block: Node
    """The innermost block element around it."""
    marks: tuple[Span, ...] = ()
    """Its pieces that stand in marked elements."""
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


class _Context(NamedTuple):
    block: Node
    preformatted: bool
    marked: bool
    linked: bool


Piece = tuple[str, _Context]


def hides(declarations: str) -> bool:
    """Whether this CSS takes an element out of the page."""
    style = "".join(declarations.lower().split())
    return bool(_GONE.search(style) or ("overflow:hidden" in style and _NO_BOX.search(style)))


def pieces(root: Node, junk: str, marked: str, hidden_classes: Callable[[], set[str]]) -> Iterator[Piece]:
    """The raw text in `root`, with a line end at each break. It does not recurse, as pages can be deep."""
    skipped, marks = ({node.mem_id for node in root.css(query)} if query else set() for query in (junk, marked))
    node, context = root.first_child, _Context(root, root.tag == "pre", root.mem_id in marks, False)
    later: list[tuple[Node | None, _Context, str]] = []
    while node is not None or later:
        if node is None:
            node, context, separator = later.pop()
            yield separator, context
            continue
        tag = node.tag
        if tag == "-text":
            text = node.text_content or ""
            yield text if context.preformatted else _LINE_END.sub(" ", text), context
        elif tag == "br":
            yield "\n", context
        elif node.is_element_node and node.mem_id not in skipped and not _is_hidden(node, hidden_classes):
            separator = "\n" if tag in _BLOCKS else " " if tag in ("td", "th") else ""
            yield separator, context
            later.append((node.next, context, separator))
            context = _Context(
                node if tag in _BLOCKS else context.block,
                context.preformatted or tag == "pre" or "white-space:pre" in _style(node),
                context.marked or node.mem_id in marks,
                context.linked or (tag == "a" and _leads_away(node, context.block)),
            )
            node = node.first_child
            continue
        node = node.next


def _leads_away(anchor: Node, block: Node) -> bool:
    """Whether it is a link, and not a heading's anchor to itself."""
    href = anchor.attrs.get("href") or ""
    return bool(href) and not (href.startswith("#") and block.tag in HEADINGS)


def _style(node: Node) -> str:
    return (node.attrs.get("style") or "").replace(" ", "").lower()


def _is_hidden(node: Node, hidden_classes: Callable[[], set[str]]) -> bool:
    attributes = node.attributes
    if node.tag in _UNSEEN:
        return True
    if "hidden" in attributes:  # React streams a page's content into hidden elements with such ids.
        return attributes["hidden"] != "until-found" and not (node.id or "").startswith("S:")
    if (style := attributes.get("style")) and (hides(style) or _is_faint(node)):
        return True
    if not (names := attributes.get("class")) or node.first_child is None:
        return False
    classes = set(names.split())
    return bool(classes & _HIDING_CLASSES or classes & hidden_classes()) and not _SHOWN_WHEN_WIDE.search(names)


def _is_faint(node: Node) -> bool:
    """Transparent or tiny. On a wrapper or a moving element, that is only the start of a fade-in."""
    style = _style(node)
    if not _FAINT.search(style) or "transform" in style or "data-w-id" in node.attrs:
        return False
    return not any(
        child.tag in _BLOCKS or "font-size" in _style(child) for child in node.iter() if child.is_element_node
    )


def into_lines(found: Iterable[Piece]) -> list[Line]:
    """The pieces as clean lines, without the empty ones."""
    lines = []
    parts = ((part, context) for raw, context in found for part in _LINE_END.split(raw) if part)
    for is_break, group in groupby(parts, lambda piece: bool(_LINE_END.match(piece[0]))):
        row = list(group)
        if not is_break and (text := clean_text("".join(raw for raw, _ in row))):
            linked = sum(len(raw.strip()) for raw, context in row if context.linked)
            lines.append(Line(text, row[0][1].block, tuple(_marks(text, row)), linked))
    return lines


def _marks(text: str, row: list[Piece]) -> Iterator[Span]:
    """Each marked run, found again in the clean line. Only a space can lie between one run and the next."""
    position = 0
    for marked, group in groupby(row, lambda piece: piece[1].marked) if any(piece[1].marked for piece in row) else ():
        run = clean_text("".join(raw for raw, _ in group))
        start = text.find(run, position, position + len(run) + 1)
        if start < 0:  # An accent outside the element has joined its last letter.
            return
        position = start + len(run)
        if marked and run:
            yield Span(start, position, run)
