"""What the manager's page and a push ask of the server. The guard lets nobody but the manager reach it."""

import threading
from pathlib import Path
from typing import Any

from core.middleware import enforce_csrf_checks
from django.conf import settings
from django.http import JsonResponse
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from organizations.models import OrganizationMember
from pydantic import ValidationError

from ..parent import parent
from ..roster import Roster, store_roster
from ..settings import THREADS
from .calls import Refusal, json_body

# An action holds a thread while it sends its own requests to this server, which need one too.
_free_threads = threading.Semaphore(THREADS // 2)


@enforce_csrf_checks
@require_POST
def act(request: Any, action: str) -> Any:
    """Has `annotate serve` call the Python API. The body holds the call's arguments."""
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
