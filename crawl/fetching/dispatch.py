"""The loop of a crawl: URLs go out at each host's pace, and results are settled as they come."""

import math
import time
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from datetime import datetime
from queue import Empty, SimpleQueue
from urllib.parse import urljoin

from ..archive.pages import PageParser
from ..urls import canonical_url
from .fetch import Fetcher, Job, Result
from .frontier import Queued
from .hosts import Host, Visit
from .outcomes import settle
from .robots import user_agent
from .state import CrawlState
from .storing import trap_at

_TICK = 0.25
_LONGEST_WAIT = 600


class Dispatcher:
    def __init__(self, crawl: CrawlState, fetcher: Fetcher) -> None:
        self.crawl, self.settings, self.fetcher = crawl, crawl.settings, fetcher
        self.parser = PageParser.of(crawl.workspace.recipe)
        self.in_flight: dict[Future[Result], tuple[Host, Visit]] = {}
        self.finished: SimpleQueue[Future[Result]] = SimpleQueue()
        self.recent_pages = deque([(time.monotonic(), 0)], maxlen=100)
        self.progress_due = 0.0

    def run(self) -> None:
        deadline = time.time() + (self.settings.max_minutes * 60 or math.inf)
        arrived: list[Future[Result]] = []
        while True:
            self.crawl.archive.prepare()
            with self.crawl.workspace.transaction():
                for future in arrived:
                    self._settle(future)
                now = time.time()
                for host in self._active_hosts() if now < deadline else ():
                    self._dispatch(host, now)
            active = self._active_hosts()
            if now >= deadline or not (self.in_flight or (active and self._pages_left())):
                break
            if time.monotonic() >= self.progress_due:
                self._show_progress()
            arrived = self._wait(min([now + _TICK, *(host.ready_at for host in active if host.ready_at > now)]))
            self.fetcher.check()
        self._show_progress()

    def _pages_left(self) -> float:
        return (self.settings.max_pages or math.inf) - self.crawl.summary.pages - len(self.in_flight)

    def _active_hosts(self) -> list[Host]:
        hosts, grown = self.crawl.hosts, self.crawl.frontier.grown
        for name in grown & hosts.keys():
            hosts[name].queue_is_empty = False
        grown.clear()
        return [host for host in hosts.values() if host.has_work]

    def _wait(self, until: float) -> list[Future[Result]]:
        """The results that have come, once there is one or the time is up."""
        arrived = []
        with suppress(Empty):
            arrived.append(self.finished.get(timeout=max(until - time.time(), 0)))
            while True:
                arrived.append(self.finished.get_nowait())
        return arrived

    def _settle(self, future: Future[Result]) -> None:
        host, visit = self.in_flight.pop(future)
        host.in_flight -= 1
        host.pause(host.pace)  # The delay runs from the response, so a server that slows down is asked less often.
        if future.cancelled():
            self.crawl.release(visit)
        else:
            settle(self.crawl, host, visit, future.result())

    def _dispatch(self, host: Host, now: float) -> None:
        room = max(int(min(host.room(now), self.fetcher.capacity - len(self.in_flight), self._pages_left())), 0)
        if not room and self.in_flight:
            return
        # With no room it still looks, so that the crawl does not sit out a pause with nothing left to fetch.
        visits = self._next_visits(host, max(room, 1))
        if visits and host.ready_at - now > max(_LONGEST_WAIT, host.delay):
            until = datetime.fromtimestamp(min(host.ready_at, now + 1e9)).strftime("%Y-%m-%d %H:%M")
            host.stopped = f"asks not to be crawled before {until}. Run the same command then."
        for visit in visits[:room]:
            self._send(host, visit)

    def _next_visits(self, host: Host, count: int) -> list[Visit]:
        """What to fetch next. URLs that may not be fetched are held on the way."""
        while visit := host.next_waiting:
            if host.needs_robots and not visit.for_robots:
                return [_robots_visit(visit.url)]
            if visit.for_robots or not (objection := host.objection(visit.url)):
                return [visit]
            self.crawl.release(host.waiting.popleft())
            self.crawl.hold(visit.queued, objection, f"redirect to {visit.url}")
        while candidates := self.crawl.frontier.first(host.name, count, host.taken):
            if host.needs_robots:
                return [_robots_visit(candidates[0].url)]
            visits = []
            for queued in candidates:
                if reason := self._reason_to_hold(host, queued):
                    self.crawl.hold(queued, reason)
                else:
                    visits.append(Visit(queued, queued.url))
            if visits:
                return visits
        host.queue_is_empty = True
        return []

    def _reason_to_hold(self, host: Host, queued: Queued) -> str | None:
        if 0 <= self.settings.max_depth < queued.depth:
            return "depth_limit"
        if host.quota and not queued.continues and self.crawl.frontier.questions(queued) >= host.quota:
            return "quota_full"
        return host.objection(queued.url) or trap_at(self.crawl, host, queued)

    def _send(self, host: Host, visit: Visit) -> None:
        if host.waiting and host.waiting[0] is visit:
            host.waiting.popleft()
        home = self.crawl.hosts[visit.queued.host]
        if visit.for_robots:
            home.awaits_robots = True
        else:
            home.taken.add(visit.queued.url)
        parser = None if visit.for_robots else self.parser
        job = Job(visit.url, user_agent(self.settings.contact), self.settings.timeout, parser)
        future = self.fetcher.submit(job, host.name)
        host.in_flight += 1
        visit.sent_at = time.time()
        self.in_flight[future] = host, visit
        future.add_done_callback(self.finished.put)

    def _show_progress(self) -> None:
        crawl, now = self.crawl, time.monotonic()
        pages, queued = crawl.summary.pages, crawl.frontier.size(crawl.hosts)
        since, pages_then = self.recent_pages[0]
        self.recent_pages.append((now, pages))
        rate = (pages - pages_then) / max(now - since, 0.001)
        detail = f"{rate:,.1f} pages/s, {queued:,} queued, {crawl.summary.answers / max(pages, 1):.1f} answers a page"
        crawl.progress.update("Crawling", pages, min(pages + queued, self.settings.max_pages or pages + queued), detail)
        # Counting a queue of millions takes a while, and must stay a small share of the work.
        self.progress_due = now + max(_TICK, 30 * (time.monotonic() - now))


def _robots_visit(url: str) -> Visit:
    robots = canonical_url(urljoin(url, "/robots.txt"))
    return Visit(Queued(robots), robots, for_robots=True)
