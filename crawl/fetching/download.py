"""Scrapy's download handler for our requests. Its own ones fail on a header that is long, or not in UTF-8."""

import ssl
from urllib.parse import urlsplit
from urllib.request import getproxies

import aiohttp
from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response
from yarl import URL

from ...core.errors import SpanmillError
from ...core.proxies import choose_proxy
from .fetch import Result

_LONGEST_HEADER = 256 << 10  # As in browsers.
_MEDIA = ("image/", "video/", "audio/", "font/", "application/pdf", "application/zip")


class TooLarge(Exception):
    pass


class Downloader(BaseDownloadHandler):
    """One request, with no redirect, cookie or unpacking. The request's `job` gives its limits."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._proxies = getproxies()
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=ssl.create_default_context()),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            max_line_size=_LONGEST_HEADER,
            max_field_size=_LONGEST_HEADER,
        )

    async def download_request(self, request: Request) -> Response:
        job = request.meta["job"]
        async with self._session.get(
            URL(job.url, encoded=True),
            headers={"User-Agent": job.user_agent, "Accept": "text/html,*/*;q=0.8", "Accept-Encoding": "gzip, deflate"},
            timeout=aiohttp.ClientTimeout(total=job.timeout),
            allow_redirects=False,
            proxy=proxy_for(job.url, self._proxies),
        ) as response:
            body = bytearray()
            if not response.content_type.startswith(_MEDIA):
                if (response.content_length or 0) > job.max_bytes:
                    raise TooLarge
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > job.max_bytes:
                        raise TooLarge
            return Response(request.url, response.status, list(response.raw_headers), bytes(body))

    async def close(self) -> None:
        await self._session.close()


def failure(error: BaseException) -> Result:
    if isinstance(error, TimeoutError):
        return Result(reason="timeout")
    if isinstance(error, TooLarge):
        return Result(reason="too_large")
    if unverified := getattr(error, "certificate_error", None):
        return Result(reason="certificate", detail=getattr(unverified, "verify_message", ""))
    # aiohttp's words for a proxy's refusal would hold its address, with the password.
    words = getattr(error, "strerror", None) or getattr(error, "message", None) or error
    return Result(reason="connection", detail=ascii(str(words))[1:-1][:200])


def proxy_for(url: str, proxies: dict[str, str]) -> str | None:
    proxy = choose_proxy(url, proxies)
    if proxy and proxy.lower().startswith("socks"):
        raise SpanmillError(f"The crawler cannot use a SOCKS proxy. Set {urlsplit(url).scheme}_proxy to an HTTP proxy.")
    return proxy
