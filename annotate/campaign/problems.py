"""What holds a campaign up, each with its remedy."""

from dataclasses import dataclass
from typing import Literal

from ...core.output import plural
from ...core.store.verdicts import gate_summary, gold_shortage
from ...core.workspace import Workspace
from .assignment import PushPlan, Shortage
from .team import idle, members, workers

Kind = Shortage | Literal["idle", "stalled", "not_signed_up", "paused_by_gold", "single_spans"]

# One span where the others found several is no accident once it has happened this often, and nearly always.
_LOST_DRAG_ITEMS, _LOST_DRAG_SHARE = 5, 0.9
# For each member: on how many items they marked a single span, of those where the others mostly marked several.
_SINGLE_SPANS = """WITH counts AS (
        SELECT annotator, json_array_length(spans) AS own, count(*) OVER peers - 1 AS others,
            sum(json_array_length(spans) > 1) OVER peers - (json_array_length(spans) > 1) AS others_with_several
        FROM annotations WHERE current WINDOW peers AS (PARTITION BY item)
    ) SELECT annotator, sum(own = 1), count(*) FROM counts JOIN team USING (annotator)
    WHERE own AND others AND 2 * others_with_several >= others GROUP BY 1"""


@dataclass(frozen=True)
class Problem:
    kind: Kind
    text: str
    """The cause and the remedy."""
    name: str | None = None
    """The address of the person that it is about."""
    count: int | None = None


def shortages(workspace: Workspace, plan: PushPlan) -> list[Problem]:
    """What kept a push from giving out work. Items that wait for newcomers to finish their test are no problem."""
    settings, states = workspace.recipe.annotate, [member.state for member in members(workspace)]
    at_work, money = states.count("active"), f"{settings.budget:,.2f} {settings.currency}".strip()
    short = plan.short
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
    if "newcomer" in states:
        del texts["unstaffed"]
    return [Problem(kind, text, count=short[kind]) for kind, text in texts.items() if short[kind]]


def gate_problems(workspace: Workspace) -> list[Problem]:
    summary = gate_summary(workspace)
    if summary and summary.get("gold_needed"):
        return [Problem("needs_gold", gold_shortage(summary), count=summary["gold_needed"])]
    return []


def people_problems(workspace: Workspace) -> list[Problem]:
    team, days = members(workspace), f"{workspace.recipe.annotate.stall_days:g} days"
    names = {member.pseudonym: member.name for member in team}

    def about(kind: Kind, person: str, text: str, count: int | None = None) -> Problem:
        return Problem(kind, f"{names[person]} ({person}) {text}", names[person], count)

    found = [
        about("idle", member.pseudonym, f"has submitted nothing for over {days}; a push hands their work on.")
        for member in idle(workspace)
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
