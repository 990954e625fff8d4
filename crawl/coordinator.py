"""A crawl from start to end. It runs in the one process that writes the workspace, wherever the fetching is done."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from ..core.executor import open_cluster, open_executor
from ..core.progress import SILENT, Progress
from ..core.recipe.crawl import CrawlSettings, Source
from ..core.workspace import Workspace
from .account import WAYS_PAST_ROBOTS, Summary
from .archive.folder import Archive
from .fetching.dispatch import Dispatcher
from .fetching.fetch import Fetcher
from .fetching.frontier import Frontier
from .fetching.hosts import NOTABLE_PAUSE, Host
from .fetching.spider import SpiderThread
from .fetching.state import CrawlState
from .seeds import Start, queue_seeds

_CACHE_KIB = 16 << 10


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
        state = CrawlState(workspace, settings, frontier, archive, {}, progress)
        _add_hosts(state, queue_seeds(workspace, frontier, start, progress), delay)
        hosts = state.hosts
        with workspace.transaction():
            frontier.reopen({name: host.quota for name, host in hosts.items()}, settings.max_depth, refetch)
        if frontier.size(hosts):
            with _open_fetcher(cluster) as fetcher:
                Dispatcher(state, fetcher).run()
        stopped = {name: f"{name} {why}" for name, host in hosts.items() if (why := _why_stopped(frontier, host))}
        return replace(state.summary, queued=frontier.size(hosts), stopped=stopped)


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


def _add_hosts(crawl: CrawlState, names: set[str], delay: float | None) -> None:
    sources = reversed(crawl.workspace.recipe.sources.values())
    source_of, pauses = {host: source for source in sources for host in source.all_hosts}, crawl.frontier.pauses()
    for name in sorted(names):
        source = source_of.get(name) or Source()
        permitted = bool(source.permission.strip())
        if source.caution and not permitted:
            crawl.progress.warn(f"{name}: {source.caution}")
        if (pause := pauses[name] - time.time()) > NOTABLE_PAUSE:
            crawl.progress.warn(f"{name} is still paused for {pause:,.0f} s, as it refused an earlier crawl.")
        pace = max(crawl.settings.delay, source.delay) if delay is None else delay
        crawl.hosts[name] = Host(name, crawl.settings, pace, permitted, source.quota, pauses[name])


def _why_stopped(frontier: Frontier, host: Host) -> str | None:
    """Also where the queue ran out, if the host has given nothing because it forbids or refuses."""
    if host.stopped:
        return host.stopped
    roots = (f"http://{host.name}/", f"https://{host.name}/")
    if host.last_refusal and not any(map(frontier.has_threads_under, roots)):
        return f"gave no question, and refused pages: {host.last_refusal}. Try later, or import saved pages."
    if not frontier.has(host.name, None) and frontier.has(host.name, "robots_txt", "content_signal"):
        return f"forbids this crawl in its robots.txt, so no page was fetched. {WAYS_PAST_ROBOTS}"
    return None
