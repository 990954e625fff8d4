"""Cures: one more annotator or an adjudicator, for an item that failed the gate."""

from ...core.store.annotations import counted_marks
from ...core.store.item_state import CURABLE, items_with_states
from ...core.workspace import Workspace
from .team import workers


def has_cures(workspace: Workspace) -> bool:
    return bool(workspace.count("SELECT EXISTS (SELECT 1 FROM cures)"))


def order_cures(workspace: Workspace, *, adjudicate: bool = False, limit: int | None = None) -> tuple[int, int]:
    """Give failing items their cure, highest gain first. Returns how many were ordered, and how many were left.

    An item gets one more annotator where that is the likelier cure, once and if someone is free. Otherwise, and
    always with `adjudicate`, it gets an adjudicator.
    """
    team, ordered = set(workers(workspace)), set(workspace.db.execute("SELECT item, cure FROM cures"))

    def can_take_one_more(item: str) -> bool:
        done = {mark.annotator for mark in counted_marks(workspace, item)}
        barred = {row.annotator for row in workspace.rows("SELECT annotator FROM recusals WHERE item = ?", item)}
        return len(done) <= workspace.recipe.annotate.annotators_per_item and bool(team - done - barred)

    due = []
    for item, likelier in failing_items(workspace).items():
        cure = "annotator" if not adjudicate and likelier == "annotator" and can_take_one_more(item) else "adjudicator"
        if not {(item, cure), (item, "adjudicator")} & ordered:
            due.append((item, cure))
    chosen = due[:limit]
    with workspace.transaction() as db:
        db.executemany("INSERT INTO cures (item, cure) VALUES (?, ?)", chosen)
    return len(chosen), len(due) - len(chosen)


def failing_items(workspace: Workspace) -> dict[str, str | None]:
    """Those that failed the gate and have no other label, each with its likelier cure. The most to gain come first."""
    query = f"""SELECT items.id, cure FROM {items_with_states(workspace)}
        WHERE states.state IN {CURABLE} ORDER BY coalesce(gain, 0) DESC, 1"""
    return dict(workspace.db.execute(query))
