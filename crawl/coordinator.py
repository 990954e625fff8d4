"""A crawl from start to end. It runs in the one process that writes the workspace, wherever the fetching is done."""

import math
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from ..core.executor import open_cluster, open_executor
from ..core.progress import SILENT, Progress
from ..core.recipe.crawl import CrawlSettings, Source
from ..core.workspace import Workspace
from .account import WAYS_PAST_ROBOTS, CrawlSummary
from .archive import Archive
from .fetching.hosts import NOTABLE_PAUSE, Host, Visit, user_agent
from .fetching.outcomes import CrawlState, section_of, settle
from .fetching.responses import FetchJob, FetchResult
from .fetching.spider import SpiderThread
from .frontier import Frontier, Queued
from .seeds import Start, queue_seeds
from .urls import canonical_url, token_in

if TYPE_CHECKING:
    from .fetching.cluster import ClusterFetcher

_CACHE_KIB = 16 << 10
_TICK = 0.25
_LONGEST_WAIT = 600
_MAX_BARREN_NEXT_PAGES = 5


def crawl(
    workspace: Workspace,
    start: Start,
    *,
    settings: CrawlSettings | None = None,
    delay: float | None = None,
    refetch: bool = False,
    cluster: str | None = None,
    progress: Progress = SILENT,
) -> CrawlSummary:
    """Fetch until the queue of the start's hosts is empty or a budget is spent.

    `settings` replace the recipe's; `delay` also replaces those of its sources, but not a Crawl-delay. `refetch`
    asks again for every URL that gave no thread.
    """
    settings = settings or workspace.recipe.crawl
    frontier = Frontier(workspace, settings.seed)
    with _small_cache(workspace), Archive(workspace, progress) as archive:
        state = CrawlState(settings, frontier, archive, progress)
        hosts, sources = state.hosts, reversed(workspace.recipe.sources.values())
        source_of = {host: source for source in sources for host in source.all_hosts}
        for name in sorted(queue_seeds(workspace, frontier, start, progress)):
            hosts[name] = _new_host(state, name, source_of.get(name) or Source(), delay)
        with workspace.transaction():
            frontier.reopen({name: host.quota for name, host in hosts.items()}, settings.max_depth, refetch)
        if frontier.size(hosts):
            with _open_fetcher(cluster) as fetcher:
                Dispatcher(state, fetcher).run(workspace)
        stopped = {name: f"{name} {why}" for name, host in hosts.items() if (why := _why_stopped(frontier, host))}
        return replace(state.summary, queued=frontier.size(hosts), stopped=stopped)


@contextmanager
def _small_cache(workspace: Workspace) -> Iterator[None]:
    """Keep SQLite's cache small. A long queue would fill a cache of any size, and be no faster for it."""
    usual = workspace.count("PRAGMA cache_size")
    workspace.db.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
    try:
        yield
    finally:
        workspace.db.execute(f"PRAGMA cache_size = {usual}")


@contextmanager
def _open_fetcher(cluster: str | None) -> "Iterator[SpiderThread | ClusterFetcher]":
    if cluster is None:
        with open_executor() as executor, closing(SpiderThread(executor)) as spider:
            yield spider
    else:
        with open_cluster(cluster) as client:
            from .fetching.cluster import ClusterFetcher

            yield ClusterFetcher(client, cluster)


def _new_host(crawl: CrawlState, name: str, source: Source, delay: float | None) -> Host:
    permitted, paused_until = bool(source.permission.strip()), crawl.frontier.hosts[name]
    if source.caution and not permitted:
        crawl.progress.warn(f"{name}: {source.caution}")
    if (pause := paused_until - time.time()) > NOTABLE_PAUSE:
        crawl.progress.warn(f"{name} is still paused for {pause:,.0f} s, as it refused an earlier crawl.")
    pace = max(crawl.settings.delay, source.delay) if delay is None else delay
    return Host(name, crawl.settings, pace, permitted, source.quota, paused_until)


def _why_stopped(frontier: Frontier, host: Host) -> str | None:
    """Why the host was stopped. A host that gave nothing, as it forbids or refuses the crawl, counts as stopped too."""
    if host.stopped:
        return host.stopped
    roots = (f"http://{host.name}/", f"https://{host.name}/")
    if host.last_refusal and not any(map(frontier.has_threads_under, roots)):
        return f"gave no question, and refused pages: {host.last_refusal}. Try later, or import saved pages."
    if not frontier.has_ended(host.name, None) and frontier.has_ended(host.name, "robots_txt", "content_signal"):
        return f"forbids this crawl in its robots.txt, so no page was fetched. {WAYS_PAST_ROBOTS}"
    return None


