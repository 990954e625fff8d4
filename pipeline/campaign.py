"""Collecting people's work in Label Studio."""

from typing import TYPE_CHECKING

from ..core.errors import SpanmillError
from .steps import Steps

if TYPE_CHECKING:
    from ..annotate.studio.client import Studio
    from ..annotate.studio.push import Pushed
    from ..annotate.studio.task_reader import Pulled


class Annotating(Steps):
    @property
    def campaign(self) -> "Campaign":
        """The team, its server and its work: everything that `build-dataset annotate` does."""
        return Campaign(self)


class Campaign:
    """An annotation campaign on the workspace's own Label Studio, or on the one that LABEL_STUDIO_URL names."""

    def __init__(self, steps: Steps) -> None:
        self._steps = steps

    def _connect(self) -> "Studio":
        from ..annotate.studio.client import Studio
        from ..annotate.studio.server.credentials import find_credentials

        return Studio(find_credentials(self._steps.workspace.root))

    @property
    def started(self) -> bool:
        """Whether any task has been pushed, so that there can be work to pull."""
        from ..annotate.campaign.funnel import has_campaign

        return has_campaign(self._steps.workspace)

    def push(self, limit: int | None = None) -> "Pushed":
        """Pull, then give out the work that waits, and hand on what was skipped, stalled or left."""
        from ..annotate.studio.push import push

        with self._steps._writing(rests_on="selection") as workspace, self._connect() as studio:
            return push(workspace, studio, limit, self._steps.progress)

    def pull(self, *, full: bool = False) -> "Pulled":
        """Take in what people have submitted since the last pull, or with `full` read every task again."""
        from ..annotate.studio.pull import pull

        if not self.started:
            raise SpanmillError("Nothing has been pushed from this workspace. Run `build-dataset annotate push` first.")
        with self._steps._writing(rests_on=None) as workspace, self._connect() as studio:
            return pull(workspace, studio, full, self._steps.progress)
