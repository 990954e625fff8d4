"""Fetching what changed on the server. A page is stored whole or not at all, and reading it twice adds nothing."""

from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any, NamedTuple

from ...core.errors import BadRecord
from ...core.fields import as_moment, as_seconds
from ...core.progress import Progress
from ...core.records import Item, SetAside
from ...core.store.annotations import add_annotation, item_versions, pseudonym
from ...core.store.items import find_item
from ...core.store.set_aside import set_aside
from ...core.workspace import Workspace
from ..campaign.labels import trimmed
from ..campaign.order import MARKING_STEPS
from ..campaign.pay import record_other_work
from ..campaign.status import PULLED_AT
from ..campaign.team import Member, days_ago, members
from ..files.submissions import Submission, sift
from .client import Studio
from .projects import Project, projects, sync_team
from .tasks import digest, take_decision

_SOURCE = "Label Studio project"
_RECUSE = "INSERT OR IGNORE INTO recusals (item, annotator, reason) VALUES (?, ?, ?)"
_UNDO_SKIP = "DELETE FROM recusals WHERE item = ? AND annotator = ? AND reason = 'skipped'"
_RECORD_ACTIVITY = """UPDATE team SET active_at = ?1, state = replace(state, 'stalled', 'active')
    WHERE annotator = ?2 AND active_at < ?1"""
_UNLIST = "DELETE FROM set_aside WHERE source = ? AND record = ? AND content = ? RETURNING reason"

Refused = list[tuple[Submission, BadRecord]]

# A submission is stamped a moment before it is committed, so each pull reaches back a little.
_OVERLAP = timedelta(seconds=5)


class _StoredTask(NamedTuple):
    """A task's project, followed by its columns of `studio_tasks`."""

    project: Project
    number: int
    remote: int
    item: str | None
    shown: str | None
    prefilled: bool
    state: str
    decided_at: str | None


@dataclass
class Pulled:
    """What a pull found that was new."""

    annotations: int = 0
    decisions: int = 0
    skips: int = 0
    set_aside: list[SetAside] = field(default_factory=list)
    passed: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    paused: list[str] = field(default_factory=list)
    """These three hold the addresses of people whose result on gold has just changed."""


