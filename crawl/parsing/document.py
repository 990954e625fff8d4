"""A page as parsers see it: a tree to query, its visible text and its links."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from selectolax.lexbor import LexborNode as Node

from ..urls import resolve, without_paging
from .nesting import MarkupTooDeep
from .text import PageLine, RawLine, as_lines, as_text, clean_line, hidden_classes, matches, parse_html, read_raw_lines

if TYPE_CHECKING:
    from bs4 import BeautifulSoup

ANY_PAGE = r"(?i)^(?![^?]*\.(?:jpe?g|png|gif|webp|svg|css|js|pdf|zip|gz|rar|exe|apk|mp[34]|docx?|xlsx?)(?:\?|$))"
_SAVED_FROM = re.compile(rb"<!-- saved from url=\(\d+\)([!-~]+)")
_PLAIN_PATH = re.compile(r"(?:/[\w-][\w.-]{0,200}){1,12}/?", re.ASCII)
_SCRIPT = re.compile(rb"""<script(?: type=["']text/javascript["'])?>[^<]*+(?:<(?!/?(?i:script))[^<]*+)*+</script>""")
_MOST_READINGS = 8


class Document:
    """One parsed page. Selectors are CSS, and an empty one matches nothing. Elements are selectolax's."""

    def __init__(self, source: bytes, url: str | None = None, *, scripts: bool = True) -> None:
        """`source` is HTML in UTF-8. `MarkupTooDeep` if parsing it would take too long.

        Without `scripts`, the tree leaves out the code of plain scripts, which is often half of a page.
        """
        self.source = source
        self.tree = parse_html(source if scripts else _SCRIPT.sub(b"<script></script>", source))
        self._given_url = resolve(None, url)
        self._allowance = _MOST_READINGS * max(len(source), 1 << 16)

    @cached_property
    def soup(self) -> "BeautifulSoup":
        """The same page for Beautiful Soup. It is made on first use, and takes many times as long as `tree`."""
        from bs4 import BeautifulSoup

        return BeautifulSoup(self.source.decode(errors="replace"), "lxml")

    def count_reading(self, characters: int) -> None:
        """Raises `MarkupTooDeep` once the page's text has been read many times over, as with deeply nested answers."""
        self._allowance -= characters
        if self._allowance < 0:
            raise MarkupTooDeep

    def all(self, selector: str, within: Node | None = None) -> list[Node]:
        """The matching elements in page order, each once."""
        found = (within or self.tree).css(selector) if selector else []
        return list({node.mem_id: node for node in found}.values()) if len(found) > 1 else found

    def first(self, selector: str, within: Node | None = None) -> Node | None:
        return (within or self.tree).css_first(selector) if selector else None

    def attribute(self, selector: str, name: str, within: Node | None = None) -> str:
        """An attribute of the first match; empty if there is none."""
        node = self.first(selector, within)
        return (node.attrs.get(name) or "") if node else ""

    def text(self, node: Node | None, junk: str = "") -> str:
        """The element's clean, visible text, without the elements that match `junk`."""
        if node is None or (child := node.first_child) is None:
            return ""
        if child.next is None and (text := child.text_content) and "\n" not in text:
            self.count_reading(len(text))
            return clean_line(text)  # A name, a count, a title, or an answer of one line.
        return as_text(self._raw_lines(node, junk))

    def line(self, node: Node | None, junk: str = "") -> str:
        """The element's `text` on one line, as for a question."""
        return self.text(node, junk).replace("\n", " ")

    def find_text(self, selector: str, within: Node | None = None, junk: str = "") -> str:
        """The `text` of the first match; empty if there is none."""
        return self.text(self.first(selector, within), junk)

    def find_line(self, selector: str, within: Node | None = None, junk: str = "") -> str:
        return self.line(self.first(selector, within), junk)

    def lines(self, node: Node, junk: str = "", marked: str = "") -> list[PageLine]:
        """The lines of `text`, each with the places of the elements that match `marked`."""
        return as_lines(self._raw_lines(node, junk, marked))

    def _raw_lines(self, node: Node, junk: str, marked: str = "") -> list[RawLine]:
        raw_lines = read_raw_lines(node, matches(node, junk), matches(node, marked), lambda: self._hidden_classes)
        self.count_reading(sum([len("".join(pieces)) + 2 * len(pieces) for _, pieces, _ in raw_lines]))
        return raw_lines

    def links(self, selector: str = "a[href]", pattern: str = ANY_PAGE, home: str | None = None) -> tuple[str, ...]:
        """The canonical targets of these elements that `pattern` is found in, each once.

        Where the page's address is unknown, relative links start at `home`.
        """
        hrefs = dict.fromkeys(node.attrs.get("href") for node in (self.tree.css(selector) if selector else ()))
        urls = (self.link(href, home) for href in hrefs)
        wanted = re.compile(pattern).search
        return tuple(dict.fromkeys([url for url in urls if url and url != self._given_url and wanted(url)]))

    def link(self, href: str | None, home: str | None = None) -> str | None:
        """The canonical target of one link; None if it leads to no other web page."""
        if not href or href.startswith("#"):
            return None
        if self._origin and (path := _PLAIN_PATH.fullmatch(href.removeprefix(self._origin))):
            return self._origin + path[0]  # Most links are such, and are canonical as they stand.
        return resolve(self._base or home, href)

    @cached_property
    def title(self) -> str:
        return self.find_line("title")

    @cached_property
    def canonical(self) -> str | None:
        """The address that the markup gives as the page's own, or that a browser noted when saving it."""
        saved_from = _SAVED_FROM.search(self.source, 0, 2048)
        href = (
            self.attribute("link[rel=canonical]", "href")
            or self.attribute("meta[property='og:url']", "content")
            or (saved_from[1].decode() if saved_from else "")
        )
        return resolve(self._given_url, f"http://{href}" if href.startswith("www.") else href)

    @cached_property
    def url(self) -> str | None:
        """The address given, or else the canonical one."""
        return self._given_url or self.canonical

    def find_in_address(self, pattern: str) -> str:
        """The first group of `pattern` in the canonical address or else the given one; empty if in neither."""
        found = (re.search(pattern, url) for url in (self.canonical, self._given_url) if url)
        return next((match[1] for match in found if match), "")

    @property
    def host(self) -> str:
        """The site's own host, as its markup has it even in a mirror."""
        return urlsplit(self.canonical or self.url or "").hostname or ""

    def key(self, site: str) -> str:
        """A thread's key, for a site without thread numbers: the path that its pages share. Empty if unknown."""
        path = self.find_in_address(r"//[^/]+(/.*)")
        return path and f"{site}:{without_paging(path)}"

    @cached_property
    def _base(self) -> str | None:
        base = self.tree.head and self.attribute("base", "href", self.tree.head)
        return resolve(self.url, base) or self.url

    @cached_property
    def _origin(self) -> str | None:
        return self._base and "/".join(self._base.split("/", 3)[:3])

    @cached_property
    def _hidden_classes(self) -> set[str]:
        return hidden_classes(self.tree)


def ancestors(node: Node | None) -> Iterator[Node]:
    """The element itself, then its ancestors."""
    while node is not None and node.is_element_node:
        yield node
        node = node.parent
