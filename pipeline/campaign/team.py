"""Reaching the server, changing who is on the team, and who may work by their scores on gold."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, get_args

from ...annotate.campaign import team
from ...annotate.campaign.gold import still_to_test
from ...annotate.campaign.labels import refresh_checked_labels
from ...annotate.campaign.team import Member, Role, members, update_members
from ...annotate.studio.access import find_credentials
from ...annotate.studio.projects import (
    ensure_project,
    first_project,
    known_server,
    store_own_roster,
    sync_team,
    team_links,
)
from ...core.errors import SpanmillError
from ...core.store.annotations import excluded, pseudonyms
from ...core.workspace import Workspace
from ..session import Session
from ..stages import StageName

if TYPE_CHECKING:
    from ...agreement.gold import GoldItem, GoldScore
    from ...annotate.studio.client import Studio


_GRACE_ITEMS = 5
"""Somebody whom the manager let work is not paused again before so many more gold items."""


@dataclass(frozen=True)
class Invitation:
    name: str
    """Their address."""
    annotator: str
    """Their pseudonym."""
    link: str


@contextmanager
def connected(session: Session, through: StageName | None = None) -> Iterator[tuple[Workspace, "Studio"]]:
    """The workspace for this writer alone, and its server."""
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
        # Before they join, or a deleted account would put them out.
        accounts = sync_team(workspace, studio, session.progress)
        with workspace.transaction():
            team.join(workspace, names, role, shared_link=not studio.is_guarded)
            if signed_up_as:
                team.claim_account(workspace, names[0], signed_up_as, accounts)
        sync_team(workspace, studio, session.progress)
        if not studio.is_guarded:
            warn(f"{studio.url} has no access control: anyone with an account there can see everyone's work.")
        invited = [one for one in team.members(workspace) if (one.name in names if names else one.is_present)]
        for member in invited:
            if member.state == "excluded":
                warn(f"{member.name} gets no link, since `exclude` under [agreement] lists them.")
            elif not member.is_present:
                warn(f"{member.name} was removed in Label Studio. Their work counts; for more, use a new address.")
            elif key := first_project(workspace, member, studio.is_guarded):
                ensure_project(workspace, studio, *key)
        links = team_links(workspace, studio.public_url)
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
        sync_team(workspace, studio, session.progress)
        links = team_links(workspace, studio.public_url, by_invitation=True)
        return Invitation(member.name, member.pseudonym, links[member.pseudonym])


def pause(session: Session, *people: str) -> None:
    """Give these people no work for now. They keep their accounts, and the next push hands on their tasks."""
    with session.writing(through=None) as workspace:
        found = [team.find_member(workspace, person) for person in people]
        # A pause for a low score stays one, since it also voids their checks.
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
    store_own_roster(workspace)
    try:
        if find_credentials(workspace.root).is_own and known_server(workspace).guarded is not False:
            return True
        with connected(session) as (_, studio):
            sync_team(workspace, studio, session.progress)
            return studio.is_guarded
    except SpanmillError as error:
        session.progress.warn(f"The server could not be told, and the next push or pull tells it. {error}")
        return False


class GoldResults(NamedTuple):
    """People are named by pseudonym, and best first."""

    work: "list[GoldItem]"
    scores: "dict[str, GoldScore]"
    tested: list[str]
    passed: list[str]
    """Those who are paused keep their places here."""
    to_pause: list[str]


def gold_results(workspace: Workspace) -> GoldResults:
    """A newcomer passes by their score. After that they keep their place until they are surely below the bar, so
    that people with nearly the same score do not change places at every pull."""
    from ...agreement.gold import score_on_gold, surely_below, who_passes
    from ...agreement.sources import WorkspaceSource

    settings, team, work = workspace.recipe.annotate, members(workspace), WorkspaceSource(workspace).gold()
    scores = {score.annotator: score for score in score_on_gold(work)}
    left_out = still_to_test(workspace).union(member.pseudonym for member in team if not member.is_present)
    tested = [score for person, score in scores.items() if person not in left_out]
    by_score = who_passes(tested, settings.pass_mark, settings.pass_share)
    is_crowded = len(by_score) < len(who_passes(tested, settings.pass_mark))
    bar = min(scores[person].score.value for person in by_score) / 100 if is_crowded else settings.pass_mark
    under_bar, under_mark = surely_below(tested, bar), surely_below(tested, settings.pass_mark)

    def is_spared(member: Member) -> bool:
        return member.resumed_after is not None and scores[member.pseudonym].items < member.resumed_after + _GRACE_ITEMS

    working = [member for member in team if member.test_result == "passed" and member.is_present]
    to_pause = [
        one.pseudonym for one in working if one.pseudonym in under_mark and not (one.paused_by or is_spared(one))
    ]
    # The manager's word, and a pause for poor work, both stand outside the share.
    apart = {one.pseudonym for one in working if one.resumed_after is not None or one.paused_by == "gold"}
    apart.update(to_pause)
    keeping = {one.pseudonym for one in working}.difference(under_bar)
    in_line = dict.fromkeys([*(person for person in scores if person in keeping), *by_score])
    places = max(len(by_score), int(settings.pass_share * len(tested) + 1e-9))
    passed = apart.union([person for person in in_line if person not in apart][:places])
    best_first = [person for person in dict.fromkeys([*scores, *sorted(apart)]) if person in passed]
    return GoldResults(work, scores, [score.annotator for score in tested if score.judged], best_first, to_pause)


def may_work(workspace: Workspace, found: GoldResults) -> list[str]:
    """The pseudonyms of those who may be given spans to mark."""
    team = members(workspace)
    stopped = {one.pseudonym for one in team if one.state in ("paused", "left", "reviewer")}.union(excluded(workspace))
    if workspace.recipe.annotate.has_test:
        return [person for person in found.passed if person not in stopped and person not in found.to_pause]
    rows = workspace.rows("SELECT annotator FROM team UNION SELECT annotator FROM annotations")
    return [
        person for person in dict.fromkeys([*found.scores, *(row.annotator for row in rows)]) if person not in stopped
    ]


def qualified(session: Session) -> list[str]:
    """The names of those who passed, best first, by their work on gold, whether it was pulled or imported.

    Only they are given work. Without a `pass_mark` or a `pass_share` there is no test, and everybody passes.
    """
    with session.reading(through=None) as workspace:
        names = {alias: name for name, alias in pseudonyms(workspace).items()}
        return [names[person] for person in may_work(workspace, gold_results(workspace))]


def judge_team(workspace: Workspace) -> tuple[list[str], list[str], list[str]]:
    """Store each member's result. Returns the addresses of those who have newly passed, failed and been paused."""
    found, passed, failed, paused = gold_results(workspace), [], [], []
    with workspace.transaction():
        for member in (one for one in members(workspace) if one.is_present and one.role != "reviewer"):
            person = member.pseudonym
            result = "passed" if person in found.passed else "failed" if person in found.tested else None
            if result != member.test_result:
                update_members(workspace, [member], test_result=result)
                if result:
                    (passed if result == "passed" else failed).append(member.name)
            if person in found.to_pause:
                update_members(workspace, [member], paused_by="gold")
                paused.append(member.name)
    return passed, failed, paused
