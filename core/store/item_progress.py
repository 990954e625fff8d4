"""Each item's state, together with what the gate and the latest release made of it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..workspace import Workspace
from .item_state import ItemState, items_with_states


class ItemProgress(NamedTuple):
    """How far an item has come."""

    state: ItemState
    spans: int
    """Of its label, or else of its merged answer. Two stands for two or more."""
    outcome: str | None
    """Of the latest release: `released`, or why it was left out. None if that release did not consider it."""
    cure: str | None
    rescuable: bool
    label_origin: str | None = None
    label: str | None = None
    """The stored spans of the label that stands in place of the merged answer."""


def _progress(workspace: Workspace) -> str:
    """SQL, for after SELECT: the fields of `ItemProgress`."""
    return f"""states.state, min(coalesce(json_array_length(coalesce(labels.spans, verdicts.spans)), 0), 2),
        iif(outcomes.item IS NULL, NULL, coalesce(outcomes.reason, 'released')), cure, coalesce(rescuable, 0),
        labels.origin, labels.spans
        FROM {items_with_states(workspace)} LEFT JOIN outcomes ON outcomes.item = states.item WHERE work IS NOT NULL"""


def progress_counts(workspace: Workspace) -> Iterator[tuple[ItemProgress, int]]:
    """Of the items in play."""
    rows = workspace.db.execute(f"SELECT count(*), {_progress(workspace)} GROUP BY 2, 3, 4, 5, 6")
    return ((ItemProgress(*rest[:5]), count) for count, *rest in rows)


def item_progress(workspace: Workspace) -> Callable[[str], ItemProgress]:
    """A function from the id of an item in play."""
    query = f"SELECT {_progress(workspace)} AND states.item = ?"
    return lambda item_id: ItemProgress(*workspace.db.execute(query, (item_id,)).fetchone())
