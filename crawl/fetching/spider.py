"""The Scrapy spider. It runs in a thread, on asyncio: Twisted's reactor could not be started a second time."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator
from concurrent.futures import BrokenExecutor, Executor, Future
from functools import partial
from typing import Any, Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from ...core.errors import SpanmillError
from ..archive.capture import Capture
from .download import Downloader, failure
from .fetch import Job, Result, examine

CAPACITY = 64
_WORTH_A_PROCESS = 8 << 10  # A smaller page is parsed sooner than it is sent.

# Robots, retries, redirects and the seen set have to outlive a kill, so the coordinator keeps them, not middleware.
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

    def __init__(self, jobs: "asyncio.Queue[tuple[Job, Future[Result]]]", executor: Executor | None) -> None:
        super().__init__()
        self._jobs = jobs
        self._executor = executor

    async def start(self) -> AsyncIterator[Request]:
        while True:
            job, future = await self._jobs.get()
            meta = {"job": job, "future": future}
            yield Request(job.url, self._received, errback=self._failed, meta=meta, dont_filter=True)

    async def _received(self, response: Response) -> None:
        pairs = ((name, value) for name, values in response.headers.items() for value in values)
        headers = tuple((name.decode("latin-1"), value.decode("latin-1")) for name, value in pairs)
        work = partial(examine, response.meta["job"], response.status, Capture(response.body, headers=headers))
        future, executor = response.meta["future"], self._executor if len(response.body) > _WORTH_A_PROCESS else None
        try:
            future.set_result(await asyncio.wrap_future(executor.submit(work)) if executor else work())
        except (SpanmillError, BrokenExecutor) as error:
            future.set_exception(error)
        except Exception as error:  # Every job needs its answer, and one odd response must not end the crawl.
            future.set_result(Result(reason="parser_error", detail=ascii(error)[:200]))

    def _failed(self, failed: Any) -> None:
        future = failed.request.meta["future"]
        if isinstance(failed.value, SpanmillError):
            future.set_exception(failed.value)
        else:
            future.set_result(failure(failed.value))


class SpiderThread:
    """A `Fetcher` in this process. Large pages are parsed on the executor, if there is one."""

    capacity = CAPACITY

    def __init__(self, executor: Executor | None = None) -> None:
        if not (logger := logging.getLogger("scrapy")).handlers:
            logger.addHandler(logging.NullHandler())  # Every failure comes back as a result.
        self._jobs: asyncio.Queue[tuple[Job, Future[Result]]] = asyncio.Queue()
        self._closing = asyncio.Event()
        self._started: Future[asyncio.AbstractEventLoop] = Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run(executor)), daemon=True)
        self._thread.start()
        self._loop = self._started.result()

    def submit(self, job: Job, host: str = "") -> Future[Result]:
        future: Future[Result] = Future()
        self._loop.call_soon_threadsafe(self._jobs.put_nowait, (job, future))
        return future

    def check(self) -> None:
        if not self._thread.is_alive():
            raise SpanmillError("The spider stopped unexpectedly. Run the same command again to go on.")

    async def _run(self, executor: Executor | None) -> None:
        crawler = Crawler(PageSpider, _SETTINGS)
        opened = asyncio.Event()
        crawler.signals.connect(opened.set, signals.engine_started)
        crawling = asyncio.create_task(crawler.crawl_async(self._jobs, executor))
        await asyncio.wait([crawling, asyncio.create_task(opened.wait())], return_when=asyncio.FIRST_COMPLETED)
        if crawling.done():
            self._started.set_exception(SpanmillError(f"Scrapy cannot start in this process: {crawling.exception()}"))
            return
        self._started.set_result(asyncio.get_running_loop())
        await asyncio.wait([crawling, asyncio.create_task(self._closing.wait())], return_when=asyncio.FIRST_COMPLETED)
        # This closes the connections first, so that stopping need not wait for a slow server.
        await crawler.signals.send_catch_log_async(signals.engine_stopped)
        await crawler.stop_async()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join(timeout=5)
