"""Sending work to the server. A push can be killed or repeated at any point, and duplicates nothing."""

from collections.abc import Callable
from dataclasses import dataclass

from ...core.errors import SpanmillError
from ...core.progress import SILENT, Progress
from ...core.store.items import find_item
from ...core.wording import plural
from ...core.workspace import Workspace
from ..campaign.plan import PushPlan, make_plan, mark_stalled
from ..campaign.team import days_ago, members, workers
from .client import PAGE_SIZE, Studio
from .links import work_link
from .projects import Project, ensure_project, projects, refresh_projects
from .pull import pull
from .task_reader import Pulled
from .tasks import digest, is_prefilled, make_task, task_uid

_UNSENT = "project = ? AND remote IS NULL AND state = 'open'"


@dataclass(frozen=True)
class PushedProject:
    project: int
    """Its id on the server."""
    step: str
    annotator: str | None
    """Its owner's pseudonym; None if it is shared."""
    name: str | None
    tasks: int
    link: str


@dataclass(frozen=True)
class Pushed:
    """What a push did."""

    projects: list[PushedProject]
    """Those that got new tasks."""
    withdrawn: int
    unstaffed: int
    """Items that lack an annotator whom the team cannot give."""
    held_back: int
    """Items that the limit left for a later push."""
    stalled: list[str]
    """The addresses of those whose work was handed on."""
    pulled: Pulled
    shortage: str | None
    """What to do about the unstaffed items."""

    @property
    def tasks(self) -> int:
        return sum(project.tasks for project in self.projects)


def push(
    workspace: Workspace,
    studio: Studio,
    limit: int | None = None,
    progress: Progress = SILENT,
    order_cures: Callable[[], tuple[int, int]] = lambda: (0, 0),
) -> Pushed:
    """Pull, then give out whatever waits for a person, and take back what should no longer be done.

    The server cannot tell a repeated task from a new one. So tasks are noted here first, and only a pull, which
    shows what truly arrived, ticks them off. `order_cures` is called once the newest work is in, and gives how many
    it ordered and how many it held back.
    """
    pulled = pull(workspace, studio, progress=progress)
    cures, cures_held_back = order_cures()
    refresh_projects(workspace, studio)
    stalled = mark_stalled(workspace)
    plan = make_plan(workspace, limit, cures)
    _record(workspace, studio, plan)
    names = {member.pseudonym: member.name for member in members(workspace)}
    sent = [
        PushedProject(
            one.remote, one.step, one.owner, names.get(one.owner or ""), count, work_link(studio.public_url, one.remote)
        )
        for one in projects(workspace)
        if (count := _send(workspace, studio, one, progress))
    ]
    if sent:
        pulled += pull(workspace, studio, progress=progress)
    for project in projects(workspace):
        _delete_withdrawn(workspace, studio, project)
    shortage = _shortage(workspace, plan.unstaffed, bool(sent or plan.withdrawn))
    held_back = plan.held_back + cures_held_back
    return Pushed(sent, len(plan.withdrawn), plan.unstaffed, held_back, stalled, pulled, shortage)


def _shortage(workspace: Workspace, unstaffed: int, did_something: bool) -> str | None:
    team, wanted = len(workers(workspace)), workspace.recipe.annotate.annotators_per_item
    message = (
        f"Too few people for {plural(unstaffed, 'item')}: each needs {wanted} who have not skipped it, "
        f"and the team has {team} at work. Run `build-dataset annotate invite ADDRESS`, then push again."
    )
    if unstaffed and team < wanted and not did_something:
        raise SpanmillError(message)
    return message if unstaffed else None


def _record(workspace: Workspace, studio: Studio, plan: PushPlan) -> None:
    numbers = {purpose: ensure_project(workspace, studio, *purpose).number for purpose in plan.items}
    rows = [
        (numbers[purpose], item, task_uid(item), purpose[0] == "spans" and is_prefilled(workspace, item))
        for purpose, items in plan.items.items()
        for item in items
    ]
    now = days_ago()
    with workspace.transaction() as db:
        db.executemany("UPDATE studio_tasks SET state = 'withdrawn' WHERE number = ?", zip(plan.withdrawn))
        db.executemany(
            "INSERT INTO studio_tasks (project, item, uid, prefilled, pushed_at) VALUES (?, ?, ?, ?, ?)",
            ((*row, now) for row in rows),
        )


def _send(workspace: Workspace, studio: Studio, project: Project, progress: Progress) -> int:
    total = workspace.count(f"SELECT count(*) FROM studio_tasks WHERE {_UNSENT}", project.number)
    query = f"SELECT number, item, uid, prefilled FROM studio_tasks WHERE {_UNSENT} AND number > ? ORDER BY 1 LIMIT ?"
    sent = last = 0
    while rows := list(workspace.rows(query, project.number, last, PAGE_SIZE)):
        tasks = {
            row.number: make_task(workspace, project.step, item, row.uid, row.prefilled)
            for row in rows
            if (item := find_item(workspace, row.item))
        }
        with workspace.transaction() as db:
            digests = ((digest(task["data"]), number) for number, task in tasks.items())
            db.executemany("UPDATE studio_tasks SET shown = ? WHERE number = ?", digests)
        studio.import_tasks(project.remote, list(tasks.values()))
        sent, last = sent + len(rows), rows[-1].number
        progress.update(f"Pushing to project {project.remote}", sent, total)
    return sent


def _delete_withdrawn(workspace: Workspace, studio: Studio, project: Project) -> None:
    """Their rows stay until a pull finds them gone, so work that slipped in meanwhile is still recognised."""
    query = "SELECT remote FROM studio_tasks WHERE project = ? AND state = 'withdrawn' AND remote AND NOT taken"
    tasks = [remote for (remote,) in workspace.db.execute(query, (project.number,))]
    for start in range(0, len(tasks), PAGE_SIZE):
        studio.delete_blank_tasks(project.remote, tasks[start : start + PAGE_SIZE])
