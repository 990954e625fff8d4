"""Gold: items whose right answer the manager knows. They teach newcomers, test everybody, and enter no release."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...core.errors import BadRecord, SpanmillError
from ...core.output import plural
from ...core.records import Example, Item, Span
from ...core.store.annotations import counted_marks
from ...core.store.item_state import items_with_states
from ...core.store.items import add_label
from ...core.store.spans import unpack_spans
from ...core.workspace import Workspace
from .labels import Ruling, final_spans, newest_label, reviewer_of
from .order import ProjectKey, shuffled
from .pay import note_other_work
from .team import Member, days_ago, gold_items_done, members

_GOLD = "items LEFT JOIN gold_items ON gold_items.item = items.id WHERE items.state = 'gold'"
_IS_MARKED = "EXISTS (SELECT 1 FROM labels WHERE labels.item = items.id AND kind = 'gold')"

SHORTEST_TEST = 5
"""Where gold is scarce, practice gives way first, and then the test shrinks to this."""


class GoldSets(NamedTuple):
    """Every gold item's id, by its use. Each list is in a fixed random order."""

    scoring: list[str]
    """For tests, and to mix into the work."""
    practice: list[str]
    """Their answers are shown, so nobody is given them to be scored on."""
    waiting: list[str]
    """Drawn, and not yet marked."""
    rejected: list[str]


def gold_sets(workspace: Workspace) -> GoldSets:
    sets = GoldSets([], [], [], [])
    for row in workspace.rows(f"SELECT id, practice, rejected, {_IS_MARKED} AS marked FROM {_GOLD}"):
        if row.marked:
            (sets.practice if row.practice else sets.scoring).append(row.id)
        else:
            (sets.rejected if row.rejected else sets.waiting).append(row.id)
    return GoldSets(*(shuffled(ids, "gold") for ids in sets))


def draw_gold(workspace: Workspace, size: int, settle: bool) -> None:
    """Draw items at random until there are `size` gold ones, marked or waiting.

    To `settle`, they come from those that two or more people marked without seeing a model's spans.
    """
    sets = gold_sets(workspace)
    if (wanted := size - len(sets.scoring) - len(sets.practice) - len(sets.waiting)) <= 0:
        return
    query = f"""SELECT items.id FROM {items_with_states(workspace)}
        WHERE work NOT IN ('not_chosen', 'page_rejected') AND items.id NOT IN (SELECT item FROM splits)
        AND (SELECT count(*) FROM annotations WHERE item = items.id AND current AND NOT prefilled) >= ?"""
    pool = [row.id for row in workspace.rows(query, 2 * settle)]
    if len(pool) < wanted:
        kind = "that two people have annotated" if settle else "that were never released"
        remedy = "leave out --settle" if settle else "add items"
        raise SpanmillError(
            f"{plural(wanted, 'more gold item')} cannot be drawn from the {plural(len(pool), 'item')} {kind}. "
            f"Ask for fewer, or {remedy}."
        )
    note_draw = "REPLACE INTO gold_items (item, drawn_from, settle) SELECT id, state, ?2 FROM items WHERE id = ?1"
    with workspace.transaction() as db:
        for item_id in shuffled(pool, "draw gold")[:wanted]:
            db.execute(note_draw, (item_id, settle))
            db.execute("UPDATE items SET state = 'gold' WHERE id = ?", (item_id,))
        workspace.touch("items")


def put_back(workspace: Workspace) -> int:
    waiting = gold_sets(workspace).waiting
    restore = """UPDATE items SET state = CASE
        WHEN (SELECT drawn_from FROM gold_items WHERE item = ?1) IS NOT 'selected' THEN 'imported'
        WHEN (SELECT reason IS NULL FROM decisions WHERE answer = items.answer) THEN 'selected' ELSE 'retired' END
        WHERE id = ?1"""
    with workspace.transaction() as db:
        db.executemany(restore, zip(waiting))
        db.executemany("DELETE FROM gold_items WHERE item = ?", zip(waiting))
        workspace.touch("items")
    return len(waiting)


def is_to_settle(workspace: Workspace, item_id: str) -> bool:
    return bool(workspace.count("SELECT count(*) FROM gold_items WHERE item = ? AND settle", item_id))


