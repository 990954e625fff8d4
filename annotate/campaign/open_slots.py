"""Which items lack people, given who has them now and who may not; and which open tasks are no longer needed."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from ...core.store.item_state import unfinished
from ...core.workspace import Workspace
from .audit import sampled
from .gold import GoldSets, gold_sets
from .labels import Prefill
from .team import auditors, members, workers


@dataclass(slots=True)
class ItemSlots:
    """One item's annotators, present and missing."""

    item: str
    wanted: int
    done: list[str]
    barred: list[str]
    is_new: bool
    """It has never been in a task."""
    holders: list[str] = field(default_factory=list)
    """Those who have it waiting in their own project."""
    shared_slots: int = 0
    stalled_tasks: list[int] = field(default_factory=list)
    """To be withdrawn only if somebody else can take the item."""

    @property
    def missing(self) -> int:
        return max(self.wanted - len(self.done) - len(self.holders) - self.shared_slots, 0)

    def takers(self, team: list[str]) -> int:
        """How many more could be given it."""
        return max(len(set(team).difference(self.done, self.holders, self.barred)) - self.shared_slots, 0)


@dataclass
class OpenSlots:
    gold: GoldSets
    prefill: Prefill
    auditors: list[str]
    spans: dict[str, ItemSlots] = field(default_factory=dict)
    decisions: dict[str, str] = field(default_factory=dict)
    """The step that each item waits at, if one person decides it."""
    open_tasks: list[Any] = field(default_factory=list)
    """Those that are still needed, each with its `number`, `item`, `step`, `owner` and free `places`."""
    needless_tasks: list[int] = field(default_factory=list)
    """Open tasks that nobody should do any more."""


def find_open_slots(workspace: Workspace) -> OpenSlots:
    db, found = workspace.db, OpenSlots(gold_sets(workspace), Prefill(workspace), auditors(workspace))
    barred = defaultdict(list)
    for item, annotator in db.execute("SELECT item, annotator FROM recusals"):
        barred[item].append(annotator)
    pushed = ever_pushed(workspace, "spans")
    for item, waits_for, done in unfinished(workspace):
        if waits_for in ("spans", "one_more"):
            wanted = workspace.recipe.annotate.annotators_per_item + (waits_for == "one_more")
            wanted = len(done) + 1 if found.prefill.needs_one_checker(item, done) else wanted
            is_new = item not in pushed and waits_for == "spans"
            found.spans[item] = ItemSlots(item, wanted, done, barred.get(item, []), is_new)
        else:
            found.decisions[item] = waits_for
    found.decisions |= dict.fromkeys(found.gold.waiting, "gold")
    found.decisions |= dict.fromkeys(sampled(workspace, waiting=True), "audit")
    _count_open_tasks(workspace, found)
    return found


def ever_pushed(workspace: Workspace, step: str) -> set[str]:
    return {item for (item,) in workspace.db.execute("SELECT item FROM project_tasks WHERE step = ?", (step,))}


def _count_open_tasks(workspace: Workspace, found: OpenSlots) -> None:
    states, team = {member.pseudonym: member.state for member in members(workspace)}, workers(workspace)
    hidden_gold = {*found.gold.scoring, *found.gold.waiting}
    query = "SELECT number, item, step, owner, places, outdated FROM open_tasks ORDER BY owner IS NULL, number"
    for task in workspace.rows(query):
        number, item, step, owner, places, is_outdated = task
        slots, state = found.spans.get(item), states.get(owner, "active")
        if step in ("practice", "test"):
            needed = state == "newcomer" and item in (found.gold.practice if step == "practice" else hidden_gold)
        elif step != "spans":
            needed = found.decisions.get(item) == step and not is_outdated and owner in (None, *found.auditors)
        elif slots is None:
            needed = item in hidden_gold and state == "active"
        elif owner is None:
            needed = True
            slots.shared_slots += min(places, slots.takers(team))
        else:
            needed = state in ("active", "stalled") and owner not in (*slots.done, *slots.holders, *slots.barred)
            if needed and state == "stalled":
                slots.stalled_tasks.append(number)
            elif needed:
                slots.holders.append(owner)
        if needed:
            found.open_tasks.append(task)
        else:
            found.needless_tasks.append(number)
