"""The Scrapy spider. It runs in a thread, on asyncio: Twisted's reactor could not be started a second time."""

import asyncio
import logging
import ssl
import threading
from collections.abc import AsyncIterator
from concurrent.futures import BrokenExecutor, Executor, Future
from functools import partial
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies

import aiohttp
from scrapy import Request, Spider, signals
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response
from yarl import URL

from ...core.errors import BadRecord, SpanmillError
from ...core.http_rules import choose_proxy
from ..page import REASONS
from ..warc import Capture
from .responses import FetchJob, FetchResult, examine

_LONGEST_HEADER = 256 << 10  # As in browsers.
_MEDIA = ("image/", "video/", "audio/", "font/", "application/pdf", "application/zip")
CAPACITY = 64
_SMALL_PAGE = 8 << 10  # In bytes. Parsing such a page here is quicker than sending it to another process.


class Downloader(BaseDownloadHandler):
    """One request, with no redirect, cookie or unpacking. Scrapy's own handlers fail on a long or non-UTF-8 header."""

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
                    raise BadRecord("too_large", REASONS["too_large"])
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > job.max_bytes:
                        raise BadRecord("too_large", REASONS["too_large"])
            return Response(request.url, response.status, list(response.raw_headers), bytes(body))

    async def close(self) -> None:
        await self._session.close()


def proxy_for(url: str, proxies: dict[str, str]) -> str | None:
    proxy = choose_proxy(url, proxies)
    if proxy and proxy.lower().startswith("socks"):
        raise SpanmillError(f"The crawler cannot use a SOCKS proxy. Set {urlsplit(url).scheme}_proxy to an HTTP proxy.")
    return proxy


# Scrapy's middleware is off: the coordinator handles robots.txt, retries and redirects, so that they survive a kill.
_SETTINGS = {
    "TWISTED_REACTOR_ENABLED": False,
    "DOWNLOAD_HANDLERS": {"http": Downloader, "https": Downloader, **dict.fromkeys(("data", "file", "ftp", "s3"))},
    "DOWNLOADER_MIDDLEWARES_BASE": {},
    "SPIDER_MIDDLEWARES_BASE": {},
    "EXTENSIONS_BASE": {},  # Two of them would listen on a port.
    "CONCURRENT_REQUESTS": CAPACITY,
    "CONCURRENT_REQUESTS_PER_DOMAIN": CAPACITY,
    "CONCURRENT_ITEMS": 1,  # Scrapy starts this many tasks for each response, though it yields no item.
    "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue",
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
}


class PageSpider(Spider):
    """Requests each job that is put on its queue, and answers through the job's future."""

    name = "spanmill"
    jobs: "asyncio.Queue[tuple[FetchJob, Future[FetchResult]]]"
    executor: Executor | None

    async def start(self) -> AsyncIterator[Request]:
        while True:
            job, future = await self.jobs.get()
            meta = {"job": job, "future": future}
            yield Request(job.url, self._received, errback=self._failed, meta=meta, dont_filter=True)

    async def _received(self, response: Response) -> None:
        pairs = ((name, value) for name, values in response.headers.items() for value in values)
        headers = tuple((name.decode("latin-1"), value.decode("latin-1")) for name, value in pairs)
        work = partial(examine, response.meta["job"], response.status, Capture(response.body, headers=headers))
        future, executor = response.meta["future"], self.executor if len(response.body) > _SMALL_PAGE else None
        try:
            future.set_result(await asyncio.wrap_future(executor.submit(work)) if executor else work())
        except (SpanmillError, BrokenExecutor) as error:
            future.set_exception(error)
        except Exception as error:  # Every job needs its answer, and one odd response must not end the crawl.
            future.set_result(FetchResult(reason="parser_error", detail=ascii(error)[:200]))

    def _failed(self, failed: Any) -> None:
        future, error = failed.request.meta["future"], failed.value
        if isinstance(error, BadRecord | TimeoutError):
            future.set_result(FetchResult(reason=error.reason if isinstance(error, BadRecord) else "timeout"))
        elif isinstance(error, SpanmillError):
            future.set_exception(error)
        elif unverified := getattr(error, "certificate_error", None):
            future.set_result(FetchResult(reason="certificate", detail=getattr(unverified, "verify_message", "")))
        else:  # `str(error)` for a proxy's refusal would show the proxy's address, with its password.
            words = getattr(error, "strerror", None) or getattr(error, "message", None) or error
            future.set_result(FetchResult(reason="connection", detail=ascii(str(words))[1:-1][:200]))


class SpiderThread:
    """Runs the spider, which sends one request for each job at once. The caller handles pace, retries and redirects.

    Large pages are parsed on the executor, if there is one.
    """

    capacity = CAPACITY
    """How many jobs may be in flight."""

    def __init__(self, executor: Executor | None = None) -> None:
        if not (logger := logging.getLogger("scrapy")).handlers:
            logger.addHandler(logging.NullHandler())  # Every failure comes back as a result.
        self._jobs: asyncio.Queue[tuple[FetchJob, Future[FetchResult]]] = asyncio.Queue()
        self._closing = asyncio.Event()
        self._started: Future[asyncio.AbstractEventLoop] = Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run(executor)), daemon=True)
        self._thread.start()
        self._loop = self._started.result()

    def submit(self, job: FetchJob, host: str = "") -> Future[FetchResult]:
        future: Future[FetchResult] = Future()
        self._loop.call_soon_threadsafe(self._jobs.put_nowait, (job, future))
        return future

    def check(self) -> None:
        if not self._thread.is_alive():
            raise SpanmillError("The spider stopped unexpectedly. Run the same command again to go on.")

    async def _run(self, executor: Executor | None) -> None:
        crawler = Crawler(PageSpider, _SETTINGS)
        opened = asyncio.Event()
        crawler.signals.connect(opened.set, signals.engine_started)
        crawling = asyncio.create_task(crawler.crawl_async(jobs=self._jobs, executor=executor))
        await asyncio.wait([crawling, asyncio.create_task(opened.wait())], return_when=asyncio.FIRST_COMPLETED)
        if crawling.done():
            self._started.set_exception(SpanmillError(f"Scrapy cannot start in this process: {crawling.exception()}"))
            return
        self._started.set_result(asyncio.get_running_loop())
        await asyncio.wait([crawling, asyncio.create_task(self._closing.wait())], return_when=asyncio.FIRST_COMPLETED)
        # This closes the connections first, so that stopping need not wait for a slow server.
        await crawler.signals.send_catch_log_async(signals.engine_stopped)
        await crawler.stop_async()

    def close(self) -> None:
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join(timeout=5)
