"""How the campaign is going, as of the last pull, and what holds it up."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from statistics import median
from typing import Any, Literal

from ...core.output import plural, to_json
from ...core.store.annotations import pseudonyms
from ...core.store.item_state import next_work_counts
from ...core.store.set_aside import set_aside_counts
from ...core.store.verdicts import gate_summary, gold_shortage
from ...core.workspace import Workspace
from .assignment import PushPlan, Shortage
from .checking import per_cent_unlike_model
from .order import REVIEW_STEPS, failing_items
from .pay import cost_of, finished_work
from .team import Member, Role, days_ago, idle_members, stalling_members, workers

ProblemKind = Shortage | Literal["idle", "stalled", "not_signed_up", "paused_by_gold", "single_spans"]

# Someone who marks one span where others mark several, on this many and this share of items, may be losing drags.
_LOST_DRAG_ITEMS, _LOST_DRAG_SHARE = 5, 0.9
# For each member: on how many items they marked a single span, of those where the others mostly marked several.
_SINGLE_SPANS = """WITH counts AS (
        SELECT annotator, json_array_length(spans) AS own, count(*) OVER peers - 1 AS others,
            sum(json_array_length(spans) > 1) OVER peers - (json_array_length(spans) > 1) AS others_with_several
        FROM annotations WHERE current WINDOW peers AS (PARTITION BY item)
    ) SELECT annotator, sum(own = 1), count(*) FROM counts JOIN team USING (annotator)
    WHERE own AND others AND 2 * others_with_several >= others GROUP BY 1"""

NextStep = Literal["select", "invite", "gold", "model", "budget", "push", "pull", "agreement"]

_REMEDIES: dict[Shortage, NextStep] = {
    "needs_gold": "gold",
    "over_budget": "budget",
    "unstaffed": "invite",
    "no_auditor": "invite",
    "needs_model": "model",
}
_PACE_DAYS = 7
_DECISIONS = """SELECT reviewer, count(*) FROM (
    SELECT reviewer, step, item FROM reviews WHERE number NOT IN (SELECT review FROM audit_items WHERE review NOT NULL)
    UNION SELECT annotator, step, item FROM other_work WHERE step IN ('gold', 'audit')) GROUP BY 1"""
PULLED_AT = "annotate.pulled_at"


@dataclass(frozen=True)
class Problem:
    kind: ProblemKind
    text: str
    """The cause and the remedy."""
    name: str | None = None
    """The address of the person that it is about."""
    count: int | None = None


def shortages(workspace: Workspace, plan: PushPlan) -> list[Problem]:
    """The shortages that hold work back. A lack of people is not reported while newcomers take their test."""
    settings, short, at_work = workspace.recipe.annotate, plan.short, len(plan.found.workers)
    money = f"{settings.budget:,.2f} {settings.currency}".strip()
    texts: dict[Shortage, str] = {
        "needs_gold": f"Newcomers cannot be tested without {plural(short['needs_gold'], 'more gold item')}. "
        "`build-dataset annotate gold` says how to make them.",
        "unstaffed": f"Too few people for {plural(short['unstaffed'], 'item')}: each needs "
        f"{settings.annotators_per_item} who have not seen it, and the team has {at_work} at work. Invite one more "
        "person, with `build-dataset annotate invite ADDRESS`.",
        "needs_model": f"No model has marked {plural(short['needs_model'], 'item')} yet. "
        "Run `build-dataset annotate model`.",
        "over_budget": f"The budget of {money} does not pay for {plural(short['over_budget'], 'more item')}. "
        "To go on, raise it with `build-dataset annotate push --budget AMOUNT`.",
        "no_auditor": f"You and every reviewer had a hand in {plural(short['no_auditor'], 'item')} of the audit. "
        "Add somebody with `build-dataset annotate invite --reviewer ADDRESS`.",
    }
    if any(member.state == "newcomer" for member in plan.found.members):
        del texts["unstaffed"]
    return [Problem(kind, text, count=short[kind]) for kind, text in texts.items() if short[kind]]


def _people_problems(workspace: Workspace, team: list[Member]) -> list[Problem]:
    days = f"{workspace.recipe.annotate.stall_days:g} days"
    names = {member.pseudonym: member.name for member in team}

    def about(kind: ProblemKind, person: str, text: str, count: int | None = None) -> Problem:
        return Problem(kind, f"{names[person]} ({person}) {text}", names[person], count)

    found = [
        about("idle", member.pseudonym, f"has submitted nothing for over {days}; a push hands their work on.")
        for member in idle_members(workspace)
    ]
    for member in team:
        person, resume = member.pseudonym, f"`annotate resume {member.name}` brings them back."
        if member.state == "stalled":
            found.append(about("stalled", person, f"stalled and gets no work; {resume}"))
        elif member.state == "paused" and member.paused_by == "gold":
            found.append(about("paused_by_gold", person, f"is surely below the pass mark, and was paused; {resume}"))
        elif member.is_present and member.account is None:
            found.append(about("not_signed_up", person, "has not signed up; `annotate invite` shows their link again."))
    at_work = workers(workspace)
    for person, single, items in workspace.db.execute(_SINGLE_SPANS):
        if person in at_work and single >= max(_LOST_DRAG_ITEMS, _LOST_DRAG_SHARE * items):
            text = (
                f"marked one span on {single} of {items} items where the others marked several. In Label Studio's own "
                'editor their later drags may be vanishing: have them turn on "Keep label selected after creating a '
                'region".'
            )
            found.append(about("single_spans", person, text, single))
    return found


@dataclass(frozen=True)
class MemberProgress:
    """One person's progress. Gold items count like any other."""

    annotator: str
    name: str
    state: str
    """Their `MemberState`, or `invited` until they sign up."""
    role: Role
    done: int
    decisions: int
    """Items that they have decided as a reviewer."""
    waiting: int
    """Their own tasks, and the shared ones that they may take."""
    skipped: int
    median_seconds: float | None
    per_day: float | None
    """Annotations a day, over the last week."""
    days_left: float | None
    link: str | None
    """Their link to sign up, or to their work. None if they are off the team, or no server is known."""
    gold_items: int = 0
    gold_score: float | None = None
    """In per cent, allowing for how hard their items were. None until they have done enough to be judged."""
    gold_interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class PrefillGroup:
    """The work that was done blind, or from a model's spans. The kappas are the gate's, as last measured."""

    annotations: int
    median_seconds: float | None
    mean_kappa: float | None
    unlike_model: float | None = None
    """The per cent of these annotations whose spans differ from the model's."""


