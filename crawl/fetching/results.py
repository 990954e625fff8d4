"""What a crawl did, its live figures, and the classes of reasons why a URL gave no page."""

import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field

from ...core.progress import Progress

PASSING = ("timeout", "connection", "damaged", "http_408", "http_5")
"""Prefixes of the failures that are tried again at once."""
BLOCKS = ("captcha", "too_frequent", "firewall")
"""Walls by which a site asks a crawler to stay away."""
OWN_FAULTS = ("offsite_redirect", "scheme_redirect", "certificate", "parser_error", "content_signal")
"""The URL is held, and the site has refused nothing."""
FINAL = ("http_404", "http_410", "sitemap", "redirected", "not_html", "too_large", "compression_bomb", "too_deep")
"""The site said that the page is gone, or what arrived was its own answer. Any other reason is a closed door."""


@dataclass
class Summary:
    """What one run of a crawl did."""

    pages: int = 0
    threads: int = 0
    answers: int = 0
    queued: int = 0
    """URLs of this crawl's hosts that are left."""
    skipped: Counter[str] = field(default_factory=Counter)
    """URLs that gave no page, by reason."""
    examples: dict[str, str] = field(default_factory=dict)
    """One such URL for each reason."""
    stopped: dict[str, str] = field(default_factory=dict)
    """Hosts that had to be left alone, each with the cause and the remedy."""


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
