"""Sitemaps, known by their content, so that any URL may be one."""

import re
from urllib.parse import urlsplit

from ..archive.capture import unpack
from ..urls import resolve

MAX_SITEMAP_BYTES = 50 << 20  # The protocol's own limit.

_XML_ROOT = re.compile(rb"<(?:\w+:)?(?:urlset|sitemapindex)[\s>]")
_TEXT_LIST = re.compile(rb"\s*https?://\S+\s*$", re.MULTILINE)


def sitemap_links(url: str, body: bytes) -> tuple[str, ...] | None:
    """The URLs in a sitemap (XML or text, gzipped or not), a sitemap index or a robots.txt; None for anything else."""
    if body.startswith(b"\x1f\x8b"):
        body = unpack(body, "gzip", MAX_SITEMAP_BYTES)
    body = body.removeprefix(b"\xef\xbb\xbf")
    if urlsplit(url).path == "/robots.txt":
        from scrapy.utils.sitemap import sitemap_urls_from_robots  # Late: parsing processes seldom need Scrapy.

        found = sitemap_urls_from_robots(body, url)
    elif root := _XML_ROOT.search(body, 0, 2048):
        from scrapy.utils.sitemap import Sitemap

        found = (entry["loc"] for entry in Sitemap(body[root.start() :]))
    elif _TEXT_LIST.match(body):
        found = body.decode("utf-8", "replace").split()  # The protocol allows no other encoding.
    else:
        return None
    return tuple(filter(None, (resolve(url, link) for link in found)))
