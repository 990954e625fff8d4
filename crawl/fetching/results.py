"""What a crawl did, and the classes of reasons why a URL gave no page."""

from collections import Counter
from dataclasses import dataclass, field

PASSING = ("timeout", "connection", "damaged", "http_408", "http_5")
"""Prefixes of the failures that are tried again at once."""
BLOCKS = ("captcha", "too_frequent", "firewall")
"""Walls by which a site asks a crawler to stay away."""
OWN_FAULTS = ("offsite_redirect", "scheme_redirect", "certificate", "parser_error", "content_signal")
"""The URL is held, and the site has refused nothing."""
FINAL = ("http_404", "http_410", "sitemap", "redirected", "not_html", "too_large", "compression_bomb", "too_deep")
"""The site said that the page is gone, or what arrived was its own answer. Any other reason is a closed door."""


@dataclass
class Summary:
    """What one run of a crawl did."""

    pages: int = 0
    threads: int = 0
    answers: int = 0
    queued: int = 0
    """URLs of this crawl's hosts that are left."""
    skipped: Counter[str] = field(default_factory=Counter)
    """URLs that gave no page, by reason."""
    examples: dict[str, str] = field(default_factory=dict)
    """One such URL for each reason."""
    stopped: dict[str, str] = field(default_factory=dict)
    """Hosts that had to be left alone, each with the cause and the remedy."""
