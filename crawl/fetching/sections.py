"""The sections of a site, such as /question/ and /user/, and how each has answered.

A wall in a section that gives questions means that the site blocks us. A wall in another one is only a closed door.
"""

import re
from dataclasses import dataclass, field

from .frontier import Frontier, Queued

MAX_REFUSALS = 8
_NOTICES_KEPT = 100
_SECTION = re.compile(r"[^/]*//[^/]*(?:/[^\d?]*(?=\?)|[^\d?]*/)")


def section_of(url: str) -> str:
    """The start that like addresses share: up to the query, or else to the last slash before any number."""
    return found[0] if (found := _SECTION.match(url)) else url


@dataclass
class Section:
    name: str
    fruitful: bool
    """Whether it has ever given a thread."""
    refusals: int = 0
    """In a row, as is `barren`, the count of pages that gave nothing new."""
    barren: int = 0
    closed: str | None = None
    """Why its other URLs are held for the rest of this crawl."""
    notices: dict[str, Queued] = field(default_factory=dict)
    """The first URL that gave each short text that no parser knows."""

    def first_with_notice(self, notice: str, queued: Queued) -> Queued:
        if len(self.notices) == _NOTICES_KEPT and notice not in self.notices:
            self.notices.clear()
        return self.notices.setdefault(notice, queued)


class Sections:
    """Kept for one crawl. Whether a section is fruitful is looked up in the workspace."""

    _KEPT = 20_000

    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._known: dict[str, Section] = {}

    def of(self, url: str) -> Section:
        name = section_of(url)
        if name not in self._known:
            if len(self._known) >= self._KEPT:
                self._known = {name: section for name, section in self._known.items() if section.closed}
            self._known[name] = Section(name, self._frontier.has_threads_under(name))
        return self._known[name]

    def closed(self, url: str) -> str | None:
        section = self._known.get(section_of(url))
        return section.closed if section else None
