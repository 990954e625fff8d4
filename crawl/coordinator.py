"""A crawl from start to end. It runs in the one process that writes the workspace, wherever the fetching is done."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from ..core.executor import open_cluster, open_executor
from ..core.progress import SILENT, Progress
from ..core.recipe.crawl import CrawlSettings, Source
from ..core.workspace import Workspace
from .archive.folder import Archive
from .fetching.dispatch import Dispatcher
from .fetching.fetch import Fetcher
from .fetching.frontier import Frontier
from .fetching.hosts import NOTABLE_PAUSE, Host
from .fetching.outcomes import Outcomes, Summary
from .fetching.spider import SpiderThread
from .seeds import Start, plant

_CACHE_KIB = 16 << 10
WAYS_PAST_ROBOTS = (
    "Import pages that you saved, or, if the site allows you to crawl it, "
    "record that as `permission` of a source with its URL in spanmill.toml."
)


def crawl(
    workspace: Workspace,
    start: Start,
    *,
    settings: CrawlSettings | None = None,
    delay: float | None = None,
    cluster: str | None = None,
    progress: Progress = SILENT,
) -> Summary:
    """Fetch until the queue of the start's hosts is empty or a budget is spent.

    `settings` replace the recipe's; `delay` also replaces those of its sources, but not a Crawl-delay.
    """
    settings = settings or workspace.recipe.crawl
    frontier = Frontier(workspace, settings.seed)
    with _small_cache(workspace), Archive(workspace, progress) as archive:
        hosts = _hosts(workspace, plant(workspace, frontier, start, progress), settings, delay, progress)
        with workspace.transaction():
            frontier.reopen({name: host.quota for name, host in hosts.items()}, settings.max_depth)
        ledger = Outcomes(workspace, frontier, archive, hosts, progress)
        if frontier.size(hosts):
            with _open_fetcher(cluster) as fetcher:
                Dispatcher(workspace, settings, frontier, hosts, ledger, fetcher).run(archive, progress)
        stopped = {name: f"{name} {why}" for name, host in hosts.items() if (why := _why_stopped(workspace, host))}
        return replace(ledger.summary, queued=frontier.size(hosts), stopped=stopped)


@contextmanager
def _small_cache(workspace: Workspace) -> Iterator[None]:
    """A long queue would fill SQLite's cache, however large, for no gain."""
    usual = workspace.count("PRAGMA cache_size")
    workspace.db.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
    try:
        yield
    finally:
        workspace.db.execute(f"PRAGMA cache_size = {usual}")


@contextmanager
def _open_fetcher(cluster: str | None) -> Iterator[Fetcher]:
    if cluster is None:
        with open_executor() as executor, SpiderThread(executor) as spider:
            yield spider
    else:
        with open_cluster(cluster) as client:
            from .fetching.cluster import ClusterFetcher

            yield ClusterFetcher(client, cluster)


def _hosts(
    workspace: Workspace, names: set[str], settings: CrawlSettings, delay: float | None, progress: Progress
) -> dict[str, Host]:
    sources = {host: source for source in reversed(workspace.recipe.sources.values()) for host in source.all_hosts}
    pauses = dict(workspace.db.execute("SELECT name, paused_until FROM hosts"))
    hosts = {}
    for name in sorted(names):
        source = sources.get(name) or Source()
        permitted = bool(source.permission.strip())
        if source.caution and not permitted:
            progress.warn(f"{name}: {source.caution}")
        if (pause := pauses[name] - time.time()) > NOTABLE_PAUSE:
            progress.warn(f"{name} is still paused for {pause:,.0f} s, as it refused an earlier crawl.")
        pace = max(settings.delay, source.delay) if delay is None else delay
        hosts[name] = Host(name, settings, pace, permitted, source.quota, ready_at=pauses[name])
    return hosts


def _why_stopped(workspace: Workspace, host: Host) -> str | None:
    some = "SELECT EXISTS (SELECT 1 FROM urls WHERE url >= ?1 || '/' AND url < ?1 || '0' AND {})"
    origins = [f"{scheme}://{host.name}" for scheme in ("http", "https")]
    if host.stopped or any(workspace.count(some.format("page IS NOT NULL"), origin) for origin in origins):
        return host.stopped
    if any(workspace.count(some.format("reason = 'robots_txt'"), origin) for origin in origins):
        return f"forbids this crawl in its robots.txt, so no page was fetched. {WAYS_PAST_ROBOTS}"
    return None
