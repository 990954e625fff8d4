"""Fetching and parsing on Dask workers. They run the same spider, and never touch the workspace."""

import threading
import time
from collections import Counter
from concurrent.futures import Future
from functools import cache
from typing import Any

from distributed import Client, secede

from ...core.executor import cluster_lost
from .responses import FetchJob, FetchResult
from .spider import CAPACITY, SpiderThread

_SECONDS_BETWEEN_CHECKS = 1
_SECONDS_WITHOUT_WORKERS = 30
_spider_lock = threading.Lock()


@cache
def _worker_spider() -> SpiderThread:
    return SpiderThread()


def fetch_on_worker(job: FetchJob) -> FetchResult:
    secede()  # Waiting for a server should not take up one of the worker's threads.
    with _spider_lock:
        spider = _worker_spider()
    return spider.submit(job).result()


class ClusterFetcher:
    """Has the interface of `SpiderThread`. Each host is fetched by one worker, and by another only if that one dies."""

    def __init__(self, client: Client, address: str) -> None:
        self._client: Any = client
        self._address = address
        self._workers: list[str] = []
        self._worker_of: dict[str, str] = {}
        self._running: dict[Future[FetchResult], str] = {}
        self._checked = 0.0
        self._last_had_workers = time.monotonic()
        self.capacity = 0
        self.check()

    def submit(self, job: FetchJob, host: str) -> Future[FetchResult]:
        if host not in self._worker_of:
            load = Counter(self._worker_of.values())
            self._worker_of[host] = min(self._workers, key=load.__getitem__)
        worker = self._worker_of[host]
        future = self._client.get_executor(pure=False, workers=[worker]).submit(fetch_on_worker, job)
        self._running[future] = worker
        return future

    def check(self) -> None:
        """Cancel the jobs that were lost with their worker."""
        now = time.monotonic()
        if now - self._checked < _SECONDS_BETWEEN_CHECKS:
            return
        self._checked = now
        self._workers = self._live_workers()
        self.capacity = CAPACITY * len(self._workers)
        if self._workers:
            self._last_had_workers = now
        elif now - self._last_had_workers > _SECONDS_WITHOUT_WORKERS:
            raise cluster_lost(self._address)
        self._worker_of = {host: worker for host, worker in self._worker_of.items() if worker in self._workers}
        for future, worker in self._running.items():
            if worker not in self._workers:
                future.cancel()
        self._running = {future: worker for future, worker in self._running.items() if not future.done()}

    def _live_workers(self) -> list[str]:
        try:
            if self._client.status == "running":
                return sorted(self._client.nthreads())
        except OSError as error:
            raise cluster_lost(self._address) from error
        raise cluster_lost(self._address)
