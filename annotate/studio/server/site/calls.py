"""One request on its way to Label Studio's view."""

# pyright: reportMissingImports=false

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from django.db import transaction
from django.http import QueryDict
from projects.models import Project
from tasks.models import Annotation, AnnotationDraft, Task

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
        if len(self.request.body) > MAX_BODY_BYTES:
            raise Refusal(413, notices.UNREADABLE)
        try:
            body = json.loads(self.request.body)
            # Half a character, or a NaN, would be stored, and then break every listing of the project.
            json.dumps(body, ensure_ascii=False, allow_nan=False).encode()
        except (ValueError, RecursionError) as error:
            raise Refusal(400, notices.UNREADABLE) from error
        if not isinstance(body, dict):
            raise Refusal(400, notices.UNREADABLE)
        return body

    def fields(self, *names: str) -> dict[str, Any]:
        return {name: self.body[name] for name in names if name in self.body}

    def project(self, key: Any = None) -> Any:
        """By default, the one in the query."""
        key = str(self.request.GET.get("project", "") if key is None else key)
        project = Project.objects.filter(pk=key).first() if key.isdecimal() and len(key) < 18 else None
        if not project or not self.visitor.may_enter(project):
            raise Refusal(403, notices.NOT_YOURS)
        return project

    def task(self, key: int) -> Any:
        task = Task.objects.filter(pk=key).first()
        if not task:
            raise Refusal(410, notices.TAKEN_BACK)
        self.project(task.project_id)
        return task

    def annotation(self, key: int) -> Any:
        author = {} if self.visitor.is_manager else {"completed_by": self.visitor.user}
        return self._own(Annotation.objects.filter(pk=key, **author).first())

    def draft(self, key: int) -> Any:
        draft = AnnotationDraft.objects.filter(pk=key).first()
        if not draft:
            raise Refusal(404, notices.NOT_YOURS)  # An autosave that comes just after its submit; the editor goes on.
        return self._own(draft if draft.user_id == self.visitor.user.id else None)

    def _own(self, work: Any) -> Any:
        if not work:
            raise Refusal(403, notices.NOT_YOURS)
        self.task(work.task_id)
        return work

    def forward(self, body: dict[str, Any] | None = None, **query: Any) -> Any:
        """The view's answer to this body and this query alone.

        The rest of what was sent is dropped, since Label Studio takes another author, another project or a filter
        over colleagues' work from either.
        """
        request, content = self.request, json.dumps(body or {}).encode()
        _ = request.body  # Once it has been read, the view takes `_body` in place of the stream.
        request._body, request.GET = content, QueryDict(urlencode(query))
        request.META.update(CONTENT_TYPE="application/json", CONTENT_LENGTH=len(content), QUERY_STRING=urlencode(query))
        return self.view(request, **self.arguments)
