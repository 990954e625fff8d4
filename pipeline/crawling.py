"""Fetching pages."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..crawl.account import CrawlSummary, page_count, queued_count
from .session import Session

if TYPE_CHECKING:
    from ..crawl.seeds import Start

_LIMITS = "crawl.limits"


def crawl(
    session: Session,
    *urls: str,
    urls_from: Sequence[Path | str] = (),
    sources: Sequence[str] = (),
    search: Sequence[str] = (),
    subject: str | None = None,
    or_recipe: bool = False,
    refetch: bool = False,
    delay: float | None = None,
    max_pages: int | None = None,
    max_depth: int | None = None,
    max_minutes: float | None = None,
) -> CrawlSummary:
    """Fetch pages from the hosts of these URLs, lists of URLs or sources of the recipe. With none, go on.

    With `or_recipe`, a workspace that was never given a start takes all the recipe's sources. The result's
    `stopped` says which hosts stopped the crawl, and why. `refetch` asks again for every URL that gave no thread.
    `run` keeps to the limits that are given here.
    """
    from ..core.files import InputFile
    from ..crawl.seeds import Start

    start = Start(urls, [InputFile(path) for path in urls_from], search, subject, sources, or_recipe=or_recipe)
    limits = {"delay": delay, "max_pages": max_pages, "max_depth": max_depth, "max_minutes": max_minutes}
    return _crawl(session, start, limits, delay=delay, refetch=refetch)


def resume_crawl(session: Session, *urls: str) -> CrawlSummary | None:
    """Go on under the last crawl's limits, and no faster. Without new URLs, it fetches the rest of `max_pages`."""
    workspace = session.workspace
    limits = workspace.fact(_LIMITS, {})
    fetched = page_count(workspace) - limits.pop("pages_before", 0)
    if not (urls or queued_count(workspace)):
        return None
    if limits.get("max_pages") and not urls:
        limits["max_pages"] -= fetched
        if limits["max_pages"] <= 0:
            return None
    from ..crawl.seeds import Start

    if (limits.get("delay") or 0) < workspace.recipe.crawl.delay:  # A shorter delay was for that crawl alone.
        limits["delay"] = None
    return _crawl(session, Start(urls), limits)


def _crawl(session: Session, start: "Start", limits: dict[str, Any], **options: Any) -> CrawlSummary:
    from ..crawl import coordinator

    with session.writing(through="pages") as workspace:
        settings = workspace.recipe.crawl.changed(**limits)
        workspace.set_fact(_LIMITS, limits | {"pages_before": page_count(workspace)})
        return coordinator.crawl(
            workspace, start, settings=settings, cluster=session.cluster, progress=session.progress, **options
        )
