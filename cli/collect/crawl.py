"""`build-dataset crawl`, `parse` and `reparse`: fetching pages, and parsing saved or stored ones."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.errors import SpanmillError
from ..console import open_pipeline, plural, say, show_json
from ..options import HERE, ClusterOption, EncodingOption, JsonOption, WorkspaceOption, taking

if TYPE_CHECKING:
    from ...crawl.account import CrawlSummary


def crawl(
    urls: Annotated[
        list[str] | None,
        typer.Argument(metavar="[URL]...", help="Pages or sitemaps to start from. Only their hosts are touched."),
    ] = None,
    urls_from: Annotated[list[Path] | None, taking("FILE", "Start from the URLs in this file. Repeatable.")] = None,
    source: Annotated[list[str] | None, taking("NAME", "Start from this source of the recipe. Repeatable.")] = None,
    search: Annotated[list[str] | None, taking("WORDS", "Also search each URL's site for these. Repeatable.")] = None,
    subject: Annotated[str | None, taking("NAME", "The subject of what these URLs lead to.")] = None,
    delay: Annotated[float | None, taking("SECONDS", "Between requests to one host.", min=0, max=86400)] = None,
    max_pages: Annotated[int | None, taking("N", "Stop after this many new pages.", min=1)] = None,
    max_depth: Annotated[int | None, taking("N", "Follow at most this many links from a start.", min=0)] = None,
    max_minutes: Annotated[float | None, taking("MINUTES", "Stop after this long.", min=0)] = None,
    refetch: Annotated[bool, typer.Option("--refetch", help="Ask again for every URL that gave no question.")] = False,
    folder: WorkspaceOption = HERE,
    cluster: ClusterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fetch pages, politely. The same command resumes.

    With no URL, it goes on with the queue. If this workspace was never given a start, it takes the recipe's sources.
    """
    with open_pipeline(folder, cluster) as pipeline:
        try:
            summary = pipeline.crawl(
                *urls or (),
                urls_from=urls_from or (),
                sources=source or (),
                search=search or (),
                subject=subject,
                or_recipe=True,
                refetch=refetch,
                delay=delay,
                max_pages=max_pages,
                max_depth=max_depth,
                max_minutes=max_minutes,
            )
        except KeyboardInterrupt:
            say("Stopped. What was fetched is stored; run the same command to go on.")
            raise
        has_pages = bool(summary.pages or summary.queued or pipeline.status().pages)
    say_crawled(summary)
    if as_json:
        show_json({key: value for key, value in vars(summary).items() if key != "examples"})
    if stopped := list(summary.stopped.values()):
        for reason in stopped[:-1]:
            say(f"Warning: {reason}")
        raise SpanmillError(stopped[-1])
    if not has_pages:
        raise SpanmillError("No page is stored or queued. Give the URL of a page that can be fetched: `crawl URL`.")
    say("Next: the same command to go on, or `build-dataset run`." if summary.queued else "Next: `build-dataset run`.")


def say_crawled(summary: "CrawlSummary") -> None:
    from ...crawl.account import WAYS_PAST_ROBOTS, describe_skip

    say(
        f"Stored {plural(summary.pages, 'new page')} with {plural(summary.threads, 'question')} "
        f"and {plural(summary.answers, 'answer')}; {plural(summary.queued, 'URL')} still queued."
    )
    for reason, count in summary.skipped.most_common():
        say(f"  {plural(count, 'URL')} skipped, such as {summary.examples[reason]}: {describe_skip(reason)}.")
    if (summary.skipped["robots_txt"] or summary.skipped["content_signal"]) and not summary.stopped:
        say(f"  For pages that robots.txt forbids: {WAYS_PAST_ROBOTS}")


def parse(
    paths: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Saved pages, WARC files or folders.")],
    url: Annotated[str | None, typer.Option("--url", metavar="URL", help="The address the page came from.")] = None,
    workspace: Annotated[
        Path | None,
        typer.Option("--workspace", "-w", metavar="DIR", help="Parse as this workspace does, with its own sites."),
    ] = None,
    encoding: EncodingOption = None,
) -> None:
    """Show what the parsers see in saved pages."""
    from ...core.workspace import RECIPE_FILE
    from ...pipeline.parsing import parse_files

    here = Path() if Path(RECIPE_FILE).is_file() else None
    failed = False
    for parsed in parse_files(*paths, url=url, encoding=encoding, workspace=workspace or here):
        if parsed.message:
            say(f"{'Error: ' if parsed.refused else ''}{parsed.file}: {parsed.message.rstrip('.')}.")
        show_json({"file": parsed.file, **parsed.page.as_json()}, indent=None)
        failed |= parsed.refused
    raise typer.Exit(int(failed))


def reparse(
    everything: Annotated[bool, typer.Option("--all", help="Every page, not only those that are out of date.")] = False,
    folder: WorkspaceOption = HERE,
    cluster: ClusterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Parse stored pages again after parsers or selectors changed, with no fetching."""
    with open_pipeline(folder, cluster) as pipeline:
        done = pipeline.reparse(everything=everything)
    if as_json:
        show_json(asdict(done))
    if done.pages:
        say(
            f"Parsed {plural(done.pages, 'page')} again: {plural(done.threads, 'new thread')}, "
            f"{plural(done.answers, 'new answer')}, {done.superseded:,} superseded."
        )
        say("Next: `build-dataset select`.")
    elif not done.unreadable:
        say("No stored page is out of date." + ("" if everything else " To parse them all anyway, add --all."))
