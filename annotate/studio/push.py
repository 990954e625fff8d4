"""Sending work to the server. A push can be killed or repeated at any point, and duplicates nothing."""

from dataclasses import dataclass

from ...core.progress import Progress
from ...core.store.items import find_item
from ...core.workspace import Workspace
from ..campaign.assignment import BatchLimits, PushPlan
from ..campaign.status import Problem, shortages
from ..campaign.team import members, stalling_members, update_members, workers
from .client import PAGE_SIZE, Studio
from .projects import Project, ensure_project, projects, work_path
from .pull import Pulled, Puller
from .tasks import digest, make_task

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
    """The projects that got new tasks."""
    withdrawn: int
    unstaffed: int
    """Items for which the team has too few people."""
    held_back: int
    """Items that the limit left for a later push."""
    unaffordable: int
    """Items and tests that the budget does not pay for."""
    stalled: list[str]
    """The addresses of the idle people whose tasks were reassigned."""
    pulled: Pulled
    problems: list[Problem]
    """What kept work from going out, each with its remedy."""

    @property
    def tasks(self) -> int:
        return sum(project.tasks for project in self.projects)


def push(workspace: Workspace, studio: Studio, pulled: Pulled, batch: BatchLimits, progress: Progress) -> Pushed:
    """Send the tasks that wait for a person, and take back those that are no longer needed. It must follow a pull.

    The server cannot tell a repeated task from a new one. So tasks are recorded here first, and count as sent only when
    a pull finds them on the server.
    """
    stalled = stalling_members(workspace)
    update_members(workspace, stalled, state="stalled")
    plan = PushPlan(workspace, batch)
    plan.record({key: ensure_project(workspace, studio, *key).number for key in plan.items})
    names, sent = {member.pseudonym: member.name for member in members(workspace)}, []
    for one in projects(workspace):
        if count := _send(workspace, studio, one, progress):
            link = studio.public_url + work_path(one.remote)
            sent.append(PushedProject(one.remote, one.step, one.owner, names.get(one.owner or ""), count, link))
    if sent:
        Puller(workspace, studio, pulled, progress).pull()
    _open_shared_gold(workspace, studio)
    for project in projects(workspace):
        _delete_withdrawn(workspace, studio, project)
    counts = (len(plan.withdrawn), plan.short["unstaffed"], plan.held_back, plan.short["over_budget"])
    return Pushed(sent, *counts, [member.name for member in stalled], pulled, shortages(workspace, plan))


def _send(workspace: Workspace, studio: Studio, project: Project, progress: Progress) -> int:
    total = workspace.count(f"SELECT count(*) FROM studio_tasks WHERE {_UNSENT}", project.number)
    query = f"SELECT number, item, uid, prefilled FROM studio_tasks WHERE {_UNSENT} AND number > ? ORDER BY 1 LIMIT ?"
    sent = last = 0
    while rows := list(workspace.rows(query, project.number, last, PAGE_SIZE)):
        tasks = {
            row.number: make_task(workspace, project.step, item, row.uid, row.prefilled, studio.is_guarded)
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


def _open_shared_gold(workspace: Workspace, studio: Studio) -> None:
    """Give each gold task in a shared project a slot for everybody."""
    query = """SELECT task.number, remote FROM project_tasks AS task JOIN items ON id = item WHERE items.state = 'gold'
        AND present AND step = 'spans' AND owner IS NULL AND task.state = 'open' AND remote AND places + taken < ?"""
    team = len(workers(workspace))
    for number, remote in list(workspace.rows(query, team)):
        studio.set_slots(remote, team)
        workspace.db.execute("UPDATE studio_tasks SET slots = ? WHERE number = ?", (team, number))


def _delete_withdrawn(workspace: Workspace, studio: Studio, project: Project) -> None:
    """Delete withdrawn tasks. Their rows stay until a pull finds them gone, so late work is still recognised."""
    query = "SELECT remote FROM studio_tasks WHERE project = ? AND state = 'withdrawn' AND remote AND NOT taken"
    tasks = [remote for (remote,) in workspace.db.execute(query, (project.number,))]
    for start in range(0, len(tasks), PAGE_SIZE):
        studio.delete_blank_tasks(project.remote, tasks[start : start + PAGE_SIZE])
