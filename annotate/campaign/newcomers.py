"""Practice and the test: which gold items a newcomer is given, and when they have done enough to be judged."""

from dataclasses import dataclass, field

from ...core.workspace import Workspace
from .gold import GoldSets, best_for_practice, gold_met_by, gold_sets
from .order import Queue
from .team import Member, members

SHORTEST_TEST = 5
"""Where gold is scarce, practice gives way first, and then the test shrinks to this."""


@dataclass
class Induction:
    """What a push sends to newcomers."""

    tasks: dict[str, dict[Queue, list[str]]] = field(default_factory=dict)
    """By pseudonym."""
    new_practice: list[str] = field(default_factory=list)
    """Gold items that are for practice from now on."""
    gold_lacking: int = 0
    """How many more gold items must be marked before somebody can be tested."""


def plan_induction(workspace: Workspace) -> Induction:
    newcomers = [member for member in members(workspace) if member.state == "newcomer"]
    if not newcomers:
        return Induction()
    settings, sets = workspace.recipe.annotate, gold_sets(workspace)
    shortest, marked = min(SHORTEST_TEST, settings.test_items), len(sets.scoring) + len(sets.practice)
    if len(sets.scoring) < shortest or (sets.waiting and marked < settings.practice_items + settings.test_items):
        return Induction(gold_lacking=max(settings.practice_items + settings.test_items - marked, 1))
    spare = min(settings.practice_items - len(sets.practice), len(sets.scoring) - shortest)
    induction = Induction(new_practice=best_for_practice(workspace, sets.scoring, max(spare, 0)))
    practice = [*sets.practice, *induction.new_practice][: settings.practice_items]
    scoring = [item for item in sets.scoring if item not in induction.new_practice]
    for member in newcomers:
        met, (done, waiting, has_begun) = gold_met_by(workspace, member.pseudonym), _test_so_far(workspace, member)
        test = [item for item in scoring if item not in met][: max(settings.test_items - done - waiting, 0)]
        induction.gold_lacking = max(induction.gold_lacking, shortest - done - waiting - len(test))
        induction.tasks[member.pseudonym] = {
            ("practice", member.pseudonym): [] if has_begun else [item for item in practice if item not in met],
            ("test", member.pseudonym): test,
        }
    return induction


def still_to_test(workspace: Workspace) -> set[str]:
    """The members who cannot be judged yet. Imported work on gold stands in for a test that was never begun."""
    sets, imported = gold_sets(workspace), "source != 'Label Studio' AND items.state = 'gold'"
    rows = workspace.rows(f"SELECT DISTINCT annotator FROM items JOIN annotations ON item = id WHERE {imported}")
    with_imported = {row.annotator for row in rows}
    return {
        member.pseudonym
        for member in members(workspace)
        if member.test_result is None and not _has_finished(workspace, member, sets, member.pseudonym in with_imported)
    }


def _has_finished(workspace: Workspace, member: Member, sets: GoldSets, has_imported: bool) -> bool:
    wanted, (done, waiting, has_begun) = workspace.recipe.annotate.test_items, _test_so_far(workspace, member)
    if waiting:
        return False
    if done >= wanted or (has_imported and not has_begun):
        return True
    return done >= SHORTEST_TEST and not sets.waiting and gold_met_by(workspace, member.pseudonym) >= set(sets.scoring)


def gold_items_done(workspace: Workspace, member: Member) -> int:
    query = """SELECT count(*) FROM items JOIN annotations ON item = id WHERE items.state = 'gold' AND annotator = ?
        AND current AND EXISTS (SELECT 1 FROM labels WHERE item = id AND kind = 'gold')"""
    return workspace.count(query, member.pseudonym)


def _test_so_far(workspace: Workspace, member: Member) -> tuple[int, int, bool]:
    """The gold items that they have done, the test's tasks that wait for them, and whether they were sent any."""
    query = """SELECT
        (SELECT count(*) FROM open_tasks WHERE step = 'test' AND owner = ?1),
        EXISTS (SELECT 1 FROM studio_tasks
            WHERE project IN (SELECT number FROM studio_projects WHERE step = 'test' AND owner = ?1))"""
    waiting, has_begun = workspace.row(query, member.pseudonym)
    return gold_items_done(workspace, member), waiting, bool(has_begun)
