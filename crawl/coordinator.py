"""A crawl: it hands URLs to a fetcher at each host's pace, and is the only one to write the workspace."""

import math
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from datetime import datetime
from queue import Empty, SimpleQueue
from urllib.parse import urljoin

from ..core.executor import open_cluster, open_executor
from ..core.progress import SILENT, Progress
from ..core.recipe.crawl import CrawlSettings, Source
from ..core.workspace import Workspace
from .archive import Archive
from .fetch import Fetcher, Job, Result
from .frontier import Frontier, Queued
from .host import LONGEST_WAIT, Host, Visit, user_agent
from .ledger import Ledger, Summary
from .meter import Meter
from .reading import Reader
from .seeds import Start, plant
from .spider import SpiderThread
from .urls import canonical_url

_TICK = 0.25
_CACHE_KIB = 16 << 10
WAYS_PAST_ROBOTS = (
    "Import pages that you saved, or, if the site allows you to crawl it, "
    "record that as `permission` of a source with its URL in spanmill.toml."
)


def crawl(
    workspace: Workspace,
    start: Start,
    *,
    settings: CrawlSettings | None = None,
    delay: float | None = None,
    cluster: str | None = None,
    progress: Progress = SILENT,
) -> Summary:
    """Fetch until the queue of the start's hosts is empty or a budget is spent.

    `settings` replace the recipe's; `delay` also replaces those of its sources, but not a Crawl-delay.
    """
    settings = settings or workspace.recipe.crawl
    frontier = Frontier(workspace, settings.seed)
    with _small_cache(workspace), Archive(workspace, progress) as archive:
        hosts = _hosts(workspace, plant(workspace, frontier, start, progress), settings, delay, progress)
        with workspace.transaction():
            frontier.reopen({name: host.quota for name, host in hosts.items()}, settings.max_depth)
        ledger = Ledger(workspace, frontier, archive, hosts, progress)
        if frontier.size(hosts):
            with _open_fetcher(cluster) as fetcher:
                _Coordinator(workspace, settings, frontier, hosts, ledger, fetcher).run(archive, progress)
    ledger.summary.queued = frontier.size(hosts)
    ledger.summary.stopped = {name: f"{name} {why}" for name in hosts if (why := _why_stopped(workspace, hosts[name]))}
    return ledger.summary


@contextmanager
def _small_cache(workspace: Workspace) -> Iterator[None]:
    """A long queue would fill SQLite's cache, however large, for no gain."""
    usual = workspace.count("PRAGMA cache_size")
    workspace.db.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
    try:
        yield
    finally:
        workspace.db.execute(f"PRAGMA cache_size = {usual}")


@contextmanager
def _open_fetcher(cluster: str | None) -> Iterator[Fetcher]:
    if cluster is None:
        with open_executor() as executor, SpiderThread(executor) as spider:
            yield spider
    else:
        with open_cluster(cluster) as client:
            from .cluster import ClusterFetcher

            yield ClusterFetcher(client, cluster)


def _hosts(
    workspace: Workspace, names: set[str], settings: CrawlSettings, delay: float | None, progress: Progress
) -> dict[str, Host]:
    sources = {host: source for source in reversed(workspace.recipe.sources.values()) for host in source.all_hosts}
    pauses = dict(workspace.db.execute("SELECT name, paused_until FROM hosts"))
    hosts = {}
    for name in sorted(names):
        source = sources.get(name) or Source()
        permitted = bool(source.permission.strip())
        if source.caution and not permitted:
            progress.warn(f"{name}: {source.caution}")
        pace = max(settings.delay, source.delay) if delay is None else delay
        hosts[name] = Host(name, settings, pace, permitted, source.quota, ready_at=pauses[name])
    return hosts


def _why_stopped(workspace: Workspace, host: Host) -> str | None:
    some = "SELECT EXISTS (SELECT 1 FROM urls WHERE url >= ?1 || '/' AND url < ?1 || '0' AND {})"
    origins = [f"{scheme}://{host.name}" for scheme in ("http", "https")]
    if host.stopped or any(workspace.count(some.format("page IS NOT NULL"), origin) for origin in origins):
        return host.stopped
    if any(workspace.count(some.format("reason = 'robots_txt'"), origin) for origin in origins):
        return f"forbids this crawl in its robots.txt, so no page was fetched. {WAYS_PAST_ROBOTS}"
    return None


