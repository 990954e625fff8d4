"""Cures: one more annotator or an adjudicator, for an item that failed the gate."""

from typing import NamedTuple

from ...core.store.annotations import excluded
from ...core.store.item_state import CURABLE, items_with_states
from ...core.workspace import Workspace
from .queries import item_versions
from .team import workers


def has_cures(workspace: Workspace) -> bool:
    return bool(workspace.count("SELECT EXISTS (SELECT 1 FROM cures)"))


def order_cures(workspace: Workspace, *, adjudicate: bool = False, limit: int | None = None) -> tuple[int, int]:
    """Give failing items their cure, highest gain first. Returns how many were ordered, and how many were left.

    An item gets one more annotator where that is the likelier cure, once and if someone is free. Otherwise, and
    always with `adjudicate`, it gets an adjudicator.
    """
    team, left_out = set(workers(workspace)), set(excluded(workspace))
    ordered = set(workspace.db.execute("SELECT item, cure FROM cures"))

    def can_take_one_more(item: str) -> bool:
        done = {version.annotator for version in item_versions(workspace, item) if version.kind == "person"}
        barred = {row.annotator for row in workspace.rows("SELECT annotator FROM recusals WHERE item = ?", item)}
        return len(done - left_out) <= workspace.recipe.annotate.annotators_per_item and bool(team - done - barred)

    due = []
    for item, likelier, _ in failing_items(workspace):
        cure = "annotator" if not adjudicate and likelier == "annotator" and can_take_one_more(item) else "adjudicator"
        if not {(item, cure), (item, "adjudicator")} & ordered:
            due.append((item, cure))
    chosen = due[:limit]
    with workspace.transaction() as db:
        db.executemany("INSERT INTO cures (item, cure) VALUES (?, ?)", chosen)
    return len(chosen), len(due) - len(chosen)


class Failing(NamedTuple):
    id: str
    cure: str | None
    """The likelier to work: `annotator` or `adjudicator`."""
    gain: float


def failing_items(workspace: Workspace) -> list[Failing]:
    """Those that failed the gate and have no other label, with the most to gain from a cure first."""
    query = f"""SELECT items.id, cure, coalesce(gain, 0) FROM {items_with_states(workspace)}
        WHERE states.state IN {CURABLE} ORDER BY 3 DESC, 1"""
    return list(map(Failing._make, workspace.db.execute(query)))
