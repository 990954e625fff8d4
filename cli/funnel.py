"""The stages' accounts, joined into one funnel."""

from typing import TYPE_CHECKING

from ..core.funnel import Step
from .console import show_table

if TYPE_CHECKING:
    from ..core.workspace import Workspace


def workspace_funnel(workspace: "Workspace") -> list[Step]:
    """Every step that any record has reached, in the order of the work."""
    from ..agreement import funnel as agreement
    from ..annotate.campaign import funnel as annotate
    from ..crawl import funnel as crawl
    from ..dataset.selection import funnel as dataset

    steps = [step for stage in (crawl, dataset, annotate, agreement) for step in stage.funnel(workspace)]
    steps.sort(key=lambda step: step.name == "release")
    return [step for step in steps if step.entered or step.unaccounted]


def show_funnel(steps: list[Step]) -> None:
    rows = []
    for step in steps:
        rows.append((f"{step.name} ({step.unit})", step.entered, step.kept, "", ""))
        rows += [(f"  {reason}", "", "", count, "") for reason, count in step.dropped.items() if count]
        rows += [(f"  {reason}", "", "", "", count) for reason, count in step.waiting.items() if count]
        if step.unaccounted:
            rows.append(("  UNACCOUNTED FOR", "", "", step.unaccounted, ""))
    show_table(("step", "in", "kept", "dropped", "waiting"), rows)
