"""`build-dataset run`."""

from typing import Annotated

import typer

from ..console import open_pipeline, plural, say
from ..options import HERE, ClusterOption, WorkspaceOption


def command(
    urls: Annotated[
        list[str] | None, typer.Argument(metavar="[URL]...", help="Crawl from these first.", show_default=False)
    ] = None,
    folder: WorkspaceOption = HERE,
    version: Annotated[
        str | None, typer.Option("--release", metavar="VERSION", help="End with a release under this name.")
    ] = None,
    valid: Annotated[str | None, typer.Option(metavar="SIZE", help="As for `release`.")] = None,
    test: Annotated[str | None, typer.Option(metavar="SIZE", help="As for `release`.")] = None,
    variant: Annotated[str | None, typer.Option(metavar="NAME", help="As for `release`.")] = None,
    rescue: Annotated[bool | None, typer.Option(help="As for `release`.", show_default=False)] = None,
    relabel: Annotated[bool, typer.Option("--relabel", help="As for `release`.")] = False,
    without_pull: Annotated[
        bool, typer.Option("--without-pull", help="Do not pull, and go on with the work that was pulled before.")
    ] = False,
    cluster: ClusterOption = None,
) -> None:
    """Do every step that can run now, then say what is waited for.

    It finishes a crawl, parses stale pages again, selects, pulls annotations and gates. It never starts on the
    recipe's sources, hands out work or names a release by itself.
    """
    from ..annotate.work import say_pulled
    from ..collect.crawl import say_crawled
    from .status import show_status

    options = {"valid": valid, "test": test, "variant": variant, "rescue": rescue, "relabel": relabel}
    with open_pipeline(folder, cluster) as pipeline:
        done = pipeline.run(*urls or (), release=version, without_pull=without_pull, **options)
    if done.crawled:
        say_crawled(done.crawled)
    if done.pulled:
        say_pulled(done.pulled)
    if done.release is not None:
        for note in done.release.notes:
            say(note)
        say(f"Released {plural(len(done.release), 'example')} in {done.release.folder}.")
    show_status(done.status)
