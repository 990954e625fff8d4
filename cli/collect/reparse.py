"""`build-dataset reparse`."""

from typing import Annotated

import typer

from ..console import open_pipeline, plural, say, show_json
from ..options import HERE, ClusterOption, JsonOption, WorkspaceOption


def command(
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
