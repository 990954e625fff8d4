"""Django middleware: access control, and what else Label Studio has no setting for."""

import threading
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.db import transaction
from django.http import JsonResponse
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin
from jwt_auth.auth import TokenAuthenticationPhaseout
from rest_framework.exceptions import AuthenticationFailed

from ..process import parent
from . import notices
from .pages import page
from .routes import FOR_EVERYONE, FOR_THE_MANAGER, FOR_THE_TEAM
from .visitors import Call, Refusal, Visitor, atomic

Respond = Callable[[Any], Any]


class Guard(MiddlewareMixin):
    """The last of the middleware, so it sees the very view that would answer."""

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
    """A token comes before a session, as it does in Label Studio's views."""
    try:
        user, _ = TokenAuthenticationPhaseout().authenticate(request) or (request.user, None)
    except AuthenticationFailed as error:
        raise Refusal(401, str(error)) from error
    if not user.is_authenticated:
        raise Refusal(401, notices.LOGGED_OUT)
    return Visitor(user)


def _answer(handler: Callable[[Call], Any], call: Call) -> Any:
    """A write is saved whole or not at all. Label Studio would keep the first half of a submit that then failed."""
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
    """SQLite has one writer. Those who wait for it sleep and try again, so an unlucky one waits for many seconds.
    At a lock they wait in line."""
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
