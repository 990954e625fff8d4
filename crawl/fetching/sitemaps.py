"""Reading the links in sitemaps and feeds."""

import re
from urllib.parse import urlsplit

from ..urls import resolve
from ..warc import unpack

MAX_SITEMAP_BYTES = 50 << 20  # The protocol's own limit.
_XML_ROOT = re.compile(rb"<(?:\w+:)?(?:urlset|sitemapindex)[\s>]")
_FEED_ROOT = re.compile(rb"<(?:rss|feed|rdf:RDF)[\s>]")
SITEMAP_ADDRESS = re.compile(r"sitemap|\.(?:xml|gz|rss|atom)(?:\?|$)|/(?:feed|rss)\b", re.IGNORECASE)
_TEXT_LIST = re.compile(rb"\s*https?://\S+\s*$", re.MULTILINE)
_BARE_AMPERSAND = re.compile(
    rb"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:amp|[lg]t|quot|apos|#\d+|#x[\da-fA-F]+);)", re.DOTALL
)


def sitemap_links(url: str, body: bytes) -> tuple[str, ...] | None:
    """The URLs in a sitemap (XML, text, RSS or Atom; gzipped or not), an index or a robots.txt; else None."""
    if body.startswith(b"\x1f\x8b"):
        body = unpack(body, "gzip", MAX_SITEMAP_BYTES)
    body = body.removeprefix(b"\xef\xbb\xbf")
    if urlsplit(url).path == "/robots.txt":
        from scrapy.utils.sitemap import sitemap_urls_from_robots  # Late: parsing processes seldom need Scrapy.

        found = sitemap_urls_from_robots(body, url)
    elif root := _XML_ROOT.search(body, 0, 2048):
        from scrapy.utils.sitemap import Sitemap

        found = (entry["loc"] for entry in Sitemap(_escaped(body[root.start() :])))
    elif _FEED_ROOT.search(body, 0, 2048) and b"<html" not in body[:2048].lower():
        found = _feed_links(body)
    elif _TEXT_LIST.match(body):
        found = body.decode("utf-8", "replace").split()  # The protocol allows no other encoding.
    else:
        return None
    return tuple(filter(None, (resolve(url, link) for link in found)))


def _escaped(xml: bytes) -> bytes:
    """After one bare `&`, lxml's recovery drops every later entity."""
    return _BARE_AMPERSAND.sub(lambda found: found[1] or b"&amp;", xml)


def _feed_links(body: bytes) -> list[str]:
    from lxml import etree  # pyright: ignore[reportAttributeAccessIssue]

    root = etree.fromstring(_escaped(body.lstrip()), etree.XMLParser(recover=True, resolve_entities=False))
    entries = () if root is None else root.iter("{*}item", "{*}entry")
    links = (link for entry in entries for link in entry.iterchildren("{*}link"))
    return [link.get("href") or link.text or "" for link in links if link.get("rel", "alternate") == "alternate"]
