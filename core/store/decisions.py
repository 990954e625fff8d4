"""Selection's decision on each answer, and the items that follow from them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ..output import to_json
from ..records import item_id
from ..workspace import Workspace
from .items import SOURCE_FIELDS

_SOURCE = ", ".join(SOURCE_FIELDS)
_DECISIONS = "SELECT answer, reason, winner, score FROM decisions"
_WITH_ANSWERS = "decisions CROSS JOIN answers ON answers.number = answer CROSS JOIN threads ON threads.number = thread"

# An imported item with the same id is the same item. It keeps its state, and what it knows of its source.
_KEEP_IMPORTED = "{0} = coalesce(iif(state IN ('imported', 'gold'), {0}, NULL), excluded.{0})"
_STORE_ITEMS = f"""
    INSERT INTO items (id, question, context, answer, {_SOURCE}, state)
    SELECT item_id(question, text), question, text, answer, {_SOURCE}, 'selected' FROM {_WITH_ANSWERS}
    WHERE reason IS NULL
        AND NOT EXISTS (SELECT 1 FROM items WHERE items.answer = decisions.answer AND state != 'retired')
    ON CONFLICT (id) DO UPDATE SET
        state = iif(state = 'retired', 'selected', state), answer = excluded.answer,
        {", ".join(map(_KEEP_IMPORTED.format, SOURCE_FIELDS))}"""

# A later import or parse can tell more of an item's source, such as its author.
_COMPLETE_ITEMS = f"""
    UPDATE items SET {", ".join(f"{name} = coalesce(items.{name}, known.{name})" for name in SOURCE_FIELDS)}
    FROM (SELECT answer, {_SOURCE} FROM {_WITH_ANSWERS} WHERE reason IS NULL) AS known
    WHERE items.answer = known.answer
        AND ({" OR ".join(f"items.{name} IS NULL AND known.{name} IS NOT NULL" for name in SOURCE_FIELDS)})"""

_RETIRE_ITEMS = """
    UPDATE items SET state = 'retired'
    WHERE state = 'selected' AND NOT EXISTS (SELECT 1 FROM decisions WHERE answer = items.answer AND reason IS NULL)"""

# A person who reviewed a page judged the spans that it had then, so those stay.
_STORE_STRUCTURE = """
    INSERT INTO labels (item, kind, origin, spans)
    SELECT items.id, 'structure', 'structure', spans
    FROM decisions CROSS JOIN items USING (answer) CROSS JOIN answers ON answers.number = answer
    WHERE reason IS NULL
        AND spans IS NOT (
            SELECT spans FROM labels WHERE item = items.id AND kind = 'structure' ORDER BY number DESC)
        AND NOT (EXISTS (SELECT 1 FROM reviews WHERE item = items.id AND step = 'page')
            AND EXISTS (SELECT 1 FROM labels WHERE item = items.id AND kind = 'structure'))"""


class Decision(NamedTuple):
    answer: int
    reason: str | None
    """Why the answer was dropped, or None if it became an item."""
    winner: int | None
    """If the answer is a copy, the answer that was preferred to it."""
    score: float | None


def store_decisions(workspace: Workspace, decisions: Iterable[tuple[Any, ...]]) -> None:
    """Replace every `Decision`, and bring the items into line with them.

    An item that is no longer selected is retired and never deleted, since its task may be with an annotator.
    """
    with workspace.transaction() as db:
        db.execute("DELETE FROM decisions")
        db.executemany("INSERT INTO decisions (answer, reason, winner, score) VALUES (?, ?, ?, ?)", decisions)
        if workspace.row("SELECT 1 FROM items"):
            db.execute(_COMPLETE_ITEMS)
        db.create_function("item_id", 2, item_id, deterministic=True)
        if db.execute(_STORE_ITEMS).rowcount + db.execute(_RETIRE_ITEMS).rowcount:
            workspace.touch("items")


def store_structure_labels(workspace: Workspace) -> None:
    """Give each selected item the spans that its page gives its answer."""
    with workspace.transaction() as db:
        if db.execute(_STORE_STRUCTURE).rowcount:
            workspace.touch("labels")


def find_decision(workspace: Workspace, answer: int) -> Decision | None:
    row = workspace.row(f"{_DECISIONS} WHERE answer = ?", answer)
    return row and Decision(*row)


def item_of(workspace: Workspace, answer: int) -> str | None:
    row = workspace.row("SELECT id FROM items WHERE answer = ?", answer)
    return row and row.id


def answer_of(workspace: Workspace, item: str) -> int | None:
    row = workspace.row("SELECT answer FROM items WHERE id = ?", item)
    return row and row.answer


def item_scores(workspace: Workspace) -> dict[str, float]:
    """For each item that has a score, by id: the probability that it has an answer of several parts."""
    return dict(workspace.db.execute("SELECT id, score FROM items JOIN decisions USING (answer) WHERE score NOT NULL"))


def selected_item_count(workspace: Workspace) -> int:
    """How many items belong to an answer that selection kept."""
    return workspace.count(
        """SELECT (SELECT count(*) FROM items WHERE state = 'selected') + count(*)
        FROM items CROSS JOIN decisions USING (answer) WHERE state IN ('imported', 'gold') AND reason IS NULL"""
    )


def undecided_count(workspace: Workspace) -> int:
    """How many answers have no decision because a later text replaced them."""
    return workspace.count(
        "SELECT count(*) FROM answers WHERE superseded AND number NOT IN (SELECT answer FROM decisions)"
    )


# Knuth's multiplicative hash, squared so that answers at even steps from each other do not come together.
_SHUFFLED = "(answer * 2654435761 % 2147483647) * (answer * 2654435761 % 2147483647) % 2147483647"


def sampled_decisions(workspace: Workspace, reason: str | None, limit: int, search: str = "") -> list[Decision]:
    """A repeatable random sample of the decisions with this reason, whose question or answer contains `search`."""
    holds = """(SELECT instr(lower(question || char(10) || text), lower(:search))
        FROM answers CROSS JOIN threads ON threads.number = thread WHERE answers.number = answer)"""
    query = f"{_DECISIONS} WHERE reason IS :reason AND (:search = '' OR {holds}) ORDER BY {_SHUFFLED} LIMIT :limit"
    return [Decision(*row) for row in workspace.rows(query, reason=reason, search=search, limit=limit)]


def extreme_decisions(workspace: Workspace, reasons: list[str | None], highest: bool, limit: int) -> list[Decision]:
    """The decisions with the highest or the lowest scores, among those with one of these reasons."""
    query = f"""{_DECISIONS}
        WHERE score NOT NULL AND coalesce(reason, '') IN (SELECT coalesce(value, '') FROM json_each(?))
        ORDER BY score {"DESC" if highest else "ASC"}, {_SHUFFLED} LIMIT ?"""
    return [Decision(*row) for row in workspace.rows(query, to_json(reasons), limit)]


def score_counts(workspace: Workspace, bins: int) -> list[Any]:
    """Rows of `bin`, `reason`, `answers` and their `total` score, for equal bins of the score."""
    query = """SELECT min(CAST(score * :bins + 1e-9 AS INTEGER), :bins - 1) AS bin, reason, count(*) AS answers,
            sum(score) AS total
        FROM decisions WHERE score NOT NULL GROUP BY 1, 2"""
    return list(workspace.rows(query, bins=bins))


def subject_counts(workspace: Workspace, reasons: list[str]) -> list[Any]:
    """Rows of `subject`, how many of its answers were `kept`, and how many were `dropped` for one of these reasons."""
    query = f"""SELECT subject, sum(reason IS NULL) AS kept, count(reason) AS dropped FROM {_WITH_ANSWERS}
        WHERE reason IS NULL OR reason IN (SELECT value FROM json_each(?)) GROUP BY 1 ORDER BY 2 DESC, 3 DESC, 1"""
    return list(workspace.rows(query, to_json(reasons)))
