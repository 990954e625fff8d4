"""Our routes, ahead of Label Studio's."""

# pyright: reportMissingImports=false

from pathlib import Path
from typing import Any

from core.urls import urlpatterns as label_studio_patterns
from django.conf import settings
from django.http import JsonResponse
from django.urls import path
from django.views.decorators.http import require_GET, require_http_methods
from organizations.models import OrganizationMember
from pydantic import ValidationError

from ..roster import Roster, store_roster
from . import manager, routes


@require_GET
def _removed(_: Any) -> Any:
    """The addresses of those who were removed in Label Studio, which its own list hides."""
    removed = OrganizationMember.objects.exclude(deleted_at=None).values_list("user_id", "user__email")
    return JsonResponse({"removed": dict(removed)})


@require_http_methods(["PUT"])
def _take_roster(request: Any) -> Any:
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


def _no_tips(_: Any) -> Any:
    """The server would fetch its tips from GitHub."""
    return JsonResponse({"detail": "Tips are switched off."}, status=404)


urlpatterns = [
    *routes.PATTERNS,
    path("manage/", manager.page, name="manage"),
    path("manage/<slug:action>/", manager.act),
    path("heidi-tips/", _no_tips),
    path("api/spanmill/removed/", _removed),
    path("api/spanmill/roster/", _take_roster),
    *label_studio_patterns,
]
