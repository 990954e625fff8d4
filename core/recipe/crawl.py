"""Where pages come from, and how they are fetched."""

from typing import Any

from .section import Section


class Source(Section):
    """A site to take pages from."""

    urls: list[str] = []
    """Where a crawl starts. It stays on these hosts."""
    licence: str = ""
    """The licence of the site's content, for the data card."""
    permission: str = ""
    """If the site allowed you to collect it, say who did and when. This lifts robots.txt and enters the data card."""


class CrawlSettings(Section):
    """Fetching."""

    delay: float = 1.0
    """Seconds between two requests to one host."""


SOURCE_PRESETS: dict[str, dict[str, Any]] = {}
