"""Connecting to the server, and changing who is on the team."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, get_args

from ...annotate.campaign import team
from ...annotate.campaign.checking import refresh_checked_labels
from ...annotate.campaign.team import Role
from ...annotate.studio import projects
from ...annotate.studio.access import find_credentials
from ...core.errors import SpanmillError
from ...core.workspace import Workspace
from ..session import Session
from ..stages import StageName

if TYPE_CHECKING:
    from ...annotate.studio.client import Studio


@dataclass(frozen=True)
class Invitation:
    name: str
    """Their address."""
    annotator: str
    """Their pseudonym."""
    link: str


@contextmanager
def connected(session: Session, through: StageName | None = None) -> Iterator[tuple[Workspace, "Studio"]]:
    """Take the workspace's write lock, and connect to its server."""
    credentials = find_credentials(session.workspace.root)
    from ...annotate.studio.client import Studio  # It is slow to load, so only once there is a server.

    with session.writing(through) as workspace, Studio(credentials) as studio:
        yield workspace, studio


def invite(
    session: Session, *addresses: str, role: Role = "annotator", signed_up_as: str | None = None
) -> list[Invitation]:
    """Put people on the team, and give each a link. No mail is sent. With no address, give everyone's again.

    An `annotator` marks spans, a `reviewer` does the steps that one person decides, and `both` does all of it.
    `signed_up_as` names the account that one person really uses: a mistyped address, or `user-ID`.
    """
    if role not in get_args(Role):
        raise SpanmillError(f"No role is called {role!r}. Choose annotator, reviewer or both.")
    names, warn = team.addresses(addresses), session.progress.warn
    if signed_up_as and len(names) != 1:
        raise SpanmillError("--signed-up-as is about one person. Give the one address that was meant.")
    with connected(session) as (workspace, studio):
        # This must come before they join, or a deleted account of theirs would take them off the team again.
        accounts = projects.sync_team(workspace, studio, session.progress)
        with workspace.transaction():
            team.join(workspace, names, role, shared_link=not studio.is_guarded)
            if signed_up_as:
                team.claim_account(workspace, names[0], signed_up_as, accounts)
        projects.sync_team(workspace, studio, session.progress)
        if not studio.is_guarded:
            warn(f"{studio.url} has no access control: anyone with an account there can see everyone's work.")
        invited = [one for one in team.members(workspace) if (one.name in names if names else one.is_present)]
        for member in invited:
            if member.state == "excluded":
                warn(f"{member.name} gets no link, since `exclude` under [agreement] lists them.")
            elif not member.is_present:
                warn(f"{member.name} was removed in Label Studio. Their work counts; for more, use a new address.")
            elif key := projects.first_project(workspace, member, studio.is_guarded):
                projects.ensure_project(workspace, studio, *key)
        links = projects.team_links(workspace, studio.public_url)
    if not invited and not addresses:
        raise SpanmillError(
            "Nobody is on the team yet. Give their addresses: `build-dataset annotate invite ADDRESS...`."
        )
    return [Invitation(one.name, one.pseudonym, links[one.pseudonym]) for one in invited if one.is_present]


def reset_password(session: Session, person: str) -> Invitation:
    """A new link for someone who forgot their password. It sets a new one, until they next log in."""
    with connected(session) as (workspace, studio):
        member = team.find_member(workspace, person)
        if not studio.is_guarded:
            raise SpanmillError(
                f"spanmill does not run {studio.url}. On its machine, use `label-studio reset_password`."
            )
        if not member.is_present:
            raise SpanmillError(f"{member.name} is off the team. Invite them again first.")
        team.update_members(workspace, [member], invitation=None, shared_link=False, reset_at=team.days_ago())
        projects.sync_team(workspace, studio, session.progress)
        links = projects.team_links(workspace, studio.public_url, by_invitation=True)
        return Invitation(member.name, member.pseudonym, links[member.pseudonym])


def pause(session: Session, *people: str) -> None:
    """Give these people no work for now. They keep their accounts, and the next push hands on their tasks."""
    with session.writing(through=None) as workspace:
        found = [team.find_member(workspace, person) for person in people]
        # A pause for a low gold score keeps that reason, since it also voids their checks.
        by_gold = [member for member in found if member.paused_by == "gold" and workspace.recipe.annotate.has_test]
        team.update_members(workspace, [member for member in found if member not in by_gold], paused_by="manager")
        _tell_server(session, workspace)


def resume(session: Session, *people: str) -> None:
    """Let people work who were paused or stalled, or who have not passed the test."""
    with session.writing(through=None) as workspace:
        with workspace.transaction():
            for person in people:
                team.resume(workspace, team.find_member(workspace, person))
            refresh_checked_labels(workspace)
        _tell_server(session, workspace)


def remove(session: Session, *people: str) -> bool:
    """Take people off the team, by address or pseudonym. Their finished work still counts.

    True if their links and their access have ended, as on a server run by `serve`, even one that is stopped.
    """
    with session.writing(through=None) as workspace:
        team.leave(workspace, [team.find_member(workspace, person) for person in people])
        return _tell_server(session, workspace)


def _tell_server(session: Session, workspace: Workspace) -> bool:
    """Send the roster, and return whether the server enforces it. Our own does so even if it is stopped now."""
    projects.store_own_roster(workspace)
    try:
        if find_credentials(workspace.root).is_own and projects.known_server(workspace).guarded is not False:
            return True
        with connected(session) as (_, studio):
            projects.sync_team(workspace, studio, session.progress)
            return studio.is_guarded
    except SpanmillError as error:
        session.progress.warn(f"The server could not be told, and the next push or pull tells it. {error}")
        return False
