"""The people of a campaign."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from ...core.errors import SpanmillError
from ...core.store.annotations import pseudonym
from ...core.workspace import Workspace
from ..files.fields import as_moment

_ADDRESS = re.compile(r"[^@\s<>,;]{1,64}@[^@\s<>,;.]+(\.[^@\s<>,;.]+)+|[^@\s<>,;]{1,64}@localhost")


@dataclass(frozen=True)
class Member:
    name: str
    pseudonym: str
    state: Literal["active", "stalled", "left", "reviewer", "excluded"]
    account: int | None
    """Their id on the server; None until they sign up."""
    active_at: str


def days_ago(days: float = 0) -> str:
    return str(as_moment(datetime.now(UTC) - timedelta(days)))


def members(workspace: Workspace) -> list[Member]:
    rows = workspace.db.execute(
        "SELECT name, pseudonym, state, account, active_at FROM team JOIN annotators ON pseudonym = annotator "
        "ORDER BY team.rowid"
    )
    excludes = workspace.recipe.agreement.excludes
    return [
        Member(name.lower(), alias, "excluded" if excludes(name, alias) else state, *rest)
        for name, alias, state, *rest in rows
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


def join(workspace: Workspace, names: Iterable[str], reviewer: bool = False) -> None:
    with workspace.transaction() as db:
        for name in names:
            db.execute(
                "INSERT INTO team VALUES (?1, ?2, NULL, ?3) ON CONFLICT DO UPDATE SET state = ?2, active_at = ?3",
                (pseudonym(workspace, name), "reviewer" if reviewer else "active", days_ago()),
            )
        # What they did before they were invited was set aside, and counts now.
        if workspace.count("SELECT count(*) FROM set_aside WHERE reason = 'not_on_team'"):
            db.execute("UPDATE studio_projects SET pulled_at = NULL")


def find_member(workspace: Workspace, person: str) -> Member:
    """By address or by pseudonym."""
    for member in members(workspace):
        if person.strip().lower() in (member.name, member.pseudonym.lower()):
            return member
    raise SpanmillError(f"{person} is not on the team. `build-dataset annotate status` lists who is.")


def leave(workspace: Workspace, people: Iterable[str]) -> None:
    """Their finished work stays and counts; the next push hands on the rest."""
    with workspace.transaction() as db:
        for person in people:
            db.execute(
                "UPDATE team SET state = 'left' WHERE annotator = ?", (find_member(workspace, person).pseudonym,)
            )


def match_accounts(workspace: Workspace, accounts: Mapping[str, int]) -> None:
    """Note who has signed up. Someone whose account was deleted has left, unless the whole server is another."""
    same_server = workspace.count("SELECT count(*) FROM studio_projects WHERE present")
    with workspace.transaction() as db:
        for member in members(workspace):
            account = accounts.get(member.name)
            db.execute("UPDATE team SET account = ? WHERE annotator = ?", (account, member.pseudonym))
            if same_server and member.account is not None and account is None:
                db.execute("UPDATE team SET state = 'left' WHERE annotator = ?", (member.pseudonym,))


def idle(workspace: Workspace) -> list[Member]:
    """Those at work who have let their tasks wait for longer than the recipe allows."""
    limit = days_ago(workspace.recipe.annotate.stall_days)
    oldest = dict(workspace.db.execute("SELECT owner, min(pushed_at) FROM open_tasks GROUP BY owner"))
    return [
        member
        for member in members(workspace)
        if member.state == "active" and max(member.active_at, oldest.get(member.pseudonym) or limit) < limit
    ]
