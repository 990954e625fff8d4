"""One request, and the things that it names."""

# pyright: reportMissingImports=false

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db import transaction
from projects.models import Project
from tasks.models import Annotation, Task

from . import notices
from .visitors import Visitor

MAX_BODY_BYTES = 5_000_000
"""Room for some 20,000 spans."""

atomic: Any = transaction.atomic  # Django has no types, and its own are guessed wrongly.


class Refusal(Exception):
    def __init__(self, status: int, notice: str) -> None:
        self.status, self.notice = status, notice


@dataclass
class Call:
    """Each thing that the request names is given only if it is the visitor's to use."""

    request: Any
    visitor: Visitor
    view: Callable[..., Any]
    arguments: dict[str, Any]

    @cached_property
    def body(self) -> dict[str, Any]:
        """It must be sent as JSON, which a form on another site cannot do."""
        if len(self.request.body) > MAX_BODY_BYTES:
            raise Refusal(413, notices.UNREADABLE)
        try:
            body = json.loads(self.request.body)
            # Half a character, or a NaN, would be stored, and then break every listing of the project.
            json.dumps(body, ensure_ascii=False, allow_nan=False).encode()
        except (ValueError, RecursionError) as error:
            raise Refusal(400, notices.UNREADABLE) from error
        if not isinstance(body, dict) or self.request.content_type != "application/json":
            raise Refusal(400, notices.UNREADABLE)
        return body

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
