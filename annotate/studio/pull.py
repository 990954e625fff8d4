"""Fetching what changed on the server. A page is stored whole or not at all, and reading it twice adds nothing."""

from datetime import timedelta
from typing import Any

from ...core.fields import as_moment
from ...core.progress import Progress
from ...core.workspace import Workspace
from ..campaign.status import note_pull
from .client import Studio
from .invitations import sync_team
from .projects import Project, projects
from .task_reader import Pulled, Task, TaskReader

# A submission is stamped a moment before it is committed, so each pull reaches back a little.
_OVERLAP = timedelta(seconds=5)


def pull(workspace: Workspace, studio: Studio, full: bool, progress: Progress) -> Pulled:
    """Take in the work done since the last pull, or with `full` look at all of it again."""
    reader = TaskReader(workspace, sync_team(workspace, studio, progress))
    for project in projects(workspace):
        _pull_project(reader, studio, project, None if full else project.pulled_at, progress)
    note_pull(workspace)
    return reader.pulled


def _pull_project(reader: TaskReader, studio: Studio, project: Project, since: str | None, progress: Progress) -> None:
    workspace, totals = reader.workspace, studio.totals(project.remote)
    seen = _read(reader, studio, project, since, progress)
    known = "SELECT count(remote), total(taken) FROM studio_tasks WHERE project = ?"
    tasks, annotations = workspace.db.execute(known, (project.number,)).fetchone()
    if since and (tasks != totals.tasks or annotations < totals.annotations):
        # Something was deleted or committed late, and neither shows among the changes.
        since, seen = None, _read(reader, studio, project, None, progress)
    with workspace.transaction() as db:
        if since is None:
            rows = db.execute("SELECT number, remote FROM studio_tasks WHERE project = ? AND remote", (project.number,))
            gone = [(number,) for number, remote in rows if remote not in seen]
            db.executemany("DELETE FROM studio_tasks WHERE number = ?", gone)
        moment = as_moment(totals.moment - _OVERLAP)
        db.execute("UPDATE studio_projects SET pulled_at = ? WHERE number = ?", (moment, project.number))


def _read(reader: TaskReader, studio: Studio, project: Project, since: str | None, progress: Progress) -> set[int]:
    seen: set[int] = set()
    for page, remaining in studio.task_pages(project.remote, since):
        with reader.workspace.transaction():
            for remote in page:
                reader.take(_match(reader.workspace, project, remote), remote)
                seen.add(remote["id"])
        if seen:
            progress.update(f"Pulling project {project.remote}", len(seen), len(seen) + remaining)
    return seen


def _match(workspace: Workspace, project: Project, remote: dict[str, Any]) -> Task:
    """The row of a task on the server. A task that is new to us is one that was sent, a second copy, or not ours."""
    db, key = workspace.db, (project.number, remote["id"])
    known = f"SELECT {', '.join(Task._fields[1:])} FROM studio_tasks WHERE project = ? AND remote = ?"
    if row := db.execute(known, key).fetchone():
        return Task(project, *row)
    uid = ascii(remote["data"].get("uid")).strip("'")
    alike = db.execute(
        "SELECT number, remote, item, shown, prefilled FROM studio_tasks "
        "WHERE project = ? AND uid = ? AND shown IS NOT NULL ORDER BY remote IS NOT NULL, number DESC",
        (project.number, uid),
    ).fetchone()
    number, other_copy, *sent = alike or (None, None, None, None, False)
    if number and other_copy is None:
        db.execute("UPDATE studio_tasks SET remote = ? WHERE number = ?", (remote["id"], number))
    else:
        db.execute(
            "INSERT INTO studio_tasks (project, remote, uid, item, shown, prefilled, state) "
            "VALUES (?, ?, ?, ?, ?, ?, ?)",
            (*key, uid, *sent, "withdrawn" if number else "closed"),
        )
    return Task(project, *db.execute(known, key).fetchone())
