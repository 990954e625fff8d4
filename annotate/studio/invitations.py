"""Bringing people in and taking them off, and keeping the server's idea of the team up to date."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from ...core.errors import SpanmillError
from ...core.progress import SILENT, Progress
from ...core.workspace import Workspace
from ..campaign.order import REVIEW_STEPS, Queue
from ..campaign.team import (
    Accounts,
    Member,
    Role,
    addresses,
    claim_account,
    find_member,
    give_invitations,
    join,
    match_accounts,
    members,
    reset_passwords,
)
from .links import KnownServer, known_server, note_server, team_links
from .projects import campaign_id, ensure_project, has_campaign_id, match_projects
from .server.credentials import studio_folder
from .server.roster import Person, Roster, store_roster

if TYPE_CHECKING:
    from .client import Studio


@dataclass(frozen=True)
class Invitation:
    name: str
    """Their address."""
    annotator: str
    """Their pseudonym."""
    link: str


def team_roster(workspace: Workspace) -> Roster:
    people = [
        Person(
            address=member.login,
            pseudonym=member.pseudonym,
            steps=_shared_steps(member),
            standing=member.state if member.state in ("newcomer", "paused", "failed") else "working",
            invitation=member.invitation,
            shared_link=member.shared_link,
            invited_at=_moment(member.invited_at),
            reset_at=_moment(member.reset_at),
        )
        for member in members(workspace)
        if member.is_present
    ]
    return Roster(campaign=campaign_id(workspace), people=people)


def _shared_steps(member: Member) -> list[str]:
    marks_spans = member.role != "reviewer" and member.state not in ("newcomer", "failed")
    return [*["spans"] * marks_spans, *(REVIEW_STEPS if member.may_review else ())]


def _moment(stored: str | None) -> datetime | None:
    return datetime.fromisoformat(stored) if stored else None


def tell_own_server(workspace: Workspace) -> None:
    """Put the roster where the workspace's own server reads it, whether that runs now or starts later."""
    if has_campaign_id(workspace) and studio_folder(workspace.root).is_dir():
        store_roster(studio_folder(workspace.root), team_roster(workspace))


def send_roster(workspace: Workspace, studio: "Studio") -> None:
    if studio.is_guarded:
        studio.send_roster(team_roster(workspace))


def sync_team(workspace: Workspace, studio: "Studio", progress: Progress = SILENT) -> Accounts:
    """Learn the server's projects and accounts, and tell it who is on the team."""
    for remote in match_projects(workspace, studio):
        progress.warn(
            f"Project {remote} is gone from {studio.url}. Its pulled work is kept; a push assigns the rest again."
        )
    give_invitations(workspace)
    send_roster(workspace, studio)
    accounts = studio.accounts()
    match_accounts(workspace, accounts)
    token = None if studio.is_guarded else known_server(workspace).signup_token
    note_server(workspace, KnownServer(studio.is_guarded, token))
    return accounts


def invite(
    workspace: Workspace,
    studio: "Studio",
    people: Iterable[str],
    role: Role = "annotator",
    signed_up_as: str | None = None,
    progress: Progress = SILENT,
) -> list[Invitation]:
    """A link for each of these people, or for the whole team if none is named. It signs them up if need be."""
    names = addresses(people)
    if signed_up_as and len(names) != 1:
        raise SpanmillError("--signed-up-as is about one person. Give the one address that was meant.")
    accounts = sync_team(workspace, studio, progress)  # Before they join, or a deleted account would put them out.
    with workspace.transaction():
        join(workspace, names, role, shared_link=not studio.is_guarded)
        if signed_up_as:
            claim_account(workspace, names[0], signed_up_as, accounts)
    sync_team(workspace, studio, progress)
    if not studio.is_guarded:
        note_server(workspace, KnownServer(False, studio.signup_token()))
        progress.warn(f"{studio.url} has no access control: anyone with an account there can see everyone's work.")
    invited = [one for one in members(workspace) if (one.name in names if names else one.is_present)]
    for member in invited:
        if member.state == "excluded":
            progress.warn(f"{member.name} gets no link, since `exclude` under [agreement] lists them.")
        elif not member.is_present:
            progress.warn(f"{member.name} was removed in Label Studio. Their work counts; for more, use a new address.")
        elif queue := _first_queue(workspace, member, studio.is_guarded):
            ensure_project(workspace, studio, *queue)
    links = team_links(workspace, studio.public_url)
    return [Invitation(one.name, one.pseudonym, links[one.pseudonym]) for one in invited if one.is_present]


def reset_password(workspace: Workspace, studio: "Studio", person: str) -> Invitation:
    member = find_member(workspace, person)
    if not studio.is_guarded:
        raise SpanmillError(f"spanmill does not run {studio.url}. On its machine, use `label-studio reset_password`.")
    if not member.is_present:
        raise SpanmillError(f"{member.name} is off the team. Invite them again first.")
    reset_passwords(workspace, [member])
    sync_team(workspace, studio)
    links = team_links(workspace, studio.public_url, by_invitation=True)
    return Invitation(member.name, member.pseudonym, links[member.pseudonym])


def _first_queue(workspace: Workspace, member: Member, guarded: bool) -> Queue | None:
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
