"""Finding the items that still need people, and the open tasks that are no longer needed."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from ...core.store.item_state import unfinished
from ...core.workspace import Workspace
from .audit import sample_ids
from .checking import Prefill
from .gold import gold_sets
from .team import idle_members, members, workers


@dataclass(slots=True)
class ItemSlots:
    """One item's annotators: how many it needs, who has done it, and who may not be given it."""

    item: str
    wanted: int
    done: list[str]
    barred: list[str]
    is_new: bool
    """Whether it has never been in a task."""
    holders: list[str] = field(default_factory=list)
    """The people who have it waiting in their own project."""
    shared_slots: int = 0
    stalled_tasks: list[int] = field(default_factory=list)
    """Its tasks with stalled people. They are withdrawn only if somebody else can take the item."""

    @property
    def missing(self) -> int:
        return max(self.wanted - len(self.done) - len(self.holders) - self.shared_slots, 0)

    def takers(self, team: list[str]) -> int:
        """How many more people of the team could be given the item."""
        return max(len(set(team).difference(self.done, self.holders, self.barred)) - self.shared_slots, 0)


class OpenSlots:
    def __init__(self, workspace: Workspace) -> None:
        self.members, self.workers = members(workspace), workers(workspace)
        self.gold, self.prefill = gold_sets(workspace), Prefill(workspace)
        ready = [member for member in self.members if member.reviews_now and member.state != "stalled"]
        idle = idle_members(workspace, ("active", "newcomer", "reviewer")) if ready else []
        self.auditors = [member.pseudonym for member in ready if member not in idle]
        """The reviewers who can be given, and keep, items of an audit."""
        self.spans: dict[str, ItemSlots] = {}
        self.decisions: dict[str, str] = {}
        """For each item that waits for one person's decision, the step at which it waits."""
        self.open_tasks: list[Any] = []
        """The open tasks that are still needed, each with its `number`, `item`, `step`, `owner` and free `places`."""
        self.needless_tasks: list[int] = []
        self._find_waiting_items(workspace)
        self._count_open_tasks(workspace)

    def _find_waiting_items(self, workspace: Workspace) -> None:
        barred, pushed = defaultdict(list), ever_pushed(workspace, "spans")
        for item, annotator in workspace.db.execute("SELECT item, annotator FROM recusals"):
            barred[item].append(annotator)
        for item, waits_for, done in unfinished(workspace):
            if waits_for in ("spans", "one_more"):
                wanted = workspace.recipe.annotate.annotators_per_item + (waits_for == "one_more")
                wanted = 1 if not done and self.prefill.needs_one_checker(item) else wanted
                is_new = item not in pushed and waits_for == "spans"
                self.spans[item] = ItemSlots(item, wanted, done, barred.get(item, []), is_new)
            else:
                self.decisions[item] = waits_for
        self.decisions |= dict.fromkeys(self.gold.waiting, "gold")
        self.decisions |= dict.fromkeys(sample_ids(workspace, waiting=True), "audit")

    def _count_open_tasks(self, workspace: Workspace) -> None:
        states = {member.pseudonym: member.state for member in self.members}
        hidden_gold = {*self.gold.scoring, *self.gold.waiting}
        query = "SELECT number, item, step, owner, places, outdated FROM open_tasks ORDER BY owner IS NULL, number"
        for task in workspace.rows(query):
            number, item, step, owner, places, is_outdated = task
            slots, state = self.spans.get(item), states.get(owner, "active")
            if step in ("practice", "test"):
                needed = state == "newcomer" and item in (self.gold.practice if step == "practice" else hidden_gold)
            elif step != "spans":
                needed = self.decisions.get(item) == step and not is_outdated and owner in (None, *self.auditors)
            elif slots is None:
                needed = item in hidden_gold and state == "active"
            elif owner is None:
                needed = True
                slots.shared_slots += min(places, slots.takers(self.workers))
            else:
                needed = state in ("active", "stalled") and owner not in (*slots.done, *slots.holders, *slots.barred)
                if needed and state == "stalled":
                    slots.stalled_tasks.append(number)
                elif needed:
                    slots.holders.append(owner)
            if needed:
                self.open_tasks.append(task)
            else:
                self.needless_tasks.append(number)


def ever_pushed(workspace: Workspace, step: str) -> set[str]:
    return {item for (item,) in workspace.db.execute("SELECT item FROM project_tasks WHERE step = ?", (step,))}
