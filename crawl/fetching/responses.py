"""Classifying a response as a page, a sitemap, a redirect or a wall. A crawl's workers run this."""

import re
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from ...core.errors import BadRecord
from ...core.files import decode
from ...core.http_rules import retry_after
from ..account import describe_skip
from ..archive import PageParser, ParsedPage
from ..page import MAX_PAGE_BYTES
from ..parsing.parse import parse_page
from ..parsing.walls import TOO_FREQUENT
from ..urls import resolve
from ..warc import Capture, starts_like_html, unpack
from .hosts import forbids_training
from .sitemaps import MAX_SITEMAP_BYTES, SITEMAP_ADDRESS, sitemap_links

BLOCKS = ("captcha", "too_frequent", "firewall")
"""The walls by which a site tells a crawler to stay away. A login form is a wall, but not a block."""

_LASTING_REDIRECTS, _TEMPORARY_REDIRECTS = (301, 308), (302, 303, 307)
_STATUSES_WITH_WALLS = (401, 403, 429, 503)
_FIREWALL_STATUSES = (202, 405, 406, 412, 418, 521, 999)
_FIREWALL_HEADERS = ("x-amzn-waf-action", "cf-mitigated")
_WALL_ADDRESSES = {
    "captcha": re.compile(r"/(?:captcha|unhuman|antispider|challenge|sorry)(?:/|\.\w+$|$)", re.IGNORECASE),
    "login": re.compile(
        r"^(?:passport|login|sso|auth|accounts?)\.|/(?:wp-)?(?:log|sign)[-_]?(?:in|on)(?:/|\.\w+$|$)", re.IGNORECASE
    ),
}
_LONGEST_NOTICE = 1500
_MARKUP = re.compile(rb"<(script|style)\b.*?(?:</\1>|\Z)|<[^>]*>?", re.DOTALL | re.IGNORECASE)
_CHANGING = re.compile(rb"\d+[.:/-]\d[\d.:/-]*|\w{12,}|\s+")  # Times, addresses and requests' ids.
_LONGEST_RETRY_AFTER = 24 * 3600


@dataclass(frozen=True, slots=True)
class FetchJob:
    """One request. Like its result, it can be pickled and sent to another machine."""

    url: str
    user_agent: str
    timeout: float
    parser: PageParser | None
    """If it is None, the result holds the raw bytes, as for robots.txt."""

    @property
    def max_bytes(self) -> int:
        return MAX_SITEMAP_BYTES if SITEMAP_ADDRESS.search(self.url) else MAX_PAGE_BYTES


@dataclass(frozen=True, slots=True)
class FetchResult:
    """A page, a sitemap's links or raw bytes. `reason` says why there is no page, or no whole one."""

    parsed: ParsedPage | None = None
    links: tuple[str, ...] = ()
    body: bytes = b""
    reason: str = ""
    detail: str = ""
    """For a redirect, its target."""
    retry_after: float = 0
    temporary: bool = False  # Of a redirect.
    notice: str = ""
    """The text of a short page that no parser knows, without what changes from one request to the next."""
    forbids_training: bool = False

    @property
    def in_words(self) -> str:
        return describe_skip(self.reason, self.detail)


def examine(job: FetchJob, status: int, response: Capture) -> FetchResult:
    """Classify a response, and parse it if it is a page. Its body may still be compressed."""
    if status in (*_LASTING_REDIRECTS, *_TEMPORARY_REDIRECTS) and (target := response.header("location")):
        return FetchResult(
            reason=_wall_at(target) or "redirected", detail=target, temporary=status in _TEMPORARY_REDIRECTS
        )
    if status == 200:
        return _content(job, response)
    pause = min(retry_after(response.header("retry-after")), _LONGEST_RETRY_AFTER)
    if status in _FIREWALL_STATUSES or any(map(response.header, _FIREWALL_HEADERS)):
        return FetchResult(reason="firewall", detail=f"HTTP {status}", retry_after=pause)
    wall = _content(job, response).reason if status in _STATUSES_WITH_WALLS else ""
    is_block = wall in BLOCKS and (status, wall) != (429, "too_frequent")
    return FetchResult(reason=wall if is_block else f"http_{status}", retry_after=pause)


def _content(job: FetchJob, response: Capture) -> FetchResult:
    try:
        body = unpack(response.body, response.header("content-encoding"), job.max_bytes)
        if job.parser is None:
            return _robots_txt(replace(response, body=body))
        if (links := sitemap_links(job.url, body)) is not None:
            return FetchResult(links=links, reason="sitemap")
    except BadRecord as fault:
        return FetchResult(reason=fault.reason)
    capture = replace(response, body=body, url=resolve(None, job.url))
    if not capture.is_html:
        return FetchResult(reason=_wall_in_text(capture) or "not_html", detail=capture.header("content-type"))
    parsed = job.parser.read(capture)
    page = parsed.page
    if not page.is_content:
        return FetchResult(reason=(page.reason == "not_html" and _wall_in_text(capture)) or page.reason or "captcha")
    # Without a stated length, a connection that breaks looks like the end of the page.
    unframed = not (response.header("content-length") or response.header("transfer-encoding"))
    return FetchResult(
        parsed,
        reason="cut_off" if unframed and page.reason == "cut_off" else "",
        notice=_notice_text(body) if (page.reason or "").startswith("no_parser") else "",
        forbids_training=forbids_training(response.header("content-signal")),
    )


def _robots_txt(response: Capture) -> FetchResult:
    """The body as robots.txt, unless it is a block. Any other page has no rules, and so allows everything."""
    if b"user-agent" in response.body.lower() and not starts_like_html(response.body):
        return FetchResult(body=response.body)
    page = parse_page(response.body, articles=False, encoding=response.charset)
    wall = page.reason if page.kind == "blocked" else _wall_in_text(response)
    return FetchResult(reason=wall) if wall in BLOCKS else FetchResult(body=response.body)


def _wall_in_text(response: Capture) -> str | None:
    """`too_frequent`, if the response is a rate-limit notice in JSON or in plain text."""
    short = len(response.body) <= _LONGEST_NOTICE
    return "too_frequent" if short and TOO_FREQUENT.search(decode(response.body, response.charset)[0]) else None


def _notice_text(body: bytes) -> str:
    text = _CHANGING.sub(b"", _MARKUP.sub(b" ", body)) if len(body) < 100_000 else body
    return f"text:{text.decode('latin-1')}" if len(text) <= _LONGEST_NOTICE else ""


def _wall_at(target: str) -> str | None:
    try:
        parts = urlsplit(target)
    except ValueError:
        return None
    return next((wall for wall, address in _WALL_ADDRESSES.items() if address.search(parts.netloc + parts.path)), None)
