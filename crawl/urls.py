"""One spelling for each address."""

import re
from urllib.parse import quote, urljoin, urlsplit

_DEFAULT_PORTS = {"http": 80, "https": 443}
_TRACKING = re.compile(r"(?:utm_\w+|fr|qbl|rq|lq|noredirect|spm|fbclid|gclid|msclkid)(?:=|$)")
_ZHIDAO_QUESTION = re.compile(r"/question/\d+\.html")
_PAGING = re.compile(r"(?:sort|rn|pn|page|p)=")
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_UNESCAPED = "%/:@!$&'()*+,;=?[]|"


def canonical_url(url: str) -> str:
    """The URL without fragment, login, default port or tracking, and with its escapes in one form.

    Escaped bytes are never decoded, as they need not be UTF-8. `ValueError` unless it is an HTTP(S) URL.
    """
    parts = urlsplit(url.strip())
    host, port = parts.hostname, parts.port
    if parts.scheme not in _DEFAULT_PORTS or not host:
        raise ValueError(f"{url!r} is not an http:// or https:// address")
    if not host.isascii():
        host = host.encode("idna").decode()
    host = f"[{host}]" if ":" in host else host
    if port not in (None, _DEFAULT_PORTS[parts.scheme]):
        host += f":{port}"
    pairs = [pair for pair in parts.query.split("&") if pair and not _TRACKING.match(pair)]
    if _ZHIDAO_QUESTION.fullmatch(parts.path):
        pairs = [pair for pair in pairs if _PAGING.match(pair)]
    target = quote((parts.path or "/") + ("?" + "&".join(pairs) if pairs else ""), _UNESCAPED)
    return f"{parts.scheme}://{host}" + _ESCAPE.sub(lambda escape: escape[0].upper(), target)


def resolve(base: str | None, href: str | None) -> str | None:
    """The canonical URL that a link on the page at `base` leads to; None if it leads to no web page."""
    try:
        url = canonical_url(urljoin(base or "", href.strip())) if href else None
    except ValueError:
        return None
    # Sites that moved to HTTPS still link to themselves in the old way, which would fetch each page twice.
    if url and base and url.startswith("http:") and base.startswith(f"https://{url.split('/')[2]}/"):
        return "https" + url.removeprefix("http")
    return url


def search_url(site_root: str, words: str) -> str:
    """The first page of Baidu Zhidao's results for these words, which it expects in GBK."""
    word = quote(words, safe="", encoding="gb18030")
    return canonical_url(urljoin(site_root, f"/search?word={word}&ie=gbk&rn=10&pn=0"))
