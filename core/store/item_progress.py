"""Each item's state, together with the gate's and the latest release's results for it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..workspace import Workspace
from .item_state import ItemState, items_with_states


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
