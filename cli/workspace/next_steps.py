"""What a workspace waits for, as `status` and `run` say it."""

from collections import Counter
from typing import TYPE_CHECKING

from ...core.funnel import Step
from ..console import plural

if TYPE_CHECKING:
    from ...core.workspace import Workspace


def next_steps(workspace: "Workspace", funnel: list[Step]) -> list[str]:
    from ...agreement import funnel as agreement
    from ...annotate.campaign.funnel import waiting_for
    from ...dataset.selection.fingerprint import is_current as selection_is_current

    if not funnel:
        return ["Waiting for input: `build-dataset import PATH` takes files, and `build-dataset crawl URL` fetches."]
    waiting = sum((Counter(step.waiting) for step in funnel), Counter[str]())
    stale_selection = workspace.count("SELECT EXISTS (SELECT 1 FROM answers)") and not selection_is_current(workspace)
    stale_gate = agreement.annotated_count(workspace) and not agreement.is_current(workspace)
    lines = []
    if waiting["queued"]:
        lines.append(f"Queued: {plural(waiting['queued'], 'URL')}. `build-dataset crawl` goes on with them.")
    if stale_selection or stale_gate:
        lines.append("Records or settings have changed. `build-dataset run` brings the decisions up to date.")
    lines += waiting_for(workspace)
    if waiting["release"]:
        lines.append(f"Ready: {plural(waiting['release'], 'new item')}. `build-dataset release VERSION` releases them.")
    return lines or [
        "Nothing waits. Add input with `build-dataset import` or `build-dataset crawl`, or edit the recipe."
    ]
