"""The people of a campaign."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from ...core.errors import SpanmillError
from ...core.fields import as_moment
from ...core.recipe import Recipe
from ...core.store.annotations import pseudonym
from ...core.store.set_aside import set_aside_counts
from ...core.workspace import Workspace

Role = Literal["annotator", "reviewer", "both"]
MemberState = Literal["active", "newcomer", "failed", "paused", "stalled", "left", "reviewer", "excluded"]
"""Only the `active` are given spans to mark. A `newcomer` has yet to finish the test."""

_MANAGER = "annotate.manager"
_ADDRESS = re.compile(r"[^@\s<>,;]{1,64}@[^@\s<>,;.]+(\.[^@\s<>,;.]+)+|[^@\s<>,;]{1,64}@localhost")


@dataclass(frozen=True)
class Member:
    name: str
    """The address that was invited."""
    pseudonym: str
    state: MemberState
    role: Role
    account: int | None
    """Their id on the server; None until they sign up."""
    active_at: str
    login: str
    """The address that they log in with."""
    invitation: str | None = field(repr=False)
    invited_at: str | None
    reset_at: str | None
    shared_link: bool
    test_result: Literal["passed", "failed"] | None
    paused_by: Literal["manager", "gold"] | None
    resumed_after: int | None
    """How many gold items they had done when the manager last let them work, whatever their score."""

    @property
    def may_review(self) -> bool:
        return self.role != "annotator"

    @property
    def reviews_now(self) -> bool:
        """Whether they can review now. The server lets nobody work who is paused or has failed the test."""
        return self.may_review and self.is_present and self.state not in ("paused", "failed")

    @property
    def is_present(self) -> bool:
        return self.state not in ("left", "excluded")


@dataclass(frozen=True)
class Accounts:
    """The server's users, by id."""

    manager: int
    """The account whose token spanmill uses."""
    present: Mapping[int, str]
    removed: Mapping[int, str]
    """The accounts that were removed in Label Studio. Where it hides an address, the name is `user-ID`."""

    def name(self, account: int) -> str:
        return self.present.get(account) or self.removed.get(account) or f"user-{account}"

    def find(self, name: str) -> int | None:
        every = (*self.present, *self.removed)
        return next((account for account in every if name in (self.name(account), f"user-{account}")), None)


def days_ago(days: float = 0) -> str:
    return str(as_moment(datetime.now(UTC) - timedelta(days)))


def members(workspace: Workspace) -> list[Member]:
    """The team, in the order that they joined."""
    query = "SELECT team.*, name, pseudonym FROM team JOIN annotators ON pseudonym = annotator ORDER BY team.rowid"
    found = []
    for row in workspace.rows(query):
        name, state = row.name.lower(), _state(workspace.recipe, row)
        role = "reviewer" if row.state == "reviewer" else "both" if row.may_review else "annotator"
        derived = {"name": name, "state": state, "role": role, "login": row.login or name}
        columns = row._asdict() | derived
        found.append(Member(*(columns[column.name] for column in fields(Member))))
    return found


def _state(recipe: Recipe, row: Any) -> MemberState:
    if recipe.agreement.excludes(row.name, row.annotator):
        return "excluded"
    if row.state == "left":
        return "left"
    if row.paused_by == "manager":
        return "paused"
    if row.state == "reviewer" or not recipe.annotate.has_test:
        return row.state
    if row.paused_by:
        return "paused"
    return {None: "newcomer", "failed": "failed", "passed": row.state}[row.test_result]


def update_members(workspace: Workspace, people: Iterable[Member], **columns: Any) -> None:
    """Set these columns of the table `team` for these people."""
    query = f"UPDATE team SET {', '.join(f'{name} = ?' for name in columns)} WHERE annotator = ?"
    with workspace.transaction() as db:
        db.executemany(query, [(*columns.values(), member.pseudonym) for member in people])


def manager_name(workspace: Workspace) -> str:
    """The address of the server's manager, as last seen."""
    return workspace.fact(_MANAGER, "manager")


