"""Gold: items whose right answer the manager knows. They teach newcomers, test everybody, and enter no release."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ...core.errors import BadRecord, SpanmillError
from ...core.output import plural
from ...core.records import Example, Item
from ...core.store.annotations import counted_marks
from ...core.store.item_state import items_with_states
from ...core.store.items import add_label
from ...core.store.spans import unpack_spans
from ...core.workspace import Workspace
from .labels import Ruling, final_spans, newest_label, reviewer_of
from .order import shuffled
from .pay import record_other_work
from .team import days_ago, gold_items_done, members

_GOLD = "items LEFT JOIN gold_items ON gold_items.item = items.id WHERE items.state = 'gold'"
_IS_MARKED = "EXISTS (SELECT 1 FROM labels WHERE labels.item = items.id AND kind = 'gold')"

SHORTEST_TEST = 5
"""With too little gold, practice is shortened first, and then the test, down to this many items."""


class GoldSets(NamedTuple):
    """The ids of all gold items, by their use. Each list is in a fixed random order."""

    scoring: list[str]
    """For tests, and to mix into the work."""
    practice: list[str]
    """Newcomers see their answers, so nobody is scored on them."""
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

    With `settle`, only from items that two or more people marked without seeing a model's spans.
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
    record_draw = "REPLACE INTO gold_items (item, drawn_from, settle) SELECT id, state, ?2 FROM items WHERE id = ?1"
    with workspace.transaction() as db:
        for item_id in shuffled(pool, "draw gold")[:wanted]:
            db.execute(record_draw, (item_id, settle))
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


def gold_example(workspace: Workspace, item: Item) -> Example:
    """The item with its answer, and its note under `meta`.

    An unmarked item has no spans, or those that most people marked if it was drawn with `settle`. Never a model's.
    """
    answer, spans = newest_label(workspace, item, "gold"), ()
    if answer:
        spans = answer.spans
    elif is_to_settle(workspace, item.id):
        marks = [unpack_spans(item.context, one.spans) for one in counted_marks(workspace, item.id)]
        votes = Counter(span for own in marks for span in final_spans(item.context, own))
        spans = tuple(sorted(span for span, count in votes.items() if 2 * count > len(marks)))
    example = Example(item.id, item.question, item.context, spans, description=item.description)
    return replace(example, labelled=answer is not None, meta={"note": gold_note(workspace, item)})


def gold_note(workspace: Workspace, item: Item) -> str:
    """The note that says why the answer is right. Imported gold brings it in a field called `note`."""
    row = workspace.row("SELECT note FROM gold_items WHERE item = ? AND note IS NOT NULL", item.id)
    return row.note if row else str((item.meta or {}).get("note") or "")


def mark_gold(workspace: Workspace, item: Item, ruling: Ruling) -> bool:
    """Give a gold item its answer and its note, or reject it. True if that changes anything."""
    before = workspace.row(f"SELECT coalesce(note, '') AS note, rejected FROM {_GOLD} AND id = ?", item.id)
    if before is None:
        raise BadRecord("not_gold", "the item is not gold; draw some with `annotate gold --size N`")
    record_other_work(workspace, reviewer_of(workspace, ruling.reviewer), item.id, "gold", None, days_ago())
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


def best_for_practice(workspace: Workspace, candidates: Sequence[str], count: int) -> list[str]:
    """Choose practice items among gold in no open task: first those with a note and spans, then the least annotated."""
    rows = workspace.rows(
        f"""SELECT id, coalesce(note, json_extract(meta, '$.note')) IS NULL AS lacks_note,
            (SELECT spans FROM labels WHERE item = id AND kind = 'gold' ORDER BY number DESC) = '[]' AS is_empty,
            (SELECT count(*) FROM annotations WHERE item = id) AS annotations
        FROM {_GOLD} AND id NOT IN (SELECT item FROM open_tasks WHERE step IN ('test', 'spans'))"""
    )
    drawbacks = {row.id: row[1:] for row in rows}
    return sorted((item for item in candidates if item in drawbacks), key=drawbacks.__getitem__)[:count]


def gold_seen_by(workspace: Workspace, person: str | None) -> set[str]:
    """The gold items that this person has been given, has done or has seen the answer of. None stands for a shared
    project, and gives the items that anybody has been given."""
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


def newcomer_progress(workspace: Workspace, person: str) -> Any:
    """A row with the number of gold items `done`, the number of test tasks `waiting`, and whether it `has_begun`."""
    query = """SELECT ?2 AS done, (SELECT count(*) FROM open_tasks WHERE step = 'test' AND owner = ?1) AS waiting,
        EXISTS (SELECT 1 FROM project_tasks WHERE step = 'test' AND owner = ?1) AS has_begun"""
    return workspace.row(query, person, gold_items_done(workspace, person))


def still_to_test(workspace: Workspace) -> set[str]:
    """The members who have not finished the test. Imported work on gold replaces a test that was never begun."""
    query = """SELECT DISTINCT annotator FROM items JOIN annotations ON item = id
        WHERE source != 'Label Studio' AND state = 'gold'"""
    sets, with_imported = gold_sets(workspace), {row.annotator for row in workspace.rows(query)}

    def has_finished(person: str) -> bool:
        done, waiting, has_begun = newcomer_progress(workspace, person)
        if waiting:
            return False
        if done >= workspace.recipe.annotate.test_items or (person in with_imported and not has_begun):
            return True
        return done >= SHORTEST_TEST and not sets.waiting and gold_seen_by(workspace, person) >= {*sets.scoring}

    untested = (member.pseudonym for member in members(workspace) if member.test_result is None)
    return {person for person in untested if not has_finished(person)}
