"""Deciding who gets what in a push. Nothing here writes, or talks to the server."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ...core.output import to_json
from ...core.records import stable_id
from ...core.store.annotations import pseudonyms
from ...core.workspace import Workspace
from .audit import marked_by
from .gold import gold_seen_by, plan_newcomers
from .open_slots import ItemSlots, OpenSlots, ever_pushed, find_open_slots
from .order import REVIEW_STEPS, ProjectKey, Step, in_order
from .pay import spending
from .team import manager_name, workers

_UNFINISHED_BATCH = "annotate.unfinished_batch"
_KEPT_TASKS = 20
"""Somebody who joins late takes over the ends of long queues, but everybody keeps at least this many tasks."""
_THREAD = "SELECT thread FROM items JOIN answers ON answers.number = answer WHERE items.id = ?"


class Batch(NamedTuple):
    """The most items that a push may begin at each step. None is no limit."""

    spans: int | None = None
    context: int | None = None
    page: int | None = None
    adjudication: int | None = None
    best_first: bool = True
    """Whether those that a model ranked or selection scored best go first. Otherwise the items are a random sample."""


EVERYTHING, NOTHING_NEW = Batch(), Batch(0, 0, 0, 0)
Shortage = Literal["unstaffed", "over_budget", "needs_model", "no_auditor", "needs_gold"]


@dataclass
class PushPlan:
    batch: Batch
    found: OpenSlots
    items: defaultdict[ProjectKey, list[str]] = field(default_factory=lambda: defaultdict(list))
    prefilled: set[str] = field(default_factory=set)
    withdrawn: list[int] = field(default_factory=list)
    new_practice: list[str] = field(default_factory=list)
    """Gold items that are for practice from now on."""
    not_begun: dict[str, int] = field(default_factory=dict)
    """By step, the items that might have been begun, but for a lack of people, money or a model's spans."""
    held_back: int = 0
    """Items that the limit left for a later push."""
    short: Counter[Shortage] = field(default_factory=Counter)
    """How many items each shortage keeps from going out. For `needs_gold`, how many more gold items the test needs."""


class Assigner:
    """Shares items out evenly. Each slot goes to whoever has the least work waiting, and among those to whoever has
    met the item's other annotators least, since two people can be compared only on items that both have seen."""

    def __init__(self, loads: Mapping[str, int], overlaps: Mapping[tuple[str, str], int]) -> None:
        self.loads = dict(loads)
        self.overlaps = Counter(overlaps)
        """Items in common, under both orders of each pair."""

    def assign(self, slots: int, present: Collection[str] = (), barred: Collection[str] = ()) -> list[str]:
        """Up to `slots` people to join those who are `present` on an item already."""
        group = list(present)
        free = [person for person in self.loads if person not in present and person not in barred]
        for _ in range(min(slots, len(free))):
            person = min(
                free, key=lambda one: (self.loads[one], sum(self.overlaps[one, other] ** 2 for other in group))
            )
            for other in group:
                self.overlaps.update([(person, other), (other, person)])
            self.loads[person] += 1
            free.remove(person)
            group.append(person)
        return group[len(present) :]


def plan_push(workspace: Workspace, batch: Batch = EVERYTHING, *, counts_only: bool = False) -> PushPlan:
    """Money goes first to tests, then to items that were begun, then to decisions, and last to new items.

    Gold to mark and audits go out whatever the limits and the budget. With `counts_only` the counts are right, but
    only the first item is shared out, which is much quicker.
    """
    planner = _Planner(workspace, batch, counts_only)
    planner.send_gold_and_audit()
    if planner.money.is_used_up:
        planner.stop_all_work()
    else:
        planner.test_newcomers()
        planner.fill(slots for slots in planner.lacking if not slots.is_new)
        planner.send_decisions()
        planner.begin_items()
        planner.relieve_long_queues()
        planner.mix_in_gold()
    return planner.plan


def unfinished_batch(workspace: Workspace) -> Batch | None:
    """What the last push was allowed to begin, and could not. A campaign that runs by itself begins no more."""
    stored = workspace.fact(_UNFINISHED_BATCH)
    return stored and Batch(**stored)


