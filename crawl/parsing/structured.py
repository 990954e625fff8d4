"""What a page states about itself: its schema.org data, from JSON-LD or microdata, its authors and its licence."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from html import unescape
from itertools import islice
from typing import Any, TypedDict

from ...core.records import Answer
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

_LONGEST_NAME = 100
_WORKS = ("article", "newsarticle", "blogposting", "techarticle", "howto", "recipe")
_CREATIVE_COMMONS = re.compile(r"creativecommons\.org/(?:licenses/(by(?:-nc)?(?:-sa|-nd)?)|publicdomain/zero)/(\d\.\d)")
_LICENCE_LINKS = (
    ":is([rel~=license], :is(footer, [class*=licen], [id*=licen], [id*=footer], [class*=footer], [class*=copyright]) a)"
    "[href*='creativecommons.org/']:not(figure *, [class*=caption] *)"
)


@lru_cache(1)  # Several parsers ask in turn.
def things(document: Document) -> list[Thing]:
    """Every schema.org object on the page, nested ones too. Microdata comes first, since it is the visible text."""
    found = _microdata(document)
    for script in document.all("script[type*='ld+json' i]"):
        found += _json_ld(script.text())
    return found


def is_a(thing: Thing, kind: str) -> bool:
    return any(isinstance(name, str) and re.split("[/:]", name)[-1].lower() == kind for name in thing.get("@type", ()))


def text_of(document: Document, thing: Thing, *names: str, junk: str = "") -> str:
    """The first of these properties that has text."""
    texts = (value_text(document, value, junk) for name in names for value in thing.get(name, ()))
    return next(filter(None, texts), "")


def value_text(document: Document, value: Any, junk: str = "") -> str:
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


class Author(TypedDict, total=False):
    """The author's fields of an `Answer`. It is empty if the page names nobody."""

    author: str
    author_url: str | None


def shown_author(document: Document, nodes: Iterable[Node], home: str | None = None) -> Author:
    """The first of these elements that shows a name, with the link on, in or around it."""
    for node in nodes:
        if 0 < len(name := node.attrs.get("content") or document.line(node)) <= _LONGEST_NAME:
            link = node.css_first("a[href]") or next((n for n in islice(ancestors(node), 3) if n.tag == "a"), None)
            return Author(author=name, author_url=document.link(link.attrs.get("href") if link else None, home))
    return Author()


def stated_author(document: Document, thing: Thing) -> Author:
    """The author in a post's or an article's structured data."""
    for value in (*thing.get("author", ()), *thing.get("creator", ())):
        if isinstance(value, Node):
            return shown_author(document, [value])
        person = value if isinstance(value, dict) else {"name": [value]}
        if 0 < len(name := text_of(document, person, "name", "alternatename")) <= _LONGEST_NAME:
            urls = (url.attrs.get("href") if isinstance(url, Node) else url for url in person.get("url", ()))
            links = (document.link(url) for url in urls if isinstance(url, str))
            return Author(author=name, author_url=next(links, None))
    return Author()


def page_author(document: Document) -> Author:
    """The author of the page's article, as its structured data or its byline has it."""
    works = (thing for thing in things(document) if any(is_a(thing, kind) for kind in _WORKS))
    stated = filter(None, (stated_author(document, work) for work in works))
    return next(stated, None) or shown_author(document, document.all("a[rel~=author], meta[name=author]")[::-1])


def licence_id(url: str) -> str | None:
    """`cc-by-sa-4.0` for the address of that licence; None for an address of any but a Creative Commons one."""
    match = _CREATIVE_COMMONS.search(url)
    return match and (f"cc-{match[1]}-{match[2]}" if match[1] else f"cc0-{match[2]}")


def licensed(document: Document, answers: Iterable[Answer], licence: str | None = None) -> tuple[Answer, ...]:
    """The answers with this licence, or else with the one that the page states. A picture's licence does not count."""
    if not licence and b"creativecommons.org/" in document.source:
        licence = licence_id(document.attribute(_LICENCE_LINKS, "href"))
    return tuple(replace(answer, licence=answer.licence or licence) if licence else answer for answer in answers)
