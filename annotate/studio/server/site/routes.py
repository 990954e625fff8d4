"""Our routes, ahead of Label Studio's; and who may reach which, by method and by Django's pattern for the route."""

from collections.abc import Callable
from functools import partial
from typing import Any

from core.urls import urlpatterns as label_studio_patterns
from django.http import HttpResponseNotAllowed, JsonResponse
from django.urls import path

from . import accounts, manager, pages, work
from .calls import Call

Handlers = dict[tuple[str, str], Callable[[Call], Any]]

FOR_EVERYONE = {
    "user/login/",
    "user/signup/",
    "logout/?$",
    "health/",
    "api/token/refresh/",  # It needs a personal access token, and gives no more rights than that has.
    r"favicon\.ico$",
}

# The screen, on routes of our own and on Label Studio's. The manager's work there is checked like anyone's.
_OWN_ROUTES: Handlers = {
    ("GET", "work/"): pages.open_work,
    ("GET", "work/list/"): pages.list_work,
    ("GET", "work/screen/<str:name>"): partial(pages.static_file, "screen"),
    ("GET", "api/spanmill/tasks/<int:pk>/"): work.read_task,
    ("PUT", "api/spanmill/tasks/<int:pk>/hold/"): work.hold_task,
    ("DELETE", "api/spanmill/tasks/<int:pk>/hold/"): work.hold_task,
}
_SCREEN: Handlers = _OWN_ROUTES | {
    ("GET", "projects/<int:pk>/"): pages.screen,
    ("GET", "projects/<int:pk>/data/"): pages.screen,
    ("GET", "api/projects/<int:pk>/next/"): work.next_task,
    ("POST", "api/tasks/<int:pk>/annotations/"): work.submit,
}

FOR_THE_TEAM: Handlers = _SCREEN | {
    ("GET", "$"): pages.open_work,
    ("GET", "projects/"): pages.list_work,
    ("GET", "api/current-user/whoami"): Call.pass_on,
    ("GET", "api/projects/"): work.list_projects,
    ("GET", "api/tasks/"): work.list_tasks,
    ("PATCH", "api/annotations/<int:pk>/"): work.resubmit,
}

_MANAGERS_PAGE: Handlers = {
    ("GET", "manage/"): lambda call: pages.page(call.request, template="manager.html"),
    ("GET", "manage/page/<str:name>"): partial(pages.static_file, "manager"),
}
FOR_THE_MANAGER: Handlers = _SCREEN | _MANAGERS_PAGE | {("PATCH", "api/annotations/<int:pk>/"): work.overrule}
"""They reach every other route too, as it is."""


def _unhandled(_: Any, **__: Any) -> Any:
    """The guard answers our own routes with their handlers, so only a request that has none gets here."""
    return HttpResponseNotAllowed([])


def _no_tips(_: Any) -> Any:
    """The server would fetch its tips from GitHub."""
    return JsonResponse({"detail": "Tips are switched off."}, status=404)


urlpatterns = [
    path("user/signup/", accounts.sign_up),
    path("user/login/", accounts.log_in),
    *(path(route, _unhandled) for route in dict.fromkeys(route for _, route in _OWN_ROUTES | _MANAGERS_PAGE)),
    path("manage/<slug:action>/", manager.act),
    path("api/spanmill/removed/", manager.list_removed),
    path("api/spanmill/roster/", manager.take_roster),
    path("heidi-tips/", _no_tips),
    *label_studio_patterns,
]
