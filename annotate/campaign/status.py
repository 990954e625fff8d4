"""How the campaign is going, as of the last pull."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from statistics import median

from ...core.store.item_state import next_work_counts
from ...core.store.set_aside import set_aside_counts
from ...core.workspace import Workspace
from .open_slots import find_open_slots
from .team import Member, days_ago, idle, members, workers

_PACE_DAYS = 7
# One span where the others found several is no accident once it has happened this often, and nearly always.
_LOST_DRAG_ITEMS, _LOST_DRAG_SHARE = 5, 0.9


@dataclass(frozen=True)
class Pace:
    """One person's progress. Gold items count like any other."""

    annotator: str
    state: str
    done: int
    waiting: int
    skipped: int
    median_seconds: float | None
    per_day: float | None
    """Over the last week."""
    days_left: float | None


@dataclass(frozen=True)
class Group:
    """The work that was done one way. The kappas are the gate's, as last measured."""

    annotations: int
    median_seconds: float | None
    mean_kappa: float | None


@dataclass(frozen=True)
class Status:
    people: list[Pace]
    items: dict[str, int]
    """How many stand at each point."""
    annotations_left: int
    to_push: int
    """How many of those are in nobody's project yet."""
    hours_left: float | None
    """Of work, at the team's median time for an item."""
    days_left: float | None
    prefill: dict[str, Group]
    """`blind` and `prefilled` work apart; empty while none is prefilled."""
    set_aside: dict[str, int]
    stuck: list[str]
    """Each a cause and a cure, naming people by pseudonym."""
    pulled_at: str | None


def campaign_status(workspace: Workspace) -> Status:
    team, active = members(workspace), workers(workspace)
    people = [_pace(workspace, member) for member in team]
    needs = find_open_slots(workspace).spans.values()
    left = sum(need.wanted - len(need.done) for need in needs)
    unstaffed = sum(need.takers(active) < need.missing for need in needs)
    at_work = [person for person in people if person.annotator in active]
    seconds = [person.median_seconds for person in at_work if person.median_seconds]
    per_day = sum(person.per_day or 0 for person in at_work)
    slowest = max((person.days_left or 0 for person in at_work), default=0)
    return Status(
        people=people,
        items=dict(next_work_counts(workspace).items()),
        annotations_left=left,
        to_push=sum(need.missing for need in needs),
        hours_left=left * median(seconds) / 3600 if seconds else None,
        days_left=max(left / per_day, slowest) if per_day else None,
        prefill=_prefill(workspace),
        set_aside=set_aside_counts(workspace),
        stuck=_stuck(workspace, team, unstaffed),
        pulled_at=workspace.fact("annotate.pulled_at"),
    )


def _pace(workspace: Workspace, member: Member) -> Pace:
    person = member.pseudonym
    work = workspace.db.execute(
        "SELECT seconds, made_at FROM people_annotations WHERE annotator = ? AND current", (person,)
    )
    seconds, moments = list(zip(*work, strict=True)) or ((), ())
    since = days_ago(_PACE_DAYS)
    recent = [moment for moment in moments if moment and moment > since]
    days = (datetime.now(UTC) - datetime.fromisoformat(min(recent))).total_seconds() / 86400 if recent else 0
    per_day = len(recent) / max(days, 1) or None
    waiting = workspace.count("SELECT count(*) FROM open_tasks WHERE owner = ?", person)
    skipped = workspace.count("SELECT count(*) FROM recusals WHERE annotator = ? AND reason = 'skipped'", person)
    state = "invited" if member.state == "active" and member.account is None else member.state
    days_left = waiting / per_day if per_day else None
    return Pace(person, state, len(seconds), waiting, skipped, _median(seconds), per_day, days_left)


def _prefill(workspace: Workspace) -> dict[str, Group]:
    if not workspace.count("SELECT EXISTS (SELECT 1 FROM people_annotations WHERE current AND prefilled)"):
        return {}
    groups, summary = {}, workspace.fact("agreement.summary", {}).get("prefill", {})
    for prefilled, name in enumerate(("blind", "prefilled")):
        rows = workspace.db.execute(
            "SELECT seconds FROM people_annotations WHERE current AND prefilled = ?", (prefilled,)
        )
        seconds = [row[0] for row in rows]
        groups[name] = Group(len(seconds), _median(seconds), summary.get(name, {}).get("mean_kappa"))
    return groups


def _median(seconds: Iterable[float | None]) -> float | None:
    timed = list(filter(None, seconds))
    return median(timed) if timed else None


def _stuck(workspace: Workspace, team: list[Member], unstaffed: int) -> list[str]:
    days = f"{workspace.recipe.annotate.stall_days:g} days"
    lines = [
        f"{one.pseudonym} has submitted nothing for over {days}; a push hands their work on." for one in idle(workspace)
    ]
    for member in team:
        if member.state == "stalled":
            lines.append(f"{member.pseudonym} stalled and gets no work; `annotate invite` brings them back.")
        elif member.state == "active" and member.account is None:
            lines.append(f"{member.pseudonym} has not signed up; `annotate invite` shows their link again.")
    lines += [
        f"{person} marked one span on {single} of {items} items where the others marked several. Their later drags "
        'may be vanishing: have them turn on "Keep label selected after creating a region" in the editor\'s settings.'
        for person, single, items in _single_spans(workspace)
        if single >= max(_LOST_DRAG_ITEMS, _LOST_DRAG_SHARE * items)
    ]
    if unstaffed and team:
        lines.append(f"Items that need an annotator who has not seen them: {unstaffed:,}. Invite one more person.")
    return lines


def _single_spans(workspace: Workspace) -> list[tuple[str, int, int]]:
    """For each person: on how many items they marked just one span, of those where the others mostly marked more."""
    return workspace.db.execute(
        """WITH counts AS (
            SELECT annotator, json_array_length(spans) AS own, count(*) OVER peers - 1 AS others,
                sum(json_array_length(spans) > 1) OVER peers - (json_array_length(spans) > 1) AS others_with_several
            FROM people_annotations WHERE current WINDOW peers AS (PARTITION BY item)
        ) SELECT annotator, sum(own = 1), count(*) FROM counts JOIN team USING (annotator)
        WHERE own AND others AND 2 * others_with_several >= others GROUP BY 1"""
    ).fetchall()
