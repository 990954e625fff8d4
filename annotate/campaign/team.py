"""The people of a campaign."""

import re
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Literal

from ...core.errors import SpanmillError
from ...core.fields import as_moment
from ...core.store.annotations import pseudonym
from ...core.store.set_aside import set_aside_counts
from ...core.workspace import Workspace
from .queries import team_rows

Role = Literal["annotator", "reviewer", "both"]

_ADDRESS = re.compile(r"[^@\s<>,;]{1,64}@[^@\s<>,;.]+(\.[^@\s<>,;.]+)+|[^@\s<>,;]{1,64}@localhost")


@dataclass(frozen=True)
class Member:
    name: str
    """The address that was invited."""
    pseudonym: str
    state: Literal["active", "stalled", "left", "reviewer", "excluded"]
    account: int | None
    """Their id on the server; None until they sign up."""
    active_at: str
    login: str
    """The address that they log in with."""
    may_review: bool
    invitation: str | None = field(repr=False)
    invited_at: str | None
    reset_at: str | None
    shared_link: bool

    @property
    def is_present(self) -> bool:
        return self.state not in ("left", "excluded")


@dataclass(frozen=True)
class Accounts:
    """The server's users, by id."""

    manager: int
    """The one whose token we use."""
    present: Mapping[int, str]
    removed: Mapping[int, str]
    """Taken out in Label Studio. Where it hides their address, they are `user-ID`."""

    def name(self, account: int) -> str:
        return self.present.get(account) or self.removed.get(account) or f"user-{account}"

    def find(self, name: str) -> int | None:
        every = (*self.present, *self.removed)
        return next((account for account in every if name in (self.name(account), f"user-{account}")), None)


def days_ago(days: float = 0) -> str:
    return str(as_moment(datetime.now(UTC) - timedelta(days)))


def members(workspace: Workspace) -> list[Member]:
    excludes = workspace.recipe.agreement.excludes
    return [
        Member(
            name=row.name.lower(),
            pseudonym=row.annotator,
            state="excluded" if excludes(row.name, row.annotator) else row.state,
            account=row.account,
            active_at=row.active_at,
            login=row.login or row.name.lower(),
            may_review=bool(row.may_review),
            invitation=row.invitation,
            invited_at=row.invited_at,
            reset_at=row.reset_at,
            shared_link=bool(row.shared_link),
        )
        for row in team_rows(workspace)
    ]


def workers(workspace: Workspace) -> list[str]:
    """The pseudonyms of those who can be given spans to mark."""
    return [member.pseudonym for member in members(workspace) if member.state == "active"]


def addresses(given: Iterable[str]) -> list[str]:
    """As the server will store them. A list pasted with commas or semicolons is taken apart."""
    found = [part.lower() for text in given for part in re.split(r"[\s,;，；]+", text) if part]
    if wrong := [address for address in found if not _ADDRESS.fullmatch(address) or not address.isprintable()]:
        raise SpanmillError(f"{wrong[0]!r:.80} is not an e-mail address. Give the one that they will sign up with.")
    return list(dict.fromkeys(found))


def join(workspace: Workspace, names: Iterable[str], role: Role = "annotator", shared_link: bool = False) -> None:
    state, now = "reviewer" if role == "reviewer" else "active", days_ago()
    with workspace.transaction() as db:
        for name in names:
            db.execute(
                """INSERT INTO team (annotator, state, may_review, shared_link, active_at, invited_at)
                VALUES (?1, ?2, ?3, ?4, ?5, ?5) ON CONFLICT
                DO UPDATE SET state = ?2, may_review = ?3, shared_link = ?4, active_at = ?5, invited_at = ?5""",
                (pseudonym(workspace, name), state, role != "annotator", shared_link, now),
            )
        # What they did before they were invited was set aside, and counts now.
        if "not_on_team" in set_aside_counts(workspace):
            db.execute("UPDATE studio_projects SET pulled_at = NULL")


def give_invitations(workspace: Workspace) -> None:
    """A secret for everyone on the team who lacks one."""
    lacking = workspace.rows("SELECT annotator FROM team WHERE invitation IS NULL AND state != 'left'")
    rows = [(secrets.token_hex(20), row.annotator) for row in lacking]
    workspace.db.executemany("UPDATE team SET invitation = ? WHERE annotator = ?", rows)


def reset_passwords(workspace: Workspace, people: Iterable[Member]) -> None:
    """End their links. The next ones may set a new password."""
    rows = [(days_ago(), member.pseudonym) for member in people]
    with workspace.transaction() as db:
        db.executemany("UPDATE team SET invitation = NULL, shared_link = 0, reset_at = ? WHERE annotator = ?", rows)


def find_member(workspace: Workspace, person: str) -> Member:
    """By address or by pseudonym."""
    for member in members(workspace):
        if person.strip().lower() in (member.name, member.login, member.pseudonym.lower()):
            return member
    raise SpanmillError(f"{person} is not on the team. `build-dataset annotate status` lists who is.")


def leave(workspace: Workspace, people: Iterable[Member]) -> None:
    """Their links end. Their finished work stays and counts, and the next push hands on the rest."""
    with workspace.transaction() as db:
        db.executemany(
            "UPDATE team SET state = 'left', invitation = NULL, shared_link = 0 WHERE annotator = ?",
            [(member.pseudonym,) for member in people],
        )


def match_accounts(workspace: Workspace, accounts: Accounts) -> None:
    """Note who has signed up. Someone who was removed on the server has left, and their work there is still theirs."""
    same_server = workspace.count("SELECT count(*) FROM studio_projects WHERE present")
    with workspace.transaction() as db:
        for member in members(workspace):
            known = member.account if same_server else None
            account = accounts.find(member.login) or (known if known in accounts.removed else None)
            db.execute("UPDATE team SET account = ? WHERE annotator = ?", (account, member.pseudonym))
            if account in accounts.removed or (known and not account):
                leave(workspace, [member])


def claim_account(workspace: Workspace, name: str, signed_up_as: str, accounts: Accounts) -> None:
    """This account is the member's own, though it has another address."""
    account = accounts.find(signed_up_as.strip().lower())
    if account is None or account == accounts.manager:
        raise SpanmillError(
            f"No annotator on the server is called {signed_up_as}. `build-dataset status --set-aside` names them."
        )
    for member in members(workspace):
        if member.account == account and member.name != name:
            raise SpanmillError(f"{signed_up_as} is on the team already, as {member.pseudonym}. Leave the option out.")
    with workspace.transaction() as db:
        row = (accounts.name(account), account, find_member(workspace, name).pseudonym)
        db.execute("UPDATE team SET login = ?, account = ? WHERE annotator = ?", row)
        db.execute("UPDATE studio_projects SET pulled_at = NULL")


def idle(workspace: Workspace) -> list[Member]:
    """Those at work who have let their tasks wait for longer than the recipe allows."""
    limit = days_ago(workspace.recipe.annotate.stall_days)
    oldest = dict(workspace.db.execute("SELECT owner, min(pushed_at) FROM open_tasks GROUP BY owner"))
    return [
        member
        for member in members(workspace)
        if member.state == "active" and max(member.active_at, oldest.get(member.pseudonym) or limit) < limit
    ]
