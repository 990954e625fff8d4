"""The pages and their files: the list of a person's work, and the screen."""

from pathlib import Path
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect
from django.template import Engine, RequestContext
from django.urls import reverse
from django.utils.cache import get_conditional_response, set_response_etag

from ...files.submissions import Submission
from ..screens import STEP_NAMES
from . import notices
from .visitors import Call, Queue, Refusal, queues

RECENT = 20
"""How many of their latest submissions people can open and correct."""

_STATIC = Path(__file__).parent / "static"
_TEMPLATES = Engine(dirs=[_STATIC], loaders=["django.template.loaders.filesystem.Loader"])
_CONTENT_TYPES = {".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8"}
# No script runs but our own files, whatever a task or the guidelines hold.
_POLICY = "default-src 'self'; img-src * data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"


def page(request: Any, status: int = 200, template: str = "page.html", **content: Any) -> Any:
    known = {"root": reverse("main"), "account": getattr(request.user, "email", "")}
    html = _TEMPLATES.get_template(template).render(RequestContext(request, known | content))
    headers = {"Content-Security-Policy": _POLICY, "Cache-Control": "no-store"}
    return HttpResponse(html.encode(), status=status, headers=headers)


def work_path(project: Any) -> str:
    return f"{reverse('main')}projects/{project.id}/data?labeling=1"


def open_work(call: Call) -> Any:
    """Redirect to the first project where a task can be opened, or else to the list of work."""
    first = next((queue for queue in queues(call.visitor) if queue.free), None)
    return redirect(work_path(first.project) if first else f"{reverse('main')}work/list/")


def list_work(call: Call) -> Any:
    """The list of a person's work. With `?after=PROJECT`, it first says that this project is finished."""
    found = queues(call.visitor)
    waiting = [
        {"name": _name(queue), "path": work_path(queue.project), "left": queue.left, "free": queue.free}
        for queue in found
        if queue.left
    ]
    recent = _recent(call, [queue for queue in found if not queue.is_stopped])
    own = set(call.visitor.standings.values()) - ({"newcomer"} if waiting else set())
    told = [notice for standing, notice in notices.STANDINGS.items() if standing in own]
    if recent and recent[0]["queue"].step == "test" and recent[0]["queue"].standing == "working":
        told.append(notices.PASSED)
    finished = next((queue for queue in found if queue.project.id == call.number("after") and not queue.left), None)
    return page(
        call.request,
        listing=True,
        waiting=waiting,
        finished=finished and not finished.is_stopped and _name(finished),
        standing=told,
        is_idle=not waiting and own <= {"working"},
        recent=recent,
        is_manager=call.visitor.is_manager,
    )


def _name(queue: Queue) -> str:
    return STEP_NAMES.get(queue.step, queue.step) if queue.purpose else queue.project.title


def _recent(call: Call, found: list[Queue]) -> list[dict[str, Any]]:
    by_project = {queue.project.id: queue for queue in found}
    own = call.visitor.user.annotations.filter(project__in=by_project, task__isnull=False).select_related("task")
    return [
        {
            "queue": by_project[one.project_id],
            "name": _name(by_project[one.project_id]),
            "path": f"{work_path(by_project[one.project_id].project)}&task={one.task_id}",
            "question": one.task.data.get("question", ""),
            "spans": len(Submission({"result": one.result}).regions),
            "is_skipped": one.was_cancelled,
        }
        for one in own.order_by("-id")[:RECENT]
    ]


def screen(call: Call) -> Any:
    """The annotation screen, at Label Studio's own path. Only the manager sees Label Studio's table of tasks."""
    queue, query = Queue(call.visitor, call.project(call.number("pk"))), call.request.GET
    if call.visitor.is_manager and not (queue.purpose and query.get("labeling")):
        return call.pass_on()
    if queue.is_stopped or not (call.number("task") or queue.free):
        return open_work(call)
    content = {"project": queue.project.id, "task": call.number("task"), "user_id": call.visitor.user.id}
    return page(call.request, template="screen.html", step=queue.step, name=_name(queue), **content)


def static_file(folder: str, call: Call) -> Any:
    """A script or style sheet. The browser revalidates it each time, so an upgrade reaches it at the next page."""
    path = next((one for one in (_STATIC / folder).iterdir() if one.name == call.arguments["name"]), None)
    if not path:
        raise Refusal(403, notices.NOT_YOURS)
    headers = {"Content-Type": _CONTENT_TYPES[path.suffix], "Cache-Control": "private, no-cache"}
    response = set_response_etag(HttpResponse(path.read_bytes(), headers=headers))
    return get_conditional_response(call.request, response["ETag"], response=response)
