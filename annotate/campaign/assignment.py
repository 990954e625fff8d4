"""Deciding who gets which tasks in a push."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Literal, NamedTuple

from ...core.output import to_json
from ...core.records import stable_id
from ...core.store.annotations import pseudonyms
from ...core.workspace import Workspace
from .audit import marked_by
from .gold import SHORTEST_TEST, best_for_practice, gold_seen_by, newcomer_progress
from .open_slots import ItemSlots, OpenSlots, ever_pushed
from .order import REVIEW_STEPS, ProjectKey, WorkStep, in_order
from .pay import spending
from .team import days_ago, manager_name

_UNFINISHED_BATCH = "annotate.unfinished_batch"
_KEPT_TASKS = 20
"""Someone who joins late takes tasks from the ends of long queues, but no queue is cut below this length."""
_CONTENT_ID = re.compile("[0-9a-f]{16}")
_THREAD = "SELECT thread FROM items JOIN answers ON answers.number = answer WHERE items.id = ?"


class BatchLimits(NamedTuple):
    """The most new items that a push may send out at each step. None is no limit."""

    spans: int | None = None
    context: int | None = None
    page: int | None = None
    adjudication: int | None = None
    best_first: bool = True
    """Whether the items that a model or selection scored best go first. Otherwise they are a random sample."""


EVERYTHING, NOTHING_NEW = BatchLimits(), BatchLimits(0, 0, 0, 0)
Shortage = Literal["unstaffed", "over_budget", "needs_model", "no_auditor", "needs_gold"]


def unfinished_batch(workspace: Workspace) -> BatchLimits | None:
    """The part of the last push's limits that it could not use. The server's automatic pushes send no more than it."""
    stored = workspace.fact(_UNFINISHED_BATCH)
    return stored and BatchLimits(**stored)


def drop_unfinished_batch(workspace: Workspace) -> None:
    if unfinished_batch(workspace):
        workspace.set_fact(_UNFINISHED_BATCH, NOTHING_NEW._asdict())


class Assigner:
    """Shares items out evenly. Each slot goes to whoever has the least work waiting. Ties go to whoever shares the
    fewest items with this item's other annotators, since two people can be compared only on shared items."""

    def __init__(self, loads: Mapping[str, int], overlaps: Mapping[tuple[str, str], int]) -> None:
        self.loads = dict(loads)
        self.overlaps = Counter(overlaps)
        """How many items each pair has in common, under both orders of the pair."""

    def assign(self, slots: int, present: Collection[str] = (), barred: Collection[str] = ()) -> list[str]:
        """Choose up to `slots` people to join those who are `present` on an item already."""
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


