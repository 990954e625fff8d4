"""Practice and the test: which gold items a newcomer is given, and when they have done enough to be judged."""

from dataclasses import dataclass, field

from ...core.workspace import Workspace
from .gold import GoldSets, best_for_practice, gold_seen_by, gold_sets
from .order import ProjectKey
from .team import Member, gold_items_done, members

SHORTEST_TEST = 5
"""Where gold is scarce, practice gives way first, and then the test shrinks to this."""


@dataclass
class NewcomerPlan:
    """What a push sends to newcomers."""

    tasks: list[dict[ProjectKey, list[str]]] = field(default_factory=list)
    """Each newcomer's."""
    new_practice: list[str] = field(default_factory=list)
    """Gold items that are for practice from now on."""
    gold_lacking: int = 0
    """How many more gold items must be marked before somebody can be tested."""


def plan_newcomers(workspace: Workspace, sets: GoldSets) -> NewcomerPlan:
    newcomers = [member for member in members(workspace) if member.state == "newcomer"]
    if not newcomers:
        return NewcomerPlan()
    settings = workspace.recipe.annotate
    shortest = min(SHORTEST_TEST, settings.test_items)
    lacking = settings.practice_items + settings.test_items - len(sets.scoring) - len(sets.practice)
    if len(sets.scoring) < shortest or (sets.waiting and lacking > 0):
        return NewcomerPlan(gold_lacking=max(lacking, 1))
    spare = min(settings.practice_items - len(sets.practice), len(sets.scoring) - shortest)
    plan = NewcomerPlan(new_practice=best_for_practice(workspace, sets.scoring, max(spare, 0)))
    for_practice = [*sets.practice, *plan.new_practice][: settings.practice_items]
    for_test = [item for item in sets.scoring if item not in plan.new_practice]
    for member in newcomers:
        seen, (done, waiting, has_begun) = gold_seen_by(workspace, member.pseudonym), _test_so_far(workspace, member)
        practice = [] if has_begun else [item for item in for_practice if item not in seen]
        test = [item for item in for_test if item not in seen][: max(settings.test_items - done - waiting, 0)]
        plan.gold_lacking = max(plan.gold_lacking, shortest - done - waiting - len(test))
        plan.tasks.append({("practice", member.pseudonym): practice, ("test", member.pseudonym): test})
    return plan


def still_to_test(workspace: Workspace) -> set[str]:
    """The members who cannot be judged yet. Imported work on gold stands in for a test that was never begun."""
    query = """SELECT DISTINCT annotator FROM items JOIN annotations ON item = id
        WHERE source != 'Label Studio' AND state = 'gold'"""
    sets, with_imported = gold_sets(workspace), {row.annotator for row in workspace.rows(query)}

    def has_finished(member: Member) -> bool:
        done, waiting, has_begun = _test_so_far(workspace, member)
        if waiting:
            return False
        if done >= workspace.recipe.annotate.test_items or (member.pseudonym in with_imported and not has_begun):
            return True
        return (
            done >= SHORTEST_TEST and not sets.waiting and gold_seen_by(workspace, member.pseudonym) >= {*sets.scoring}
        )

    return {one.pseudonym for one in members(workspace) if one.test_result is None and not has_finished(one)}


def _test_so_far(workspace: Workspace, member: Member) -> tuple[int, int, bool]:
    """The gold items that they have done, the test's tasks that wait for them, and whether they were sent any."""
    query = """SELECT (SELECT count(*) FROM open_tasks WHERE step = 'test' AND owner = ?1),
        EXISTS (SELECT 1 FROM project_tasks WHERE step = 'test' AND owner = ?1)"""
    waiting, has_begun = workspace.row(query, member.pseudonym)
    return gold_items_done(workspace, member), waiting, bool(has_begun)
