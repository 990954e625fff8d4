"""`Pipeline.run`: every step that can run now, in order."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..core.errors import SpanmillError
from .crawling import resume_crawl
from .release import Release
from .release import release as make_release
from .selecting import select
from .session import Session
from .status import Status, status

if TYPE_CHECKING:
    from ..annotate.studio.pull import Pulled
    from ..crawl.account import CrawlSummary


@dataclass(frozen=True)
class RunResult:
    """What `run` did. A step that had nothing to do is None."""

    crawled: "CrawlSummary | None"
    pulled: "Pulled | None"
    release: Release | None
    status: Status


def run(
    session: Session, *urls: str, release: str | None = None, without_pull: bool = False, **options: Any
) -> RunResult:
    """Finish a crawl, parse stale pages again, select, pull annotations and gate.

    It never starts on the recipe's sources, or hands out work. With `release`, a version, it ends with that
    release, under the `options` of `Pipeline.release`. If the campaign's server cannot be reached, it warns; but
    it stops before a release, unless `without_pull` says to go on with the work that was pulled before.
    """
    given = [name for name, value in options.items() if value is not None and value is not False]
    if given and release is None:
        option = given[0].replace("_", "-").replace("formats", "format")
        raise SpanmillError(f"--{option} is a setting of a release. Add --release VERSION.")
    with session.writing(through=None) as workspace:
        crawled = resume_crawl(session, *urls)
        for reason in crawled.stopped.values() if crawled else ():
            session.progress.warn(reason)
        pulled = None if without_pull else _pull(session, must=release is not None)
        select(session)
        made = None if release is None else make_release(session, release, without_pull=True, **options)
        session.refresh(workspace)
        return RunResult(crawled, pulled, made, status(session))


def _pull(session: Session, must: bool) -> "Pulled | None":
    from .campaign import work

    if must:
        return work.pull_first(session)
    try:
        return work.pull(session) if work.started(session) else None
    except SpanmillError as error:
        session.progress.warn(f"Nothing was pulled. {error}")
        return None
