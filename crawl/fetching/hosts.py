"""Good conduct towards one host: what it allows, how often it is asked, and when to leave it alone."""

import time
from collections import deque
from dataclasses import dataclass, field

from ... import __version__
from ...core.recipe.crawl import CrawlSettings
from .frontier import Queued
from .robots import AGENT, Robots

MAX_TROUBLES = 8
MAX_BLOCKS = 3
LONGEST_WAIT = 600
NOTABLE_PAUSE = 10
_RULES_LIFETIME = 24 * 3600


def user_agent(contact: str) -> str:
    return f"{AGENT}/{__version__} (collects question-answering data{f'; +{contact}' if contact else ''})"


@dataclass(frozen=True, slots=True)
class Visit:
    """One request on behalf of a queued URL, which stays queued until its chain of redirects ends."""

    queued: Queued
    url: str
    via: tuple[str, ...] = ()
    """The URLs that redirected here."""
    for_rules: bool = False
    """Whether `queued` is a host's robots.txt, which is in no queue."""
    temporary: bool = False
    """Whether one of those redirects was only for now."""


@dataclass
class Host:
    name: str
    settings: CrawlSettings
    delay: float
    permitted: bool = False
    """Whether a recorded permission lifts robots.txt."""
    quota: int = 0
    ready_at: float = 0
    in_flight: int = 0
    taken: set[str] = field(default_factory=set)
    """Its queued URLs that are being visited."""
    waiting: deque[Visit] = field(default_factory=deque)
    """Redirects to it, and further tries of its robots.txt."""
    drained: bool = False
    stopped: str | None = None
    """Why it is left alone for the rest of this crawl."""
    awaits_rules: bool = False
    troubles: int = 0
    blocks: int = 0
    refusals: int = 0
    """Closed doors in a row, as `troubles` are failures and `blocks` are captchas and their like."""
    last_refusal: str = ""
    _troubled_at: float = 0
    _rules: Robots | None = None
    _rules_expire: float = 0
    _crawl_delay: float = 0

    @property
    def needs_rules(self) -> bool:
        return not self.permitted and time.time() > self._rules_expire

    def learn_rules(self, robots_txt: bytes) -> float:
        """Obey this robots.txt from now on. Gives its Crawl-delay."""
        self._rules = Robots(robots_txt)
        self._rules_expire = time.time() + _RULES_LIFETIME
        self._crawl_delay = self._rules.crawl_delay
        self.awaits_rules = False
        self.pause(self._crawl_delay)
        return self._crawl_delay

    def objection(self, url: str) -> str | None:
        return self._rules.objection(url) if self._rules else None

    @property
    def pace(self) -> float:
        return max(self.delay, self._crawl_delay)

    def room(self, now: float) -> int:
        """How many requests may start now."""
        if self.stopped or now < self.ready_at:
            return 0
        return max(0, (1 if self.pace or self.troubles or self.blocks else self.settings.connections) - self.in_flight)

    def answered(self) -> None:
        """The delay runs from the response, so a server that slows down is asked less often."""
        self.in_flight -= 1
        self.pause(self.pace)

    def pause(self, seconds: float) -> None:
        self.ready_at = max(self.ready_at, time.time() + seconds)

    def went_well(self, sent_at: float) -> None:
        self.refusals = 0
        if sent_at > self._troubled_at:
            self.troubles = self.blocks = 0

    def is_new_trouble(self, sent_at: float) -> bool:
        """Requests that were in flight together fail as one."""
        if sent_at <= self._troubled_at:
            return False
        self._troubled_at = time.time()
        return True

    def back_off(self, failures: int) -> None:
        """Not at all after one failure; then 1, 3, 7... times `backoff`."""
        self.pause(self.settings.backoff * (2 ** min(failures - 1, MAX_TROUBLES) - 1))

    @property
    def block_pause(self) -> float:
        return max(self.settings.backoff, self.pace) * 10 * 3 ** (self.blocks - 1)
