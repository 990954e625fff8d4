"""Turning one pulled task into annotations, reviews and labels."""

import operator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ...core.errors import BadRecord
from ...core.fields import as_seconds
from ...core.records import Item, SetAside
from ...core.store.annotations import add_annotation, pseudonym
from ...core.store.items import find_item
from ...core.store.set_aside import set_aside
from ...core.workspace import Workspace
from ..campaign.order import MARKING_STEPS
from ..campaign.pay import note_other_work
from ..campaign.queries import item_versions
from ..campaign.rulings import trimmed
from ..campaign.team import Accounts, Member, members
from ..files.submissions import Submission, sift
from .decisions import take_decision
from .projects import Project
from .tasks import digest

_RECUSE = "INSERT OR IGNORE INTO recusals (item, annotator, reason) VALUES (?, ?, ?)"
_UNDO_SKIP = "DELETE FROM recusals WHERE item = ? AND annotator = ? AND reason = 'skipped'"


class Task(NamedTuple):
    number: int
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
    """These three are the addresses of those whose standing changed by their work on gold."""

    def __add__(self, other: "Pulled") -> "Pulled":
        return Pulled(*map(operator.add, vars(self).values(), vars(other).values()))


class TaskReader:
    def __init__(self, workspace: Workspace, accounts: Accounts) -> None:
        self.workspace, self._accounts = workspace, accounts
        self.pulled = Pulled()
        self._by_pseudonym = {member.pseudonym: member for member in members(workspace)}
        self._team = {member.account: member for member in self._by_pseudonym.values() if member.account}
        self._set_aside: dict[str, set[str]] = {}

    def take(self, project: Project, task: Task, remote: dict[str, Any]) -> None:
        submissions = [Submission(entry) for entry in remote["annotations"]]
        taken = sum(not submission.is_skip for submission in submissions)
        self.workspace.db.execute("UPDATE studio_tasks SET taken = ? WHERE number = ?", (taken, task.number))
        item = find_item(self.workspace, task.item) if task.item else None
        if item is None:
            fault = BadRecord("unknown_task", "spanmill did not push this task; export it and use `import`")
            refused = [(submission, fault) for submission in submissions]
        elif digest(remote["data"]) != task.shown:
            self._set_state(task, "withdrawn")
            fault = BadRecord("text_edited", "the task's text was edited on the server; a push assigns the item again")
            refused = [(submission, fault) for submission in submissions if not self._was_stored(item, submission)]
        elif project.step in MARKING_STEPS:
            self._note_people(project, task, submissions)
            refused = self._take_spans(project, task, item, remote["data"]["context"], submissions)
        elif project.step == "audit" and task.state == "withdrawn":  # It belongs to an earlier audit.
            refused = []
        else:
            refused = self._take_decision(project, task, item, remote["data"], submissions)
        self._note_refused(project, task, remote["id"], submissions, refused)

    def _note_refused(
        self,
        project: Project,
        task: Task,
        remote: int,
        submissions: list[Submission],
        refused: list[tuple[Submission, BadRecord]],
    ) -> None:
        """Set aside the refused, and stop listing what was refused before and now counts."""
        source, faults = f"Label Studio project {project.remote}", {id(one): fault for one, fault in refused}
        if source not in self._set_aside:
            self._set_aside[source] = _set_aside_from(self.workspace, source)
        for submission in submissions if refused or self._set_aside[source] else ():
            fault = faults.get(id(submission))
            record = submission.set_aside(source, f"task {remote}", fault or BadRecord("", ""))
            record = replace(record, item=task.item or "", annotator=self._name(submission))
            is_new = bool(fault) and set_aside(self.workspace, record)
            self.pulled.set_aside += [record] if is_new else []
            if record.record in self._set_aside[source]:
                _forget_set_aside(self.workspace, record)
                if fault:
                    set_aside(self.workspace, record)

    def _member(self, submission: Submission, role: str = "completed_by") -> Member | None:
        return self._team.get(submission.account(role))

    def _name(self, submission: Submission) -> str:
        member, account = self._member(submission), submission.account()
        return member.name if member else self._accounts.name(account) if account else ""

    def _set_state(self, task: Task, state: str) -> None:
        self.workspace.db.execute("UPDATE studio_tasks SET state = ? WHERE number = ?", (state, task.number))

    def _was_stored(self, item: Item, submission: Submission) -> bool:
        """Work that was pulled before its text was edited, or its author's account deleted, is sound."""
        return any(version.made_at == submission.made_at for version in item_versions(self.workspace, item.id))

    def _note_people(self, project: Project, task: Task, submissions: list[Submission]) -> None:
        """Who is at work, who skipped, and who has seen somebody else's spans."""
        db = self.workspace.db
        for submission in submissions:
            author, editor = self._member(submission), self._member(submission, "updated_by")
            if editor and editor != author:
                db.execute(_RECUSE, (task.item, editor.pseudonym, "saw"))
            elif author:
                db.execute(
                    "UPDATE team SET active_at = ?1, state = replace(state, 'stalled', 'active') "
                    "WHERE annotator = ?2 AND active_at < ?1",
                    (submission.made_at, author.pseudonym),
                )
            if author and submission.is_skip:
                self.pulled.skips += db.execute(_RECUSE, (task.item, author.pseudonym, "skipped")).rowcount
                if author.pseudonym == project.owner:
                    self._set_state(task, "closed")

    def _take_spans(
        self, project: Project, task: Task, item: Item, shown_context: str, submissions: list[Submission]
    ) -> list[tuple[Submission, BadRecord]]:
        owner = self._by_pseudonym.get(project.owner or "")
        submissions = [one for one in submissions if one.author or not self._was_stored(item, one)]
        if owner and owner.state == "left" and owner.account is None:
            for orphan in (one for one in submissions if not one.author):  # Deleting an account unsigns its work.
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
            elif project.step == "practice":  # Its answer was shown, so it must never be scored.
                self._note_for_pay(member.pseudonym, item, project, submission)
            elif not (spans := trimmed(item.context, annotation.spans)) and annotation.spans:
                fault = BadRecord("only_space", "its spans hold nothing but white space; a push assigns the item again")
                sifted.refused.append((submission, fault))
            else:
                how = {"prefilled": bool(task.prefilled), "guidelines": project.guidelines}
                stored = replace(annotation, annotator=member.pseudonym, spans=spans, **how)
                if add_annotation(self.workspace, item, stored, "Label Studio"):
                    self.pulled.annotations += 1
                    self.workspace.db.execute(_UNDO_SKIP, (item.id, member.pseudonym))
        return sifted.refused

    def _note_for_pay(self, annotator: str, item: Item, project: Project, submission: Submission) -> None:
        seconds = as_seconds(submission.entry.get("lead_time"))
        note_other_work(self.workspace, annotator, item.id, project.step, seconds, submission.made_at)

    def _take_decision(
        self, project: Project, task: Task, item: Item, data: dict[str, Any], submissions: list[Submission]
    ) -> list[tuple[Submission, BadRecord]]:
        """The manager's decision stands, even as an edit of someone else's. Otherwise the newest sound one does.

        A decision is taken once, so reading it again cannot undo what an audit or an edit has changed since.
        """
        manager, refused = self._accounts.manager, []
        submissions = [submission for submission in submissions if not submission.is_skip]
        for submission in submissions:
            if self._member(submission) or submission.account() == manager:
                self._note_for_pay(pseudonym(self.workspace, self._name(submission)), item, project, submission)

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
                reviewer = self._name(decided)
                self.pulled.decisions += take_decision(self.workspace, project.step, item, data, decided, reviewer)
                taken = (submission.made_at, task.number)
                self.workspace.db.execute("UPDATE studio_tasks SET decided_at = ? WHERE number = ?", taken)
                break
            except BadRecord as fault:
                refused.append((submission, fault))
        return refused


def _not_on_team(name: str, owner: Member | None) -> BadRecord:
    """Someone who works in the project of a member who never came has most likely mistyped their address."""
    if owner and owner.account is None:
        remedy = f"if it is {owner.name}, run `annotate invite {owner.name} --signed-up-as {name}`"
    elif "@" in name:
        remedy = f"to count their work, run `annotate invite {name}`"
    else:
        remedy = f"to count their work, run `annotate invite ADDRESS --signed-up-as {name}`"
    return BadRecord("not_on_team", f"{name} was not invited; {remedy}, and pull again")


def _set_aside_from(workspace: Workspace, source: str) -> set[str]:
    """Where in this source records were set aside."""
    return {row.record for row in workspace.rows("SELECT record FROM set_aside WHERE source = ?", source)}


def _forget_set_aside(workspace: Workspace, record: SetAside) -> None:
    """This very content has been taken in after all, or is about to be set aside in other words."""
    query = "DELETE FROM set_aside WHERE source = ? AND record = ? AND content = ?"
    workspace.db.execute(query, (record.source, record.record, record.content))
