"""`build-dataset status`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..console import plural, say, show, show_json
from ..funnel import show_funnel
from ..options import HERE, JsonOption, WorkspaceOption

if TYPE_CHECKING:
    from ...core.workspace import Workspace


def command(
    folder: WorkspaceOption = HERE,
    list_set_aside: Annotated[
        bool,
        typer.Option("--set-aside", help="List the records that could not be taken in; --json adds their content."),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Show the funnel: what entered each step, what was kept, and why the rest was not."""
    from ...core.workspace import Workspace

    with Workspace(folder) as workspace, workspace.snapshot():
        if list_set_aside:
            _show_set_aside(workspace, as_json)
        elif as_json:
            show_json(_as_json(workspace))
        else:
            show_status(workspace)


def show_status(workspace: "Workspace") -> None:
    from ...core.store.set_aside import set_aside_counts
    from ...pipeline.funnel import workspace_funnel
    from .next_steps import next_steps

    held = ", ".join(plural(count, unit.removesuffix("s")) for unit, count in _holdings(workspace).items() if count)
    show(f"Recipe {workspace.recipe.recipe}: {held or 'empty'}.")
    if steps := workspace_funnel(workspace):
        show()
        show_funnel(steps)
        show()
    if reasons := set_aside_counts(workspace):
        counts = ", ".join(f"{reason} {count:,}" for reason, count in reasons.items())
        show(f"Set aside: {counts}. `build-dataset status --set-aside` lists them.")
    if versions := _releases(workspace):
        show(f"Releases: {', '.join(versions)}.")
    for line in next_steps(workspace, steps):
        say(line)


def _holdings(workspace: "Workspace") -> dict[str, int]:
    from ...crawl.funnel import page_count

    return {
        "pages": page_count(workspace),
        "threads": workspace.count("SELECT count(*) FROM threads"),
        "answers": workspace.count("SELECT count(*) FROM answers"),
        "items": workspace.count("SELECT count(*) FROM items WHERE state IN ('selected', 'imported')"),
        "annotations": workspace.count("SELECT count(*) FROM annotations WHERE current"),
    }


def _releases(workspace: "Workspace") -> list[str]:
    return [version for (version,) in workspace.db.execute("SELECT version FROM releases ORDER BY number")]


def _as_json(workspace: "Workspace") -> dict[str, Any]:
    from ...core.store.set_aside import set_aside_counts
    from ...pipeline.funnel import workspace_funnel
    from .next_steps import next_steps

    steps = workspace_funnel(workspace)
    return {
        "recipe": workspace.recipe.recipe,
        **_holdings(workspace),
        "funnel": [step.as_json() for step in steps],
        "set_aside": set_aside_counts(workspace),
        "releases": _releases(workspace),
        "next": next_steps(workspace, steps),
    }


def _show_set_aside(workspace: "Workspace", as_json: bool) -> None:
    from ...core.store.set_aside import set_aside_counts, set_aside_records

    for record in set_aside_records(workspace):
        if as_json:
            show_json(asdict(record), indent=None)
        else:
            show(f"{record} [{record.reason}]")
    if not set_aside_counts(workspace):
        say("Nothing was set aside.")
