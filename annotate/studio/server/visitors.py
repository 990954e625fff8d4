"""One request: who sent it, the things that it names, and the tasks that wait for that person."""

import json
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils.timezone import now
from organizations.models import Organization, OrganizationMember
from projects.models import Project
from tasks.models import Annotation, Task, TaskLock

from ..access import ProjectPurpose, Roster, stored_rosters
from . import notices

MAX_BODY_BYTES = 5_000_000
"""Room for some 20,000 spans."""

OPEN_TO_TEAM = "team"
"""The description by which the manager opens a project that was made by hand."""

atomic: Any = transaction.atomic  # Django has no types, and its own are guessed wrongly.

HOLD = timedelta(minutes=3)
"""How long a shared task stays with the person who opened it. Their screen renews this while they are at work."""

_FIRST_STEPS = ("practice", "test")


class Refusal(Exception):
    def __init__(self, status: int, notice: str) -> None:
        self.status, self.notice = status, notice


def rosters() -> list[Roster]:
    return stored_rosters(Path(settings.BASE_DATA_DIR))


@cache
def _manager_account() -> int:
    return Organization.objects.values_list("created_by_id", flat=True).first()


class Visitor:
    def __init__(self, user: Any) -> None:
        self.user, self.address = user, user.email.lower()
        self.manager = _manager_account()
        self.is_manager = user.id == self.manager
        self._entries = [(one, who) for one in rosters() for who in one.people if who.address == self.address]
        self.standings = {roster.campaign: entry.standing for roster, entry in self._entries}
        """Their `RosterEntry.standing` in each campaign that they are in."""

    @property
    def is_on_team(self) -> bool:
        """Whether they are on a roster, and have not been removed on Label Studio's page of members."""
        return bool(self._entries) and OrganizationMember.objects.filter(user=self.user, deleted_at=None).exists()

    def may_enter(self, project: Any) -> bool:
        if self.is_manager:
            return True
        if purpose := ProjectPurpose.of(project.description):
            return any(roster.admits(self.address, purpose) for roster, _ in self._entries)
        opened = (project.description or "").strip().lower() == OPEN_TO_TEAM
        return opened or self.user.annotations.filter(project=project).exists()

    def projects(self) -> list[Any]:
        return list(filter(self.may_enter, Project.objects.only("title", "description").order_by("id")))


def json_body(request: Any) -> dict[str, Any]:
    """The request's body. It must be sent as JSON, which a form on another site cannot do (against CSRF)."""
    if len(request.body) > MAX_BODY_BYTES:
        raise Refusal(413, notices.UNREADABLE)
    with suppress(ValueError, RecursionError):
        body = json.loads(request.body)
        # Half a character, or a NaN, would be stored, and then break every listing of the project.
        json.dumps(body, ensure_ascii=False, allow_nan=False).encode()
        if isinstance(body, dict) and request.content_type == "application/json":
            return body
    raise Refusal(400, notices.UNREADABLE)


@dataclass
class Call:
    """A visitor's request. The project, task or annotation that it names is given only if they may use it."""

    request: Any
    visitor: Visitor
    view: Callable[..., Any]
    arguments: dict[str, Any]

    @cached_property
    def body(self) -> dict[str, Any]:
        return json_body(self.request)

    def number(self, name: str, default: int = 0) -> int:
        """A whole number from the path, or else from the query."""
        text = str(self.arguments.get(name) or self.request.GET.get(name, ""))
        return int(text) if text.isdecimal() and len(text) < 10 else default

    def project(self, key: int) -> Any:
        project = Project.objects.filter(pk=key).first()
        if not project or not self.visitor.may_enter(project):
            raise Refusal(403, notices.NOT_YOURS)
        return project

    def task(self, key: int) -> Any:
        """The task. In a write, its row stays locked until the end, so that two submits on one task take turns."""
        tasks = Task.objects if self.request.method == "GET" else Task.objects.select_for_update()
        task = tasks.filter(pk=key).first()
        if not task:
            raise Refusal(410, notices.TAKEN_BACK)
        task.project = self.project(task.project_id)
        return task

    def annotation(self, key: int) -> Any:
        author = {} if self.visitor.is_manager else {"completed_by": self.visitor.user}
        annotation = Annotation.objects.filter(pk=key, **author).first()
        if not annotation:
            raise Refusal(403, notices.NOT_YOURS)
        annotation.task = self.task(annotation.task_id)
        return annotation

    def pass_on(self) -> Any:
        """Let Label Studio's own view answer."""
        return self.view(self.request, **self.arguments)


@dataclass
class Queue:
    """The tasks that wait for one visitor in one project."""

    visitor: Visitor
    project: Any

    @cached_property
    def purpose(self) -> ProjectPurpose | None:
        return ProjectPurpose.of(self.project.description)

    @property
    def step(self) -> str:
        """A project that was made by hand is for marking spans. Each study of ratings has its name after a colon."""
        return self.purpose.step.partition(":")[0] if self.purpose else "spans"

    @property
    def is_shared(self) -> bool:
        return not (self.purpose and self.purpose.owner)

    @property
    def standing(self) -> str:
        """The visitor's `RosterEntry.standing` in this project's campaign."""
        return self.visitor.standings.get(self.purpose.campaign if self.purpose else "", "working")

    @property
    def is_stopped(self) -> bool:
        return self.standing in ("paused", "failed")

    def _waiting(self) -> Any:
        done = self.visitor.user.annotations.filter(project=self.project, task__isnull=False).values("task")
        return Task.objects.filter(project=self.project, is_labeled=False).exclude(pk__in=done)

    @cached_property
    def left(self) -> int:
        return 0 if self.is_stopped else self._waiting().count()

    @property
    def free(self) -> int:
        """How many of the tasks left can be opened now."""
        return self.left - len(self._held_by_others()) if self.left and self.is_shared else self.left

    def _holds(self) -> Any:
        return TaskLock.objects.filter(task__project=self.project, expire_at__gt=now())

    def _held_by_others(self) -> list[int]:
        """The waiting tasks whose last slots colleagues have open."""
        holders = Counter(self._holds().exclude(user=self.visitor.user).values_list("task", flat=True))
        tasks = self._waiting().filter(pk__in=holders).values_list("id", "total_annotations", "overlap")
        return [task for task, done, slots in tasks if done + holders[task] >= slots]

    def next_task(self) -> Any:
        """The task that the visitor has open, or else the first free one. None if there is none."""
        waiting = self._waiting().order_by("id")
        if not self.is_shared:
            return waiting.first()
        with atomic():
            Project.objects.select_for_update().filter(pk=self.project.pk).first()  # People choose one at a time.
            own = waiting.filter(pk__in=self._holds().filter(user=self.visitor.user).values("task")).first()
            if task := own or waiting.exclude(pk__in=self._held_by_others()).first():
                self.hold(task)
            return task

    def hold(self, task: Any) -> None:
        self.release(task)
        TaskLock.objects.bulk_create([TaskLock(task=task, user=self.visitor.user, expire_at=now() + HOLD)])

    def release(self, task: Any) -> None:
        TaskLock.objects.filter(task=task, user=self.visitor.user).delete()


def queues(visitor: Visitor) -> list[Queue]:
    """The visitor's queues, practice and test first. The manager gets only the steps that one person decides."""
    found = [Queue(visitor, project) for project in visitor.projects()]
    if visitor.is_manager:
        found = [queue for queue in found if queue.purpose and queue.is_shared and queue.step != "spans"]
    return sorted(found, key=lambda queue: (*_FIRST_STEPS, queue.step).index(queue.step))
