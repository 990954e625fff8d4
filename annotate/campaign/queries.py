"""What is stored about one item: its thread, its annotations, its reviews and its labels."""

from collections.abc import Iterator
from typing import Any

from ...core.records import Example, Item, Span
from ...core.store.item_state import standing
from ...core.store.spans import unpack_spans
from ...core.store.suggestions import find_suggestion
from ...core.workspace import Workspace


def thread_of(workspace: Workspace, item_id: str) -> int:
    return workspace.count(
        "SELECT thread FROM items JOIN answers ON answers.number = answer WHERE items.id = ?", item_id
    )


def thread_contexts(workspace: Workspace, item_id: str) -> Iterator[Any]:
    """The `id` and `context` of each item of this item's thread, in the page's order."""
    return workspace.rows(
        "SELECT items.id, context FROM answers JOIN items ON answer = answers.number WHERE thread = ? "
        "ORDER BY answers.number",
        thread_of(workspace, item_id),
    )


def present_spans(workspace: Workspace, item: Item) -> tuple[Span, ...]:
    """Its best label's, or else the merged ones."""
    query = """SELECT coalesce(
        (SELECT spans FROM labels WHERE number = ?), (SELECT spans FROM verdicts WHERE item = ?), '[]') AS spans"""
    found = standing(workspace, item.id)
    return unpack_spans(item.context, workspace.row(query, found and found.label, item.id).spans)


def newest_label(workspace: Workspace, item: Item, *kinds: str) -> Example | None:
    """Of the first of these kinds that the item has."""
    query = "SELECT * FROM labels WHERE item = ? AND kind = ? ORDER BY number DESC"
    row = next(filter(None, (workspace.row(query, item.id, kind) for kind in kinds)), None)
    if row is None:
        return None
    given = {name: getattr(row, name) for name in ("origin", "kappa", "answer_type", "structure")}
    return Example(item.id, item.question, item.context, unpack_spans(item.context, row.spans), **given)


def item_kappa(workspace: Workspace, item_id: str) -> float | None:
    return workspace.row("SELECT max(kappa) AS kappa FROM verdicts WHERE item = ?", item_id).kappa


def suspecting_spans(workspace: Workspace, item: Item) -> tuple[Span, ...] | None:
    """A model's, if it doubts the item's label enough to have it adjudicated."""
    found = workspace.row("SELECT 1 FROM referrals WHERE item = ?", item.id) and find_suggestion(
        workspace, item, "doubt"
    )
    return found.spans if found else None


def item_versions(workspace: Workspace, item_id: str) -> list[Any]:
    """Every version of every annotation of the item, as stored, with its annotator's `kind`."""
    query = """SELECT annotator, kind, spans, flag, made_at, source, current FROM all_marks
        WHERE item = ? ORDER BY annotator, number"""
    return list(workspace.rows(query, item_id))


def item_reviews(workspace: Workspace, item_id: str) -> list[Any]:
    return list(workspace.rows("SELECT * FROM reviews WHERE item = ? ORDER BY number", item_id))