class Dispatcher:
    """The main loop of a crawl. It sends requests at each host's pace, and handles the results as they arrive."""

    def __init__(self, crawl: CrawlState, fetcher: "SpiderThread | ClusterFetcher") -> None:
        self.crawl, self.settings, self.fetcher = crawl, crawl.settings, fetcher
        self.in_flight: dict[Future[FetchResult], tuple[Host, Visit]] = {}
        self.finished: SimpleQueue[Future[FetchResult]] = SimpleQueue()
        self.recent_pages = deque([(time.monotonic(), 0)], maxlen=100)
        self.progress_due = 0.0

    def run(self, workspace: Workspace) -> None:
        deadline = time.time() + (self.settings.max_minutes * 60 or math.inf)
        arrived: list[Future[FetchResult]] = []
        while True:
            self.crawl.archive.prepare()
            with workspace.transaction():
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
        return [host for name, host in self.crawl.hosts.items() if host.has_work(name in self.crawl.frontier.drained)]

    def _wait(self, until: float) -> list[Future[FetchResult]]:
        """The results that have come, once there is one or the time is up."""
        arrived = []
        with suppress(Empty):
            arrived.append(self.finished.get(timeout=max(until - time.time(), 0)))
            while True:
                arrived.append(self.finished.get_nowait())
        return arrived

    def _settle(self, future: Future[FetchResult]) -> None:
        host, visit = self.in_flight.pop(future)
        host.in_flight -= 1
        host.pause(host.pace)  # The delay runs from the response, so a server that slows down is asked less often.
        if future.cancelled():
            self.crawl.release(visit)
        else:
            settle(self.crawl, host, visit, future.result())

    def _dispatch(self, host: Host, now: float) -> None:
        room = max(int(min(host.free_slots(now), self.fetcher.capacity - len(self.in_flight), self._pages_left())), 0)
        if not room and self.in_flight:
            return
        # Look at the queue even with no room, so that the crawl does not wait out a pause when the queue is empty.
        visits = self._next_visits(host, max(room, 1))
        if visits and host.ready_at - now > max(_LONGEST_WAIT, host.delay):
            until = datetime.fromtimestamp(min(host.ready_at, now + 1e9)).strftime("%Y-%m-%d %H:%M")
            host.stopped = f"asks not to be crawled before {until}. Run the same command then."
        for visit in visits[:room]:
            self._send(host, visit)

    def _next_visits(self, host: Host, count: int) -> list[Visit]:
        """The host's next requests. URLs that may not be fetched are held for a later crawl, and skipped."""
        while visit := host.next_waiting:
            if host.needs_robots and not visit.for_robots:
                return [_robots_visit(visit.url)]
            if visit.for_robots or not (objection := host.objection(visit.url)):
                return [visit]
            self.crawl.release(host.waiting.popleft())
            self.crawl.hold(visit.queued, objection, f"redirect to {visit.url}")
        while candidates := self.crawl.frontier.next_urls(host.name, count, host.taken):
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
        return []

    def _reason_to_hold(self, host: Host, queued: Queued) -> str | None:
        """Why the URL is not fetched now: a limit, robots.txt, or a crawler trap that earlier pages have shown."""
        settings, frontier = self.settings, self.crawl.frontier
        if 0 <= settings.max_depth < queued.depth:
            return "depth_limit"
        if host.quota and not queued.continues and frontier.questions(queued) >= host.quota:
            return "quota_full"
        if objection := host.objection(queued.url):
            return objection
        if queued.barren >= _MAX_BARREN_NEXT_PAGES or queued.continues >= settings.max_thread_pages:
            return "endless_pages"
        token = token_in(queued.url) if host.session_keys else None
        if token and token.key in host.session_keys and frontier.questions_ignoring(token):
            return "session_id"
        return self.crawl.closed_sections.get(section_of(queued.url))

    def _send(self, host: Host, visit: Visit) -> None:
        if host.waiting and host.waiting[0] is visit:
            host.waiting.popleft()
        own_host = self.crawl.hosts[visit.queued.host]
        if visit.for_robots:
            own_host.awaits_robots = True
        else:
            own_host.taken.add(visit.queued.url)
        parser = None if visit.for_robots else self.crawl.archive.parser
        job = FetchJob(visit.url, user_agent(self.settings.contact), self.settings.timeout, parser)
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