def workers(workspace: Workspace) -> list[str]:
    """The pseudonyms of those who can be given spans to mark."""
    return [member.pseudonym for member in members(workspace) if member.state == "active"]


def addresses(given: Iterable[str]) -> list[str]:
    """The addresses as the server will store them. A list pasted with commas or semicolons is taken apart."""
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


def find_member(workspace: Workspace, person: str) -> Member:
    """Find a member by address or by pseudonym."""
    for member in members(workspace):
        if person.strip().lower() in (member.name, member.login, member.pseudonym.lower()):
            return member
    raise SpanmillError(f"{person} is not on the team. `build-dataset annotate status` lists who is.")


def leave(workspace: Workspace, people: Iterable[Member]) -> None:
    """Take people off the team and end their links. Their finished work stays, and the next push reassigns the rest."""
    update_members(workspace, people, state="left", invitation=None, shared_link=False)


def resume(workspace: Workspace, member: Member) -> None:
    """Let a member work again. If their score stopped them, they now count as having passed."""
    if not member.is_present:
        raise SpanmillError(f"{member.name} was removed or is excluded. Invite them again, or edit `exclude`.")
    if member.paused_by == "gold" or member.state == "newcomer" or member.test_result == "failed":
        update_members(
            workspace, [member], test_result="passed", resumed_after=gold_items_done(workspace, member.pseudonym)
        )
    state = "reviewer" if member.role == "reviewer" else "active"
    update_members(workspace, [member], state=state, paused_by=None, active_at=days_ago())


def gold_items_done(workspace: Workspace, person: str) -> int:
    query = """SELECT count(*) FROM items JOIN annotations ON item = id WHERE items.state = 'gold' AND annotator = ?
        AND current AND EXISTS (SELECT 1 FROM labels WHERE item = id AND kind = 'gold')"""
    return workspace.count(query, person)


def match_accounts(workspace: Workspace, accounts: Accounts) -> None:
    """Record who has signed up. Someone who was removed on the server has left, and their work is still theirs."""
    same_server = workspace.count("SELECT count(*) FROM studio_projects WHERE present")
    with workspace.transaction():
        workspace.set_fact(_MANAGER, accounts.name(accounts.manager))
        for member in members(workspace):
            known = member.account if same_server else None
            account = accounts.find(member.login) or (known if known in accounts.removed else None)
            update_members(workspace, [member], account=account)
            if account in accounts.removed or (known and not account):
                leave(workspace, [member])


def claim_account(workspace: Workspace, name: str, signed_up_as: str, accounts: Accounts) -> None:
    """Link the member to an account that has another address than the invited one."""
    account = accounts.find(signed_up_as.strip().lower())
    if account is None or account == accounts.manager:
        raise SpanmillError(
            f"No annotator on the server is called {signed_up_as}. `build-dataset status --set-aside` names them."
        )
    for member in members(workspace):
        if member.account == account and member.name != name:
            raise SpanmillError(f"{signed_up_as} is on the team already, as {member.pseudonym}. Leave the option out.")
    update_members(workspace, [find_member(workspace, name)], login=accounts.name(account), account=account)
    workspace.db.execute("UPDATE studio_projects SET pulled_at = NULL")


def idle_members(workspace: Workspace, states: Collection[MemberState] = ("active",)) -> list[Member]:
    """The members who have let their own tasks wait for longer than the recipe allows."""
    limit = days_ago(workspace.recipe.annotate.stall_days)
    oldest = dict(workspace.db.execute("SELECT owner, min(pushed_at) FROM open_tasks GROUP BY owner"))
    chosen = (member for member in members(workspace) if member.state in states)
    return [member for member in chosen if max(member.active_at, oldest.get(member.pseudonym) or limit) < limit]


def stalling_members(workspace: Workspace) -> list[Member]:
    """The idle members whose tasks the next push reassigns. None if all are idle, which suggests a holiday."""
    idle = idle_members(workspace)
    return idle if len(idle) < len(workers(workspace)) else []