def opening_spans(workspace: Workspace, item: Item) -> tuple[Span, ...]:
    """What the manager starts from: nothing, or to settle, the spans that most people marked. Never a model's."""
    if not is_to_settle(workspace, item.id):
        return ()
    people = counted_marks(workspace, item.id)
    votes = Counter(span for one in people for span in final_spans(item.context, unpack_spans(item.context, one.spans)))
    return tuple(sorted(span for span, count in votes.items() if 2 * count > len(people)))


def mark_gold(workspace: Workspace, item: Item, ruling: Ruling) -> bool:
    """Give a gold item its answer and its note, or reject it. True if that changes anything."""
    before = workspace.row(f"SELECT coalesce(note, '') AS note, rejected FROM {_GOLD} AND id = ?", item.id)
    if before is None:
        raise BadRecord("not_gold", "the item is not gold; draw some with `annotate gold --size N`")
    note_other_work(workspace, reviewer_of(workspace, ruling.reviewer), item.id, "gold", None, days_ago())
    workspace.db.execute(
        "INSERT INTO gold_items (item, note, rejected) VALUES (?1, ?2, ?3) "
        "ON CONFLICT DO UPDATE SET note = ?2, rejected = ?3",
        (item.id, ruling.note or None, ruling.rejected),
    )
    if ruling.rejected:
        workspace.db.execute("DELETE FROM labels WHERE item = ? AND kind = 'gold'", (item.id,))
        workspace.touch("labels")
        return not before.rejected
    label = Example(item.id, item.question, item.context, final_spans(item.context, ruling.spans), "adjudicator")
    return add_label(workspace, label, "gold") or before.note != ruling.note


def gold_answer(workspace: Workspace, item: Item) -> tuple[Span, ...] | None:
    label = newest_label(workspace, item, "gold")
    return label.spans if label else None


def gold_note(workspace: Workspace, item: Item) -> str:
    """Why the answer is right. Imported gold brings it in a field called `note`."""
    row = workspace.row("SELECT note FROM gold_items WHERE item = ? AND note IS NOT NULL", item.id)
    return row.note if row else str((item.meta or {}).get("note") or "")


def best_for_practice(workspace: Workspace, candidates: Sequence[str], count: int) -> list[str]:
    """Those with a note and an answer come first, then those with the least work to score. None is out as a task."""
    rows = workspace.rows(
        f"""SELECT id, coalesce(note, json_extract(meta, '$.note')) IS NULL AS lacks_note,
            (SELECT spans FROM labels WHERE item = id AND kind = 'gold' ORDER BY number DESC) = '[]' AS is_empty,
            (SELECT count(*) FROM annotations WHERE item = id) AS annotations
        FROM {_GOLD} AND id NOT IN (SELECT item FROM open_tasks WHERE step IN ('test', 'spans'))"""
    )
    drawbacks = {row.id: row[1:] for row in rows}
    return sorted((item for item in candidates if item in drawbacks), key=drawbacks.__getitem__)[:count]


def keep_for_practice(workspace: Workspace, item_ids: Sequence[str]) -> None:
    query = "INSERT INTO gold_items (item, practice) VALUES (?, 1) ON CONFLICT DO UPDATE SET practice = 1"
    workspace.db.executemany(query, zip(item_ids))


def gold_seen_by(workspace: Workspace, person: str | None) -> set[str]:
    """The gold items that this person has been given, done or seen the answer of. For None, a shared project: those
    that anybody has been given."""
    rows = workspace.rows(
        """SELECT id FROM items WHERE state = 'gold' AND (
            EXISTS (SELECT 1 FROM project_tasks WHERE item = id AND present AND step IN ('practice', 'test', 'spans')
                AND (owner IS ?1 OR owner IS NULL OR ?1 IS NULL))
            OR EXISTS (SELECT 1 FROM annotations WHERE item = id AND annotator = ?1)
            OR EXISTS (SELECT 1 FROM other_work WHERE item = id AND annotator = ?1)
            OR EXISTS (SELECT 1 FROM reviews WHERE item = id AND reviewer = ?1)
            OR EXISTS (SELECT 1 FROM recusals WHERE item = id AND annotator = ?1))""",
        person,
    )
    return {row.id for row in rows}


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
