"""`annotate status`."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from ..console import open_pipeline, plural, say, show, show_json, show_table
from ..options import HERE, JsonOption, WorkspaceOption
from .costs import amount
from .gold import gold_json
from .work import NEXT

if TYPE_CHECKING:
    from ...annotate.campaign.status import CampaignProgress, MemberProgress
    from ...pipeline.campaign.status import CampaignStatus

_WHOSE = ". `build-dataset status --set-aside` says whose, and why."
_SERVE = "Next: `build-dataset annotate serve`, and in another terminal `annotate invite` and `annotate push`."


def status(folder: WorkspaceOption = HERE, as_json: JsonOption = False) -> None:
    """Each person's progress, scores and link, what is stuck, the time left and the money, as of the last pull."""
    from ..agreement import show_annotators

    with open_pipeline(folder) as pipeline:
        campaign = pipeline.campaign.status()
    state = campaign.progress
    if as_json:
        parts = asdict(campaign)
        others = {name: parts[name] for name in ("quality", "rounds", "spending", "expected", "audit")}
        show_json(parts["progress"] | others | {"gold": gold_json(campaign.gold)})
        return
    _show_people(state)
    if campaign.quality:
        show_annotators(campaign.quality, campaign.names)
        show()
    if linked := [(one.name, one.link) for one in state.people if one.link]:
        show_table(("name", "link"), linked)
        show()
    for line in campaign.waits:
        show(line)
    _show_money_and_quality(campaign)
    _show_outlook(state)
    pulled = f"As of the last pull, {state.pulled_at[:16].replace('T', ' ')} UTC. " if state.pulled_at else ""
    say(
        pulled + (NEXT[state.next_step] if campaign.has_server or state.next_step not in ("invite", "push") else _SERVE)
    )


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:,.1f}"


def _show_people(state: "CampaignProgress") -> None:
    if not state.people:
        return
    header = ("annotator", "name", "state", "done", "decisions", "waiting", "skipped", "seconds", "a day", "days left")
    rows = (
        (
            *(one.annotator, one.name, one.state, one.done, one.decisions, one.waiting, one.skipped),
            *map(_figure, (one.median_seconds, one.per_day, one.days_left)),
        )
        for one in state.people
    )
    show_table(header, rows)
    show()
    if scored := [one for one in state.people if one.gold_items]:
        rows = ((one.annotator, one.name, one.gold_items, _gold_score(one)) for one in scored)
        show_table(("annotator", "name", "gold items", "gold score (95% interval)"), rows)
        show()


def _gold_score(person: "MemberProgress") -> str:
    if person.gold_score is None or person.gold_interval is None:
        return "too few items"
    return f"{person.gold_score:.0f} ({person.gold_interval[0]:.0f} to {person.gold_interval[1]:.0f})"


def _show_money_and_quality(campaign: "CampaignStatus") -> None:
    gold, money, audit = campaign.gold, campaign.spending, campaign.audit
    if len(campaign.rounds) > 1:
        show(f"The guidelines have had {len(campaign.rounds)} versions. `build-dataset report` compares the rounds.")
    if gold.waiting or gold.disputes:
        counts = f"{gold.marked:,} marked, {gold.waiting:,} waiting for you, {len(gold.disputes):,} disputed"
        show(f"Gold: {counts}. See `build-dataset annotate gold`.")
    if expected := campaign.expected:
        ends = f" ({expected.interval[0]:.1f} to {expected.interval[1]:.1f})" if expected.interval else ""
        show(f"Expected exact F1 of what passes, as last gated: {expected.f1:.1f}{ends}.")
    if audit:
        show(
            f"Audit {audit.number}: {audit.reviewed:,} of {audit.size:,} reviewed. See `build-dataset annotate audit`."
        )
    if money.spent or money.committed or money.budget:
        budget = f" of a budget of {amount(money.budget, money.currency)}" if money.budget else ""
        committed = f"; open tasks will cost about {amount(money.committed, money.currency)}" if money.committed else ""
        show(f"Spent {amount(money.spent, money.currency)}{budget}{committed}.")


def _show_outlook(state: "CampaignProgress") -> None:
    if state.annotations_left:
        hours = f": about {state.hours_left:,.1f} hours of work" if state.hours_left is not None else ""
        days = f", {state.days_left:,.1f} days at this week's pace" if state.days_left is not None else ""
        show(f"{plural(state.annotations_left, 'annotation')} to go ({state.to_push:,} not pushed){hours}{days}.")
    for name, group in state.prefill.items():
        kappa = "not measured" if group.mean_kappa is None else f"{group.mean_kappa:.2f}"
        work = f"{plural(group.annotations, 'annotation')}, median {_figure(group.median_seconds)} seconds"
        unlike = "" if group.unlike_model is None else f"; {group.unlike_model:.0f}% of it differs from the model"
        show(f"{name.capitalize()} work: {work}, mean kappa {kappa}{unlike}.")
    for name, count in state.other_decisions.items():
        show(f"{name} has made {plural(count, 'decision')}.")
    if state.set_aside:
        show("Set aside: " + ", ".join(f"{reason} {count:,}" for reason, count in state.set_aside.items()) + _WHOSE)
    for line in state.stuck:
        show(f"Stuck: {line}")
