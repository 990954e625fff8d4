"""Gold: items whose right answer the manager knows. They teach newcomers, test everybody, and enter no release."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ...core.errors import BadRecord, SpanmillError
from ...core.output import plural
from ...core.records import Example, Item, Span
from ...core.store.annotations import counted_marks
from ...core.store.item_state import items_with_states
from ...core.store.items import add_label
from ...core.store.spans import unpack_spans
from ...core.workspace import Workspace
from .order import shuffled
from .pay import note_other_work
from .rulings import Ruling, final_spans, newest_label, reviewer_of
from .team import days_ago

_GOLD = "items LEFT JOIN gold_items ON gold_items.item = items.id WHERE items.state = 'gold'"
_IS_MARKED = "EXISTS (SELECT 1 FROM labels WHERE labels.item = items.id AND kind = 'gold')"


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
