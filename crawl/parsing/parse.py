"""From a page's bytes to its threads and links."""

import codecs
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from types import MappingProxyType

from ...core.files import to_utf8
from ...core.plug_ins import load_plug_ins
from ...core.recipe.crawl import SiteSelectors
from ...core.records import Answer, check_spans
from ..page import MAX_PAGE_BYTES, Page
from . import forums, selectors, walls
from .articles import parse_article
from .articles.title import invites_list, page_title
from .document import Document
from .nesting import MarkupTooDeep
from .sites import BUILT_IN, Parser, schemaorg

_CONTROL = bytes([*range(9), *range(14, 27), *range(28, 32)])
_MOST_DAMAGE = 0.05
_NOT_ASCII = bytes(range(128, 256))
_ANY_TAG = re.compile(rb"<(?:!doctype|html|head|body|title|meta|script|article|div|span|ul|ol|h\d|[ap])[\s>]", re.I)
_WHOLE_PAGE = re.compile(rb"<html|<!doctype", re.I)
_PAGE_END = re.compile(rb"</(?:html|body)", re.I)
_LAST_END_TAG = re.compile(rb"</\w+>\s*\Z")


def parse_page(
    body: bytes,
    url: str | None = None,
    *,
    encoding: str | None = None,
    sites: Mapping[str, SiteSelectors] = MappingProxyType({}),
    articles: bool = True,
) -> Page:
    """Parse a page with the first parser that knows its markup. A bad page raises nothing: it gets a `reason`.

    Relative links resolve against `url`. `encoding` is tried after UTF-8 and before the page's own declaration.
    `sites` are a recipe's selectors, and `articles` says whether to look for a list in a page of no known site.
    """
    if len(body) > MAX_PAGE_BYTES:
        return Page("other", url=url, reason="too_large")
    if _is_binary(body):
        return Page("other", url=url, reason="not_html")
    if not body[-1:].isascii() and _is_cut_off(body):
        body = body.rstrip(_NOT_ASCII) + b"&#xfffd;"  # The cut may have halved a character.
    source, encoding = to_utf8(body, encoding)
    if not _ANY_TAG.search(source):
        return Page("other", url=url, encoding=encoding, reason="not_html" if source.strip() else "empty")
    try:
        document = Document(source, url, scripts=bool(plug_ins()))  # No parser of ours reads them.
        page = _read(document, _parsers(sites, articles))
        if not page.threads and page.kind != "missing" and not page.refused:
            page = walls.parse(document) or _explained(page, document, sites, articles)
        if _is_cut_off(source):
            page = _mark_cut(page, document)
    except MarkupTooDeep:
        return Page("other", url=url, encoding=encoding, reason="too_deep")
    return replace(page, url=document.url, encoding=encoding)


@cache
def plug_ins() -> dict[str, Parser]:
    """The parsers that installed packages offer."""
    return load_plug_ins("spanmill.parsers", "parser")


def _parsers(sites: Mapping[str, SiteSelectors], articles: bool) -> Iterator[tuple[str, Parser]]:
    """Each parser with its name, from the most particular to the most general. The first that fits reads the page."""
    yield from ((name, partial(selectors.parse_own_thread, name, site)) for name, site in sites.items())
    yield from plug_ins().items()
    yield from BUILT_IN.items()
    yield "forum", forums.parse_engine
    yield "schema.org", partial(schemaorg.parse, articles=articles)
    yield "forum", forums.parse_declared
    if articles:
        yield "article", parse_article
    yield "forum", forums.parse_undeclared
    yield from ((name, partial(selectors.parse_own_listing, site)) for name, site in sites.items())


def _read(document: Document, candidates: Iterator[tuple[str, Parser]]) -> Page:
    for site, parser in candidates:
        try:
            if (page := parser(document)) is not None:
                return _completed(page, site, document)
        except MarkupTooDeep:
            raise
        except Exception as error:  # One odd page, or a faulty plug-in, must not end a crawl.
            return Page("other", site=site, reason="parser_error", detail=f"{site}: {error!r:.200}")
    return Page("other", links=document.links(), reason="no_parser")


def _completed(page: Page, site: str, document: Document) -> Page:
    """The page with its site, URLs and defects filled in. An answer with no text stays, to be counted."""
    threads, site = [], page.site or site
    for thread in page.threads:
        answers = tuple(map(_with_defect, thread.answers))
        for answer in answers:
            check_spans(answer.text, answer.spans)
        if thread.question:
            threads.append(replace(thread, answers=answers, site=site, url=thread.url or document.url))
    links = tuple(dict.fromkeys((*page.more, *page.links)))
    reason = "no_question" if page.threads and not threads else page.reason
    return replace(page, threads=tuple(threads), links=links, site=site, reason=reason)


def _with_defect(answer: Answer) -> Answer:
    if not answer.text:
        return replace(answer, defect="no_text")
    damaged = answer.text.count("\ufffd") > max(len(answer.text) * _MOST_DAMAGE, 1)
    return replace(answer, defect=answer.defect or "damaged_bytes") if damaged else answer


def _explained(page: Page, document: Document, sites: Mapping[str, SiteSelectors], articles: bool) -> Page:
    """A page without threads, with a more exact reason or with the selectors that matched nothing."""
    if page.reason == "no_parser" and articles and invites_list(page_title(document)[:500]):
        page = replace(page, reason="no_list")
    if page.site is None or page.site in sites:
        page = replace(page, detail="; ".join(selectors.why_no_thread(*site, document) for site in sites.items()))
    return page


def _is_binary(body: bytes) -> bool:
    start = body[:1024]
    is_utf16 = body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return not is_utf16 and len(start) - len(start.translate(None, _CONTROL)) > 20


def _is_cut_off(source: bytes) -> bool:
    if not _WHOLE_PAGE.search(source, 0, 4096) or _LAST_END_TAG.search(source[-200:]):
        return False
    return b"</html" not in source[-4096:] and not _PAGE_END.search(source)


def _mark_cut(page: Page, document: Document) -> Page:
    """The page with a defect on each answer that runs into the cut."""
    last_words = document.text(document.tree.body)[-20:].rpartition("\n")[2]
    threads = []
    for thread in page.threads:
        answers = (replace(a, defect="cut_off") if a.text.endswith(last_words) else a for a in thread.answers)
        threads.append(replace(thread, answers=tuple(answers)))
    reason = page.reason if page.kind == "blocked" or page.refused else "cut_off"
    return replace(page, threads=tuple(threads), reason=reason)
