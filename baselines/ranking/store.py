"""The workspace's two rankings. Annotation reads them."""

from collections.abc import Iterable

from ...core.store.spans import pack_spans
from ...core.workspace import Workspace
from .doubts import Suspect
from .priorities import Suggestion


def store_suggestions(workspace: Workspace, suggestions: Iterable[Suggestion], model: str) -> None:
    rows = ((item.id, priority, pack_spans(item.context, spans), model) for item, priority, spans in suggestions)
    with workspace.transaction() as db:
        db.execute("DELETE FROM suggestions")
        db.executemany("INSERT INTO suggestions VALUES (?, ?, ?, ?)", rows)


def store_suspects(workspace: Workspace, suspects: Iterable[Suspect], send: int) -> int:
    """Mark the `send` most doubted for adjudication, and return how many there were. An adjudicator's word stands."""
    rows = ((example.id, doubt.size, pack_spans(example.context, spans)) for example, doubt, spans in suspects)
    with workspace.transaction() as db:
        db.execute("DELETE FROM suspects")
        db.executemany("INSERT INTO suspects VALUES (?, ?, ?, 0)", rows)
        return db.execute(
            """UPDATE suspects SET send = 1 WHERE item IN (
                SELECT item FROM suspects WHERE item NOT IN (SELECT item FROM reviews WHERE step = 'adjudication')
                ORDER BY doubt DESC, item LIMIT ?)""",
            (min(send, workspace.count("SELECT count(*) FROM suspects")),),
        ).rowcount
