"""Good conduct towards one host: what it allows, how often it is asked, and when to leave it alone."""

import time
from collections import deque
from dataclasses import dataclass, field

from ...core.recipe.crawl import CrawlSettings
from .frontier import Queued
from .robots import Robots

MAX_FAILURES = 8
NOTABLE_PAUSE = 10
TRY_LATER = "Its queue is kept. Try later with a longer --delay, or import saved pages."


@dataclass(slots=True)
class Visit:
    """One request on behalf of a queued URL, which stays queued until its chain of redirects ends."""

    queued: Queued
    url: str
    via: tuple[str, ...] = ()
    """The URLs that redirected here."""
    for_robots: bool = False
    """Whether `queued` is a host's robots.txt, which is in no queue."""
    temporary: bool = False
    """Whether one of those redirects was only for now."""
    sent_at: float = 0


@dataclass
class Host:
    name: str
    settings: CrawlSettings
    delay: float
    permitted: bool
    """Whether a recorded permission lifts robots.txt."""
    quota: int
    ready_at: float
    in_flight: int = 0
    taken: set[str] = field(default_factory=set)
    """Its queued URLs that are being visited."""
    waiting: deque[Visit] = field(default_factory=deque)
    """Redirects to it, and further tries of its robots.txt."""
    queue_is_empty: bool = False
    stopped: str | None = None
    """Why it is left alone for the rest of this crawl."""
    robots: Robots | None = None
    awaits_robots: bool = False
    failures: int = 0
    """Time-outs and server errors in a row, as `blocks` are captchas, and `refusals` logins and their like."""
    blocks: int = 0
    refusals: int = 0
    last_refusal: str = ""
    gave_answers: bool = False
    pages_without_answers: int = 0
    session_keys: set[str] = field(default_factory=set)
    """The parameters of its URLs that have turned out to hold a session's id."""
    _failed_at: float = 0

    @property
    def needs_robots(self) -> bool:
        return not self.permitted and (self.robots is None or time.time() > self.robots.expires_at)

    def objection(self, url: str) -> str | None:
        return self.robots.objection(url) if self.robots else None

    @property
    def pace(self) -> float:
        return max(self.delay, self.robots.crawl_delay if self.robots else 0)

    @property
    def next_waiting(self) -> Visit | None:
        visit = self.waiting[0] if self.waiting else None
        return visit if visit and (visit.for_robots or not self.awaits_robots) else None

    @property
    def has_work(self) -> bool:
        """One that awaits its robots.txt from a stopped host has none."""
        return not self.stopped and bool(self.next_waiting or not (self.queue_is_empty or self.awaits_robots))

    def room(self, now: float) -> int:
        """How many requests may start now."""
        connections = 1 if self.pace or self.failures or self.blocks else self.settings.connections
        return 0 if now < self.ready_at else connections - self.in_flight

    def pause(self, seconds: float) -> None:
        self.ready_at = max(self.ready_at, time.time() + seconds)

    def back_off(self, failures: int) -> None:
        """Not at all after one failure; then 1, 3, 7... times `backoff`."""
        self.pause(self.settings.backoff * (2 ** min(failures - 1, MAX_FAILURES) - 1))

    def went_well(self, visit: Visit) -> None:
        self.refusals = 0
        if visit.sent_at > self._failed_at:
            self.failures = self.blocks = 0

    def is_new_failure(self, visit: Visit) -> bool:
        """Requests that were in flight together fail as one."""
        if visit.sent_at <= self._failed_at:
            return False
        self._failed_at = time.time()
        return True

    def add_failure(self, cause: str) -> None:
        self.failures += 1
        if self.failures >= MAX_FAILURES:
            self.stopped = f"failed {MAX_FAILURES} times in a row: {cause}. {TRY_LATER}"
