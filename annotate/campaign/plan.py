"""Deciding who gets what. Nothing here talks to the server."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from ...core.records import stable_id
from ...core.workspace import Workspace
from ..studio.projects import Step
from ..studio.tasks import in_order
from .assignment import Assigner
from .open_slots import ItemSlots, find_open_slots
from .team import idle, workers

Cure = Literal["likelier", "adjudicator"]
Purpose = tuple[Step, str | None]
"""A project's step and owner."""


@dataclass
class PushPlan:
    items: defaultdict[Purpose, list[str]] = field(default_factory=lambda: defaultdict(list))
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


def order_cures(workspace: Workspace, cure: Cure) -> None:
    """Give each failing item one more annotator, once and if there is one to give, or else an adjudicator."""
    team, wanted = set(workers(workspace)), workspace.recipe.annotate.annotators_per_item
    with workspace.transaction() as db:
        for item, likelier in db.execute("SELECT item, cure FROM verdicts WHERE verdict = 'fail'").fetchall():
            done = {row[0] for row in db.execute("SELECT annotator FROM people_annotations WHERE item = ?", (item,))}
            barred = {row[0] for row in db.execute("SELECT annotator FROM recusals WHERE item = ?", (item,))}
            one_more = cure == "likelier" and likelier == "annotator" and len(done) <= wanted and team - done - barred
            db.execute("INSERT OR IGNORE INTO cures VALUES (?, ?)", (item, "annotator" if one_more else "adjudicator"))


def make_plan(workspace: Workspace, limit: int | None = None) -> PushPlan:
    """Items that were begun are always filled up. `limit` caps how many are begun, in each step."""
    needs = find_open_slots(workspace)
    plan = PushPlan(withdrawn=needs.needless_tasks)
    lacking = {item: need for item, need in needs.spans.items() if need.missing}
    begun = [item for item, need in lacking.items() if not need.is_new]
    new = _first(workspace, plan, (item for item, need in lacking.items() if need.is_new), limit)
    _deal(workspace, plan, [lacking[item] for item in (*begun, *new)])
    for (_, owner), items in plan.items.items():
        _scatter(_gold(workspace, owner, len(items)), items, owner)
    for step in ("context", "page", "adjudication"):
        waiting = [item for item, waits_for in needs.reviews.items() if waits_for == step]
        if items := _first(workspace, plan, _unasked(workspace, step, waiting, set(plan.withdrawn)), limit):
            plan.items[step, None] = items
    return plan


def _first(workspace: Workspace, plan: PushPlan, items: Iterable[str], limit: int | None) -> list[str]:
    """Everybody works in the same order, so that items are finished early."""
    ordered = in_order(workspace, items)
    plan.held_back += 0 if limit is None else len(ordered[limit:])
    return ordered[:limit]


def _deal(workspace: Workspace, plan: PushPlan, needs: list[ItemSlots]) -> None:
    team, dealer = workers(workspace), _dealer(workspace)
    shared = workspace.recipe.annotate.projects == "shared"
    for need in needs:
        enough = need.takers(team) >= need.missing
        if need.is_new and not enough:
            plan.unstaffed += 1
        elif shared and need.is_new and not need.done:
            plan.items["spans", None].append(need.item)
        else:  # A shared project cannot name a person, so replacements go to personal ones in either layout.
            takers = dealer.deal(min(need.missing, need.takers(team)), need.done + need.holders, need.barred)
            for person in takers:
                plan.items["spans", person].append(need.item)
            still_needed = need.missing - len(takers)
            plan.withdrawn += need.stalled_tasks[still_needed:]
            plan.unstaffed += still_needed > len(need.stalled_tasks)


def _dealer(workspace: Workspace) -> Assigner:
    db = workspace.db
    seats = "SELECT item, owner AS person FROM open_tasks JOIN items ON items.id = item WHERE items.state != 'gold'"
    loads = dict(db.execute(f"SELECT person, count(*) FROM ({seats}) GROUP BY 1"))
    overlaps = db.execute(
        f"""WITH seats AS MATERIALIZED (
            {seats} UNION SELECT item, annotator FROM people_annotations JOIN team USING (annotator)
        ) SELECT one.person, other.person, count(*) FROM seats AS one JOIN seats AS other USING (item)
        WHERE one.person != other.person GROUP BY 1, 2"""
    )
    team_loads = {person: loads.get(person, 0) for person in workers(workspace)}
    return Assigner(team_loads, {(one, other): count for one, other, count in overlaps})


def _gold(workspace: Workspace, owner: str | None, adding: int) -> list[str]:
    """Gold items that this project has not had, enough to keep up the recipe's share."""
    had = "SELECT item FROM studio_tasks JOIN studio_projects ON studio_projects.number = project WHERE step = 'spans'"
    db = workspace.db
    counts = dict(
        db.execute(
            f"SELECT items.state = 'gold', count(*) FROM ({had} AND owner IS ?) JOIN items ON id = item GROUP BY 1",
            (owner,),
        )
    )
    due = math.ceil(round((counts.get(0, 0) + adding) * workspace.recipe.annotate.gold_share, 6)) - counts.get(1, 0)
    unseen = db.execute(
        f"""SELECT id FROM items WHERE state = 'gold'
        AND id NOT IN ({had} AND item IS NOT NULL AND present AND (owner IS ?1 OR owner IS NULL OR ?1 IS NULL))
        AND NOT EXISTS (SELECT 1 FROM people_annotations WHERE item = items.id AND annotator = ?1)""",
        (owner,),
    )
    return sorted((item for (item,) in unseen), key=lambda item: stable_id("gold", item))[: max(due, 0)]


def _scatter(gold: list[str], items: list[str], owner: str | None) -> None:
    """Each gold item goes anywhere in its own stretch of the work, so that no long stretch goes unchecked."""
    size = len(items)
    for stretch, item in reversed(list(enumerate(gold))):
        within = int(stable_id("place", item, owner or ""), 16) % (size + 1)
        items.insert((stretch * size + within) // len(gold), item)


def _unasked(workspace: Workspace, step: Step, waiting: list[str], withdrawn: set[int]) -> list[str]:
    """An item for each task that this step lacks. One task chooses among all the contexts of a thread."""

    def task_of(item: str) -> str | int:
        thread = "SELECT thread FROM items JOIN answers ON answers.number = answer WHERE items.id = ?"
        return workspace.count(thread, item) if step == "context" else item

    asked = workspace.db.execute("SELECT number, item FROM open_tasks WHERE step = ?", (step,)).fetchall()
    covered = {task_of(item) for number, item in asked if number not in withdrawn}
    return [item for task, item in {task_of(item): item for item in waiting}.items() if task not in covered]
