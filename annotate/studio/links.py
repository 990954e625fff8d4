"""The link that each person is sent. It is worked out from the workspace, so `status` can print it offline."""

from typing import NamedTuple
from urllib.parse import urlencode

from ...core.workspace import Workspace
from ..campaign.order import REVIEW_STEPS
from ..campaign.team import Member, members
from .projects import projects

_SERVER = "annotate.server"


class KnownServer(NamedTuple):
    """The server, as it was when last asked."""

    guarded: bool | None = None
    """Whether `annotate serve` runs it. None if it was never asked."""
    signup_token: str | None = None
    """Another server's one secret for all invitations."""


def known_server(workspace: Workspace) -> KnownServer:
    return KnownServer(**workspace.fact(_SERVER, {}))


def note_server(workspace: Workspace, server: KnownServer) -> None:
    workspace.set_fact(_SERVER, server._asdict())


def _work_path(project: int) -> str:
    """Straight to the next task. A project's front page is a table, where a click opens someone's work."""
    return f"/projects/{project}/data?labeling=1"


def work_link(public_url: str, project: int) -> str:
    return public_url + _work_path(project)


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
        queues = [("practice", person), ("test", person)]
    elif member.role == "reviewer":
        queues = [("audit", person), *((step, None) for step in REVIEW_STEPS)]
    else:
        queues = [("spans", person if settings.projects == "personal" else None)]
    own = [one for queue in queues for one in projects(workspace) if (one.step, one.owner) == queue]
    if guarded and (settings.has_test or member.role == "reviewer" or not own):
        return "/work/"
    busy = "SELECT EXISTS (SELECT 1 FROM open_tasks WHERE project = ?)"
    first = min(own, key=lambda one: not workspace.count(busy, one.number), default=None)
    return _work_path(first.remote) if first else "/projects"
