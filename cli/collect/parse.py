"""`build-dataset parse` and `reparse`."""

from pathlib import Path
from typing import Annotated

import typer

from ..console import open_pipeline, plural, say, show_json
from ..options import HERE, ClusterOption, EncodingOption, JsonOption, WorkspaceOption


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
    from dataclasses import asdict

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
