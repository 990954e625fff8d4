"""A language model as the judge in selection."""

from collections.abc import Callable, Sequence

from ...core.progress import SILENT, Progress
from ...core.records import Example, SetAside
from ...core.workspace import Workspace
from .client import Client
from .marker import Marked, Marker


def selection_judge(
    workspace: Workspace, progress: Progress = SILENT
) -> Callable[[Sequence[tuple[str, str]]], list[bool | None]]:
    """Says of each question and passage whether the answer has several parts, or None if the reply does not show it.

    The model must quote the parts, so that it cannot say yes without evidence in the passage.
    """
    marker = Marker(Client(workspace.recipe.llm, workspace.root, progress))

    def verdict(result: Marked | SetAside) -> bool | None:
        if isinstance(result, SetAside) or len(result.spans) < 2 <= len(result.spans) + result.dropped:
            return None
        return len(result.spans) >= 2

    def judge(pairs: Sequence[tuple[str, str]]) -> list[bool | None]:
        results = marker.mark(Example("", question, passage, ()) for question, passage in pairs)
        return [verdict(result) for result in progress.track("Asking the model", results, len(pairs))]

    return judge
