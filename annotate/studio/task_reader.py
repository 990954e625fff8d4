"""Turning one pulled task into annotations, reviews and labels."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ...core.errors import BadRecord
from ...core.records import Item, SetAside, Span
from ...core.store.annotations import add_annotation
from ...core.store.items import find_item
from ...core.store.set_aside import set_aside
from ...core.workspace import Workspace
from ..campaign.team import Member, members
from ..files.submissions import Submission, sift
from .decisions import take_decision
from .projects import Project
from .tasks import digest


class Task(NamedTuple):
    number: int
    item: str | None
    shown: str | None
    prefilled: bool


@dataclass
class Pulled:
    """What was new."""

    annotations: int = 0
    decisions: int = 0
    skips: int = 0
    set_aside: list[SetAside] = field(default_factory=list)

    def __add__(self, other: "Pulled") -> "Pulled":
        return Pulled(*map(operator.add, vars(self).values(), vars(other).values()))


class TaskReader:
    def __init__(self, workspace: Workspace, accounts: Mapping[str, int]) -> None:
        self.workspace = workspace
        self.pulled = Pulled()
        self._names = {account: name for name, account in accounts.items()}
        self._team = {member.account: member for member in members(workspace) if member.account}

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
            fault = BadRecord("text_edited", "the task's text was edited on the server; a push deals the item again")
            refused = [(submission, fault) for submission in submissions if not self._was_stored(item, submission)]
        elif project.step == "spans":
            self._note_people(project, task, submissions)
            refused = self._take_spans(project, task, item, remote["data"]["context"], submissions)
        else:
            refused = self._take_decision(project, item, remote["data"], submissions)
        for submission, fault in refused:
            record = submission.set_aside(f"Label Studio project {project.remote}", f"task {remote['id']}", fault)
            self.pulled.set_aside += [record] if set_aside(self.workspace, record) else []

    def _member(self, submission: Submission, role: str = "completed_by") -> Member | None:
        return self._team.get(submission.account(role))

    def _set_state(self, task: Task, state: str) -> None:
        self.workspace.db.execute("UPDATE studio_tasks SET state = ? WHERE number = ?", (state, task.number))

    def _was_stored(self, item: Item, submission: Submission) -> bool:
        """Work that was pulled before the text was edited is sound."""
        member = self._member(submission)
        query = "SELECT count(*) FROM annotations WHERE item = ? AND annotator = ? AND made_at = ?"
        return bool(member and self.workspace.count(query, item.id, member.pseudonym, submission.made_at))

    def _note_people(self, project: Project, task: Task, submissions: list[Submission]) -> None:
        """Who is at work, who skipped, and who has seen somebody else's spans."""
        db, recuse = self.workspace.db, "INSERT OR IGNORE INTO recusals VALUES (?, ?, ?)"
        for submission in submissions:
            author, editor = self._member(submission), self._member(submission, "updated_by")
            if editor and editor != author:
                db.execute(recuse, (task.item, editor.pseudonym, "saw"))
            elif author:
                db.execute(
                    "UPDATE team SET active_at = ?1, state = replace(state, 'stalled', 'active') "
                    "WHERE annotator = ?2 AND active_at < ?1",
                    (submission.made_at, author.pseudonym),
                )
            if author and submission.is_skip:
                self.pulled.skips += db.execute(recuse, (task.item, author.pseudonym, "skipped")).rowcount
                if author.pseudonym == project.owner:
                    self._set_state(task, "closed")

    def _take_spans(
        self, project: Project, task: Task, item: Item, shown_context: str, submissions: list[Submission]
    ) -> list[tuple[Submission, BadRecord]]:
        sifted = sift(submissions, shown_context)
        for submission, annotation in sifted.sound:
            member = self._member(submission)
            if member is None:
                fault = BadRecord("not_on_team", f"{submission.author} was not invited; invite them and pull again")
                sifted.refused.append((submission, fault))
            elif project.owner not in (None, member.pseudonym) and submission.follows_another(submissions):
                self.workspace.db.execute(
                    "INSERT OR IGNORE INTO recusals VALUES (?, ?, 'saw')", (item.id, member.pseudonym)
                )
                fault = BadRecord("not_blind", "it was made beside a colleague's work, in their project; use your own")
                sifted.refused.append((submission, fault))
            else:
                spans = tuple(Span.cut(item.context, span.start, span.end) for span in annotation.spans)
                stored = replace(annotation, annotator=member.pseudonym, spans=spans, prefilled=bool(task.prefilled))
                self.pulled.annotations += add_annotation(self.workspace, item, stored, "Label Studio")
        return sifted.refused

    def _take_decision(
        self, project: Project, item: Item, data: dict[str, Any], submissions: list[Submission]
    ) -> list[tuple[Submission, BadRecord]]:
        """Anyone with an account may decide, the lead included, and the newest sound decision stands."""
        refused = []
        for submission in sorted(submissions, key=lambda submission: submission.made_at or "", reverse=True):
            if submission.is_skip:
                continue
            try:
                reviewer = self._names.get(submission.account() or 0, submission.check_authorship())
                self.pulled.decisions += take_decision(self.workspace, project.step, item, data, submission, reviewer)
                break
            except BadRecord as fault:
                refused.append((submission, fault))
        return refused
