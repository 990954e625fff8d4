"""Which elements a reader cannot see, judged by their attributes and the page's own style sheets."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache

from selectolax.lexbor import LexborNode as Node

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
}
_HIDING_CLASSES = {"d-none", "hidden", "hide", "invisible", "screen-reader-text", "sr-only", "visually-hidden"}
_SHOWN_WHEN_WIDE = re.compile(r"\b(?:sm|md|lg|xl)[:-](?:block|flex|grid|inline)")
_GONE = re.compile(r"(?<![\w-])(?:display:none|(?:left|top|text-indent):-\d{4})")
_FAINT = re.compile(r"(?<![\w-])(?:visibility:hidden|(?:opacity|font-size):0(?:px)?(?:[;!]|$))")
_NO_BOX = re.compile(r"(?<![\w-])(?:width|height):[01](?:px)?(?:[;!]|$)")
_STYLE_TOKEN = re.compile(r"([^{}]*+)([{}]|\Z)")
_CLASS_SELECTOR = re.compile(r"\s*+[a-z]*+\.([\w-]++)\s*+")
_CLASS_NAME = re.compile(r"\.([\w-]+)")
_SHOWING = re.compile(r"display\s*:\s*+(?!none)|max-height|transition")
_LONGEST_KEPT_SHEET = 1 << 19


def is_hidden(node: Node, attributes: Mapping[str, str | None], hidden_classes: Callable[[], set[str]]) -> bool:
    if "hidden" in attributes:  # React streams a page's content into hidden elements with such ids.
        return attributes["hidden"] != "until-found" and not (attributes.get("id") or "").startswith("S:")
    if (style := attributes.get("style")) and (_hides(style := _squeezed(style)) or _is_faint(node, style)):
        return True
    if not (names := attributes.get("class")):
        return False
    classes = names.split()
    if _HIDING_CLASSES.isdisjoint(classes) and hidden_classes().isdisjoint(classes):
        return False
    return not _SHOWN_WHEN_WIDE.search(names)


def always_hidden(sheets: Iterable[str]) -> set[str]:
    """The classes that a plain rule hides and that no rule shows again."""
    hidden, shown = set(), set()
    for sheet in sheets:
        hides, shows = (_kept_rules if len(sheet) <= _LONGEST_KEPT_SHEET else _rules)(sheet)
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
            elif not selectors and _hides(_squeezed(text)):
                hidden.update(match[1] for part in selector.split(",") if (match := _CLASS_SELECTOR.fullmatch(part)))
    return hidden, shown


_kept_rules = lru_cache(32)(_rules)  # The pages of one site repeat their sheets.


def _squeezed(declarations: str) -> str:
    return "".join(declarations.lower().split())


def _hides(style: str) -> bool:
    """Whether this CSS takes an element out of the page."""
    if (":none" in style or ":-" in style) and _GONE.search(style):
        return True
    return "overflow:hidden" in style and bool(_NO_BOX.search(style))


def _is_faint(node: Node, style: str) -> bool:
    """Transparent or tiny. On a wrapper or a moving element, that is only the start of a fade-in."""
    if not ((":0" in style or ":hidden" in style) and _FAINT.search(style)):
        return False
    if "transform" in style or "data-w-id" in node.attrs:
        return False
    children = (child for child in node.iter() if child.is_element_node)
    return not any(child.tag in BLOCKS or "font-size" in (child.attrs.get("style") or "") for child in children)
