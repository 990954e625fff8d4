"""`annotate push` and `pull`."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...core.errors import SpanmillError
from ..console import plural, progress_bars, say, say_set_aside, show_json, show_table
from ..options import HERE, JsonOption, WorkspaceOption
from .connection import connect

if TYPE_CHECKING:
    from ...annotate.studio.client import Studio
    from ...annotate.studio.push import Pushed
    from ...annotate.studio.task_reader import Pulled
    from ...core.workspace import Workspace

LimitOption = Annotated[int | None, typer.Option(min=0, metavar="N", help="Begin at most N new items, as for a pilot.")]


def push(
    folder: WorkspaceOption = HERE,
    limit: LimitOption = None,
    cure: Annotated[
        bool, typer.Option("--cure", help="Give each failing item its likelier cure: an annotator or an adjudicator.")
    ] = False,
    adjudicate: Annotated[bool, typer.Option("--adjudicate", help="Give each failing item to an adjudicator.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Give out the work that waits, and hand on what was skipped, stalled or left."""
    from ...annotate.campaign.plan import order_cures
    from ...annotate.studio.push import push as push_work
    from ...core.workspace import Workspace

    if cure and adjudicate:
        raise SpanmillError("--cure and --adjudicate both say what to do with failing items. Give one of them.")

    def treat_failures() -> None:
        if cure or adjudicate:
            from ...agreement.verdicts import update_verdicts

            update_verdicts(workspace, progress)
            order_cures(workspace, "likelier" if cure else "adjudicator")

    with Workspace(folder, write=True) as workspace, connect(workspace) as studio:
        with progress_bars() as progress:
            pushed = push_work(workspace, studio, limit, progress, treat_failures)
        rows = _project_rows(workspace, studio, pushed)
        if any(vars(pushed.pulled).values()):
            say_pulled(pushed.pulled)
        if as_json:
            counts = {name: getattr(pushed, name) for name in ("withdrawn", "unstaffed", "held_back", "stalled")}
            show_json({"tasks": pushed.tasks.total(), **counts, "projects": rows})
        elif rows:
            cells = ((row["step"], row["name"] or "anyone", row["tasks"], row["link"]) for row in rows)
            show_table(("step", "for", "new tasks", "link"), cells)
        _say_pushed(workspace, pushed)


def _project_rows(workspace: "Workspace", studio: "Studio", pushed: "Pushed") -> list[dict[str, Any]]:
    from ...annotate.campaign.team import members

    names = {member.pseudonym: member.name for member in members(workspace)}
    return [
        {
            "project": project.remote,
            "step": project.step,
            "annotator": project.owner,
            "name": names.get(project.owner or ""),
            "tasks": count,
            "link": studio.work_link(project.remote),
        }
        for project, count in pushed.tasks.items()
    ]


def _say_pushed(workspace: "Workspace", pushed: "Pushed") -> None:
    from ...annotate.campaign.team import workers

    for name in pushed.stalled:
        say(f"{name} has stalled, and their work goes to others. `annotate invite` brings them back.")
    if pushed.withdrawn:
        say(f"Took back {plural(pushed.withdrawn, 'task')}.")
    if pushed.held_back:
        say(f"--limit held back {plural(pushed.held_back, 'item')}; push again for more.")
    if pushed.unstaffed:
        team, wanted = len(workers(workspace)), workspace.recipe.annotate.annotators_per_item
        short = (
            f"Too few people for {plural(pushed.unstaffed, 'item')}: each needs {wanted} who have not skipped it, "
            f"and the team has {team} at work. Run `build-dataset annotate invite ADDRESS`, then push again."
        )
        if team < wanted and not pushed.tasks:
            raise SpanmillError(short)
        say(short)
    if pushed.tasks:
        say(f"Pushed {plural(pushed.tasks.total(), 'task')}. As people work: `build-dataset annotate pull`.")
    elif workspace.count("SELECT EXISTS (SELECT 1 FROM items)"):
        say("Nothing new to push. See `build-dataset annotate status`.")
    else:
        say("There are no items to push. Run `build-dataset select` first.")


def pull(
    folder: WorkspaceOption = HERE,
    full: Annotated[bool, typer.Option("--full", help="Read every task again, not only those that changed.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Take in what people have submitted."""
    from ...annotate.campaign.funnel import has_campaign
    from ...annotate.studio.pull import pull as pull_work
    from ...core.workspace import Workspace

    with Workspace(folder, write=True) as workspace:
        if not has_campaign(workspace):
            raise SpanmillError("Nothing has been pushed from this workspace. Run `build-dataset annotate push` first.")
        with connect(workspace) as studio, progress_bars() as progress:
            pulled = pull_work(workspace, studio, full, progress)
    if as_json:
        show_json(vars(pulled) | {"set_aside": Counter(record.reason for record in pulled.set_aside)})
    say_pulled(pulled)
    again = "`annotate push` to hand on what was skipped or set aside; " if pulled.skips or pulled.set_aside else ""
    say(f"Next: {again}`build-dataset annotate status`, or `build-dataset agreement`.")


def sync_campaign(workspace: "Workspace") -> None:
    """Pull, if there is a campaign. Trouble with its server is said and stops nothing."""
    from ...annotate.campaign.funnel import has_campaign

    if not has_campaign(workspace):
        return
    from ...annotate.studio.pull import pull as pull_work

    try:
        with connect(workspace) as studio, progress_bars() as progress:
            pulled = pull_work(workspace, studio, progress=progress)
    except SpanmillError as error:
        say(f"Going on without a pull. {error}")
    else:
        say_pulled(pulled)


def say_pulled(pulled: "Pulled") -> None:
    say_set_aside(pulled.set_aside)
    others = [plural(count, noun) for count, noun in ((pulled.decisions, "decision"), (pulled.skips, "skip")) if count]
    say(f"Pulled {', '.join([plural(pulled.annotations, 'new annotation'), *others])}.")
