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
from .fetching.harvest import Harvest
from .fetching.hosts import NOTABLE_PAUSE, Host
from .fetching.outcomes import Outcomes
from .fetching.results import Summary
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
    refetch: bool = False,
    cluster: str | None = None,
    progress: Progress = SILENT,
) -> Summary:
    """Fetch until the queue of the start's hosts is empty or a budget is spent.

    `settings` replace the recipe's; `delay` also replaces those of its sources, but not a Crawl-delay. `refetch`
    asks again for every URL that gave no thread.
    """
    settings = settings or workspace.recipe.crawl
    frontier = Frontier(workspace, settings.seed)
    with _small_cache(workspace), Archive(workspace, progress) as archive:
        hosts = _hosts(workspace, frontier, plant(workspace, frontier, start, progress), settings, delay, progress)
        with workspace.transaction():
            frontier.reopen({name: host.quota for name, host in hosts.items()}, settings.max_depth, refetch)
        outcomes = Outcomes(frontier, Harvest(workspace, settings, frontier, archive, progress), hosts, progress)
        if frontier.size(hosts):
            with _open_fetcher(cluster) as fetcher:
                Dispatcher(workspace, settings, frontier, hosts, outcomes, fetcher).run(archive, progress)
        stopped = {name: f"{name} {why}" for name, host in hosts.items() if (why := _why_stopped(frontier, host))}
        return replace(outcomes.summary, queued=frontier.size(hosts), stopped=stopped)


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
    workspace: Workspace,
    frontier: Frontier,
    names: set[str],
    settings: CrawlSettings,
    delay: float | None,
    progress: Progress,
) -> dict[str, Host]:
    sources = {host: source for source in reversed(workspace.recipe.sources.values()) for host in source.all_hosts}
    pauses = frontier.pauses()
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


def _why_stopped(frontier: Frontier, host: Host) -> str | None:
    """Also where the queue ran out, if the host has given nothing because it forbids or refuses."""
    if host.stopped:
        return host.stopped
    if host.last_refusal and not any(
        frontier.has_threads_under(f"{scheme}://{host.name}/") for scheme in ("http", "https")
    ):
        return f"gave no question, and refused pages: {host.last_refusal}. Try later, or import saved pages."
    if not frontier.has(host.name, None) and frontier.has(host.name, "robots_txt", "content_signal"):
        return f"forbids this crawl in its robots.txt, so no page was fetched. {WAYS_PAST_ROBOTS}"
    return None
