"""Who wrote a text, and under which licence the page offers it."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import TypedDict

from ...core.records import Answer
from .document import Document, Node, ancestors
from .structured import Thing, is_a, text_of, things

_LONGEST_NAME = 100
_WORKS = ("article", "newsarticle", "blogposting", "techarticle", "howto", "recipe")
_CREATIVE_COMMONS = re.compile(r"creativecommons\.org/(?:licenses/(by(?:-nc)?(?:-sa|-nd)?)|publicdomain/zero)/(\d\.\d)")
_LICENCE_LINKS = (
    ":is([rel~=license], :is(footer, [class*=licen], [id*=licen], [id*=footer], [class*=footer], [class*=copyright]) a)"
    "[href*='creativecommons.org/']:not(figure *, [class*=caption] *)"
)


class Author(TypedDict, total=False):
    """These fields of an `Answer`. Empty where the page names nobody."""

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
    """The answers under this licence, or else under the one that the page states for itself and not for a picture."""
    if not licence and b"creativecommons.org/" in document.source:
        licence = licence_id(document.attribute(_LICENCE_LINKS, "href"))
    return tuple(replace(answer, licence=answer.licence or licence) if licence else answer for answer in answers)
