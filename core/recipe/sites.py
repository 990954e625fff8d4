"""A user's own site, described by selectors."""

from .section import Section


class SiteSelectors(Section):
    """How to read a site that has no parser."""

    question: str
    """CSS selector of the question."""
