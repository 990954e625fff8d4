"""All that anyone but the manager can reach, by method and by Django's own pattern for the route."""

from collections.abc import Callable
from typing import Any

from django.http import JsonResponse
from django.shortcuts import redirect

from . import pages, work
from .calls import Call

Handler = Callable[[Call], Any]

_TABLE_TAB = {"id": 1, "data": {"title": "Default", "type": "list", "target": "tasks"}}


def _fixed(answer: Any) -> Handler:
    """For what the editor asks on its way to a task, and must not learn."""
    return lambda _: JsonResponse(answer, safe=False)


def _about_project(call: Call) -> Any:
    return call.forward(project=call.project(call.arguments.get("pk")).id)


def _list_projects(call: Call) -> Any:
    found = [{"id": project.id, "title": project.title} for project in call.visitor.projects()]
    return JsonResponse({"count": len(found), "next": None, "previous": None, "results": found})


def _only_self(call: Call) -> Any:
    user = call.visitor.user
    person = {name: getattr(user, name) for name in ("id", "email", "username", "first_name", "last_name")}
    return JsonResponse([person | {"initials": user.get_initials(), "last_activity": "", "phone": ""}], safe=False)


def _editor(call: Call) -> Any:
    """Never the table of tasks, which is the project's front page."""
    project = call.project(call.arguments["pk"])
    return call.forward() if call.request.GET.get("labeling") else redirect(pages.work_path(project))


FOR_EVERYONE = {
    "user/login/",
    "user/signup/",
    "logout/?$",
    "health/",
    "api/token/refresh/",  # It needs a personal access token, and gives no more rights than that has.
    "static/(?P<path>.*)$",
    "static/fonts/roboto/roboto.css$",
    "react-app/(?P<path>.*)$",
    r"favicon\.ico$",
    r"sw\.js$",
    r"sw-fallback\.js$",
}

FOR_THE_TEAM: dict[tuple[str, str], Handler] = {
    ("GET", "$"): lambda call: pages.open_work(call.request),
    ("GET", "work/"): lambda call: pages.open_work(call.request),
    ("GET", "projects/"): lambda call: pages.list_work(call.request),
    ("GET", "projects/<int:pk>/"): _editor,
    ("GET", "projects/<int:pk>/data/"): _editor,
    ("GET", "api/current-user/whoami"): Call.forward,
    ("GET", "api/projects/"): _list_projects,
    ("GET", "api/projects/<int:pk>/"): _about_project,
    ("GET", "api/projects/<int:pk>/label-stream-history/"): _about_project,
    ("GET", "api/dm/project/"): _about_project,
    ("GET", "api/dm/columns/"): _about_project,
    ("GET", "api/users/$"): _only_self,
    ("GET", "version/"): _fixed({}),
    ("GET", "api/ml/"): _fixed([]),
    ("GET", "api/label_links/$"): _fixed({"count": 0, "results": []}),
    ("GET", "api/dm/actions/"): _fixed([]),
    ("GET", "api/dm/views/$"): _fixed([_TABLE_TAB]),
    ("PATCH", "api/dm/views/(?P<pk>[^/.]+)/$"): _fixed(_TABLE_TAB),
    ("POST", "api/dm/actions/"): work.next_task,
    ("GET", "api/projects/<int:pk>/next/"): work.next_task,
    ("GET", "api/tasks/"): work.list_tasks,
    ("GET", "api/tasks/<int:pk>/"): work.read_task,
    ("GET", "api/tasks/<int:pk>/annotations/"): work.list_annotations,
    ("POST", "api/tasks/<int:pk>/annotations/"): work.submit,
    ("GET", "api/annotations/<int:pk>/"): work.read_annotation,
    ("PATCH", "api/annotations/<int:pk>/"): work.resubmit,
    ("POST", "api/annotations/<int:pk>/convert-to-draft"): work.unskip,
    ("GET", "api/tasks/<int:pk>/drafts"): work.list_drafts,
    ("POST", "api/tasks/<int:pk>/drafts"): work.add_draft,
    ("POST", "api/tasks/<int:pk>/annotations/<int:annotation_id>/drafts"): work.add_draft,
    ("GET", "api/drafts/<int:pk>/"): work.use_draft,
    ("PATCH", "api/drafts/<int:pk>/"): work.use_draft,
    ("DELETE", "api/drafts/<int:pk>/"): work.use_draft,
}

# They reach everything. In the editor their work is checked and counted like anyone's.
FOR_THE_MANAGER: dict[tuple[str, str], Handler] = {
    ("POST", "api/dm/actions/"): work.any_action,
    ("POST", "api/tasks/<int:pk>/annotations/"): work.submit,
    ("PATCH", "api/annotations/<int:pk>/"): work.overrule,
}
