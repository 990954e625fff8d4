"""`annotate status`."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from ..console import plural, progress_bars, say, show, show_json, show_table
from ..options import HERE, JsonOption, WorkspaceOption

if TYPE_CHECKING:
    from ...annotate.campaign.status import Status


def status(folder: WorkspaceOption = HERE, as_json: JsonOption = False) -> None:
    """Each person's progress, pace and agreement, what is stuck, and the time left, as of the last pull."""
    from ...agreement.quality.annotators import assess
    from ...agreement.sources import from_workspace
    from ...annotate.campaign.funnel import waiting_for
    from ...annotate.campaign.status import campaign_status
    from ...core.store.annotations import pseudonyms
    from ...core.workspace import Workspace
    from ..agreement.tables import show_annotators

    with Workspace(folder) as workspace, workspace.snapshot(), progress_bars() as progress:
        state, people, waits = campaign_status(workspace), pseudonyms(workspace), waiting_for(workspace)
        annotated = workspace.count("SELECT EXISTS (SELECT 1 FROM annotations)")
        quality = assess(from_workspace(workspace, progress)) if annotated else []
    if as_json:
        show_json(asdict(state) | {"quality": [asdict(record) for record in quality]})
        return
    _show_people(state, {alias: name for name, alias in people.items()})
    if quality:
        show_annotators(quality, people)
        show()
    for line in waits:
        show(line.removesuffix(" See `build-dataset annotate status`."))
    _show_outlook(state)
    say(_next_step(state, bool(waits)))


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:,.1f}"


def _show_people(state: "Status", names: dict[str, str]) -> None:
    if not state.people:
        return
    header = ("annotator", "name", "state", "done", "waiting", "skipped", "seconds", "a day", "days left")
    rows = (
        (
            *(one.annotator, names[one.annotator], one.state, one.done, one.waiting, one.skipped),
            *map(_figure, (one.median_seconds, one.per_day, one.days_left)),
        )
        for one in state.people
    )
    show_table(header, rows)
    show()


def _show_outlook(state: "Status") -> None:
    if state.annotations_left:
        hours = f": about {state.hours_left:,.1f} hours of work" if state.hours_left is not None else ""
        days = f", {state.days_left:,.1f} days at this week's pace" if state.days_left is not None else ""
        show(f"{plural(state.annotations_left, 'annotation')} to go ({state.to_push:,} not pushed){hours}{days}.")
    for name, group in state.prefill.items():
        kappa = "not measured yet" if group.mean_kappa is None else f"{group.mean_kappa:.2f}"
        work = f"{plural(group.annotations, 'annotation')}, median {_figure(group.median_seconds)} seconds"
        show(f"{name.capitalize()} work: {work}, mean kappa {kappa}.")
    if state.set_aside:
        show("Set aside: " + ", ".join(f"{reason} {count:,}" for reason, count in state.set_aside.items()) + ".")
    for line in state.stuck:
        show(f"Stuck: {line}")


def _next_step(state: "Status", waiting: bool) -> str:
    pulled = f"As of the last pull, {state.pulled_at[:16].replace('T', ' ')} UTC. " if state.pulled_at else ""
    if not state.items:
        return "There are no items yet. Run `build-dataset select`."
    if not waiting:
        return f"{pulled}Nothing waits for a person. Next: `build-dataset agreement`."
    verb = "push" if state.to_push or not pulled else "pull"
    return f"{pulled}Next: `build-dataset annotate {verb if state.people else 'invite ADDRESS...'}`."