def drop_unfinished_batch(workspace: Workspace) -> None:
    if unfinished_batch(workspace):
        workspace.set_fact(_UNFINISHED_BATCH, NOTHING_NEW._asdict())


def note_unfinished_batch(workspace: Workspace, plan: PushPlan) -> None:
    """Call it once the plan's tasks are noted. An item that lost all its tasks is new again, and may be begun again."""
    limits = {step: plan.not_begun.get(step, getattr(plan.batch, step) or 0) for step in ("spans", *REVIEW_STEPS)}
    if plan.withdrawn:
        query = """SELECT item FROM project_tasks WHERE step = 'spans'
            GROUP BY item HAVING min(state = 'withdrawn') AND max(number IN (SELECT value FROM json_each(?)))"""
        limits["spans"] += sum(row.item in plan.found.spans for row in workspace.rows(query, to_json(plan.withdrawn)))
    workspace.set_fact(_UNFINISHED_BATCH, plan.batch._asdict() | limits)


class _Planner:
    def __init__(self, workspace: Workspace, batch: Batch, counts_only: bool) -> None:
        self.workspace, self.batch, self.counts_only = workspace, batch, counts_only
        self.settings, self.found = workspace.recipe.annotate, find_open_slots(workspace)
        self.plan = PushPlan(batch, self.found, withdrawn=self.found.needless_tasks)
        self.team, self.money = workers(workspace), spending(workspace)
        self.lacking = [slots for slots in self.found.spans.values() if slots.missing]
        self.tasks_left = self.money.affordable_tasks() + len(self.plan.withdrawn)
        self.kept_for_gold = 0.0
        loads = Counter(task.owner for task in self.found.open_tasks if task.item in self.found.spans)
        overlaps = _team_overlaps(workspace) if self.lacking and not counts_only else {}
        self.assigner = Assigner({person: loads[person] for person in self.team}, overlaps)

    def _pays_for(self, tasks: int, gold: float = 0) -> bool:
        """Whether the budget pays for these tasks and their hidden gold. If it does, the money is reserved."""
        if tasks and tasks + gold > self.tasks_left - self.kept_for_gold:
            self.plan.short["over_budget"] += 1
            return False
        self.tasks_left, self.kept_for_gold = self.tasks_left - tasks, self.kept_for_gold + gold
        return True

    def _within_limit(self, step: Step, items: Iterable[str], to_come: int = 0) -> list[str]:
        """Everybody works in the same order, so that items are finished early."""
        limit, ordered = getattr(self.batch, step), list(items)
        if limit != 0 and not self.counts_only:
            ordered = in_order(self.workspace, step, ordered, self.batch.best_first)
        self.plan.held_back += 0 if limit is None else len(ordered[limit:])
        self.plan.not_begun[step] = len(ordered) + to_come if limit is None else min(limit, len(ordered) + to_come)
        return ordered[:limit]

    def _unasked(self, step: Step) -> list[str]:
        """One item for each decision that is not out yet. A context choice covers a whole thread."""

        def task_of(item: str) -> str | int:
            return self.workspace.count(_THREAD, item) if step == "context" else item

        asked = {task_of(task.item) for task in self.found.open_tasks if task.step == step}
        waiting = {task_of(item): item for item, at in self.found.decisions.items() if at == step}
        return [item for task, item in waiting.items() if task not in asked]

    def stop_all_work(self) -> None:
        self.plan.withdrawn += [task.number for task in self.found.open_tasks if task.step not in ("gold", "audit")]
        self.plan.short["over_budget"] = len(self.found.spans)

    def send_gold_and_audit(self) -> None:
        """An audit item goes to a reviewer who had no hand in it, or else to the manager."""
        if items := self._unasked("gold"):
            self.plan.items["gold", None] = items
        loads = Counter(task.owner for task in self.found.open_tasks if task.step == "audit")
        auditors = Assigner({person: loads[person] for person in self.found.auditors}, {})
        manager = pseudonyms(self.workspace).get(manager_name(self.workspace))
        for item in self._unasked("audit"):
            barred = marked_by(self.workspace, item)
            if chosen := auditors.assign(1, barred=barred) or ([] if manager in barred else [None]):
                self.plan.items["audit", chosen[0]].append(item)
            else:
                self.plan.short["no_auditor"] += 1

    def test_newcomers(self) -> None:
        newcomers = plan_newcomers(self.workspace, self.found.gold)
        self.plan.short["needs_gold"] = newcomers.gold_lacking
        for tasks in newcomers.tasks:
            if any(tasks.values()) and self._pays_for(sum(map(len, tasks.values()))):
                self.plan.items.update({project: items for project, items in tasks.items() if items})
                self.plan.new_practice = newcomers.new_practice

    def send_decisions(self) -> None:
        for step in REVIEW_STEPS:
            waiting = self._unasked(step)
            asked_before = ever_pushed(self.workspace, step) if waiting else set()
            again = [item for item in waiting if item in asked_before and self._pays_for(1)]
            new = self._within_limit(step, (item for item in waiting if item not in asked_before))
            new = [item for item in new if self._pays_for(1)]
            self.plan.not_begun[step] -= len(new)
            if again or new:
                self.plan.items[step, None] = [*again, *new]

    def begin_items(self) -> None:
        new = [slots.item for slots in self.lacking if slots.is_new]
        ready = [item for item in new if not self.found.prefill.waits_for_model(item)]
        self.plan.short["needs_model"] = len(new) - len(ready)
        to_come = len(new) - len(ready) + sum(step == "context" for step in self.found.decisions.values())
        chosen = self._within_limit("spans", ready, to_come)
        self.plan.not_begun["spans"] -= self.fill(self.found.spans[item] for item in chosen)

    def fill(self, lacking: Iterable[ItemSlots]) -> int:
        """Give these items their missing annotators. Returns how many of them got any."""
        plan, filled = self.plan, 0
        for slots in lacking:
            takers = min(slots.missing, slots.takers(self.team))
            if slots.is_new and takers < slots.missing:
                plan.short["unstaffed"] += 1
            elif self._pays_for(takers, takers * self.settings.gold_share if self.found.gold.scoring else 0):
                if not (self.counts_only and plan.items):
                    self._give(slots, takers)
                filled += takers > 0
                plan.withdrawn += slots.stalled_tasks[slots.missing - takers :]
                plan.short["unstaffed"] += slots.missing - takers > len(slots.stalled_tasks)
        return filled

    def _give(self, slots: ItemSlots, takers: int) -> None:
        """A shared project cannot name a person or a smaller group, so all but whole items go to personal ones."""
        if self.found.prefill.applies(slots.item):
            self.plan.prefilled.add(slots.item)
        if self.settings.projects == "shared" and slots.is_new and takers == self.settings.annotators_per_item:
            self.plan.items["spans", None].append(slots.item)
        else:
            for person in self.assigner.assign(takers, slots.done + slots.holders, slots.barred):
                self.plan.items["spans", person].append(slots.item)

    def relieve_long_queues(self) -> None:
        """People pass the test one by one, and the first would otherwise keep all the work."""
        query = "SELECT DISTINCT owner FROM project_tasks WHERE step = 'spans'"
        with_tasks = {row.owner for row in self.workspace.rows(query)}
        loads, joined = self.assigner.loads, [person for person in self.team if person not in with_tasks]
        fair = sum(loads.values()) // max(len(loads), 1)
        given = {person: set(self.plan.items.get(("spans", person), ())) for person in joined}
        moved = defaultdict[str, list[str]](list)
        for task in reversed(self.found.open_tasks if joined else []):
            slots = self.found.spans.get(task.item) if task.step == "spans" else None
            if not slots or loads.get(task.owner, 0) <= max(fair, _KEPT_TASKS):
                continue
            seen = (*slots.done, *slots.barred)
            free = [one for one in joined if loads[one] < fair and one not in seen and task.item not in given[one]]
            if taker := min(free, key=loads.__getitem__, default=None):
                self.plan.withdrawn.append(task.number)
                loads[task.owner], loads[taker] = loads[task.owner] - 1, loads[taker] + 1
                given[taker].add(task.item)
                moved[taker].append(task.item)
                if self.found.prefill.applies(task.item):
                    self.plan.prefilled.add(task.item)
        for person, items in moved.items():
            self.plan.items["spans", person] += reversed(items)

    def mix_in_gold(self) -> None:
        """Enough to keep up the recipe's share in each project, beside what the quality gate needs."""
        scoring = [item for item in self.found.gold.scoring if item not in self.plan.new_practice]
        if not scoring:
            return
        self.kept_for_gold = 0
        owners = [None] if self.settings.projects == "shared" else self.team
        owners = {*owners, *(owner for step, owner in self.plan.items if step == "spans")}
        seen = {owner: gold_seen_by(self.workspace, owner) for owner in owners}
        for_gate = self.workspace.recipe.agreement.gate == "quality"
        due = self._for_the_gate(scoring, seen) if for_gate else {}
        for owner in sorted(owners, key=lambda owner: owner or ""):
            items, gold = self.plan.items.get(("spans", owner), []), due.get(owner, [])
            unseen = [item for item in scoring if item not in seen[owner] and item not in gold]
            gold += unseen[: max(self._gold_due(owner, len(items)) - len(gold), 0)] if items else []
            people = max(len(self.team), 1) if owner is None else 1
            if gold := gold[: max(self.tasks_left, 0) // people]:
                self.tasks_left -= len(gold) * people
                self.plan.items["spans", owner] = _scattered(gold, items, owner)
                # Checkers are tested at checking. But the quality gate must learn from work that was done blind.
                self.plan.prefilled.update(() if for_gate else filter(self.found.prefill.needs_one_checker, gold))

    def _gold_due(self, owner: str | None, adding: int) -> int:
        query = """SELECT total(items.state != 'gold'), total(items.state = 'gold')
            FROM project_tasks JOIN items ON id = item WHERE step = 'spans' AND owner IS ?"""
        ordinary, gold = self.workspace.row(query, owner)
        return math.ceil(round((ordinary + adding) * self.settings.gold_share, 6)) - int(gold)

    def _for_the_gate(self, scoring: list[str], seen: Mapping[str | None, set[str]]) -> dict[str | None, list[str]]:
        """The quality gate learns from gold items with a full group of annotators. So each gets one, at the pace at
        which the ordinary work goes out."""
        wanted, due = self.settings.annotators_per_item, defaultdict[str | None, list[str]](list)
        query = """SELECT item, count(*) FROM items JOIN annotations ON item = id
            WHERE items.state = 'gold' AND current GROUP BY 1"""
        people = Counter(dict(self.workspace.db.execute(query)))
        for task in self.found.open_tasks:
            people[task.item] += task.places * (task.step in ("test", "spans"))
        people.update(item for (step, _), items in self.plan.items.items() if step == "test" for item in items)
        short = [item for item in scoring if people[item] < wanted]
        going = len({item for (step, _), items in self.plan.items.items() if step == "spans" for item in items})
        share = min(going / len(self.lacking), 1) if self.lacking else bool(ever_pushed(self.workspace, "spans"))
        assigner = Assigner(dict.fromkeys(self.team, 0), {})
        for item in short[: math.ceil(share * len(short))]:
            if self.settings.projects == "shared":
                due[None] += [item] if item not in seen[None] else []
            else:
                barred = [person for person in self.team if item in seen[person]]
                for person in assigner.assign(wanted - people[item], barred=barred):
                    due[person].append(item)
        return due


def _scattered(gold: list[str], items: list[str], owner: str | None) -> list[str]:
    """Each gold item goes anywhere in its own stretch of the work, so that no long stretch goes unchecked."""
    mixed, size = list(items), len(items)
    for stretch, item in reversed(list(enumerate(gold))):
        within = int(stable_id("place", item, owner or ""), 16) % (size + 1)
        mixed.insert((stretch * size + within) // len(gold), item)
    return mixed


def _team_overlaps(workspace: Workspace) -> dict[tuple[str, str], int]:
    """How many items two members have both done or been given, under both orders of each pair."""
    query = """WITH given AS MATERIALIZED (
            SELECT item, owner AS person FROM open_tasks JOIN items ON id = item WHERE items.state != 'gold'
            UNION SELECT item, annotator FROM annotations JOIN team USING (annotator)
        ) SELECT one.person, other.person, count(*)
        FROM given AS one JOIN given AS other USING (item) WHERE one.person != other.person GROUP BY 1, 2"""
    return {(one, other): shared for one, other, shared in workspace.db.execute(query)}
