"""What the work has cost, and what the budget still pays for."""

import sys
from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean, median
from typing import Literal, NamedTuple

from ...core.recipe.annotate import AnnotateSettings
from ...core.store.annotations import pseudonyms
from ...core.workspace import Workspace

LEAST_TIMED = 10
"""With fewer timed tasks than this, the pace is not known."""
UNKNOWN_SECONDS = 300
"""The time budgeted for a task while the pace is not known. It is long on purpose: a later push can send more."""
# A screen may have been left open, so one task counts for at most five times the median, or five minutes if more.
_MOST_MEDIANS, _NEVER_CUT_SECONDS = 5, 300


class FinishedTask(NamedTuple):
    annotator: str
    kind: Literal["items", "tests", "decisions"]
    """`tests` are practice and test; `decisions` are reviews, gold, audits and ratings."""
    seconds: float
    """Active time. A task without a time counts for the median."""
    is_timed: bool
    made_at: str | None
    """When it was first submitted."""
    prefilled: bool
    guidelines: str | None


def finished_work(workspace: Workspace) -> list[FinishedTask]:
    """Every task to pay for. Each person's work on an item counts once, however often they corrected it."""
    rows = workspace.db.execute(
        """SELECT annotator,
            iif((annotator, item) IN (SELECT owner, item FROM project_tasks WHERE step = 'test'), 'tests', 'items'),
            max(iif(current, seconds, NULL)), min(made_at), max(prefilled), max(iif(current, guidelines, NULL))
        FROM annotations GROUP BY item, annotator
        UNION ALL SELECT annotator, iif(step = 'practice', 'tests', 'decisions'), seconds, made_at, 0, NULL
        FROM other_work
        UNION ALL SELECT rater, 'decisions', seconds, made_at, 0, NULL FROM ratings"""
    ).fetchall()
    usual = median([row[2] for row in rows if row[2]] or [0])
    most = max(_MOST_MEDIANS * usual, _NEVER_CUT_SECONDS)
    return [
        FinishedTask(who, kind, min(seconds or usual, most), bool(seconds), *rest) for who, kind, seconds, *rest in rows
    ]


def cost(settings: AnnotateSettings, tasks: float, seconds: float) -> float:
    """The pay for `tasks` that take `seconds` in all."""
    return tasks * settings.item_rate + seconds / 3600 * settings.hourly_rate


def cost_of(settings: AnnotateSettings, work: list[FinishedTask]) -> float:
    return cost(settings, len(work), sum(one.seconds for one in work))


@dataclass(frozen=True)
class Spending:
    spent: float
    """The cost of all finished work, by anyone, pulled or imported."""
    committed: float
    """What the open tasks will cost, at the pace so far."""
    budget: float | None
    currency: str
    task_cost: float
    """The expected cost of one more task."""

    def affordable_tasks(self) -> int:
        if self.budget is None:
            return sys.maxsize
        return int(round((self.budget - self.spent - self.committed) / self.task_cost, 6) // 1)

    @property
    def is_used_up(self) -> bool:
        return self.budget is not None and round(self.spent - self.budget, 6) >= 0


def spending(workspace: Workspace) -> Spending:
    settings = workspace.recipe.annotate
    work = finished_work(workspace) if settings.is_paid else []
    timed = [one.seconds for one in work if one.is_timed]
    task_cost = cost(settings, 1, fmean(timed) if len(timed) >= LEAST_TIMED else UNKNOWN_SECONDS)
    waiting = workspace.count("SELECT sum(places) FROM open_tasks")
    return Spending(cost_of(settings, work), waiting * task_cost, settings.budget or None, settings.currency, task_cost)


@dataclass(frozen=True)
class Payment:
    """What one person has earned."""

    name: str
    annotator: str
    """Their pseudonym."""
    items: int
    """Annotated items, including hidden gold."""
    tests: int
    """Items of practice and of the test."""
    decisions: int
    """Reviews, adjudications, gold and audit items, and rated answers."""
    untimed: int
    """How many of all these tasks have no time, and so count for the median."""
    hours: float
    amount: float


def payments(workspace: Workspace, since: str | None = None, until: str | None = None) -> list[Payment]:
    """Each person's pay for work first submitted from `since` to `until`, in UTC. Undated work counts as the oldest."""
    by_person = defaultdict[str, list[FinishedTask]](list)
    for work in finished_work(workspace):
        if (since or "") <= (work.made_at or "")[:10] <= (until or "9999"):
            by_person[work.annotator].append(work)
    return [
        Payment(
            name,
            annotator,
            *(sum(one.kind == kind for one in own) for kind in ("items", "tests", "decisions")),
            untimed=sum(not one.is_timed for one in own),
            hours=round(sum(one.seconds for one in own) / 3600, 3),
            amount=round(cost_of(workspace.recipe.annotate, own), 2),
        )
        for name, annotator in pseudonyms(workspace).items()
        if (own := by_person.get(annotator))
    ]


def record_other_work(
    workspace: Workspace, annotator: str, item_id: str, step: str, seconds: float | None, made_at: str | None
) -> None:
    """Record a finished task that leaves no annotation, so that it is paid."""
    workspace.db.execute(
        "INSERT INTO other_work (annotator, item, step, seconds, made_at) VALUES (?, ?, ?, ?4, ?) "
        "ON CONFLICT DO UPDATE SET seconds = coalesce(?4, seconds)",
        (annotator, item_id, step, seconds, made_at),
    )
