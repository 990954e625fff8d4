"""The live figures of a crawl: rate, queue and yield."""

import time
from collections import deque
from collections.abc import Callable

from ...core.progress import Progress
from .results import Summary

_TASK = "Crawling"


class Meter:
    def __init__(self, progress: Progress, summary: Summary, budget: int, count_queue: Callable[[], int]) -> None:
        self._progress = progress
        self._summary = summary
        self._budget = budget
        self._count_queue = count_queue
        self._recent = deque([(time.monotonic(), 0)], maxlen=100)
        self._due = 0.0

    def tick(self) -> None:
        if (now := time.monotonic()) >= self._due:
            self._show(now)
            # Counting a queue of millions takes a while, and must stay a small share of the work.
            self._due = now + max(0.25, 30 * (time.monotonic() - now))

    def close(self) -> None:
        self._show(time.monotonic())

    def _show(self, now: float) -> None:
        pages, queued = self._summary.pages, self._count_queue()
        since, pages_then = self._recent[0]
        self._recent.append((now, pages))
        rate = (pages - pages_then) / max(now - since, 0.001)
        detail = f"{rate:,.1f} pages/s, {queued:,} queued, {self._summary.answers / max(pages, 1):.1f} answers a page"
        self._progress.update(_TASK, pages, min(pages + queued, self._budget or pages + queued), detail)
