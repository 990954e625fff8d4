"""Printing the funnel."""

from ..core.funnel import Step
from .console import show_table


def show_funnel(steps: list[Step]) -> None:
    rows = []
    for step in steps:
        rows.append((f"{step.name} ({step.unit})", step.entered, step.kept, "", ""))
        rows += [(f"  {name}", "", count, "", "") for name, count in step.kept_as.items()]
        rows += [(f"  {reason}", "", "", count, "") for reason, count in step.dropped.items() if count]
        rows += [(f"  {reason}", "", "", "", count) for reason, count in step.waiting.items() if count]
        if step.unaccounted:
            rows.append(("  UNACCOUNTED FOR", "", "", step.unaccounted, ""))
    show_table(("step", "in", "kept", "dropped", "waiting"), rows)
