"""Bringing people in: a place on the team, a project and a link."""

from collections.abc import Iterable

from ...core.workspace import Workspace
from ..campaign.team import Member, addresses, join, match_accounts, members
from .client import Studio
from .projects import ensure_project, match_projects


def invite(workspace: Workspace, studio: Studio, people: Iterable[str], reviewer: bool = False) -> dict[Member, str]:
    """A link for each of these people, or for the whole team if none is named. It signs them up if need be."""
    names = addresses(people)
    match_projects(workspace, studio)
    accounts = studio.accounts()
    match_accounts(workspace, accounts)  # Before they join, or a deleted account would put them out again.
    join(workspace, names, reviewer)
    match_accounts(workspace, accounts)
    invited = [one for one in members(workspace) if (one.name in names if names else one.state != "left")]
    return {member: _link(workspace, studio, member) for member in invited}


def _link(workspace: Workspace, studio: Studio, member: Member) -> str:
    settings, project = workspace.recipe.annotate, None
    if member.state != "reviewer" and settings.spans_from == "annotators":
        owner = member.pseudonym if settings.projects == "personal" else None
        project = ensure_project(workspace, studio, "spans", owner).remote
    return studio.invitation(project) if member.account is None else studio.work_link(project)
