"""Politeness towards one host: what its robots.txt allows, how often it is asked, and when to stop asking."""

import re
import time
from collections import deque
from dataclasses import dataclass, field

from protego import Protego

from ... import __version__
from ...core.files import decode
from ...core.recipe.crawl import CrawlSettings
from ..frontier import Queued

AGENT = "spanmill"
_ROBOTS_LIFETIME = 24 * 3600
_MOST_ROBOTS_BYTES = 512 << 10  # RFC 9309 lets a crawler ignore the rest.
_VERSIONED_AGENT = re.compile(rf"^(\s*user[- ]?agent\s*:\s*{AGENT})/.*", re.IGNORECASE | re.MULTILINE)
_TRAINING = re.compile(r"ai-train\s*=\s*(yes|no)\b", re.IGNORECASE)

MAX_FAILURES = 8
NOTABLE_PAUSE = 10
TRY_LATER = "Its queue is kept. Try later with a longer --delay, or import saved pages."


def user_agent(contact: str) -> str:
    return f"{AGENT}/{__version__} (collects question-answering data{f'; +{contact}' if contact else ''})"


def forbids_training(content_signal: str) -> bool:
    return bool(found := _TRAINING.search(content_signal)) and found[1].lower() == "no"


class Robots:
    """The rules of a robots.txt (RFC 9309), and its signals on the use of content."""

    def __init__(self, robots_txt: bytes) -> None:
        lines = decode(robots_txt[:_MOST_ROBOTS_BYTES])[0].splitlines()
        text = _VERSIONED_AGENT.sub(r"\1", "\n".join(lines))
        self._rules = Protego.parse(text)
        # A signal above every group is for everyone.
        self._signals = Protego.parse("\n".join(["User-agent: *", "Allow:", *map(_as_rule, text.split("\n"))]))
        self.crawl_delay = max(0, self._rules.crawl_delay(AGENT) or 0)
        self.expires_at = time.time() + _ROBOTS_LIFETIME

    def objection(self, url: str) -> str | None:
        """Why the URL may not be fetched."""
        if not self._rules.can_fetch(url, AGENT):
            return "robots_txt"
        return None if self._signals.can_fetch(url, AGENT) else "content_signal"


def _as_rule(line: str) -> str:
    """Rewrite a line of robots.txt so that Protego reads `ai-train` signals as rules, and ignores the real rules."""
    name, _, value = (part.strip() for part in line.partition("#")[0].partition(":"))
    if name.lower() == "content-signal" and _TRAINING.search(value):
        path = value.split()[0] if value.startswith("/") else "/"
        return f"{'Disallow' if forbids_training(value) else 'Allow'}: {path}"
    return line if not name or name.lower() == "user-agent" else "Allow:"


@dataclass(slots=True)
class Visit:
    """One request for a queued URL. The URL stays queued until its chain of redirects ends."""

    queued: Queued
    url: str
    via: tuple[str, ...] = ()
    """The URLs that redirected here."""
    for_robots: bool = False
    """Whether `queued` is a host's robots.txt, which is in no queue."""
    temporary: bool = False
    """Whether one of those redirects was temporary (302, 303 or 307)."""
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
    """The queued URLs that are being fetched now."""
    waiting: deque[Visit] = field(default_factory=deque)
    """Requests that go before the queue: redirects to this host, and retries of its robots.txt."""
    stopped: str | None = None
    """Why the host gets no more requests in this crawl."""
    robots: Robots | None = None
    awaits_robots: bool = False
    failures: int = 0
    """Time-outs and server errors in a row. Likewise `blocks` counts captchas, and `refusals` logins and 403s."""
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
        return self.robots and self.robots.objection(url)

    @property
    def pace(self) -> float:
        return max(self.delay, self.robots.crawl_delay if self.robots else 0)

    @property
    def next_waiting(self) -> Visit | None:
        visit = self.waiting[0] if self.waiting else None
        return visit if visit and (visit.for_robots or not self.awaits_robots) else None

    def has_work(self, is_drained: bool) -> bool:
        """Whether there is anything to request. A host whose robots.txt redirects to a stopped host has nothing."""
        return not self.stopped and bool(self.next_waiting or not (is_drained or self.awaits_robots))

    def free_slots(self, now: float) -> int:
        connections = 1 if self.pace or self.failures or self.blocks else self.settings.connections
        return 0 if now < self.ready_at else connections - self.in_flight

    def pause(self, seconds: float) -> None:
        self.ready_at = max(self.ready_at, time.time() + seconds)

    def back_off(self, failures: int) -> None:
        """Exponential back-off: no pause after one failure, then 1, 3, 7... times `backoff`."""
        self.pause(self.settings.backoff * (2 ** min(failures - 1, MAX_FAILURES) - 1))

    def add_success(self, visit: Visit) -> None:
        self.refusals = 0
        if visit.sent_at > self._failed_at:
            self.failures = self.blocks = 0

    def is_new_failure(self, visit: Visit) -> bool:
        """Whether to count this failure. Requests that were in flight together count as one."""
        if visit.sent_at <= self._failed_at:
            return False
        self._failed_at = time.time()
        return True

    def add_failure(self, cause: str) -> None:
        self.failures += 1
        if self.failures >= MAX_FAILURES:
            self.stopped = f"failed {MAX_FAILURES} times in a row: {cause}. {TRY_LATER}"
