"""The text that a reader sees in an element, line by line."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from selectolax.lexbor import LexborNode as Node

from ..core.records import Span
from ..core.text import clean_text

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = {
    *HEADINGS,
    *("address", "article", "aside", "blockquote", "caption", "center", "dd", "details", "div", "dl", "dt"),
    *("fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "legend", "li", "main", "nav", "ol"),
    *("p", "pre", "section", "summary", "table", "tr", "ul"),
}
_UNSEEN = {
    *("annotation", "audio", "button", "canvas", "datalist", "dialog", "head", "iframe", "noembed", "noframes"),
    *("noscript", "object", "rp", "rt", "script", "select", "style", "svg", "template", "textarea", "title", "video"),
}
_HIDING_CLASSES = {"d-none", "hidden", "hide", "invisible", "screen-reader-text", "sr-only", "visually-hidden"}
_SHOWN_WHEN_WIDE = re.compile(r"\b(?:sm|md|lg|xl)[:-](?:block|flex|grid|inline)")
_HIDING_STYLE = re.compile(
    r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden|(?:left|top|text-indent)\s*:\s*-\d{4}"
    r"|(?:opacity|font-size)\s*:\s*0(?:px)?\s*(?:[;!]|$))",
    re.IGNORECASE,
)
_NO_BOX = re.compile(r"(?=.*overflow\s*:\s*hidden)(?=.*(?<![\w-])(?:width|height)\s*:\s*[01](?:px)?\s*(?:;|$))")
_LINE_END = re.compile("[\n\r\v\f\x85\u2028\u2029]")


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


def hides(style: str) -> bool:
    """Whether these CSS declarations put an element out of sight."""
    return bool(_HIDING_STYLE.search(style) or _NO_BOX.match(style))


def pieces(root: Node, junk: str, marked: str, hidden_classes: Callable[[], set[str]]) -> Iterator[Piece]:
    """The raw text in `root`, with a piece "\\n" at each break. It does not recurse, as pages can be deep."""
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
            first, *others = _LINE_END.split(node.text_content or "")
            yield first, context
            for text in others:
                yield "\n" if context.preformatted else " ", context
                yield text, context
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
    return (node.attrs.get("style") or "").replace(" ", "")


def _is_hidden(node: Node, hidden_classes: Callable[[], set[str]]) -> bool:
    attributes = node.attributes
    if node.tag in _UNSEEN or "hidden" in attributes:
        return True
    # On a block, a font size of 0 only removes the gaps between children that set their own.
    if (style := attributes.get("style")) and hides(style.replace("font-size", "") if node.tag in _BLOCKS else style):
        return True
    if not (names := attributes.get("class")) or node.first_child is None:
        return False
    classes = set(names.split())
    return bool(classes & _HIDING_CLASSES or classes & hidden_classes()) and not _SHOWN_WHEN_WIDE.search(names)


def into_lines(found: Iterable[Piece]) -> list[Line]:
    """The pieces as clean lines, without the empty ones."""
    lines = []
    for is_break, group in groupby((piece for piece in found if piece[0]), lambda piece: piece[0] == "\n"):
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
