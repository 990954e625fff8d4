"""From a page's bytes to its threads and links."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from types import MappingProxyType

from ..core.recipe.sites import SiteSelectors
from ..core.records import Thread
from .decoding import decode_page, is_binary
from .document import Document
from .nesting import is_tangled
from .page import MAX_PAGE_BYTES, PARSER_VERSION, Page
from .sites import BUILT_IN, Parser, walls

__all__ = ["PARSER_VERSION", "parse_page"]

_ANY_TAG = re.compile(r"<(?:!doctype|html|head|body|title|meta|script|article|div|span|ul|ol|h\d|[ap])[\s>]", re.I)
_WHOLE_PAGE = re.compile(r"<html|<!doctype", re.I)
_PAGE_END = re.compile(r"</(?:html|body)", re.I)
_LAST_END_TAG = re.compile(r"</\w+>\s*\Z")
_NOT_A_PAGE = r"(?i)^(?![^?]*\.(?:jpe?g|png|gif|webp|svg|css|js|pdf|zip|gz|rar|exe|apk|mp[34]|docx?|xlsx?)(?:\?|$))"


def parse_page(
    body: bytes,
    url: str | None = None,
    *,
    encoding: str | None = None,
    sites: Mapping[str, SiteSelectors] = MappingProxyType({}),
    articles: bool = True,
) -> Page:
    """What the first parser that knows this markup finds. A bad page raises nothing: it gets a `reason`.

    Relative links resolve against `url`. `encoding` is tried after UTF-8 and before the page's own declaration.
    `sites` are a recipe's selectors, and `articles` says whether to look for a list in a page of no known site.
    """
    if len(body) > MAX_PAGE_BYTES:
        return Page("other", url=url, reason="too_large")
    if is_binary(body):
        return Page("other", url=url, reason="not_html")
    html, encoding = decode_page(body, encoding)
    if reason := _refusal(html):
        return Page("other", url=url, encoding=encoding, reason=reason)
    document = Document(html, url)
    page = _read(document, _parsers(sites, articles))
    if not page.threads:
        page = walls.parse(document) or page
    if _is_cut_off(html):
        page = _mark_cut(page, document)
    return replace(page, url=document.url, encoding=encoding)


def _refusal(html: str) -> str | None:
    if not html or html.isspace():
        return "empty"
    if not _ANY_TAG.search(html):
        return "not_html"
    return "too_deep" if is_tangled(html) else None


def _parsers(sites: Mapping[str, SiteSelectors], articles: bool) -> Iterator[tuple[str, Parser]]:
    yield from BUILT_IN.items()


def _read(document: Document, parsers: Iterator[tuple[str, Parser]]) -> Page:
    for site, parser in parsers:
        try:
            if (page := parser(document)) is not None:
                return _completed(page, site, document)
        except Exception as error:  # One odd page, or a faulty plug-in, must not end a crawl.
            return Page("other", site=site, reason="parser_error", detail=f"{site}: {error!r:.200}")
    return Page("other", links=document.links(pattern=_NOT_A_PAGE), reason="no_parser")


def _completed(page: Page, site: str, document: Document) -> Page:
    """The page with what no parser should have to repeat, and without threads that lack a question."""
    threads = tuple(_completed_thread(thread, site, document) for thread in page.threads if thread.question)
    return replace(page, threads=threads, links=tuple(dict.fromkeys((*page.more, *page.links))), site=site)


def _completed_thread(thread: Thread, site: str, document: Document) -> Thread:
    return replace(thread, site=site, url=thread.url or document.url)


def _is_cut_off(html: str) -> bool:
    if not _WHOLE_PAGE.search(html, 0, 4096) or _LAST_END_TAG.search(html[-200:]):
        return False
    return not _PAGE_END.search(html)


def _mark_cut(page: Page, document: Document) -> Page:
    """The page with a defect on each answer that runs into the cut."""
    last_words = document.text(document.tree.body)[-20:].rpartition("\n")[2]
    threads = []
    for thread in page.threads:
        answers = (replace(a, defect="cut_off") if a.text.endswith(last_words) else a for a in thread.answers)
        threads.append(replace(thread, answers=tuple(answers)))
    return replace(page, threads=tuple(threads), reason=page.reason if page.kind == "blocked" else "cut_off")
