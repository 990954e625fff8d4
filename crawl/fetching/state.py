"""What one run of a crawl keeps in memory: its hosts, their sections, and its counts."""

import re
from dataclasses import dataclass, field

from ...core.progress import Progress
from ...core.recipe.crawl import CrawlSettings
from ...core.workspace import Workspace
from ..account import Summary
from ..archive.folder import Archive
from .frontier import Frontier, Queued
from .hosts import Host, Visit

_SECTIONS_KEPT = 20_000
_SECTION = re.compile(r"[^/]*//[^/]*(?:/[^\d?]*(?=\?)|[^\d?]*/)")


def section_of(url: str) -> str:
    """The start that like addresses share: up to the query, or else to the last slash before any number."""
    return found[0] if (found := _SECTION.match(url)) else url


@dataclass
class Section:
    """A part of a site, such as /question/ or /user/.

    A wall in one that gives threads means that the site blocks the crawl. In another, only those pages are closed.
    """

    name: str
    has_threads: bool
    refusals: int = 0
    """In a row, as is `barren`, the count of pages that gave nothing new."""
    barren: int = 0
    notices: dict[str, Queued] = field(default_factory=dict)
    """The first URL that gave each short text that no parser knows."""


@dataclass
class CrawlState:
    workspace: Workspace
    settings: CrawlSettings
    frontier: Frontier
    archive: Archive
    hosts: dict[str, Host]
    progress: Progress
    summary: Summary = field(default_factory=Summary)
    closed_sections: dict[str, str] = field(default_factory=dict)
    """By name, why a section's URLs are held for the rest of this crawl."""
    _sections: dict[str, Section] = field(default_factory=dict)

    def section(self, url: str) -> Section:
        name = section_of(url)
        if name not in self._sections:
            if len(self._sections) >= _SECTIONS_KEPT:
                self._sections.clear()
            self._sections[name] = Section(name, self.frontier.has_threads_under(name))
        return self._sections[name]

    def release(self, visit: Visit) -> None:
        """The visit is over; if its URL is still queued, it can be taken again."""
        home = self.hosts[visit.queued.host]
        home.taken.discard(visit.queued.url)
        home.queue_is_empty = False
        home.awaits_robots &= not visit.for_robots

    def hold(self, queued: Queued, reason: str, detail: str = "") -> None:
        """Leave the URL to a later crawl."""
        self.frontier.hold(queued, reason, detail)
        self.count_skipped(queued, reason, detail)

    def count_skipped(self, queued: Queued, reason: str, detail: str) -> None:
        self.summary.skipped[reason] += 1
        self.summary.examples.setdefault(reason, f"{queued.url} ({detail})" if detail else queued.url)
