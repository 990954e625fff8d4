"""One request on its way to Label Studio's view."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from django.http import QueryDict
from projects.models import Project
from tasks.models import Annotation, AnnotationDraft, Task

from . import notices
from .visitors import Visitor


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
        return self._own(AnnotationDraft.objects.filter(pk=key, user=self.visitor.user).first())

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
        assert request.body is not None  # Once it has been read, the view takes `_body` in place of the stream.
        request._body, request.GET = content, QueryDict(urlencode(query))
        request.META.update(CONTENT_TYPE="application/json", CONTENT_LENGTH=len(content), QUERY_STRING=urlencode(query))
        return self.view(request, **self.arguments)
