"""Sending work to the server. A push can be killed or repeated at any point, and duplicates nothing."""

from dataclasses import dataclass
from typing import Any

from ...core.progress import SILENT, Progress
from ...core.records import Item
from ...core.store.items import find_item
from ...core.workspace import Workspace
from ..campaign.assignment import Batch, PushPlan, note_unfinished_batch, plan_push
from ..campaign.audit import spans_to_show
from ..campaign.checking import model_spans
from ..campaign.gold import gold_answer, gold_note, is_to_settle, keep_for_practice, opening_spans
from ..campaign.order import Step
from ..campaign.problems import Problem, shortages
from ..campaign.queries import present_spans
from ..campaign.team import days_ago, mark_stalled, members, workers
from .client import PAGE_SIZE, Studio
from .links import work_link
from .projects import Project, ensure_project, projects
from .pull import pull
from .task_reader import Pulled
from .tasks import digest, make_task, task_uid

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
    unaffordable: int
    """Items and tests that the budget does not pay for."""
    stalled: list[str]
    """The addresses of those whose work was handed on."""
    pulled: Pulled
    problems: list[Problem]
    """What kept work from going out, each with its remedy."""

    @property
    def tasks(self) -> int:
        return sum(project.tasks for project in self.projects)

    @property
    def passed(self) -> list[str]:
        return self.pulled.passed

    @property
    def failed(self) -> list[str]:
        return self.pulled.failed

    @property
    def paused(self) -> list[str]:
        return self.pulled.paused

    @property
    def shortage(self) -> str | None:
        return " ".join(problem.text for problem in self.problems) or None


def push(workspace: Workspace, studio: Studio, pulled: Pulled, batch: Batch, progress: Progress = SILENT) -> Pushed:
    """Give out whatever waits for a person, and take back what should no longer be done. It must follow a pull.

    The server cannot tell a repeated task from a new one. So tasks are noted here first, and only a pull, which
    shows what truly arrived, ticks them off.
    """
    stalled = mark_stalled(workspace)
    plan = plan_push(workspace, batch)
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
    _open_shared_gold(workspace, studio)
    for project in projects(workspace):
        _delete_withdrawn(workspace, studio, project)
    counts = (len(plan.withdrawn), plan.unstaffed, plan.held_back, plan.unaffordable)
    return Pushed(sent, *counts, stalled, pulled, shortages(workspace, plan))


def _record(workspace: Workspace, studio: Studio, plan: PushPlan) -> None:
    numbers = {queue: ensure_project(workspace, studio, *queue).number for queue in plan.items}
    now = days_ago()
    rows = (
        (numbers[queue], item, task_uid(item), queue[0] == "spans" and item in plan.prefilled, now)
        for queue, items in plan.items.items()
        for item in items
    )
    with workspace.transaction() as db:
        keep_for_practice(workspace, plan.new_practice)
        db.executemany("UPDATE studio_tasks SET state = 'withdrawn' WHERE number = ?", zip(plan.withdrawn))
        db.executemany(
            "INSERT INTO studio_tasks (project, item, uid, prefilled, pushed_at) VALUES (?, ?, ?, ?, ?)", rows
        )
        note_unfinished_batch(workspace, plan)


def _send(workspace: Workspace, studio: Studio, project: Project, progress: Progress) -> int:
    total = workspace.count(f"SELECT count(*) FROM studio_tasks WHERE {_UNSENT}", project.number)
    query = f"SELECT number, item, uid, prefilled FROM studio_tasks WHERE {_UNSENT} AND number > ? ORDER BY 1 LIMIT ?"
    sent = last = 0
    while rows := list(workspace.rows(query, project.number, last, PAGE_SIZE)):
        tasks = {
            row.number: _task(workspace, project.step, item, row.uid, row.prefilled, studio.is_guarded)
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


def _task(workspace: Workspace, step: Step, item: Item, uid: str, prefilled: bool, guarded: bool) -> dict[str, Any]:
    """A gold item's answer leaves the workspace only for practice. Other servers cannot reveal it after the submit,
    so there practice is a worked example."""
    if step == "practice":
        answer, note = gold_answer(workspace, item) or (), gold_note(workspace, item)
        return make_task(workspace, step, item, uid, () if guarded else answer, answer=answer, note=note)
    if step == "gold":
        spans = opening_spans(workspace, item)
        return make_task(workspace, step, item, uid, spans, everyone=is_to_settle(workspace, item.id))
    if step == "audit":
        return make_task(workspace, step, item, uid, spans_to_show(workspace, item))
    if step in ("page", "adjudication"):
        return make_task(workspace, step, item, uid, present_spans(workspace, item), everyone=step == "adjudication")
    return make_task(workspace, step, item, uid, model_spans(workspace, item) if prefilled else ())


def _open_shared_gold(workspace: Workspace, studio: Studio) -> None:
    """In a shared project, a gold task has a slot for everybody."""
    query = """SELECT studio_tasks.number, studio_tasks.remote FROM studio_projects
        JOIN studio_tasks ON project = studio_projects.number JOIN items ON items.id = item
        WHERE present AND step = 'spans' AND owner IS NULL AND items.state = 'gold' AND studio_tasks.state = 'open'
        AND studio_tasks.remote AND coalesce(slots, places) < ?"""
    team = len(workers(workspace))
    for number, remote in list(workspace.rows(query, team)):
        studio.set_slots(remote, team)
        workspace.db.execute("UPDATE studio_tasks SET slots = ? WHERE number = ?", (team, number))


def _delete_withdrawn(workspace: Workspace, studio: Studio, project: Project) -> None:
    """Their rows stay until a pull finds them gone, so work that slipped in meanwhile is still recognised."""
    query = "SELECT remote FROM studio_tasks WHERE project = ? AND state = 'withdrawn' AND remote AND NOT taken"
    tasks = [remote for (remote,) in workspace.db.execute(query, (project.number,))]
    for start in range(0, len(tasks), PAGE_SIZE):
        studio.delete_blank_tasks(project.remote, tasks[start : start + PAGE_SIZE])
