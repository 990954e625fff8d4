"""Canonical URLs: one spelling for each address."""

import ipaddress
import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, urljoin, urlsplit

from ..core.recipe.crawl import host_of

_LONGEST_URL = 8192
_PARTS = re.compile(r"(https?://[^/?#]*)([^?#]*)(?:\?([^#]*))?", re.IGNORECASE | re.ASCII)
_HOST = re.compile(r"[\w.:\[\]-]+")
_TRACKING = re.compile(r"(?:utm_\w+|fr|qbl|rq|lq|noredirect|spm|fbclid|gclid|msclkid)(?:=|$)")
_SESSION = re.compile(
    r"(?:(?:php|j|asp)?sess(?:ion)?_?id\w*|cfid|cftoken|oscsid|zenid)=|(?:s|sid|session|_xfSid)=[0-9a-f]{24,}$",
    re.IGNORECASE,
)
_SESSION_IN_PATH = re.compile(r";(?:j|php)?sess(?:ion)?id=[^/;]*|/\([SAF]\(\w+\)\)", re.IGNORECASE)
_TOKEN = re.compile(r"[?&;](\w+)=(?=[a-z_-]*\d)(?=[\d_-]*[a-z])([\w-]{16,})(?=[&;]|$)", re.IGNORECASE | re.ASCII)
_ZHIDAO_QUESTION = re.compile(r"/question/\d+\.html")
_PAGING = re.compile(r"(?:sort|rn|pn|page|p)=")
_PAGE_NUMBER = re.compile(r"(?:page|pn|pg|rn|sort|start|offset)=")
_PAGE_SEGMENT = re.compile(r"(?:/page[/-]\d+)?/?$")
_TO_ESCAPE = re.compile(r"(?:%[0-9a-fA-F]{2})+|[^\w.~%/:@!$&'()*+,;=?\[\]|-]+", re.ASCII)


def canonical_url(url: str) -> str:
    """The URL without fragment, login, default port, session or tracking, and with its escapes in one form.

    Escaped bytes are never decoded, as they need not be UTF-8. `ValueError` unless it is an HTTP(S) URL.
    """
    if len(url) > _LONGEST_URL or not (parts := _PARTS.match(url.strip())):
        raise ValueError(f"{url!r:.200} is not an http:// or https:// address")
    origin, path, query = parts.groups("")
    pairs = [pair for pair in query.split("&") if pair and not _TRACKING.match(pair) and not _SESSION.match(pair)]
    if ";" in path or "(" in path:
        path = _SESSION_IN_PATH.sub("", path)
    if pairs and _ZHIDAO_QUESTION.fullmatch(path):
        pairs = [pair for pair in pairs if _PAGING.match(pair)]
    target = (path or "/") + ("?" + "&".join(pairs) if pairs else "")
    return _canonical_origin(origin) + _TO_ESCAPE.sub(_escaped, target)


def _escaped(run: re.Match[str]) -> str:
    """The matched text as upper-case percent escapes. `quote` takes three times as long."""
    return (run[0] if run[0][0] == "%" else "%" + run[0].encode().hex("%")).upper()


@lru_cache(1024)
def _canonical_origin(origin: str) -> str:
    if not _HOST.fullmatch(host := host_of(origin) or ""):
        raise ValueError(f"{origin!r} names no host")
    return f"{urlsplit(origin).scheme}://{host}"


def _join(base: str, href: str) -> str:
    """`urljoin`, with a short cut for the commonest links: it would take a fifth of a page's parsing time."""
    if "/." not in href and href.isprintable():
        if href.startswith(("http://", "https://")):
            return href
        if href.startswith("/") and not href.startswith("//") and (parts := _PARTS.match(base)):
            return parts[1] + href
    return urljoin(base, href)


def resolve(base: str | None, href: str | None) -> str | None:
    """The canonical URL that a link on the page at `base` leads to; None if it leads to no web page."""
    try:
        url = canonical_url(_join(base or "", href.strip())) if href else None
    except ValueError:
        return None
    # Sites that moved to HTTPS still link to themselves in the old way, which would fetch each page twice.
    if url and base and url.startswith("http:") and base.startswith(f"https://{url.split('/')[2]}/"):
        return "https" + url.removeprefix("http")
    return url


class UrlToken(NamedTuple):
    """A URL split around a long random query value, which may be a page's id or a session's."""

    key: str
    before: str
    after: str


def token_in(url: str) -> UrlToken | None:
    found = _TOKEN.search(url)
    return UrlToken(found[1], url[: found.start(2)], url[found.end(2) :]) if found else None


def is_private(url: str) -> bool:
    """Whether the address itself shows that it is not on the public internet."""
    name = urlsplit(url).hostname or ""
    try:
        return not ipaddress.ip_address(name).is_global
    except ValueError:
        last = name.rstrip(".").rpartition(".")[2]
        return "." not in name or last in ("localhost", "local", "internal") or last[:1].isdigit()


def without_paging(url: str) -> str:
    """The address that all pages of one thread share."""
    address, _, query = url.partition("?")
    pairs = [pair for pair in query.split("&") if pair and not _PAGE_NUMBER.match(pair)]
    return _PAGE_SEGMENT.sub("", address) + ("?" + "&".join(pairs) if pairs else "")


def search_url(site_root: str, words: str) -> str:
    """The first page of Baidu Zhidao's results for these words, which it expects in GBK."""
    word = quote(words, safe="", encoding="gb18030")
    return canonical_url(urljoin(site_root, f"/search?word={word}&ie=gbk&rn=10&pn=0"))
