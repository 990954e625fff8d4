"""Fetching pages."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..crawl.account import page_count, queued_count
from .session import Session

if TYPE_CHECKING:
    from ..crawl.fetching.results import Summary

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
) -> "Summary":
    """Fetch pages from the hosts of these URLs, lists of URLs or sources of the recipe. With none, go on.

    With `or_recipe`, a workspace that was never given a start takes all the recipe's sources. The result's
    `stopped` says which hosts stopped the crawl, and why. `refetch` asks again for every URL that gave no thread.
    `run` keeps to the limits that are given here.
    """
    from ..core.files import InputFile
    from ..crawl import coordinator
    from ..crawl.seeds import Start

    start = Start(urls, [InputFile(path) for path in urls_from], search, subject, sources, or_recipe=or_recipe)
    with session.writing(through="pages") as workspace:
        limits = {"max_pages": max_pages, "max_depth": max_depth, "max_minutes": max_minutes}
        settings = workspace.recipe.crawl.changed(**limits)
        workspace.set_fact(_LIMITS, limits | {"pages_before": page_count(workspace)})
        return coordinator.crawl(
            workspace,
            start,
            settings=settings,
            delay=delay,
            refetch=refetch,
            cluster=session.cluster,
            progress=session.progress,
        )


def resume_crawl(session: Session, *urls: str) -> "Summary | None":
    """Under the last crawl's limits. Without new URLs, only for what is left of its pages."""
    limits = session.workspace.fact(_LIMITS, {})
    fetched = page_count(session.workspace) - limits.pop("pages_before", 0)
    if limits.get("max_pages") and not urls:
        limits["max_pages"] -= fetched
        if limits["max_pages"] <= 0:
            return None
    return crawl(session, *urls, **limits) if urls or queued_count(session.workspace) else None
