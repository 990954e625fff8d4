"""The steps that people work at, and which items go out first."""

import math
from collections.abc import Iterable
from typing import Literal

from ...core.records import stable_id
from ...core.store.decisions import item_scores
from ...core.workspace import Workspace
from .queries import order_hints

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
    hints, scores = order_hints(workspace), item_scores(workspace) if best_first else {}

    def worth(item_id: str) -> list[float | None]:
        priority, doubt, gain, confidence = hints[item_id][1:] if item_id in hints else (None,) * 4
        if step == "page":
            return [None if confidence is None else -confidence, doubt]
        return [doubt, gain] if step == "adjudication" else [priority, scores.get(item_id)]

    return sorted(item_ids, key=lambda item_id: [math.inf if value is None else -value for value in worth(item_id)])
