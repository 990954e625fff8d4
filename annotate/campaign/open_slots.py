"""Which items lack annotators, given who has them now and who may not."""

from collections import defaultdict
from dataclasses import dataclass, field

from ...core.store.item_state import unfinished
from ...core.workspace import Workspace
from .team import members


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
    shared_places: int = 0
    stalled_tasks: list[int] = field(default_factory=list)
    """To be withdrawn only if somebody else can take the item."""

    @property
    def missing(self) -> int:
        return max(self.wanted - len(self.done) - len(self.holders) - self.shared_places, 0)

    def takers(self, workers: list[str]) -> int:
        """How many more could be given it."""
        return max(len(set(workers).difference(self.done, self.holders, self.barred)) - self.shared_places, 0)


@dataclass
class OpenSlots:
    spans: dict[str, ItemSlots] = field(default_factory=dict)
    reviews: dict[str, str] = field(default_factory=dict)
    """The step that each item waits at, if it is not span marking."""
    needless_tasks: list[int] = field(default_factory=list)
    """Open tasks that nobody should do any more."""


def find_open_slots(workspace: Workspace) -> OpenSlots:
    db, needs = workspace.db, OpenSlots()
    barred = defaultdict(list)
    for item, annotator in db.execute("SELECT item, annotator FROM recusals"):
        barred[item].append(annotator)
    pushed = {
        item
        for (item,) in db.execute(
            "SELECT item FROM studio_tasks WHERE project IN (SELECT number FROM studio_projects WHERE step = 'spans')"
        )
    }
    for item, waits_for, done in unfinished(workspace):
        if waits_for in ("spans", "one_more"):
            wanted = workspace.recipe.annotate.annotators_per_item + (waits_for == "one_more")
            is_new = item not in pushed and waits_for == "spans"
            needs.spans[item] = ItemSlots(item, wanted, done, barred.get(item, []), is_new)
        else:
            needs.reviews[item] = waits_for
    _count_open_tasks(workspace, needs)
    return needs


def _count_open_tasks(workspace: Workspace, needs: OpenSlots) -> None:
    states = {member.pseudonym: member.state for member in members(workspace)}
    workers = [person for person, state in states.items() if state == "active"]
    tasks = workspace.db.execute(
        "SELECT open_tasks.number, item, step, owner, places, items.state = 'gold' "
        "FROM open_tasks JOIN items ON items.id = item ORDER BY owner IS NULL, 1"
    )
    for number, item, step, owner, places, is_gold in tasks:
        need, state = needs.spans.get(item), states.get(owner, "active")
        if step != "spans":
            needed = needs.reviews.get(item) == step
        elif need is None:
            needed = is_gold and state == "active"
        elif owner is None:
            needed = True
            need.shared_places += min(places, need.takers(workers))
        else:
            needed = state in ("active", "stalled") and owner not in (*need.done, *need.holders, *need.barred)
            if needed and state == "stalled":
                need.stalled_tasks.append(number)
            elif needed:
                need.holders.append(owner)
        if not needed:
            needs.needless_tasks.append(number)
