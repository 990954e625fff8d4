"""A page's schema.org data, from JSON-LD and microdata, in one shape."""

import json
import re
from collections import defaultdict
from functools import lru_cache
from html import unescape
from itertools import islice
from typing import Any

from ...core.text import clean_text
from .document import Document, Node, ancestors
from .text import COMMON_TAGS, html_text, looks_like_html

Thing = dict[str, list[Any]]
"""Properties by lower-case name. A value is a `Thing`, a string, or the element that shows it."""

_DEEPEST_PROPERTY = 50
_ESCAPED_MARKUP = re.compile(rf"&lt;(?:/(?:{COMMON_TAGS})|br ?/?)&gt;", re.IGNORECASE)
_BREAKING_TAG = re.compile(r"<(?:p|div|br|li|pre|h\d)\b", re.IGNORECASE)
# The comments and CDATA marks that templates put around JSON.
_BEFORE_VALUE = re.compile(
    r"(?:[\s;,\ufeff]|/\*.*?\*/|//(?:\s*<!--|\s*<!\[CDATA\[|[^\n]*)|<!--|<!\[CDATA\[)*+(?=[{\[])", re.DOTALL
)


@lru_cache(1)  # Several parsers ask in turn.
def things(document: Document) -> list[Thing]:
    """Every object on the page, nested ones too; microdata first, as readers see that."""
    found = _microdata(document)
    for script in document.all("script[type*='ld+json' i]"):
        found += _json_ld(script.text())
    return found


def is_a(thing: Thing, kind: str) -> bool:
    return any(isinstance(name, str) and re.split("[/:]", name)[-1].lower() == kind for name in thing.get("@type", ()))


def text_of(document: Document, thing: Thing, *names: str, junk: str = "") -> str:
    """The first of these properties that has text."""
    texts = (as_text(document, value, junk) for name in names for value in thing.get(name, ()))
    return next(filter(None, texts), "")


def as_text(document: Document, value: Any, junk: str = "") -> str:
    """Clean text from an element, or from a string of plain text, HTML or escaped HTML."""
    if isinstance(value, Node):
        return document.text(value, junk)
    if not isinstance(value, str):
        return ""
    document.count_reading(len(value))
    if not looks_like_html(value):
        escaped, value = _ESCAPED_MARKUP.search(value), unescape(value)
        if not escaped:
            return clean_text(value)
    return html_text(value if _BREAKING_TAG.search(value) else value.replace("\n", "<br>"), junk)


def _microdata(document: Document) -> list[Thing]:
    scopes = document.all("[itemscope], [itemtype]")
    found: dict[int, Thing] = {
        scope.mem_id: defaultdict(list, {"@type": (scope.attrs.get("itemtype") or "").split()}) for scope in scopes
    }
    for node in document.all("[itemprop]") if found else ():
        around = islice(ancestors(node.parent), _DEEPEST_PROPERTY)
        owner = next((found[above.mem_id] for above in around if above.mem_id in found), None)
        if owner is not None:
            for name in (node.attrs.get("itemprop") or "").lower().split():
                owner[name].append(found.get(node.mem_id) or node.attrs.get("content") or node)
    return list(found.values())


def _json_ld(source: str) -> list[Thing]:
    """The objects in one script, with references by `@id` followed. A damaged value gives none."""
    found: list[Thing] = []

    def as_thing(pairs: list[tuple[str, Any]]) -> Thing:
        found.append({name.lower(): value if isinstance(value, list) else [value] for name, value in pairs})
        return found[-1]

    decoder = json.JSONDecoder(object_pairs_hook=as_thing, parse_int=str, parse_float=str, strict=False)
    end = whole = 0
    try:
        while start := _BEFORE_VALUE.match(source, end):  # Some scripts hold several.
            end = decoder.raw_decode(source, start.end())[1]
            whole = len(found)
    except (ValueError, RecursionError):
        del found[whole:]
    named = {str(thing["@id"]): thing for thing in found if "@id" in thing and len(thing) > 1}
    for thing in found:
        if thing.keys() == {"@id"}:  # The copy gets no type, so that it is not counted twice.
            thing.update(named.get(str(thing["@id"]), {}) | {"@type": []})
    return found
