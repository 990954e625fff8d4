"""Django middleware for what Label Studio has no setting for."""

import threading
from collections.abc import Callable
from typing import Any

from django.conf import settings

from ..parent import parent

Respond = Callable[[Any], Any]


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
