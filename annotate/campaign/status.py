"""How the campaign is going, as of the last pull."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from statistics import median
from typing import Any, Literal

from ...core.store.annotations import pseudonyms
from ...core.store.item_state import next_work_counts
from ...core.store.set_aside import set_aside_counts
from ...core.workspace import Workspace
from .open_slots import find_open_slots
from .plan import make_plan
from .queries import annotation_times, decision_counts, single_span_counts
from .team import Member, days_ago, idle, members, workers

NextStep = Literal["select", "invite", "push", "pull", "agreement"]

_PACE_DAYS = 7
# One span where the others found several is no accident once it has happened this often, and nearly always.
_LOST_DRAG_ITEMS, _LOST_DRAG_SHARE = 5, 0.9


@dataclass(frozen=True)
class Pace:
    """One person's progress. Gold items count like any other."""

    annotator: str
    name: str
    state: str
    done: int
    decisions: int
    """Items that they have decided as a reviewer."""
    waiting: int
    """Their own tasks, and for a reviewer the decisions that any reviewer may take."""
    skipped: int
    median_seconds: float | None
    per_day: float | None
    """Over the last week."""
    days_left: float | None
    link: str | None
    """To sign up by, or to their work. None if they are off the team, or no server is known."""


@dataclass(frozen=True)
class Group:
    """The work that was done one way. The kappas are the gate's, as last measured."""

    annotations: int
    median_seconds: float | None
    mean_kappa: float | None


@dataclass(frozen=True)
class CampaignProgress:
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
    """Each a cause and a remedy."""
    pulled_at: str | None
    other_decisions: dict[str, int]
    """By the address of whoever decided items without being on the team, such as the manager."""
    next_step: NextStep


def next_step(workspace: Workspace) -> NextStep:
    """What would move the campaign on. It is `push` only if a push would send or take back a task."""
    plan = make_plan(workspace, limit=1)
    if not (plan.items or plan.withdrawn) and plan.held_back:  # The first item alone may lack people.
        plan = make_plan(workspace)
    unsent = workspace.count("SELECT count(*) FROM open_tasks JOIN studio_tasks USING (number) WHERE remote IS NULL")
    if plan.items or plan.withdrawn or unsent or 0 < len(idle(workspace)) < len(workers(workspace)):
        return "push"
    if workspace.count("SELECT EXISTS (SELECT 1 FROM open_tasks)"):
        return "pull"
    return "invite" if plan.unstaffed else "agreement" if next_work_counts(workspace) else "select"


def campaign_status(workspace: Workspace, links: Mapping[str, str]) -> CampaignProgress:
    """`links` are by pseudonym."""
    team, active, decisions = members(workspace), workers(workspace), decision_counts(workspace)
    work = defaultdict(list)
    for annotation in annotation_times(workspace):
        work[annotation.annotator].append(annotation)
    queues = Counter(workspace.db.execute("SELECT owner, step = 'spans' FROM open_tasks"))
    people = [
        _pace(workspace, one, work[one.pseudonym], decisions.pop(one.pseudonym, 0), queues, links.get(one.pseudonym))
        for one in team
    ]
    names = {alias: name for name, alias in pseudonyms(workspace).items()}
    lacking = find_open_slots(workspace).spans.values()
    left = sum(slots.wanted - len(slots.done) for slots in lacking)
    unstaffed = sum(slots.takers(active) < slots.missing for slots in lacking)
    at_work = [person for person in people if person.annotator in active]
    seconds = [person.median_seconds for person in at_work if person.median_seconds]
    per_day = sum(person.per_day or 0 for person in at_work)
    slowest = max((person.days_left or 0 for person in at_work), default=0)
    return CampaignProgress(
        people=people,
        items=dict(next_work_counts(workspace).items()),
        annotations_left=left,
        to_push=sum(slots.missing for slots in lacking),
        hours_left=left * median(seconds) / 3600 if seconds else None,
        days_left=max(left / per_day, slowest) if per_day else None,
        prefill=_prefill(workspace, [annotation for own in work.values() for annotation in own]),
        set_aside=set_aside_counts(workspace),
        stuck=_stuck(workspace, team, unstaffed),
        pulled_at=workspace.fact("annotate.pulled_at"),
        other_decisions={names.get(alias, alias): count for alias, count in decisions.items()},
        next_step=next_step(workspace),
    )


def _pace(
    workspace: Workspace, member: Member, work: list[Any], decisions: int, queues: Counter[Any], link: str | None
) -> Pace:
    person, since = member.pseudonym, days_ago(_PACE_DAYS)
    recent = [one.made_at for one in work if one.made_at and one.made_at > since]
    days = (datetime.now(UTC) - datetime.fromisoformat(min(recent))).total_seconds() / 86400 if recent else 0
    per_day = len(recent) / max(days, 1) or None
    return Pace(
        annotator=person,
        name=member.name,
        state="invited" if member.state == "active" and member.account is None else member.state,
        done=len(work),
        decisions=decisions,
        waiting=queues[person, True] + (queues[None, False] if member.may_review and member.is_present else 0),
        skipped=workspace.count("SELECT count(*) FROM recusals WHERE annotator = ? AND reason = 'skipped'", person),
        median_seconds=_median(one.seconds for one in work),
        per_day=per_day,
        days_left=queues[person, True] / per_day if per_day else None,
        link=link,
    )


def _prefill(workspace: Workspace, work: list[Any]) -> dict[str, Group]:
    if not any(one.prefilled for one in work):
        return {}
    groups, summary = {}, workspace.fact("agreement.summary", {}).get("prefill", {})
    for prefilled, name in enumerate(("blind", "prefilled")):
        seconds = [one.seconds for one in work if one.prefilled == prefilled]
        groups[name] = Group(len(seconds), _median(seconds), summary.get(name, {}).get("mean_kappa"))
    return groups


def _median(seconds: Iterable[float | None]) -> float | None:
    timed = list(filter(None, seconds))
    return median(timed) if timed else None


def _stuck(workspace: Workspace, team: list[Member], unstaffed: int) -> list[str]:
    days = f"{workspace.recipe.annotate.stall_days:g} days"
    called = {member.pseudonym: f"{member.name} ({member.pseudonym})" for member in team}
    lines = [
        f"{called[one.pseudonym]} has submitted nothing for over {days}; a push hands their work on."
        for one in idle(workspace)
    ]
    for member in team:
        person = called[member.pseudonym]
        if member.state == "stalled":
            lines.append(f"{person} stalled and gets no work; `annotate invite {member.name}` brings them back.")
        elif member.is_present and member.account is None:
            lines.append(f"{person} has not signed up; `annotate invite` shows their link again.")
    lines += [
        f"{called[person]} marked one span on {single} of {items} items where the others marked several. Their later "
        'drags may be vanishing: have them turn on "Keep label selected after creating a region" in the editor\'s '
        "settings."
        for person, single, items in single_span_counts(workspace)
        if single >= max(_LOST_DRAG_ITEMS, _LOST_DRAG_SHARE * items)
    ]
    if unstaffed and team:
        lines.append(f"Items that need an annotator who has not seen them: {unstaffed:,}. Invite one more person.")
    return lines
