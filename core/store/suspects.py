"""Released labels that a model doubts. The most doubted can be sent to adjudication."""

from collections.abc import Iterable

from ..records import Example, Span
from ..workspace import Workspace
from .examples import example_of, ready_rows
from .spans import pack_spans


def checkable_examples(workspace: Workspace) -> list[Example]:
    """The latest release's examples with their spans as they now stand, but for those that a model labelled."""
    released = {row.item for row in workspace.rows("SELECT item FROM outcomes WHERE reason IS NULL")}
    examples = map(example_of, ready_rows(workspace))
    return [example for example in examples if example.id in released and example.origin != "model"]


def store_suspects(workspace: Workspace, suspects: Iterable[tuple[Example, float, Iterable[Span]]], send: int) -> int:
    """Replace all suspects. Each is an example, its doubt, and the model's spans.

    Marks the `send` most doubted for adjudication, and returns how many there were. An adjudicator's word stands.
    """
    rows = [(example.id, doubt, pack_spans(example.context, spans)) for example, doubt, spans in suspects]
    with workspace.transaction() as db:
        db.execute("DELETE FROM suspects")
        db.executemany("INSERT INTO suspects (item, doubt, spans, send) VALUES (?, ?, ?, 0)", rows)
        return db.execute(
            """UPDATE suspects SET send = 1 WHERE item IN (
                SELECT item FROM suspects WHERE item NOT IN (SELECT item FROM reviews WHERE step = 'adjudication')
                ORDER BY doubt DESC, item LIMIT ?)""",
            (min(max(send, 0), len(rows)),),
        ).rowcount
