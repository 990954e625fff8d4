"""A model's order for the items that await annotation, with its spans for prefill."""

from collections.abc import Iterable

from ..records import Example, Item, Span
from ..workspace import Workspace
from .spans import pack_spans


def store_suggestions(
    workspace: Workspace, suggestions: Iterable[tuple[Item | Example, float, Iterable[Span]]], model: str
) -> None:
    """Replace all suggestions. Each is an item, its priority from 0 to 1, and the model's spans."""
    rows = ((item.id, priority, pack_spans(item.context, spans), model) for item, priority, spans in suggestions)
    with workspace.transaction() as db:
        db.execute("DELETE FROM suggestions")
        db.executemany("INSERT INTO suggestions (item, priority, spans, model) VALUES (?, ?, ?, ?)", rows)
