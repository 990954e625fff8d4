"""One request: who sent it, and the things that it names."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction
from organizations.models import Organization, OrganizationMember
from projects.models import Project
from tasks.models import Annotation, Task

from ..roster import Purpose, Roster, stored_rosters
from . import notices

MAX_BODY_BYTES = 5_000_000
"""Room for some 20,000 spans."""

OPEN_TO_TEAM = "team"
"""The description by which the manager opens a project that was made by hand."""

atomic: Any = transaction.atomic  # Django has no types, and its own are guessed wrongly.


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
        self._rosters = [one for one in rosters() if any(person.address == self.address for person in one.people)]

    @property
    def is_on_team(self) -> bool:
        """Neither `annotate remove` nor Label Studio's own page of members has taken them off."""
        return bool(self._rosters) and OrganizationMember.objects.filter(user=self.user, deleted_at=None).exists()

    def may_enter(self, project: Any) -> bool:
        if self.is_manager:
            return True
        if purpose := Purpose.of(project.description):
            return any(roster.admits(self.address, purpose) for roster in self._rosters)
        opened = (project.description or "").strip().lower() == OPEN_TO_TEAM
        return opened or self.user.annotations.filter(project=project).exists()

    def projects(self) -> list[Any]:
        return list(filter(self.may_enter, Project.objects.only("title", "description").order_by("id")))


def json_body(request: Any) -> dict[str, Any]:
    """It must be sent as JSON, which a form on another site cannot do."""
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
    """Each thing that the request names is given only if it is the visitor's to use."""

    request: Any
    visitor: Visitor
    view: Callable[..., Any]
    arguments: dict[str, Any]

    @cached_property
    def body(self) -> dict[str, Any]:
        return json_body(self.request)

    def number(self, name: str, default: int = 0) -> int:
        """From the path, or else from the query."""
        text = str(self.arguments.get(name) or self.request.GET.get(name, ""))
        return int(text) if text.isdecimal() and len(text) < 10 else default

    def project(self, key: int) -> Any:
        project = Project.objects.filter(pk=key).first()
        if not project or not self.visitor.may_enter(project):
            raise Refusal(403, notices.NOT_YOURS)
        return project

    def task(self, key: int) -> Any:
        """In a write, its row stays locked until the end, so that two submits on one task take turns."""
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
        """Label Studio's own answer."""
        return self.view(self.request, **self.arguments)
