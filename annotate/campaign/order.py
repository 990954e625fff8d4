"""The steps that people work at, and the order in which items go out: new ones, and those that failed the gate."""

import math
from collections.abc import Iterable
from typing import Literal

from ...core.records import stable_id
from ...core.store.annotations import counted_marks
from ...core.store.decisions import item_scores
from ...core.store.item_state import CURABLE, items_with_states
from ...core.workspace import Workspace
from .team import workers

WorkStep = Literal["practice", "test", "spans", "context", "page", "adjudication", "gold", "audit"]
MARKING_STEPS: tuple[WorkStep, ...] = ("practice", "test", "spans")
"""The steps at which annotators mark spans. Such work does not count if someone else has edited it."""
REVIEW_STEPS: tuple[WorkStep, ...] = ("context", "page", "adjudication")
"""The steps at which any one reviewer decides an item."""
ProjectKey = tuple[WorkStep, str | None]
"""A project's step, and the pseudonym of its owner if it has one."""

_PRIORITIES = "SELECT item, score FROM suggestions WHERE purpose = 'queue' AND score NOT NULL"
_DOUBTS = "SELECT item, score FROM suggestions WHERE purpose = 'doubt' AND score NOT NULL"
_LEAST_SURE = (
    "SELECT items.id, -confidence FROM items JOIN answers ON answers.number = answer WHERE confidence NOT NULL"
)
_GAINS = "SELECT item, gain FROM verdicts WHERE gain NOT NULL"
_SORT_KEYS = {"page": (_LEAST_SURE, _DOUBTS), "adjudication": (_DOUBTS, _GAINS)}
"""For the steps that check a label: what to sort by, highest first."""


def shuffled(item_ids: Iterable[str], salt: str) -> list[str]:
    """The ids in a repeatable random order. Each salt gives another order, so two samples are independent."""
    return sorted(item_ids, key=lambda item_id: stable_id(salt, item_id))


def in_order(workspace: Workspace, step: WorkStep, item_ids: Iterable[str], best_first: bool = True) -> list[str]:
    """Sort items so that those where a person's time is worth most come first. Ties are in random order.

    Without `best_first`, new items are in random order whatever a model or selection made of them, so that the first
    few are a fair sample for a pilot.
    """
    if not (item_ids := shuffled(item_ids, "sample")):
        return []
    if step in _SORT_KEYS:
        measures = [dict(workspace.db.execute(query)) for query in _SORT_KEYS[step]]
    else:
        measures = [dict(workspace.db.execute(_PRIORITIES)), item_scores(workspace)] if best_first else []
    return sorted(item_ids, key=lambda item_id: [-measure.get(item_id, -math.inf) for measure in measures])


def has_cures(workspace: Workspace) -> bool:
    return bool(workspace.count("SELECT EXISTS (SELECT 1 FROM cures)"))


def order_cures(workspace: Workspace, *, adjudicate: bool = False, limit: int | None = None) -> tuple[int, int]:
    """Order a cure for failing items, highest gain first. Returns how many were ordered, and how many were left.

    An item gets one more annotator if that is likelier to help, it has had none yet, and someone is free. Otherwise,
    and always with `adjudicate`, it gets an adjudicator.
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
    """The items that failed the gate and have no other label, each with its likelier cure, highest gain first."""
    query = f"""SELECT items.id, cure FROM {items_with_states(workspace)}
        WHERE states.state IN {CURABLE} ORDER BY coalesce(gain, 0) DESC, 1"""
    return dict(workspace.db.execute(query))
