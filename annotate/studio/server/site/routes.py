"""All that anyone but the manager can reach, by method and by Django's own pattern for the route."""

# pyright: reportMissingImports=false

from collections.abc import Callable
from typing import Any

from django.http import HttpResponseNotAllowed
from django.urls import path

from . import accounts, pages, work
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
    ("GET", "work/screen/<str:name>"): pages.static_file,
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

FOR_THE_MANAGER: Handlers = _SCREEN | {("PATCH", "api/annotations/<int:pk>/"): work.overrule}
"""They reach every other route too, as it is."""


def _unhandled(_: Any, **__: Any) -> Any:
    """The guard answers our own routes with their handlers, so only a request that has none gets here."""
    return HttpResponseNotAllowed([])


PATTERNS = [
    path("user/signup/", accounts.sign_up),
    path("user/login/", accounts.log_in),
    *(path(route, _unhandled) for route in dict.fromkeys(route for _, route in _OWN_ROUTES)),
]
