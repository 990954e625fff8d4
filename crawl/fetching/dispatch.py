"""The loop of a crawl: URLs go out at each host's pace, and results are settled as they come."""

import math
import time
from concurrent.futures import Future
from contextlib import suppress
from datetime import datetime
from queue import Empty, SimpleQueue
from urllib.parse import urljoin

from ...core.progress import Progress
from ...core.recipe.crawl import CrawlSettings
from ...core.workspace import Workspace
from ..archive.folder import Archive
from ..archive.page_parser import PageParser
from ..urls import canonical_url
from .fetch import Fetcher, Job, Result
from .frontier import Frontier, Queued
from .hosts import LONGEST_WAIT, Host, Visit, user_agent
from .outcomes import Outcomes
from .results import Meter

_TICK = 0.25


class Dispatcher:
    def __init__(
        self,
        workspace: Workspace,
        settings: CrawlSettings,
        frontier: Frontier,
        hosts: dict[str, Host],
        outcomes: Outcomes,
        fetcher: Fetcher,
    ) -> None:
        self.workspace = workspace
        self.settings = settings
        self.frontier = frontier
        self.hosts = hosts
        self.outcomes = outcomes
        self.fetcher = fetcher
        self.parser = PageParser.of(workspace.recipe)
        self.in_flight: dict[Future[Result], tuple[Host, Visit, float]] = {}
        self.finished: SimpleQueue[Future[Result]] = SimpleQueue()

    def run(self, archive: Archive, progress: Progress) -> None:
        deadline = time.time() + (self.settings.max_minutes * 60 or math.inf)
        meter = Meter(progress, self.outcomes.summary, self.settings.max_pages, lambda: self.frontier.size(self.hosts))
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
        return (self.settings.max_pages or math.inf) - self.outcomes.summary.pages - len(self.in_flight)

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
            self.outcomes.release(visit)
        else:
            self.outcomes.settle(host, visit, future.result(), sent_at)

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
            if visit.for_rules or not (objection := host.objection(visit.url)):
                return [visit]
            self.outcomes.release(host.waiting.popleft())
            self.outcomes.hold(visit.queued, objection, f"redirect to {visit.url}")
        while candidates := self.frontier.first(host.name, count, host.taken):
            if host.needs_rules:
                return [_rules_visit(candidates[0].url)]
            reasons = {queued: self._reason_to_hold(host, queued) for queued in candidates}
            for queued, reason in reasons.items():
                if reason:
                    self.outcomes.hold(queued, reason)
            if visits := [Visit(queued, queued.url) for queued, reason in reasons.items() if not reason]:
                return visits
        host.drained = True
        return []

    def _reason_to_hold(self, host: Host, queued: Queued) -> str | None:
        if 0 <= self.settings.max_depth < queued.depth:
            return "depth_limit"
        if host.quota and queued.subject and not queued.continues and self.frontier.questions(queued) >= host.quota:
            return "quota_full"
        return host.objection(queued.url) or self.outcomes.harvest.reason_to_hold(queued)

    def _send(self, host: Host, visit: Visit) -> None:
        if host.waiting and host.waiting[0] is visit:
            host.waiting.popleft()
        home = self.hosts[visit.queued.host]
        if visit.for_rules:
            home.awaits_rules = True
        else:
            home.taken.add(visit.queued.url)
        parser = None if visit.for_rules else self.parser
        future = self.fetcher.submit(
            Job(visit.url, user_agent(self.settings.contact), self.settings.timeout, parser), host.name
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
