"""The server's routes, who may use each, and the middleware that enforces it. Ours come before Label Studio's.

Only the manager may use a route that is not listed here, so a route that an upgrade adds is closed.
"""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from core.middleware import enforce_csrf_checks
from core.urls import urlpatterns as label_studio_patterns
from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.db import transaction
from django.http import HttpResponseNotAllowed, JsonResponse
from django.urls import path, reverse
from django.utils.deprecation import MiddlewareMixin
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from jwt_auth.auth import TokenAuthenticationPhaseout
from organizations.models import OrganizationMember
from pydantic import ValidationError
from rest_framework.exceptions import AuthenticationFailed

from ..access import Roster, store_roster
from ..process import parent
from . import accounts, notices, pages, work
from .pages import page
from .visitors import Call, Refusal, Visitor, atomic, json_body

# An action holds a thread while it sends its own requests to this server, which need one too.
_free_threads = threading.Semaphore(settings.THREADS // 2)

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
"""The manager may also use every other route, unchanged."""

Respond = Callable[[Any], Any]


@enforce_csrf_checks
@require_POST
def act(request: Any, action: str) -> Any:
    """Pass an action of the manager's page to `annotate serve`. The body holds its arguments."""
    try:
        arguments = json_body(request)
    except Refusal as refusal:
        return JsonResponse({"error": refusal.notice}, status=refusal.status)
    if not _free_threads.acquire(blocking=False):
        return JsonResponse({"error": "Earlier actions are still running. Try again in a moment."}, status=429)
    try:
        answer = parent.ask(action, arguments)
    finally:
        _free_threads.release()
    return JsonResponse(answer, status=400 if "error" in answer else 200)


@require_GET
def list_removed(_: Any) -> Any:
    """The addresses of those who were removed in Label Studio, which its own list hides."""
    removed = OrganizationMember.objects.exclude(deleted_at=None).values_list("user_id", "user__email")
    return JsonResponse({"removed": dict(removed)})


@require_http_methods(["PUT"])
def take_roster(request: Any) -> Any:
    try:
        roster = Roster.model_validate_json(request.body)
    except ValidationError:
        return JsonResponse({"detail": "This server's spanmill is older than yours. Restart it."}, status=400)
    store_roster(Path(settings.BASE_DATA_DIR), roster)
    removed = OrganizationMember.objects.exclude(deleted_at=None)
    for person in roster.people if removed else []:
        if person.invited_at:  # A new invitation undoes a removal in Label Studio, which has no way back of its own.
            removed.filter(user__email=person.address, deleted_at__lt=person.invited_at).update(deleted_at=None)
    return JsonResponse({})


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
    path("manage/<slug:action>/", act),
    path("api/spanmill/removed/", list_removed),
    path("api/spanmill/roster/", take_roster),
    path("heidi-tips/", _no_tips),
    *label_studio_patterns,
]


class Guard(MiddlewareMixin):
    """Access control. It is the last middleware, so it sees the view that would really answer."""

    def process_view(self, request: Any, view: Callable[..., Any], _: Any, arguments: dict[str, Any]) -> Any:
        route = request.resolver_match.route.removeprefix("^")
        if route in FOR_EVERYONE:
            return None
        try:
            visitor = _visitor(request)
            if visitor.is_manager:
                # With a token they use the API as it is, as a push does.
                handler = None if "Authorization" in request.headers else FOR_THE_MANAGER.get((request.method, route))
            elif not visitor.is_on_team:
                raise Refusal(403, notices.NOT_ON_TEAM)
            elif not (handler := FOR_THE_TEAM.get((request.method, route))):
                raise Refusal(403, notices.NOT_YOURS)
            return handler and _answer(handler, Call(request, visitor, view, arguments))
        except Refusal as refusal:
            if route.startswith("api/") or request.method != "GET":
                return JsonResponse({"detail": refusal.notice, "spanmill": True}, status=refusal.status)
            if refusal.status == 401:
                return redirect_to_login(request.get_full_path(), reverse("user-login"))
            return page(request, refusal.status, notice=refusal.notice, way_back=refusal.notice != notices.NOT_ON_TEAM)


def _visitor(request: Any) -> Visitor:
    """Who sent the request. A token takes precedence over a session, as in Label Studio's views."""
    try:
        user, _ = TokenAuthenticationPhaseout().authenticate(request) or (request.user, None)
    except AuthenticationFailed as error:
        raise Refusal(401, str(error)) from error
    if not user.is_authenticated:
        raise Refusal(401, notices.LOGGED_OUT)
    return Visitor(user)


def _answer(handler: Callable[[Call], Any], call: Call) -> Any:
    """Run the handler, a write in one transaction. Label Studio would keep the first half of a submit that fails."""
    if call.request.method == "GET":
        return handler(call)
    with atomic():
        response = handler(call)
        transaction.set_rollback(response.status_code >= 400)
        return response


def under_public_path(respond: Respond) -> Respond:
    """With a path in `--public-url`, a proxy may pass it on or strip it. Both work."""
    prefix = settings.FORCE_SCRIPT_NAME or ""

    def answer(request: Any) -> Any:
        if prefix and f"{request.path_info}/".startswith(f"{prefix}/"):
            request.path_info = request.path_info.removeprefix(prefix) or "/"
            request.path = prefix + request.path_info
        return respond(request)

    return answer


def one_writer_at_a_time(respond: Respond) -> Respond:
    """Queue writes at a lock. SQLite's own waiting sleeps and retries, so an unlucky request waits for seconds."""
    turn = threading.Lock()

    def answer(request: Any) -> Any:
        path = request.path_info
        if path.startswith("/api/") and (request.method != "GET" or path.endswith("/next/")):
            with turn:
                return respond(request)
        return respond(request)

    return answer


def reporting_work(respond: Respond) -> Respond:
    """Tells `annotate serve` when there is something to pull: a submit, a correction or a new account."""

    def answer(request: Any) -> Any:
        response = respond(request)
        is_work = "/annotations" in request.path_info or request.path_info == "/user/signup/"
        if is_work and request.method != "GET" and response.status_code < 400:
            parent.tell(has_written=True)
        return response

    return answer
