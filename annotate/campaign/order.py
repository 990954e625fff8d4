"""The steps that people work at, and which items go out first."""

import math
from collections.abc import Iterable
from typing import Literal

from ...core.records import stable_id
from ...core.store.decisions import item_scores
from ...core.workspace import Workspace

Step = Literal["practice", "test", "spans", "context", "page", "adjudication", "gold", "audit"]
MARKING_STEPS: tuple[Step, ...] = ("practice", "test", "spans")
"""Annotators mark spans. Such work counts only as its author left it."""
REVIEW_STEPS: tuple[Step, ...] = ("context", "page", "adjudication")
"""Any one reviewer decides an item."""
ProjectKey = tuple[Step, str | None]
"""A project's step, and the pseudonym of its owner if it has one."""

_PRIORITIES = "SELECT item, score FROM suggestions WHERE purpose = 'queue' AND score NOT NULL"
_DOUBTS = "SELECT item, score FROM suggestions WHERE purpose = 'doubt' AND score NOT NULL"
_LEAST_SURE = (
    "SELECT items.id, -confidence FROM items JOIN answers ON answers.number = answer WHERE confidence NOT NULL"
)
_GAINS = "SELECT item, gain FROM verdicts WHERE gain NOT NULL"
_WORTH = {"page": (_LEAST_SURE, _DOUBTS), "adjudication": (_DOUBTS, _GAINS)}
"""For the steps that check a label: what to sort by, highest first."""


def shuffled(item_ids: Iterable[str], salt: str) -> list[str]:
    """In a random order that is the same every time. Each salt gives another, so two samples are independent."""
    return sorted(item_ids, key=lambda item_id: stable_id(salt, item_id))


def in_order(workspace: Workspace, step: Step, item_ids: Iterable[str], best_first: bool = True) -> list[str]:
    """First those where a person's time is worth most, and ties at random.

    Without `best_first`, new items are in random order whatever a model or selection made of them, so that the first
    few are a fair sample for a pilot.
    """
    if not (item_ids := shuffled(item_ids, "sample")):
        return []
    if step in _WORTH:
        measures = [dict(workspace.db.execute(query)) for query in _WORTH[step]]
    else:
        measures = [dict(workspace.db.execute(_PRIORITIES)), item_scores(workspace)] if best_first else []
    return sorted(item_ids, key=lambda item_id: [-measure.get(item_id, -math.inf) for measure in measures])
