"""The steps that people work at, and which items go out first."""

import math
from collections.abc import Iterable
from typing import Any, Literal

from ...core.records import stable_id
from ...core.store.decisions import item_scores
from ...core.store.item_state import IN_PLAY
from ...core.workspace import Workspace

Step = Literal["practice", "test", "spans", "context", "page", "adjudication", "gold", "audit"]
MARKING_STEPS: tuple[Step, ...] = ("practice", "test", "spans")
"""Annotators mark spans. Such work counts only as its author left it."""
REVIEW_STEPS: tuple[Step, ...] = ("context", "page", "adjudication")
"""Any one reviewer decides an item."""
Queue = tuple[Step, str | None]
"""A project's step, and the pseudonym of its owner if it has one."""


def shuffled(item_ids: Iterable[str], salt: str) -> list[str]:
    """In a random order that is the same every time. Each salt gives another, so two samples are independent."""
    return sorted(item_ids, key=lambda item_id: stable_id(salt, item_id))


def in_order(workspace: Workspace, step: Step, item_ids: Iterable[str], best_first: bool = True) -> list[str]:
    """First those where a person's time is worth most, and ties at random.

    Without `best_first`, selection's scores play no part, so the first few are a fair sample for a pilot.
    """
    if not (item_ids := shuffled(item_ids, "sample")):
        return []
    hints, scores = _order_hints(workspace), item_scores(workspace) if best_first else {}

    def worth(item_id: str) -> list[float | None]:
        priority, doubt, gain, confidence = hints[item_id][1:] if item_id in hints else (None,) * 4
        if step == "page":
            return [None if confidence is None else -confidence, doubt]
        return [doubt, gain] if step == "adjudication" else [priority, scores.get(item_id)]

    return sorted(item_ids, key=lambda item_id: [math.inf if value is None else -value for value in worth(item_id)])


def _order_hints(workspace: Workspace) -> dict[str, Any]:
    """For each item that has any: a model's `priority` or `doubt`, a cure's `gain`, and its page's `confidence`."""
    rows = workspace.rows(
        f"""SELECT items.id, queue.score AS priority, doubts.score AS doubt, gain, confidence FROM items
        LEFT JOIN suggestions AS queue ON queue.item = items.id AND queue.purpose = 'queue'
        LEFT JOIN suggestions AS doubts ON doubts.item = items.id AND doubts.purpose = 'doubt'
        LEFT JOIN verdicts ON verdicts.item = items.id
        LEFT JOIN answers ON answers.number = items.answer
        WHERE {IN_PLAY} AND coalesce(priority, doubt, gain, confidence) IS NOT NULL"""
    )
    return {row.id: row for row in rows}
