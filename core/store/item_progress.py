"""How far items have come: as the funnel's rows up to a release, and item by item for the report."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..funnel import Step
from ..workspace import Workspace
from .item_state import FAILED, READY, ItemState, items_with_states, state_table
from .items import item_count


@dataclass(frozen=True)
class _FunnelRow:
    """The states that end at one row of the funnel, with the name that the row counts each under."""

    name: str
    dropped: dict[ItemState, str] = field(default_factory=dict)
    waiting: dict[ItemState, str] = field(default_factory=dict)
    counted_apart: tuple[ItemState, ...] = ()


_FAILURES: tuple[ItemState, ...] = (*FAILED, "too_large", "bad_context", "unanswerable", "rejected_by_adjudicator")
_ROWS = (
    _FunnelRow("context choice", {"context_not_chosen": "not_chosen"}, {"awaits_context_choice": "reviewer"}),
    _FunnelRow("page review", {"page_rejected": "page_rejected"}, {"awaits_review": "reviewer"}),
    _FunnelRow("annotation", waiting={"awaits_annotators": "annotators"}, counted_apart=("model_labelled",)),
    _FunnelRow(
        "gate",
        {state: state for state in _FAILURES},
        {"not_measured": "not_measured"},
        ("adjudicated", "rescued", "labelled", "model_labelled"),
    ),
)


def item_funnel(workspace: Workspace) -> list[Step]:
    """The steps that the recipe asks for or that some item has ended at, then the release.

    All come from one count of the items' states, so they add up.
    """
    states, outcomes = Counter[ItemState](), Counter[str]()
    released_unanswerable = 0
    query = f"""SELECT state, iif(outcomes.item IS NULL, 'new', coalesce(reason, 'released')), count(*)
        FROM {state_table(workspace)} LEFT JOIN outcomes USING (item) WHERE work IS NOT NULL GROUP BY 1, 2"""
    for state, outcome, count in workspace.db.execute(query):
        states[state] += count
        if state in READY or (state == "unanswerable" and outcome != "new"):
            outcomes[outcome] += count
            released_unanswerable += count * (state == "unanswerable")

    steps, entered, asked_for = [], item_count(workspace), _asked_for(workspace, states)
    if drawn := workspace.count("SELECT count(drawn_from) FROM gold_items"):
        steps.append(Step("gold", "items", entered + drawn, entered, {"drawn_as_gold": drawn}))
    states["unanswerable"] -= released_unanswerable
    for row in _ROWS:
        dropped = _counts({name: states[state] for state, name in row.dropped.items()})
        waiting = _counts({name: states[state] for state, name in row.waiting.items()})
        if entered and (dropped or waiting or row.name in asked_for):
            kept = entered - sum(dropped.values()) - sum(waiting.values())
            apart = _counts({state: states[state] for state in row.counted_apart})
            steps.append(Step(row.name, "items", entered, kept, dropped, waiting, apart))
            entered = kept
    if entered or outcomes:
        kept, new = outcomes.pop("released", 0), outcomes.pop("new", 0)
        steps.append(Step("release", "items", entered, kept, _counts(outcomes), _counts({"release": new})))
    return steps


def _asked_for(workspace: Workspace, states: Counter[ItemState]) -> set[str]:
    settings = workspace.recipe.annotate
    structure = settings.spans_from == "structure"
    rows = {
        "context choice": settings.choose_contexts and not structure,
        "page review": (settings.review_pages and structure) or settings.review_imported,
        "annotation": not structure,
        "gate": any(states[state] for state in ("passed", "rescued", "unanswerable"))
        or (states["adjudicated"] and not structure),
    }
    return {name for name, asked in rows.items() if asked}


def _counts(counts: dict[str, int]) -> dict[str, int]:
    """The counts that are not zero, the largest first."""
    return {name: count for name, count in sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])) if count}


class ItemProgress(NamedTuple):
    state: ItemState
    spans: int
    """The number of spans in its label, or else in its merged answer. 2 means two or more."""
    outcome: str | None
    """`released`, or why the latest release left the item out. None if that release did not consider it."""
    cure: str | None
    rescuable: bool
    label_origin: str | None = None
    label: str | None = None
    """The stored spans of the item's label, which counts instead of the merged answer."""


def _progress(workspace: Workspace) -> str:
    """The part of a query after SELECT that gives the fields of `ItemProgress`."""
    return f"""states.state, min(coalesce(json_array_length(coalesce(labels.spans, verdicts.spans)), 0), 2),
        iif(outcomes.item IS NULL, NULL, coalesce(outcomes.reason, 'released')), cure, coalesce(rescuable, 0),
        labels.origin, labels.spans
        FROM {items_with_states(workspace)} LEFT JOIN outcomes ON outcomes.item = states.item WHERE work IS NOT NULL"""


def progress_counts(workspace: Workspace) -> Iterator[tuple[ItemProgress, int]]:
    """How many items have each kind of progress. Gold and retired items are left out."""
    rows = workspace.db.execute(f"SELECT count(*), {_progress(workspace)} GROUP BY 2, 3, 4, 5, 6")
    return ((ItemProgress(*rest[:5]), count) for count, *rest in rows)


def item_progress(workspace: Workspace) -> Callable[[str], ItemProgress]:
    """A function that looks up the progress of an item by its id. The item must be neither gold nor retired."""
    query = f"SELECT {_progress(workspace)} AND states.item = ?"
    return lambda item_id: ItemProgress(*workspace.db.execute(query, (item_id,)).fetchone())