@dataclass(frozen=True)
class RoundProgress:
    """The annotations made under one version of the guidelines."""

    number: int
    guidelines: str
    began_at: str | None
    items: int
    annotations: int
    mean_kappa: float | None
    cost: float


@dataclass(frozen=True)
class CampaignProgress:
    people: list[MemberProgress]
    items: dict[str, int]
    """How many items need each kind of `NextWork`."""
    failing: int
    """Items that failed the gate, and could be adjudicated."""
    annotations_done: int
    annotations_left: int
    to_push: int
    """How many of the annotations left are in nobody's project yet."""
    hours_left: float | None
    """Hours of work, at the team's median time for an item."""
    days_left: float | None
    daily: dict[str, int]
    """The annotations of each day, in UTC."""
    prefill: dict[str, PrefillGroup]
    """Separate figures for `blind` and `prefilled` work. Empty while no work is prefilled."""
    set_aside: dict[str, int]
    problems: list[Problem]
    stuck: list[str]
    """The problems' texts."""
    pulled_at: str | None
    other_decisions: dict[str, int]
    """The number of decisions by people who are not on the team, such as the manager, by address."""
    links: dict[str, int]
    """For each step whose waiting decisions the manager can take, its project's id on the server."""
    next_step: NextStep


def find_next_step(workspace: Workspace, plan: PushPlan | None = None) -> NextStep:
    """The next step of the campaign. It is `push` only if a push would send or take back a task."""
    plan = plan or PushPlan(workspace, counts_only=True)
    unsent = workspace.count("SELECT count(*) FROM open_tasks WHERE remote IS NULL")
    if plan.items or plan.withdrawn or unsent or stalling_members(workspace):
        return "push"
    # Gold in a shared project has `slots` for everybody. The campaign need not wait until all are filled.
    open_steps = {row.step for row in workspace.rows("SELECT DISTINCT step FROM open_tasks WHERE slots IS NULL")}
    if open_steps:
        return "gold" if open_steps == {"gold"} and plan.short["needs_gold"] else "pull"
    for shortage, step in _REMEDIES.items():
        if plan.short[shortage]:
            return step
    return "agreement" if next_work_counts(workspace).total() else "select"


