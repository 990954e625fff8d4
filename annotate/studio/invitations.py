"""Who may use the server, and the link that each person is sent. `status` works the links out with no server."""

import secrets
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlencode

from ...core.progress import Progress
from ...core.workspace import Workspace
from ..campaign import team
from ..campaign.order import REVIEW_STEPS, ProjectKey
from ..campaign.team import Accounts, Member, members
from .projects import campaign_id, has_campaign_id, match_projects, projects
from .server.credentials import studio_folder
from .server.roster import Person, Roster, store_roster

if TYPE_CHECKING:
    from .client import Studio

_SERVER = "annotate.server"


class KnownServer(NamedTuple):
    """The server, as it was when last asked."""

    guarded: bool | None = None
    """Whether `annotate serve` runs it. None if it was never asked."""
    signup_token: str | None = None
    """Another server's one secret for all invitations."""


def known_server(workspace: Workspace) -> KnownServer:
    return KnownServer(**workspace.fact(_SERVER, {}))


def team_roster(workspace: Workspace) -> Roster:
    def person(member: Member) -> Person:
        marks_spans = member.role != "reviewer" and member.state not in ("newcomer", "failed")
        steps = [*["spans"] * marks_spans, *(REVIEW_STEPS if member.may_review else ())]
        standing = member.state if member.state in ("newcomer", "paused", "failed") else "working"
        return Person.model_validate(vars(member) | {"address": member.login, "steps": steps, "standing": standing})

    return Roster(campaign=campaign_id(workspace), people=[person(one) for one in members(workspace) if one.is_present])


def tell_own_server(workspace: Workspace) -> None:
    """Put the roster where the workspace's own server reads it, whether that runs now or starts later."""
    if has_campaign_id(workspace) and studio_folder(workspace.root).is_dir():
        store_roster(studio_folder(workspace.root), team_roster(workspace))


def send_roster(workspace: Workspace, studio: "Studio") -> None:
    if studio.is_guarded:
        studio.send_roster(team_roster(workspace))


def sync_team(workspace: Workspace, studio: "Studio", progress: Progress) -> Accounts:
    """Learn the server's projects and accounts, and tell it who is on the team."""
    for remote in match_projects(workspace, studio):
        progress.warn(
            f"Project {remote} is gone from {studio.url}. Its pulled work is kept; a push assigns the rest again."
        )
    for member in members(workspace):
        if member.is_present and not member.invitation:
            team.update(workspace, [member], invitation=secrets.token_hex(20))
    send_roster(workspace, studio)
    accounts = studio.accounts()
    team.match_accounts(workspace, accounts)
    server = KnownServer(studio.is_guarded, None if studio.is_guarded else studio.signup_token())
    workspace.set_fact(_SERVER, server._asdict())
    return accounts


def work_path(project: int) -> str:
    """Straight to the next task. A project's front page is a table, where a click opens someone's work."""
    return f"/projects/{project}/data?labeling=1"


def team_links(workspace: Workspace, public_url: str, *, by_invitation: bool = False) -> dict[str, str]:
    """By pseudonym: to each person's work, by way of their invitation if they have yet to sign up."""
    server, links = known_server(workspace), {}
    for member in (member for member in members(workspace) if member.is_present):
        path = _path(workspace, member, bool(server.guarded))
        token = member.invitation if server.guarded else server.signup_token
        if member.account is not None and not by_invitation:
            links[member.pseudonym] = public_url + path
        elif token:
            published_under = "".join(public_url.partition("://")[2].partition("/")[1:])
            query = urlencode({"token": token, "next": published_under + path})
            links[member.pseudonym] = f"{public_url}/user/signup/?{query}"
    return links


def _path(workspace: Workspace, member: Member, guarded: bool) -> str:
    """On our own server, `/work/` leads to whichever of their steps has tasks. Elsewhere a link names one project."""
    settings, person = workspace.recipe.annotate, member.pseudonym
    if member.state == "newcomer":
        keys = [("practice", person), ("test", person)]
    elif member.role == "reviewer":
        keys = [("audit", person), *((step, None) for step in REVIEW_STEPS)]
    else:
        keys = [("spans", person if settings.projects == "personal" else None)]
    own = [one for key in keys for one in projects(workspace) if (one.step, one.owner) == key]
    if guarded and (settings.has_test or member.role == "reviewer" or not own):
        return "/work/"
    busy = "SELECT EXISTS (SELECT 1 FROM open_tasks WHERE project = ?)"
    first = min(own, key=lambda one: not workspace.count(busy, one.number), default=None)
    return work_path(first.remote) if first else "/projects"


def first_project(workspace: Workspace, member: Member, guarded: bool) -> ProjectKey | None:
    """The project that their link needs, to have somewhere to lead."""
    settings = workspace.recipe.annotate
    marks_spans = settings.spans_from != "structure"
    if member.state == "newcomer":
        return None if guarded else ("practice" if settings.practice_items else "test", member.pseudonym)
    if member.role != "reviewer" and marks_spans:
        return "spans", member.pseudonym if settings.projects == "personal" else None
    if guarded:
        return None
    if settings.review_imported or not marks_spans:
        return "page", None
    return "context" if settings.choose_contexts else "adjudication", None
