"""Fetching pages."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from .steps import Steps

if TYPE_CHECKING:
    from ..crawl.fetching.outcomes import Summary


class Crawling(Steps):
    def crawl(
        self,
        *urls: str,
        urls_from: Sequence[Path | str] = (),
        sources: Sequence[str] = (),
        search: Sequence[str] = (),
        subject: str | None = None,
        or_recipe: bool = False,
        delay: float | None = None,
        max_pages: int | None = None,
        max_depth: int | None = None,
        max_minutes: float | None = None,
    ) -> "Summary":
        """Fetch pages from the hosts of these URLs, lists of URLs or sources of the recipe. With none, go on.

        With `or_recipe`, a workspace that was never given a start takes all the recipe's sources. The result's
        `stopped` says which hosts stopped the crawl, and why.
        """
        from ..core.files import InputFile
        from ..crawl.coordinator import crawl
        from ..crawl.seeds import Start

        start = Start(urls, [InputFile(path) for path in urls_from], search, subject, sources, or_recipe=or_recipe)
        with self._writing(rests_on=None) as workspace:
            settings = workspace.recipe.crawl.changed(max_pages=max_pages, max_depth=max_depth, max_minutes=max_minutes)
            return crawl(workspace, start, settings=settings, delay=delay, cluster=self.cluster, progress=self.progress)