def campaign_progress(workspace: Workspace, links: Mapping[str, str]) -> CampaignProgress:
    """`links` maps each pseudonym to that person's link."""
    plan = PushPlan(workspace, counts_only=True)
    team, lacking = plan.found.members, plan.found.spans.values()
    decisions: dict[str, int] = dict(workspace.db.execute(_DECISIONS))
    annotations = list(workspace.rows("SELECT annotator, seconds, made_at, prefilled FROM annotations WHERE current"))
    work = defaultdict(list)
    for annotation in annotations:
        work[annotation.annotator].append(annotation)
    people = [
        _progress(workspace, one, work[one.pseudonym], decisions.pop(one.pseudonym, 0), links.get(one.pseudonym))
        for one in team
    ]
    names = {alias: name for name, alias in pseudonyms(workspace).items()}
    left = sum(slots.wanted - len(slots.done) for slots in lacking)
    at_work = [person for person in people if person.annotator in plan.found.workers]
    seconds = [person.median_seconds for person in at_work if person.median_seconds]
    per_day = sum(person.per_day or 0 for person in at_work)
    slowest = max((person.days_left or 0 for person in at_work), default=0)
    problems = _people_problems(workspace, team) + (shortages(workspace, plan) if team else [])
    if (gate := gate_summary(workspace)) and gate.get("gold_needed"):
        problems.append(Problem("needs_gold", gold_shortage(gate), count=gate["gold_needed"]))
    managers = """SELECT step, remote FROM studio_projects
        WHERE owner IS NULL AND step != 'spans' AND number IN (SELECT project FROM open_tasks)"""
    return CampaignProgress(
        people=people,
        items=dict(next_work_counts(workspace).items()),
        failing=len(failing_items(workspace)),
        annotations_done=len(annotations),
        annotations_left=left,
        to_push=sum(slots.missing for slots in lacking),
        hours_left=left * median(seconds) / 3600 if seconds else None,
        days_left=max(left / per_day, slowest) if per_day else None,
        daily=dict(sorted(Counter(one.made_at[:10] for one in annotations if one.made_at).items())),
        prefill=_prefill_groups(workspace, annotations),
        set_aside=set_aside_counts(workspace),
        problems=problems,
        stuck=[problem.text for problem in problems],
        pulled_at=workspace.fact(PULLED_AT),
        other_decisions={names.get(alias, alias): count for alias, count in decisions.items()},
        links=dict(workspace.db.execute(managers)),
        next_step=find_next_step(workspace, plan),
    )


def _progress(
    workspace: Workspace, member: Member, work: list[Any], decisions: int, link: str | None
) -> MemberProgress:
    person, since = member.pseudonym, days_ago(_PACE_DAYS)
    recent = [one.made_at for one in work if one.made_at and one.made_at > since]
    days = (datetime.now(UTC) - datetime.fromisoformat(min(recent))).total_seconds() / 86400 if recent else 0
    per_day = len(recent) / max(days, 1) or None
    own = workspace.count("SELECT count(*) FROM open_tasks WHERE owner = ?", person)
    steps = [*["spans"] * (member.state == "active"), *(REVIEW_STEPS if member.reviews_now else ())]
    shared = """SELECT count(*) FROM open_tasks AS task
        WHERE owner IS NULL AND step IN (SELECT value FROM json_each(?2))
        AND (step != 'spans' OR NOT EXISTS (SELECT 1 FROM annotations WHERE item = task.item AND annotator = ?1)
            AND NOT EXISTS (SELECT 1 FROM recusals WHERE item = task.item AND annotator = ?1))"""
    return MemberProgress(
        annotator=person,
        name=member.name,
        state="invited" if member.state in ("active", "newcomer") and member.account is None else member.state,
        role=member.role,
        done=len(work),
        decisions=decisions,
        waiting=own + workspace.count(shared, person, to_json(steps)),
        skipped=workspace.count("SELECT count(*) FROM recusals WHERE annotator = ? AND reason = 'skipped'", person),
        median_seconds=_median(one.seconds for one in work),
        per_day=per_day,
        days_left=own / per_day if per_day else None,
        link=link,
    )


def _prefill_groups(workspace: Workspace, work: list[Any]) -> dict[str, PrefillGroup]:
    if not any(one.prefilled for one in work):
        return {}
    figures, groups = (gate_summary(workspace) or {}).get("prefill") or {}, {}
    for name, prefilled in (("blind", False), ("prefilled", True)):
        seconds = [one.seconds for one in work if one.prefilled == prefilled]
        kappa, unlike = figures.get(name, {}).get("mean_kappa"), per_cent_unlike_model(workspace, prefilled)
        groups[name] = PrefillGroup(len(seconds), _median(seconds), kappa, unlike)
    return groups


def _median(seconds: Iterable[float | None]) -> float | None:
    timed = list(filter(None, seconds))
    return median(timed) if timed else None


def rounds(workspace: Workspace) -> list[RoundProgress]:
    """The rounds, oldest first. `build-dataset report` compares them, with intervals."""
    query = """SELECT guidelines, min(began_at), count(*), sum(annotations), avg(kappa) FROM (
        SELECT guidelines, item, min(made_at) AS began_at, count(*) AS annotations FROM annotations
        WHERE current AND guidelines NOT NULL GROUP BY 1, 2
    ) LEFT JOIN verdicts USING (item) GROUP BY 1 ORDER BY 2, 1"""
    settings, found = workspace.recipe.annotate, list(workspace.rows(query))
    work = finished_work(workspace) if found and settings.is_paid else []
    return [
        RoundProgress(number, *row, cost=cost_of(settings, [one for one in work if one.guidelines == row.guidelines]))
        for number, row in enumerate(found, 1)
    ]
