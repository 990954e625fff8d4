"""Which items go out first."""

import math
from collections.abc import Iterable
from typing import Literal

from ...core.records import stable_id
from ...core.store.decisions import item_scores
from ...core.workspace import Workspace
from .queries import order_hints

Step = Literal["spans", "context", "page", "adjudication"]
REVIEW_STEPS: tuple[Step, ...] = ("context", "page", "adjudication")


def in_order(workspace: Workspace, step: Step, item_ids: Iterable[str]) -> list[str]:
    """Those where a person's time is worth most. Ties are in hash order, so that a pilot is a fair sample."""
    if not (item_ids := list(item_ids)):
        return []
    hints, scores = order_hints(workspace), item_scores(workspace)

    def worth(item_id: str) -> list[float | None]:
        priority, doubt, gain, confidence = hints[item_id][1:] if item_id in hints else (None,) * 4
        if step == "page":
            return [None if confidence is None else -confidence, doubt]
        return [doubt, gain] if step == "adjudication" else [priority, scores.get(item_id)]

    def key(item_id: str) -> tuple[list[float], str]:
        return [math.inf if value is None else -value for value in worth(item_id)], stable_id("sample", item_id)

    return sorted(item_ids, key=key)
