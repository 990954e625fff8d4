"""Reaching the server, and changing who is on the team."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, get_args

from ...annotate.campaign import team
from ...annotate.campaign.newcomers import gold_items_done
from ...annotate.studio import invitations
from ...annotate.studio.invitations import Invitation
from ...annotate.studio.links import known_server
from ...annotate.studio.server.credentials import find_credentials
from ...core.errors import SpanmillError
from ...core.workspace import Workspace
from ..session import Session
from ..stages import StageName

if TYPE_CHECKING:
    from ...annotate.studio.client import Studio


@contextmanager
def connected(session: Session, through: StageName | None = None) -> Iterator[tuple[Workspace, "Studio"]]:
    """The workspace for this writer alone, and its server."""
    credentials = find_credentials(session.workspace.root)
    from ...annotate.studio.client import Studio  # It is slow to load, so only once there is a server.

    with session.writing(through) as workspace, Studio(credentials) as studio:
        yield workspace, studio


def invite(session: Session, addresses: Sequence[str], role: team.Role, signed_up_as: str | None) -> list[Invitation]:
    if role not in get_args(team.Role):
        raise SpanmillError(f"No role is called {role!r}. Choose annotator, reviewer or both.")
    with connected(session) as (workspace, studio):
        invited = invitations.invite(workspace, studio, addresses, role, signed_up_as, session.progress)
    if not invited and not addresses:
        raise SpanmillError(
            "Nobody is on the team yet. Give their addresses: `build-dataset annotate invite ADDRESS...`."
        )
    return invited


def reset_password(session: Session, person: str) -> Invitation:
    with connected(session) as (workspace, studio):
        return invitations.reset_password(workspace, studio, person)


def pause(session: Session, people: Sequence[str]) -> None:
    with session.writing(through=None) as workspace:
        team.pause(workspace, [team.find_member(workspace, person) for person in people])
        _tell_server(session, workspace)


def resume(session: Session, people: Sequence[str]) -> None:
    with session.writing(through=None) as workspace:
        with workspace.transaction():
            for member in [team.find_member(workspace, person) for person in people]:
                team.resume(workspace, member, gold_items_done(workspace, member))
        _tell_server(session, workspace)


def remove(session: Session, people: Sequence[str]) -> bool:
    with session.writing(through=None) as workspace:
        team.leave(workspace, [team.find_member(workspace, person) for person in people])
        return _tell_server(session, workspace)


def _tell_server(session: Session, workspace: Workspace) -> bool:
    """Whether the server holds people to the change. Our own does so even if it is stopped now."""
    invitations.tell_own_server(workspace)
    try:
        if find_credentials(workspace.root).is_own and known_server(workspace).guarded is not False:
            return True
        with connected(session) as (_, studio):
            invitations.sync_team(workspace, studio, session.progress)
            return studio.is_guarded
    except SpanmillError as error:
        session.progress.warn(f"The server could not be told, and the next push or pull tells it. {error}")
        return False
