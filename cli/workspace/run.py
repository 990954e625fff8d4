"""`build-dataset run`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ..console import progress_bars
from ..options import HERE, ClusterOption, WorkspaceOption

if TYPE_CHECKING:
    from ...core.workspace import Workspace


def command(
    urls: Annotated[
        list[str] | None, typer.Argument(metavar="[URL]...", help="Crawl from these first.", show_default=False)
    ] = None,
    folder: WorkspaceOption = HERE,
    version: Annotated[
        str | None, typer.Option("--release", metavar="VERSION", help="End with a release under this name.")
    ] = None,
    cluster: ClusterOption = None,
) -> None:
    """Do every step that can run now, then say what is waited for.

    It finishes a crawl, parses stale pages again, selects, pulls annotations and gates. It never starts on the
    recipe's sources, hands out work or names a release by itself.
    """
    from ...core.workspace import Workspace
    from ...crawl.funnel import queued_count
    from ..annotate import sync_campaign
    from ..collect.crawl import crawl_workspace
    from ..collect.reparse import reparse_stale
    from ..datasets.release import release_workspace
    from .status import show_status

    with Workspace(folder, write=True) as workspace:
        if urls or queued_count(workspace):
            crawl_workspace(workspace, urls or (), cluster=cluster)
        reparse_stale(workspace, cluster)
        sync_campaign(workspace)
        if version is None:
            decide(workspace, cluster)
        else:
            release_workspace(workspace, version, cluster=cluster)
        show_status(workspace)


def decide(workspace: "Workspace", cluster: str | None = None) -> None:
    """Bring selection and the gate up to date."""
    from ...agreement.verdicts import update_verdicts
    from ...core.executor import open_executor
    from ...dataset.selection.select import select

    with open_executor(cluster) as executor, progress_bars() as progress:
        select(workspace, executor, progress)
        update_verdicts(workspace, progress)
