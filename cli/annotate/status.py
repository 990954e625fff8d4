"""`annotate status`."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from ..console import open_pipeline, plural, say, show, show_json, show_table
from ..options import HERE, JsonOption, WorkspaceOption
from .hints import NEXT

if TYPE_CHECKING:
    from ...annotate.campaign.status import CampaignProgress

_WHOSE = ". `build-dataset status --set-aside` says whose, and why."
_SERVE = "Next: `build-dataset annotate serve`, and in another terminal `annotate invite` and `annotate push`."


def status(folder: WorkspaceOption = HERE, as_json: JsonOption = False) -> None:
    """Each person's progress, pace, agreement and link, what is stuck, and the time left, as of the last pull."""
    from ..agreement.tables import show_annotators

    with open_pipeline(folder) as pipeline:
        campaign = pipeline.campaign.status()
    state = campaign.progress
    if as_json:
        show_json(asdict(state) | {"quality": list(map(asdict, campaign.quality))})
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


def _show_outlook(state: "CampaignProgress") -> None:
    if state.annotations_left:
        hours = f": about {state.hours_left:,.1f} hours of work" if state.hours_left is not None else ""
        days = f", {state.days_left:,.1f} days at this week's pace" if state.days_left is not None else ""
        show(f"{plural(state.annotations_left, 'annotation')} to go ({state.to_push:,} not pushed){hours}{days}.")
    for name, group in state.prefill.items():
        kappa = "not measured yet" if group.mean_kappa is None else f"{group.mean_kappa:.2f}"
        work = f"{plural(group.annotations, 'annotation')}, median {_figure(group.median_seconds)} seconds"
        show(f"{name.capitalize()} work: {work}, mean kappa {kappa}.")
    for name, count in state.other_decisions.items():
        show(f"{name} has made {plural(count, 'decision')}.")
    if state.set_aside:
        show("Set aside: " + ", ".join(f"{reason} {count:,}" for reason, count in state.set_aside.items()) + _WHOSE)
    for line in state.stuck:
        show(f"Stuck: {line}")
