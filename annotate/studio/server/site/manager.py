"""The manager's page. It is on no list in `routes`, so the guard lets nobody else reach it."""

# pyright: reportMissingImports=false

import json
import secrets
import threading
from pathlib import Path
from typing import Any

from core.middleware import enforce_csrf_checks
from django.http import HttpResponse, JsonResponse
from django.template import Engine, RequestContext
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from ..parent import parent
from ..settings import THREADS

_STATIC = Path(__file__).parent / "static"
_PAGE = Engine().from_string((_STATIC / "manager.html").read_text("utf-8"))
_STYLE = (_STATIC / "manager.css").read_text("utf-8")
_SCRIPT = "\n".join((_STATIC / f"manager-{part}.js").read_text("utf-8") for part in ("parts", "overview", "actions"))
# An action holds a thread while it sends its own requests to this server, which need one too.
_room = threading.Semaphore(THREADS // 2)


@enforce_csrf_checks
@never_cache
@require_GET
def page(request: Any) -> Any:
    nonce = secrets.token_urlsafe()
    content = {"root": reverse("main"), "nonce": nonce, "style": _STYLE, "script": _SCRIPT}
    policy = (
        f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; connect-src 'self'; "
        "img-src data:; frame-ancestors 'none'"
    )
    html = _PAGE.render(RequestContext(request, content))
    return HttpResponse(html.encode(), headers={"Content-Security-Policy": policy})


@enforce_csrf_checks
@never_cache
@require_POST
def act(request: Any, action: str) -> Any:
    """Has `annotate serve` call the Python API. The body holds the call's arguments."""
    try:
        arguments = json.loads(request.body)
        json.dumps(arguments, ensure_ascii=False).encode()  # Half a character could not be stored.
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        return JsonResponse({"error": "The request could not be read."}, status=400)
    if not _room.acquire(blocking=False):
        return JsonResponse({"error": "Earlier actions are still running. Try again in a moment."}, status=429)
    try:
        answer = parent.ask(action, arguments)
    finally:
        _room.release()
    return JsonResponse(answer, status=400 if "error" in answer else 200)
