"""Turning pages into threads."""

from .steps import Steps


class Parsing(Steps):
    def _refresh_pages(self) -> None:
        from ..crawl.funnel import page_count

        if not page_count(self.workspace):
            return
        from ..crawl.archive.reparse import reparse, stale_count

        if stale_count(self.workspace):
            with self._executor() as executor:
                reparse(self.workspace, executor=executor, progress=self.progress)
