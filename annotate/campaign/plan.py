"""Deciding who gets what. Nothing here talks to the server."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from ...core.records import stable_id
from ...core.workspace import Workspace
from .assignment import Assigner
from .open_slots import ItemSlots, find_open_slots
from .order import REVIEW_STEPS, Step, in_order
from .queries import annotated_by, gold_ids, team_overlaps, thread_of
from .team import idle, workers

Queue = tuple[Step, str | None]
"""A project's step and owner."""


@dataclass
class PushPlan:
    items: defaultdict[Queue, list[str]] = field(default_factory=lambda: defaultdict(list))
    withdrawn: list[int] = field(default_factory=list)
    unstaffed: int = 0
    """Items that lack an annotator whom the team cannot give."""
    held_back: int = 0
    """Items that the limit left for a later push."""


def mark_stalled(workspace: Workspace) -> list[str]:
    """Stop giving work to the idle, and name them. If all are idle it is a holiday, and nobody is marked."""
    stalled = idle(workspace)
    if len(stalled) == len(workers(workspace)):
        return []
    marks = [(member.pseudonym,) for member in stalled]
    workspace.db.executemany("UPDATE team SET state = 'stalled' WHERE annotator = ?", marks)
    return [member.name for member in stalled]


def make_plan(workspace: Workspace, limit: int | None = None, cures: int = 0) -> PushPlan:
    """Items that were begun are always filled up. `limit` caps how many are begun in each step, and the `cures`
    that were just ordered have used up some of it."""
    found, gold = find_open_slots(workspace), gold_ids(workspace)
    plan = PushPlan(withdrawn=found.needless_tasks)
    lacking = {item: slots for item, slots in found.spans.items() if slots.missing}
    begun = [item for item, slots in lacking.items() if not slots.is_new]
    unused = None if limit is None else limit - cures
    new = _first(workspace, plan, "spans", (item for item, slots in lacking.items() if slots.is_new), unused)
    _assign(workspace, plan, [lacking[item] for item in (*begun, *new)], gold)
    for (_, owner), items in plan.items.items():
        _scatter(_gold_due(workspace, owner, len(items), gold), items, owner)
    for step in REVIEW_STEPS:
        waiting = _unasked(workspace, step, [item for item, at in found.reviews.items() if at == step], plan.withdrawn)
        if items := _first(workspace, plan, step, waiting, limit if step == "adjudication" else unused):
            plan.items[step, None] = items
    return plan


def _first(workspace: Workspace, plan: PushPlan, step: Step, items: Iterable[str], limit: int | None) -> list[str]:
    """Everybody works in the same order, so that items are finished early."""
    ordered = in_order(workspace, step, items)
    plan.held_back += 0 if limit is None else len(ordered[limit:])
    return ordered[:limit]


def _assign(workspace: Workspace, plan: PushPlan, lacking: list[ItemSlots], gold: set[str]) -> None:
    if not lacking:
        return
    team = workers(workspace)
    loads = Counter(
        task.owner for task in workspace.rows("SELECT owner, item FROM open_tasks") if task.item not in gold
    )
    assigner = Assigner({person: loads[person] for person in team}, team_overlaps(workspace))
    shared = workspace.recipe.annotate.projects == "shared"
    for slots in lacking:
        if slots.is_new and slots.takers(team) < slots.missing:
            plan.unstaffed += 1
        elif shared and slots.is_new and not slots.done:
            plan.items["spans", None].append(slots.item)
        else:  # A shared project cannot name a person, so replacements go to personal ones in either layout.
            takers = assigner.assign(min(slots.missing, slots.takers(team)), slots.done + slots.holders, slots.barred)
            for person in takers:
                plan.items["spans", person].append(slots.item)
            still_needed = slots.missing - len(takers)
            plan.withdrawn += slots.stalled_tasks[still_needed:]
            plan.unstaffed += still_needed > len(slots.stalled_tasks)


def _gold_due(workspace: Workspace, owner: str | None, adding: int, gold: set[str]) -> list[str]:
    """Gold items that this project has not had, enough to keep up the recipe's share."""
    if not gold:
        return []
    given = list(
        workspace.rows(
            """SELECT item, owner, present FROM studio_tasks JOIN studio_projects ON studio_projects.number = project
            WHERE step = 'spans' AND item IS NOT NULL AND (owner IS ?1 OR owner IS NULL OR ?1 IS NULL)""",
            owner,
        )
    )
    had = Counter(task.item in gold for task in given if task.owner == owner)
    due = math.ceil(round((had[False] + adding) * workspace.recipe.annotate.gold_share, 6)) - had[True]
    unseen = gold - {task.item for task in given if task.present} - annotated_by(workspace, owner)
    return sorted(unseen, key=lambda item: stable_id("gold", item))[: max(due, 0)]


def _scatter(gold: list[str], items: list[str], owner: str | None) -> None:
    """Each gold item goes anywhere in its own stretch of the work, so that no long stretch goes unchecked."""
    size = len(items)
    for stretch, item in reversed(list(enumerate(gold))):
        within = int(stable_id("place", item, owner or ""), 16) % (size + 1)
        items.insert((stretch * size + within) // len(gold), item)


def _unasked(workspace: Workspace, step: Step, waiting: list[str], withdrawn: list[int]) -> list[str]:
    """One item for each task that is not out yet. A context choice covers a whole thread."""

    def task_of(item: str) -> str | int:
        return thread_of(workspace, item) if step == "context" else item

    asked = dict(workspace.db.execute("SELECT number, item FROM open_tasks WHERE step = ?", (step,)))
    covered = {task_of(asked[number]) for number in asked.keys() - withdrawn}
    return [item for task, item in {task_of(item): item for item in waiting}.items() if task not in covered]
