"""Who sent a request, and which projects are theirs."""

# pyright: reportMissingImports=false

from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings
from organizations.models import Organization, OrganizationMember
from projects.models import Project

from ..roster import Purpose, Roster, stored_rosters

OPEN_TO_TEAM = "team"
"""The description by which the manager opens a project that was made by hand."""


def rosters() -> list[Roster]:
    return stored_rosters(Path(settings.BASE_DATA_DIR))


@cache
def _manager_account() -> int:
    return Organization.objects.values_list("created_by_id", flat=True).first()


class Visitor:
    def __init__(self, user: Any) -> None:
        self.user, self.address = user, user.email.lower()
        self.manager = _manager_account()
        self.is_manager = user.id == self.manager
        self._rosters = [one for one in rosters() if any(person.address == self.address for person in one.people)]

    @property
    def is_on_team(self) -> bool:
        """Neither `annotate remove` nor Label Studio's own page of members has taken them off."""
        return bool(self._rosters) and OrganizationMember.objects.filter(user=self.user, deleted_at=None).exists()

    def may_enter(self, project: Any) -> bool:
        if self.is_manager:
            return True
        if purpose := Purpose.of(project.description):
            return any(roster.admits(self.address, purpose) for roster in self._rosters)
        opened = (project.description or "").strip().lower() == OPEN_TO_TEAM
        return opened or self.user.annotations.filter(project=project).exists()

    def projects(self) -> list[Any]:
        return list(filter(self.may_enter, Project.objects.only("title", "description").order_by("id")))
