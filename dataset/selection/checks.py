"""Checking a selection: a user judges a random sample of its items, which estimates the share of good ones."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from ...core.errors import SpanmillError
from ...core.records import stable_id
from ...core.store.decisions import answer_of, find_decision, sampled_decisions, score_counts
from ...core.workspace import Workspace
from .record import StoredSelection, stored_checks
from .samples import Sample, describe
from .wording import OVER_BUDGET

if TYPE_CHECKING:
    from pandas import DataFrame

_BINS = 10


@dataclass(frozen=True)
class Threshold:
    """What one `min_score` would keep, without a budget."""

    min_score: float
    items: int
    """How many items it keeps. Below the recipe's `min_score` this is an upper bound, as copies were not removed."""
    expected_share: float | None
    """The mean score of those items, which is the share that should be good."""
    checked: int
    good: int
    """How many items at or above this score were checked, and how many of those were good."""


@dataclass(frozen=True)
class CheckResult:
    """What a user's answers to a random sample say about the selection that it was drawn from."""

    checked: int
    good: int
    interval: tuple[float, float]
    """Wilson's 95% interval for the share of good items."""
    thresholds: list[Threshold]
    """What each `min_score` would keep, after learning. Empty if the recipe does not score."""
    items: int
    """How many items are selected after the check."""
    notes: list[str]

    @property
    def share(self) -> float | None:
        return self.good / self.checked if self.checked else None

    def table(self) -> "DataFrame":
        from pandas import DataFrame

        return DataFrame(map(asdict, self.thresholds))

    def as_json(self) -> dict[str, Any]:
        return {**asdict(self), "share": self.share}


def unchecked_sample(workspace: Workspace, size: int) -> list[Sample]:
    if size < 1:
        raise SpanmillError(f"A check of {size} items would be empty. Ask for 1 or more.")
    checked, size = stored_checks(workspace), min(size, 2**31)
    drawn = sampled_decisions(workspace, None, size + len(checked))
    return describe(workspace, [decision for decision in drawn if decision.answer not in checked][:size])


def store_checks(workspace: Workspace, record: StoredSelection, answers: Mapping[str, bool | None]) -> list[bool]:
    """Store answers, where None withdraws one. Returns all answers about the selection that these were drawn from."""
    pool = stable_id(record.basis.model_dump_json(include={"threads", "settings", "weights", "own_results"}))
    pools = set[str]()
    with workspace.transaction() as db:
        for item, good in answers.items():
            if (answer := answer_of(workspace, item)) is None:
                raise SpanmillError(f"No selected item is called {item!r}. Is this a check of another workspace?")
            if good not in (True, False, None):
                raise SpanmillError(f"The answer for {item} is {good!r:.40}. Give true for good, or false for bad.")
            earlier = workspace.row("DELETE FROM selection_checks WHERE answer = ? RETURNING good, pool", answer)
            pools.add(drawn_from := earlier.pool if earlier else pool)
            if good is not None:
                workspace.insert("selection_checks", answer=answer, good=bool(good), pool=drawn_from)
            if good != (earlier and earlier.good):
                workspace.touch("selection_checks")
        rows = db.execute("SELECT good, pool FROM selection_checks")
        return [bool(good) for good, drawn_from in rows if drawn_from in (pools or {pool})]


def share_interval(answers: list[bool]) -> tuple[float, float]:
    if not answers:
        return 0, 1
    import numpy as np

    from ...core.intervals import wilson

    low, high = wilson(np.array(sum(answers) / len(answers)), np.array(len(answers))).round(4).tolist()
    return low, high


def thresholds(workspace: Workspace) -> list[Threshold]:
    rows = [row for row in score_counts(workspace, _BINS) if row.reason in (None, "low_score", *OVER_BUDGET)]
    checks = [(find_decision(workspace, answer), good) for answer, good in stored_checks(workspace).items()]
    found = []
    for step in range(1, _BINS) if rows else ():
        above = [row for row in rows if row.bin >= step]
        items, total = sum(row.answers for row in above), sum(row.total for row in above)
        said = [good for decision, good in checks if decision and (decision.score or 0) >= step / _BINS]
        found.append(Threshold(step / _BINS, items, round(total / items, 4) if items else None, len(said), sum(said)))
    return found
