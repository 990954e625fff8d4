"""What a fetcher is asked for and what it brings back. Both can travel between machines."""

import re
import time
from concurrent.futures import Future
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Protocol
from urllib.parse import urlsplit

from ...core.errors import BadRecord
from ..archive.capture import Capture, unpack
from ..archive.pages import is_content
from ..page_parser import PageParser, ParsedPage
from ..urls import resolve
from .sitemaps import sitemap_links

_REDIRECTS = (301, 302, 303, 307, 308)
_CAPTCHA_STATUSES = (403, 429, 503)
_CAPTCHA_PATH = re.compile(r"/(?:captcha|unhuman|antispider)(?:/|\.\w+$|$)")
_LONGEST_RETRY_AFTER = 24 * 3600


@dataclass(frozen=True, slots=True)
class Job:
    url: str
    user_agent: str
    timeout: float
    reader: PageParser | None
    """None asks for the bare bytes, as for robots.txt."""


@dataclass(frozen=True, slots=True)
class Result:
    """A page, a sitemap's links or bare bytes; and the reason why there is no page, or no whole one."""

    reading: ParsedPage | None = None
    links: tuple[str, ...] = ()
    body: bytes = b""
    reason: str | None = None
    detail: str = ""
    """For a redirect, its target."""
    retry_after: float = 0


class Fetcher(Protocol):
    """Does one request for each job, at once. Pace, retries and redirects are the caller's business."""

    capacity: int
    """How many jobs may be in flight."""

    def submit(self, job: Job, host: str) -> Future[Result]:
        """A future that is cancelled if the job was lost with its worker."""
        ...

    def check(self) -> None:
        """Look for lost jobs. Called several times a second."""


def examine(job: Job, status: int, response: Capture) -> Result:
    """What a response means. Its body is as it came over the wire."""
    if status in _REDIRECTS and (target := response.header("location")):
        return Result(reason="captcha" if _leads_to_captcha(target) else "redirected", detail=target)
    if status != 200:
        wall = status in _CAPTCHA_STATUSES and _content(job, response).reason == "captcha"
        return Result(reason="captcha" if wall else f"http_{status}", retry_after=_retry_after(response))
    return _content(job, response)


def _content(job: Job, response: Capture) -> Result:
    try:
        body = unpack(response.body, response.header("content-encoding"))
        if job.reader is None:
            return Result(body=body)
        if (links := sitemap_links(job.url, body)) is not None:
            return Result(links=links, reason="sitemap")
    except BadRecord as fault:
        return Result(reason=fault.reason)
    capture = Capture(body, resolve(None, job.url), response.headers, response.captured_at)
    if not capture.is_html:
        return Result(reason="not_html", detail=capture.header("content-type"))
    reading = job.reader.read(capture)
    if not is_content(reading.page):
        return Result(reason=reading.page.reason or "captcha")
    # Without a stated length, a connection that breaks looks like the end of the page.
    unframed = not (response.header("content-length") or response.header("transfer-encoding"))
    return Result(reading, reason="cut_off" if unframed and reading.page.reason == "cut_off" else None)


def _leads_to_captcha(target: str) -> bool:
    try:
        return bool(_CAPTCHA_PATH.search(urlsplit(target).path))
    except ValueError:
        return False


def _retry_after(response: Capture) -> float:
    """The header in seconds, be it a number or a date."""
    value = response.header("retry-after").strip()
    try:
        seconds = float(value) if value[:1].isdigit() and "GMT" not in value else _seconds_until(value)
    except (ValueError, OverflowError):
        return 0
    return min(max(seconds, 0), _LONGEST_RETRY_AFTER)


def _seconds_until(date: str) -> float:
    return parsedate_to_datetime(date).timestamp() - time.time()