class _Coordinator:
    def __init__(
        self,
        workspace: Workspace,
        settings: CrawlSettings,
        frontier: Frontier,
        hosts: dict[str, Host],
        ledger: Ledger,
        fetcher: Fetcher,
    ) -> None:
        self.workspace = workspace
        self.settings = settings
        self.frontier = frontier
        self.hosts = hosts
        self.ledger = ledger
        self.fetcher = fetcher
        self.reader = Reader.of(workspace.recipe)
        self.in_flight: dict[Future[Result], tuple[Host, Visit, float]] = {}
        self.finished: SimpleQueue[Future[Result]] = SimpleQueue()

    def run(self, archive: Archive, progress: Progress) -> None:
        deadline = time.time() + (self.settings.max_minutes * 60 or math.inf)
        meter = Meter(progress, self.ledger.summary, self.settings.max_pages, lambda: self.frontier.size(self.hosts))
        arrived: list[Future[Result]] = []
        while True:
            archive.prepare()
            with self.workspace.transaction():
                for future in arrived:
                    self._settle(future)
                now = time.time()
                for host in self._active_hosts() if now < deadline else ():
                    self._dispatch(host, now)
            meter.tick()
            active = self._active_hosts()
            if now >= deadline or not (self.in_flight or (active and self._pages_left())):
                break
            arrived = self._wait(min([now + _TICK, *(host.ready_at for host in active if host.ready_at > now)]))
            self.fetcher.check()
        meter.close()

    def _pages_left(self) -> float:
        return (self.settings.max_pages or math.inf) - self.ledger.summary.pages - len(self.in_flight)

    def _active_hosts(self) -> list[Host]:
        """Those with something to do. One that awaits its robots.txt from a stopped host has nothing."""
        for name in self.frontier.grown & self.hosts.keys():
            self.hosts[name].drained = False
        self.frontier.grown.clear()
        return [
            host
            for host in self.hosts.values()
            if not host.stopped and (_next_waiting(host) or not (host.drained or host.awaits_rules))
        ]

    def _wait(self, until: float) -> list[Future[Result]]:
        """The results that have come, once there is one or the time is up."""
        arrived = []
        with suppress(Empty):
            arrived.append(self.finished.get(timeout=max(until - time.time(), 0)))
            while True:
                arrived.append(self.finished.get_nowait())
        return arrived

    def _settle(self, future: Future[Result]) -> None:
        host, visit, sent_at = self.in_flight.pop(future)
        host.answered()
        if future.cancelled():
            self.ledger.release(visit)
        else:
            self.ledger.settle(host, visit, future.result(), sent_at)

    def _dispatch(self, host: Host, now: float) -> None:
        room = int(min(host.room(now), self.fetcher.capacity - len(self.in_flight), self._pages_left()))
        if host.stopped or (room <= 0 and self.in_flight):
            return
        # With no room it still looks, so that the crawl does not sit out a pause with nothing left to fetch.
        visits = self._next_visits(host, max(room, 1))
        if visits and host.ready_at - now > max(LONGEST_WAIT, host.delay):
            until = datetime.fromtimestamp(min(host.ready_at, now + 1e9)).strftime("%Y-%m-%d %H:%M")
            host.stopped = f"asks not to be crawled before {until}. Run the same command then."
        for visit in visits[: max(room, 0)]:
            self._send(host, visit)

    def _next_visits(self, host: Host, count: int) -> list[Visit]:
        """What to fetch next. URLs that may not be fetched are held on the way."""
        while visit := _next_waiting(host):
            if host.needs_rules and not visit.for_rules:
                return [_rules_visit(visit.url)]
            if visit.for_rules or host.allows(visit.url):
                return [visit]
            self.ledger.release(host.waiting.popleft())
            self.ledger.hold(visit.queued, "robots_txt", f"redirect to {visit.url}")
        while candidates := self.frontier.first(host.name, count, host.taken):
            if host.needs_rules:
                return [_rules_visit(candidates[0].url)]
            reasons = {queued: self._reason_to_hold(host, queued) for queued in candidates}
            for queued, reason in reasons.items():
                if reason:
                    self.ledger.hold(queued, reason)
            if visits := [Visit(queued, queued.url) for queued, reason in reasons.items() if not reason]:
                return visits
        host.drained = True
        return []

    def _reason_to_hold(self, host: Host, queued: Queued) -> str | None:
        if 0 <= self.settings.max_depth < queued.depth:
            return "depth_limit"
        if host.quota and queued.subject and not queued.continues and self.frontier.questions(queued) >= host.quota:
            return "quota_full"
        return None if host.allows(queued.url) else "robots_txt"

    def _send(self, host: Host, visit: Visit) -> None:
        if host.waiting and host.waiting[0] is visit:
            host.waiting.popleft()
        home = self.hosts[visit.queued.host]
        if visit.for_rules:
            home.awaits_rules = True
        else:
            home.taken.add(visit.queued.url)
        reader = None if visit.for_rules else self.reader
        future = self.fetcher.submit(
            Job(visit.url, user_agent(self.settings.contact), self.settings.timeout, reader), host.name
        )
        host.in_flight += 1
        self.in_flight[future] = (host, visit, time.time())
        future.add_done_callback(self.finished.put)


def _next_waiting(host: Host) -> Visit | None:
    visit = host.waiting[0] if host.waiting else None
    return visit if visit and (visit.for_rules or not host.awaits_rules) else None


def _rules_visit(url: str) -> Visit:
    robots = canonical_url(urljoin(url, "/robots.txt"))
    return Visit(Queued(robots), robots, for_rules=True)
