"""Every step that can run now, in order."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..core.errors import SpanmillError
from .campaign import Annotating
from .crawling import Crawling
from .release import Release
from .releasing import Releasing
from .selecting import Selecting
from .status import Inspecting, Status

if TYPE_CHECKING:
    from ..annotate.studio.task_reader import Pulled
    from ..crawl.fetching.results import Summary


@dataclass(frozen=True)
class RunResult:
    """What `run` did. A step that had nothing to do is None."""

    crawled: "Summary | None"
    pulled: "Pulled | None"
    release: Release | None
    status: Status


class Running(Crawling, Selecting, Annotating, Releasing, Inspecting):
    def run(self, *urls: str, release: str | None = None, without_pull: bool = False, **options: Any) -> RunResult:
        """Finish a crawl, parse stale pages again, select, pull annotations and gate.

        It never starts on the recipe's sources, or hands out work. With `release`, a version, it ends with that
        release, under the `options` of `Pipeline.release`. If the campaign's server cannot be reached, it warns; but
        it stops before a release, unless `without_pull` says to go on with the work that was pulled before.
        """
        if release is None and (
            given := [name for name, value in options.items() if value is not None and value is not False]
        ):
            raise SpanmillError(f"--{given[0]} is a setting of a release. Add --release VERSION.")
        with self._writing(rests_on=None):
            crawled = self._go_on_crawling(*urls)
            for reason in crawled.stopped.values() if crawled else ():
                self.progress.warn(reason)
            pulled = None if without_pull else self._pull(must=release is not None)
            self.select()
            made = None if release is None else self.release(release, **options)
            with self._writing(rests_on="gate"):
                return RunResult(crawled, pulled, made, self.status())

    def _pull(self, must: bool) -> "Pulled | None":
        try:
            return self.campaign.pull() if self.campaign.started else None
        except SpanmillError as error:
            if must:
                raise SpanmillError(
                    f"Nothing was released, as the newest work could not be pulled. {error} "
                    "To release without that work, add --without-pull."
                ) from error
            self.progress.warn(f"Nothing was pulled. {error}")
            return None
