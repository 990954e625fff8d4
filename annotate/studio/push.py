"""Sending work to the server. A push can be killed or repeated at any point, and duplicates nothing."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from ...core.progress import SILENT, Progress
from ...core.records import Item
from ...core.store.items import ITEM_COLUMNS
from ...core.workspace import Workspace
from ..campaign.plan import PushPlan, make_plan, mark_stalled
from ..campaign.team import days_ago
from .client import PAGE_SIZE, Studio
from .projects import Project, ensure_project, projects, refresh_projects
from .pull import pull
from .task_reader import Pulled
from .tasks import digest, is_prefilled, make_task, task_uid

_UNSENT = "project = ? AND remote IS NULL AND studio_tasks.state = 'open'"


@dataclass(frozen=True)
class Pushed:
    tasks: Counter[Project]
    withdrawn: int
    unstaffed: int
    held_back: int
    stalled: list[str]
    pulled: Pulled


def push(
    workspace: Workspace,
    studio: Studio,
    limit: int | None = None,
    progress: Progress = SILENT,
    after_pull: Callable[[], None] = lambda: None,
) -> Pushed:
    """Pull, then give out whatever waits for a person, and take back what should no longer be done.

    The server cannot tell a repeated task from a new one. So tasks are noted here first, and only a pull, which
    shows what truly arrived, ticks them off.
    """
    pulled = pull(workspace, studio, progress=progress)
    after_pull()
    refresh_projects(workspace, studio)
    stalled = mark_stalled(workspace)
    plan = make_plan(workspace, limit)
    _record(workspace, studio, plan)
    sent = +Counter({project: _send(workspace, studio, project, progress) for project in projects(workspace)})
    if sent:
        pulled += pull(workspace, studio, progress=progress)
    for project in projects(workspace):
        _delete_withdrawn(workspace, studio, project)
    return Pushed(sent, len(plan.withdrawn), plan.unstaffed, plan.held_back, stalled, pulled)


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
    query = f"""SELECT studio_tasks.number, uid, prefilled, {ITEM_COLUMNS}
        FROM studio_tasks JOIN items ON items.id = item
        WHERE {_UNSENT} AND studio_tasks.number > ? ORDER BY 1 LIMIT {PAGE_SIZE}"""
    sent = last = 0
    while rows := workspace.db.execute(query, (project.number, last)).fetchall():
        tasks = {
            number: make_task(workspace, project.step, Item(*item), uid, prefilled)
            for number, uid, prefilled, *item in rows
        }
        with workspace.transaction() as db:
            digests = ((digest(task["data"]), number) for number, task in tasks.items())
            db.executemany("UPDATE studio_tasks SET shown = ? WHERE number = ?", digests)
        studio.import_tasks(project.remote, list(tasks.values()))
        sent, last = sent + len(rows), rows[-1][0]
        progress.update(f"Pushing to project {project.remote}", sent, total)
    return sent


def _delete_withdrawn(workspace: Workspace, studio: Studio, project: Project) -> None:
    """Their rows stay until a pull finds them gone, so work that slipped in meanwhile is still recognised."""
    query = "SELECT remote FROM studio_tasks WHERE project = ? AND state = 'withdrawn' AND remote AND NOT taken"
    tasks = [remote for (remote,) in workspace.db.execute(query, (project.number,))]
    for start in range(0, len(tasks), PAGE_SIZE):
        studio.delete_blank_tasks(project.remote, tasks[start : start + PAGE_SIZE])