class Puller:
    """Turns the server's tasks into annotations, reviews and labels, and counts in `pulled` what was new."""

    def __init__(self, workspace: Workspace, studio: Studio, pulled: Pulled, progress: Progress) -> None:
        self.workspace, self.pulled, self._studio, self._progress = workspace, pulled, studio, progress
        self._accounts = sync_team(workspace, studio, progress)
        self._by_pseudonym = {member.pseudonym: member for member in members(workspace)}
        self._by_account = {member.account: member for member in self._by_pseudonym.values() if member.account}
        self._listed = set(workspace.rows("SELECT source, record FROM set_aside WHERE source GLOB ?", f"{_SOURCE}*"))
        """What earlier pulls set aside."""

    def pull(self, full: bool = False) -> None:
        """Store the work done since the last pull. With `full`, read every task again."""
        for project in projects(self.workspace):
            self._pull_project(project, None if full else project.pulled_at)
        self.workspace.set_fact(PULLED_AT, days_ago())

    def _pull_project(self, project: Project, since: str | None) -> None:
        totals = self._studio.totals(project.remote)
        seen = self._read(project, since)
        known = "SELECT count(remote), total(taken) FROM studio_tasks WHERE project = ?"
        tasks, annotations = self.workspace.row(known, project.number)
        if since and (tasks != totals.tasks or annotations < totals.annotations):
            # Something was deleted or committed late, and neither shows among the changes.
            since, seen = None, self._read(project, None)
        with self.workspace.transaction() as db:
            if since is None:
                rows = self.workspace.rows("SELECT number, remote FROM studio_tasks WHERE project = ?", project.number)
                gone = [(number,) for number, remote in rows if remote and remote not in seen]
                db.executemany("DELETE FROM studio_tasks WHERE number = ?", gone)
            moment = as_moment(totals.moment - _OVERLAP)
            db.execute("UPDATE studio_projects SET pulled_at = ? WHERE number = ?", (moment, project.number))

    def _read(self, project: Project, since: str | None) -> set[int]:
        seen: set[int] = set()
        for page, remaining in self._studio.task_pages(project.remote, since):
            with self.workspace.transaction():
                for remote in page:
                    self.take(self._match(project, remote), remote)
                    seen.add(remote["id"])
            if seen:
                self._progress.update(f"Pulling project {project.remote}", len(seen), len(seen) + remaining)
        return seen

    def _match(self, project: Project, remote: dict[str, Any]) -> _StoredTask:
        """The stored row for a task on the server. An unknown task was just sent, is a duplicate, or is not ours."""
        db, key = self.workspace.db, (project.number, remote["id"])
        known = f"SELECT {', '.join(_StoredTask._fields[1:])} FROM studio_tasks WHERE project = ? AND remote = ?"
        if row := db.execute(known, key).fetchone():
            return _StoredTask(project, *row)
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
        return _StoredTask(project, *db.execute(known, key).fetchone())

    def take(self, task: _StoredTask, remote: dict[str, Any]) -> None:
        submissions = [Submission(entry) for entry in remote["annotations"]]
        self._update(task, "taken", sum(not submission.is_skip for submission in submissions))
        item = find_item(self.workspace, task.item) if task.item else None
        if item is None:
            fault = BadRecord("unknown_task", "spanmill did not push this task; export it and use `import`")
            refused = [(submission, fault) for submission in submissions]
        elif digest(remote["data"]) != task.shown:
            self._update(task, "state", "withdrawn")
            fault = BadRecord("text_edited", "the task's text was edited on the server; a push assigns the item again")
            refused = [(submission, fault) for submission in submissions if not self._was_stored(item, submission)]
        elif task.project.step in MARKING_STEPS:
            self._record_people(task, submissions)
            refused = self._take_spans(task, item, remote["data"]["context"], submissions)
        else:
            refused = self._take_decision(task, item, remote["data"], submissions)
        faults = {id(submission): fault for submission, fault in refused}
        for submission in submissions if refused or self._listed else ():
            self._list_as_set_aside(task, submission, faults.get(id(submission)))

    def _list_as_set_aside(self, task: _StoredTask, submission: Submission, fault: BadRecord | None) -> None:
        """List the submission under this fault, in place of any earlier one. With no fault, take it off the list."""
        source = f"{_SOURCE} {task.project.remote}"
        record = submission.set_aside(source, f"task {task.remote}", fault or BadRecord("", ""))
        record = replace(record, item=task.item or "", annotator=self._name(submission))
        earlier = []
        if (source, record.record) in self._listed:
            earlier = self.workspace.db.execute(_UNLIST, (source, record.record, record.content)).fetchall()
        if fault and set_aside(self.workspace, record) and (fault.reason,) not in earlier:
            self.pulled.set_aside.append(record)

    def _update(self, task: _StoredTask, column: str, value: Any) -> None:
        self.workspace.db.execute(f"UPDATE studio_tasks SET {column} = ? WHERE number = ?", (value, task.number))

    def _member(self, submission: Submission, role: str = "completed_by") -> Member | None:
        return self._by_account.get(submission.account(role))

    def _name(self, submission: Submission) -> str:
        member, account = self._member(submission), submission.account()
        return member.name if member else self._accounts.name(account) if account else ""

    def _was_stored(self, item: Item, submission: Submission) -> bool:
        """Whether an earlier pull stored it. Then a later edit of the text, or a deleted account, does no harm."""
        return any(version.made_at == submission.made_at for version in item_versions(self.workspace, item.id))

    def _record_people(self, task: _StoredTask, submissions: list[Submission]) -> None:
        """Record who is at work, who skipped, and who has seen somebody else's spans."""
        db = self.workspace.db
        for submission in submissions:
            author, editor = self._member(submission), self._member(submission, "updated_by")
            if editor and editor != author:
                db.execute(_RECUSE, (task.item, editor.pseudonym, "saw"))
            elif author:
                db.execute(_RECORD_ACTIVITY, (submission.made_at, author.pseudonym))
            if author and submission.is_skip:
                self.pulled.skips += db.execute(_RECUSE, (task.item, author.pseudonym, "skipped")).rowcount
                if author.pseudonym == task.project.owner:
                    self._update(task, "state", "closed")

    def _take_spans(self, task: _StoredTask, item: Item, shown_context: str, submissions: list[Submission]) -> Refused:
        owner = self._by_pseudonym.get(task.project.owner or "")
        submissions = [one for one in submissions if one.author or not self._was_stored(item, one)]
        if owner and owner.state == "left" and owner.account is None:
            for orphan in (one for one in submissions if not one.author):  # A deleted account's work has no author.
                orphan.entry["completed_by"] = owner.pseudonym
        sifted = sift(submissions, shown_context)
        for submission, annotation in sifted.sound:
            member = self._member(submission) or self._by_pseudonym.get(annotation.annotator)
            if member is None:
                sifted.refused.append((submission, _not_on_team(self._name(submission), owner)))
            elif owner not in (None, member) and submission.follows_another(submissions):
                self.workspace.db.execute(_RECUSE, (item.id, member.pseudonym, "saw"))
                fault = BadRecord("not_blind", "it was made beside a colleague's work, in their project; use your own")
                sifted.refused.append((submission, fault))
            elif task.project.step == "practice":  # Its answer was shown, so it must never be scored.
                self._record_for_pay(member.pseudonym, item, task, submission)
            elif not (spans := trimmed(item.context, annotation.spans)) and annotation.spans:
                fault = BadRecord("only_space", "its spans hold nothing but white space; a push assigns the item again")
                sifted.refused.append((submission, fault))
            else:
                how = {"prefilled": bool(task.prefilled), "guidelines": task.project.guidelines}
                stored = replace(annotation, annotator=member.pseudonym, spans=spans, **how)
                if add_annotation(self.workspace, item, stored, "Label Studio"):
                    self.pulled.annotations += 1
                    self.workspace.db.execute(_UNDO_SKIP, (item.id, member.pseudonym))
        return sifted.refused

    def _record_for_pay(self, annotator: str, item: Item, task: _StoredTask, submission: Submission) -> None:
        seconds = as_seconds(submission.entry.get("lead_time"))
        record_other_work(self.workspace, annotator, item.id, task.project.step, seconds, submission.made_at)

    def _take_decision(
        self, task: _StoredTask, item: Item, data: dict[str, Any], submissions: list[Submission]
    ) -> Refused:
        """Store a task's decision: the manager's, even as an edit of someone else's, or else the newest valid one.

        Each is stored only once, so reading it again cannot undo what an audit or an edit has changed since.
        """
        step, manager, refused = task.project.step, self._accounts.manager, []
        submissions = [submission for submission in submissions if not submission.is_skip]
        for submission in submissions:
            if self._member(submission) or submission.account() == manager:
                person = pseudonym(self.workspace, self._name(submission))
                self._record_for_pay(person, item, task, submission)
                self.workspace.db.execute(_RECORD_ACTIVITY, (submission.made_at, person))
        if step == "audit" and task.state == "withdrawn":  # It belongs to an earlier audit.
            return []

        def is_managers(submission: Submission) -> bool:
            return (submission.account("updated_by") or submission.account()) == manager

        for submission in sorted(submissions, key=lambda one: (is_managers(one), one.made_at or ""), reverse=True):
            if task.decided_at and task.decided_at == submission.made_at:
                break
            decided = submission
            if is_managers(submission):
                decided = Submission(submission.entry | {"completed_by": manager, "ground_truth": False})
            try:
                decided.check_authorship()
                self.pulled.decisions += take_decision(self.workspace, step, item, data, decided, self._name(decided))
                self._update(task, "decided_at", submission.made_at)
                break
            except BadRecord as fault:
                refused.append((submission, fault))
        return refused


def _not_on_team(name: str, owner: Member | None) -> BadRecord:
    """The fault for work by a stranger. In the project of a member with no account, it is probably a typing error."""
    if owner and owner.account is None:
        remedy = f"if it is {owner.name}, run `annotate invite {owner.name} --signed-up-as {name}`"
    elif "@" in name:
        remedy = f"to count their work, run `annotate invite {name}`"
    else:
        remedy = f"to count their work, run `annotate invite ADDRESS --signed-up-as {name}`"
    return BadRecord("not_on_team", f"{name} was not invited; {remedy}, and pull again")