class PushPlan:
    """The tasks that a push adds and takes back. Only `record` writes anything.

    The budget goes first to tests, then to items that were begun, then to reviews, and last to new items. Gold to mark
    and audits ignore the limits and the budget. With `counts_only`, only the first item is assigned to people, which is
    much quicker and gives the same counts.
    """

    def __init__(self, workspace: Workspace, batch: BatchLimits = EVERYTHING, *, counts_only: bool = False) -> None:
        self.found = found = OpenSlots(workspace)
        self.items = defaultdict[ProjectKey, list[str]](list)
        self.prefilled: set[str] = set()
        self.withdrawn = found.needless_tasks
        self.held_back = 0
        """Items that the limit left for a later push."""
        self.short = Counter[Shortage]()
        """How many items each shortage holds back. For `needs_gold`, how many more gold items the test needs."""
        self._new_practice: list[str] = []
        self._not_begun: dict[str, int] = {}
        """By step, how many allowed items were not sent, for lack of people, money or a model's spans."""
        self._workspace, self._batch, self._counts_only = workspace, batch, counts_only
        self._settings, money = workspace.recipe.annotate, spending(workspace)
        self._tasks_left, self._kept_for_gold = money.affordable_tasks() + len(self.withdrawn), 0.0
        self._lacking = [slots for slots in found.spans.values() if slots.missing]
        loads = Counter(task.owner for task in found.open_tasks if task.item in found.spans)
        overlaps = _team_overlaps(workspace) if self._lacking and not counts_only else {}
        self._assigner = Assigner({person: loads[person] for person in found.workers}, overlaps)

        self._send_gold_and_audit()
        if money.is_used_up:
            self.withdrawn += [task.number for task in found.open_tasks if task.step not in ("gold", "audit")]
            self.short["over_budget"] = len(found.spans)
            return
        self._test_newcomers()
        self._fill(slots for slots in self._lacking if not slots.is_new)
        self._send_decisions()
        self._begin_items()
        self._rebalance_queues()
        self._mix_in_gold()

    def record(self, projects: Mapping[ProjectKey, int]) -> None:
        """Store the plan's tasks, under the numbers of their `projects`, and the unused part of its limits."""
        practise = "INSERT INTO gold_items (item, practice) VALUES (?, 1) ON CONFLICT DO UPDATE SET practice = 1"
        insert = "INSERT INTO studio_tasks (project, item, uid, prefilled, pushed_at) VALUES (?, ?, ?, ?, ?)"
        emptied = """SELECT item FROM project_tasks WHERE step = 'spans'
            GROUP BY item HAVING min(state = 'withdrawn') AND max(number IN (SELECT value FROM json_each(?)))"""
        left = {step: self._not_begun.get(step, getattr(self._batch, step) or 0) for step in ("spans", *REVIEW_STEPS)}
        with self._workspace.transaction() as db:
            db.executemany(practise, zip(self._new_practice))
            db.executemany("UPDATE studio_tasks SET state = 'withdrawn' WHERE number = ?", zip(self.withdrawn))
            for (step, owner), items in self.items.items():
                project, prefilled, now = projects[step, owner], self.prefilled if step == "spans" else (), days_ago()
                db.executemany(insert, ((project, item, _task_uid(item), item in prefilled, now) for item in items))
            if self.withdrawn:  # An item that lost all its tasks is new again, and may be begun again.
                rows = db.execute(emptied, (to_json(self.withdrawn),))
                left["spans"] += sum(item in self.found.spans for (item,) in rows)
            self._workspace.set_fact(_UNFINISHED_BATCH, self._batch._asdict() | left)

    def _reserve(self, tasks: int, gold: float = 0) -> bool:
        """Set money aside for these tasks and their hidden gold. False if the budget does not pay for them."""
        if tasks and tasks + gold > self._tasks_left - self._kept_for_gold:
            self.short["over_budget"] += 1
            return False
        self._tasks_left, self._kept_for_gold = self._tasks_left - tasks, self._kept_for_gold + gold
        return True

    def _within_limit(self, step: WorkStep, items: Iterable[str], to_come: int = 0) -> list[str]:
        """The items that the step's limit allows. Everybody works in this order, so that items are finished early."""
        limit, ordered = getattr(self._batch, step), list(items)
        if limit != 0 and not self._counts_only:
            ordered = in_order(self._workspace, step, ordered, self._batch.best_first)
        self.held_back += 0 if limit is None else len(ordered[limit:])
        self._not_begun[step] = len(ordered) + to_come if limit is None else min(limit, len(ordered) + to_come)
        return ordered[:limit]

    def _unsent(self, step: WorkStep) -> list[str]:
        """One item for each decision of this step that has no open task. A context choice covers a whole thread."""

        def task_of(item: str) -> str | int:
            return self._workspace.count(_THREAD, item) if step == "context" else item

        sent = {task_of(task.item) for task in self.found.open_tasks if task.step == step}
        waiting = {task_of(item): item for item, at in self.found.decisions.items() if at == step}
        return [item for task, item in waiting.items() if task not in sent]

    def _send_gold_and_audit(self) -> None:
        """Send gold to the manager. An audit item goes to a reviewer who did not work on it, or else to the manager."""
        if items := self._unsent("gold"):
            self.items["gold", None] = items
        loads = Counter(task.owner for task in self.found.open_tasks if task.step == "audit")
        auditors = Assigner({person: loads[person] for person in self.found.auditors}, {})
        manager = pseudonyms(self._workspace).get(manager_name(self._workspace))
        for item in self._unsent("audit"):
            barred = marked_by(self._workspace, item)
            if chosen := auditors.assign(1, barred=barred) or ([] if manager in barred else [None]):
                self.items["audit", chosen[0]].append(item)
            else:
                self.short["no_auditor"] += 1

    def _test_newcomers(self) -> None:
        """Give each newcomer the practice and test items that they still lack."""
        if not (newcomers := [member.pseudonym for member in self.found.members if member.state == "newcomer"]):
            return
        settings, gold = self._settings, self.found.gold
        shortest = min(SHORTEST_TEST, settings.test_items)
        lacking = settings.practice_items + settings.test_items - len(gold.scoring) - len(gold.practice)
        if len(gold.scoring) < shortest or (gold.waiting and lacking > 0):
            self.short["needs_gold"] = max(lacking, 1)
            return
        spare = min(settings.practice_items - len(gold.practice), len(gold.scoring) - shortest)
        new_practice = best_for_practice(self._workspace, gold.scoring, max(spare, 0))
        for_practice = [*gold.practice, *new_practice][: settings.practice_items]
        for_test = [item for item in gold.scoring if item not in new_practice]
        for person in newcomers:
            seen, so_far = gold_seen_by(self._workspace, person), newcomer_progress(self._workspace, person)
            given = so_far.done + so_far.waiting
            practice = [] if so_far.has_begun else [item for item in for_practice if item not in seen]
            test = [item for item in for_test if item not in seen][: max(settings.test_items - given, 0)]
            self.short["needs_gold"] = max(self.short["needs_gold"], shortest - given - len(test))
            if (practice or test) and self._reserve(len(practice) + len(test)):
                tasks: dict[ProjectKey, list[str]] = {("practice", person): practice, ("test", person): test}
                self.items.update({project: items for project, items in tasks.items() if items})
                self._new_practice = new_practice

    def _send_decisions(self) -> None:
        for step in REVIEW_STEPS:
            waiting = self._unsent(step)
            sent_before = ever_pushed(self._workspace, step) if waiting else set()
            again = [item for item in waiting if item in sent_before and self._reserve(1)]
            new = self._within_limit(step, (item for item in waiting if item not in sent_before))
            new = [item for item in new if self._reserve(1)]
            self._not_begun[step] -= len(new)
            if again or new:
                self.items[step, None] = [*again, *new]

    def _begin_items(self) -> None:
        new = [slots.item for slots in self._lacking if slots.is_new]
        ready = [item for item in new if not self.found.prefill.waits_for_model(item)]
        self.short["needs_model"] = len(new) - len(ready)
        to_come = len(new) - len(ready) + sum(step == "context" for step in self.found.decisions.values())
        chosen = self._within_limit("spans", ready, to_come)
        self._not_begun["spans"] -= self._fill(self.found.spans[item] for item in chosen)

    def _fill(self, lacking: Iterable[ItemSlots]) -> int:
        """Give these items their missing annotators. Returns how many of them got any."""
        filled = 0
        for slots in lacking:
            takers = min(slots.missing, slots.takers(self.found.workers))
            if slots.is_new and takers < slots.missing:
                self.short["unstaffed"] += 1
            elif self._reserve(takers, takers * self._settings.gold_share if self.found.gold.scoring else 0):
                if not (self._counts_only and self.items):
                    self._give(slots, takers)
                filled += takers > 0
                self.withdrawn += slots.stalled_tasks[slots.missing - takers :]
                self.short["unstaffed"] += slots.missing - takers > len(slots.stalled_tasks)
        return filled

    def _give(self, slots: ItemSlots, takers: int) -> None:
        """Assign an item to `takers` people. A shared project takes only new items that need the full group."""
        if self.found.prefill.applies(slots.item):
            self.prefilled.add(slots.item)
        if self._settings.projects == "shared" and slots.is_new and takers == self._settings.annotators_per_item:
            self.items["spans", None].append(slots.item)
        else:
            for person in self._assigner.assign(takers, slots.done + slots.holders, slots.barred):
                self.items["spans", person].append(slots.item)

    def _rebalance_queues(self) -> None:
        """Move tasks from long queues to people who joined late. Or the first to pass the test would keep all work."""
        query = "SELECT DISTINCT owner FROM project_tasks WHERE step = 'spans'"
        with_tasks = {row.owner for row in self._workspace.rows(query)}
        loads, joined = self._assigner.loads, [person for person in self.found.workers if person not in with_tasks]
        fair = sum(loads.values()) // max(len(loads), 1)
        given = {person: set(self.items.get(("spans", person), ())) for person in joined}
        moved = defaultdict[str, list[str]](list)
        for task in reversed(self.found.open_tasks if joined else []):
            slots = self.found.spans.get(task.item) if task.step == "spans" else None
            if not slots or loads.get(task.owner, 0) <= max(fair, _KEPT_TASKS):
                continue
            seen = (*slots.done, *slots.barred)
            free = [one for one in joined if loads[one] < fair and one not in seen and task.item not in given[one]]
            if taker := min(free, key=loads.__getitem__, default=None):
                self.withdrawn.append(task.number)
                loads[task.owner], loads[taker] = loads[task.owner] - 1, loads[taker] + 1
                given[taker].add(task.item)
                moved[taker].append(task.item)
                if self.found.prefill.applies(task.item):
                    self.prefilled.add(task.item)
        for person, items in moved.items():
            self.items["spans", person] += reversed(items)

    def _mix_in_gold(self) -> None:
        """Add hidden gold: the recipe's share in each project, and what the quality gate needs."""
        if not (scoring := [item for item in self.found.gold.scoring if item not in self._new_practice]):
            return
        owners = [None] if self._settings.projects == "shared" else self.found.workers
        owners = {*owners, *(owner for step, owner in self.items if step == "spans")}
        seen = {owner: gold_seen_by(self._workspace, owner) for owner in owners}
        for_gate = self._workspace.recipe.agreement.gate == "quality"
        due = self._gold_for_the_gate(scoring, seen) if for_gate else {}
        for owner in sorted(owners, key=lambda owner: owner or ""):
            items, gold = self.items.get(("spans", owner), []), due.get(owner, [])
            unseen = [item for item in scoring if item not in seen[owner] and item not in gold]
            gold += unseen[: max(self._gold_due(owner, len(items)) - len(gold), 0)] if items else []
            people = max(len(self.found.workers), 1) if owner is None else 1
            if gold := gold[: max(self._tasks_left, 0) // people]:
                self._tasks_left -= len(gold) * people
                self.items["spans", owner] = _scattered(gold, items, owner)
                # Checkers are tested at checking. But the quality gate must learn from work that was done blind.
                self.prefilled.update(() if for_gate else filter(self.found.prefill.needs_one_checker, gold))

    def _gold_due(self, owner: str | None, adding: int) -> int:
        query = """SELECT total(items.state != 'gold'), total(items.state = 'gold')
            FROM project_tasks JOIN items ON id = item WHERE step = 'spans' AND owner IS ?"""
        ordinary, gold = self._workspace.row(query, owner)
        return math.ceil(round((ordinary + adding) * self._settings.gold_share, 6)) - int(gold)

    def _gold_for_the_gate(
        self, scoring: list[str], seen: Mapping[str | None, set[str]]
    ) -> dict[str | None, list[str]]:
        """The gold to send for the quality gate, by project owner. The gate needs a full group of annotators on each
        gold item, and these go out at the same pace as the ordinary work."""
        wanted, due = self._settings.annotators_per_item, defaultdict[str | None, list[str]](list)
        query = """SELECT item, count(*) FROM items JOIN annotations ON item = id
            WHERE items.state = 'gold' AND current GROUP BY 1"""
        people = Counter(dict(self._workspace.db.execute(query)))
        for task in self.found.open_tasks:
            people[task.item] += task.places * (task.step in ("test", "spans"))
        people.update(item for (step, _), items in self.items.items() if step == "test" for item in items)
        short = [item for item in scoring if people[item] < wanted]
        going = len({item for (step, _), items in self.items.items() if step == "spans" for item in items})
        share = min(going / len(self._lacking), 1) if self._lacking else bool(ever_pushed(self._workspace, "spans"))
        assigner = Assigner(dict.fromkeys(self.found.workers, 0), {})
        for item in short[: math.ceil(share * len(short))]:
            if self._settings.projects == "shared":
                due[None] += [item] if item not in seen[None] else []
            else:
                barred = [person for person in self.found.workers if item in seen[person]]
                for person in assigner.assign(wanted - people[item], barred=barred):
                    due[person].append(item)
        return due


def _task_uid(item_id: str) -> str:
    """The id that annotators can see. All ids look alike, since one such as `gold-7` would reveal hidden gold."""
    return item_id if _CONTENT_ID.fullmatch(item_id) else stable_id("task", item_id)


def _scattered(gold: list[str], items: list[str], owner: str | None) -> list[str]:
    """Mix gold into the items by stratified sampling: one at a random place in each of several equal parts."""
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
