"""`build-dataset reparse`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ..console import plural, progress_bars, say, show_json
from ..options import HERE, ClusterOption, JsonOption, WorkspaceOption

if TYPE_CHECKING:
    from ...core.workspace import Workspace


def command(
    everything: Annotated[bool, typer.Option("--all", help="Every page, not only those that are out of date.")] = False,
    folder: WorkspaceOption = HERE,
    cluster: ClusterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Parse stored pages again after parsers or selectors changed, with no fetching."""
    from ...core.workspace import Workspace

    with Workspace(folder, write=True) as workspace:
        counts = _reparse(workspace, everything, cluster)
    if as_json:
        show_json(counts)
    if counts["pages"]:
        say("Next: `build-dataset select`.")
    elif not counts["unreadable"]:
        say("No stored page is out of date." + ("" if everything else " To parse them all anyway, add --all."))


def reparse_stale(workspace: "Workspace", cluster: str | None = None) -> None:
    """Bring the stored pages up to date; silent if they are."""
    from ...crawl.archive.reparse import stale_count

    if stale_count(workspace):
        _reparse(workspace, False, cluster)


def _reparse(workspace: "Workspace", everything: bool, cluster: str | None) -> dict[str, int]:
    from ...core.executor import open_executor
    from ...crawl.archive.reparse import reparse

    with open_executor(cluster) as executor, progress_bars() as progress:
        counts = reparse(workspace, everything=everything, executor=executor, progress=progress)
    if counts["pages"]:
        say(
            f"Parsed {plural(counts['pages'], 'page')} again: {plural(counts['threads'], 'new thread')}, "
            f"{plural(counts['answers'], 'new answer')}, {counts['superseded']:,} superseded."
        )
    return counts
