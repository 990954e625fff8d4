"""The link that each person is sent. It is worked out from the workspace, so `status` can print it offline."""

from urllib.parse import urlencode

from ...core.workspace import Workspace
from ..campaign.team import Member, members
from .projects import projects

SERVER_FACT = "annotate.server"
"""Whether the server was `guarded` when last asked, and if not, its `signup_token`."""


def _work_path(project: int) -> str:
    """Straight to the next task. A project's front page is a table, where a click opens someone's work."""
    return f"/projects/{project}/data?labeling=1"


def work_link(public_url: str, project: int) -> str:
    return public_url + _work_path(project)


def team_links(workspace: Workspace, public_url: str, *, by_invitation: bool = False) -> dict[str, str]:
    """By pseudonym: to each person's work, by way of their invitation if they have yet to sign up."""
    server, links = workspace.fact(SERVER_FACT, {}), {}
    for member in (member for member in members(workspace) if member.is_present):
        path = _path(workspace, member, server.get("guarded", False))
        token = member.invitation if server.get("guarded") else server.get("signup_token")
        if member.account is not None and not by_invitation:
            links[member.pseudonym] = public_url + path
        elif token:
            published_under = "".join(public_url.partition("://")[2].partition("/")[1:])
            query = urlencode({"token": token, "next": published_under + path})
            links[member.pseudonym] = f"{public_url}/user/signup/?{query}"
    return links


def _path(workspace: Workspace, member: Member, guarded: bool) -> str:
    known = projects(workspace)
    if member.state != "reviewer":
        owner = member.pseudonym if workspace.recipe.annotate.projects == "personal" else None
        if own := [project for project in known if (project.step, project.owner) == ("spans", owner)]:
            return _work_path(own[0].remote)
    if guarded:
        return "/work/"  # It leads to whichever of their steps has tasks, now or later.
    busy = {row.project for row in workspace.rows("SELECT DISTINCT project FROM open_tasks")}
    reviews = sorted((one for one in known if one.step != "spans"), key=lambda one: one.number not in busy)
    return _work_path(reviews[0].remote) if reviews else "/projects"
