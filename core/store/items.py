"""Items, the labels that need no gate, and people's reviews."""

import re
from typing import Literal

from ..errors import BadRecord
from ..privacy import mask
from ..records import Example, Item
from ..workspace import Workspace
from .spans import pack_spans

ITEM_COLUMNS = "items.id, items.question, items.context, items.url, items.site, items.subject"
"""In the order of `Item`'s fields."""

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def check_storable(*texts: str | None) -> None:
    if _LONE_SURROGATE.search("".join(filter(None, texts))):
        raise BadRecord("broken_character", "the text holds half a character; replace it with U+FFFD")


def find_item(workspace: Workspace, item_id: str) -> Item | None:
    row = workspace.db.execute(f"SELECT {ITEM_COLUMNS} FROM items WHERE id = ?", (item_id,)).fetchone()
    return Item(*row) if row else None


def add_item(workspace: Workspace, item: Item, state: Literal["imported", "gold"] = "imported") -> bool:
    """Store an item that skips selection, with its text unaltered. True if it is new.

    Raises `BadRecord`, having written nothing, if its id already names another text.
    """
    check_storable(item.id, item.question, item.context, item.url, item.site, item.subject)
    if stored := find_item(workspace, item.id):
        if not _same_text(stored, item):
            raise BadRecord(
                "id_taken",
                f"id {item.id!r} already names another question or context; restore the text, or give it a new id",
            )
        make_gold = "UPDATE items SET state = 'gold' WHERE id = ? AND state != 'gold'"
        if state == "gold" and workspace.db.execute(make_gold, (item.id,)).rowcount:
            workspace.touch("items")
        return False
    workspace.db.execute(
        "INSERT INTO items (id, state, question, context, url, site, subject) VALUES (?, ?, ?, ?, ?, ?, ?)",
        (item.id, state, item.question, item.context, item.url, item.site, item.subject),
    )
    workspace.touch("items")
    return True


def _same_text(stored: Item, arrived: Item) -> bool:
    """What left the workspace masked, and with a stand-in for NUL, comes back so."""
    pairs = ((stored.question, arrived.question), (stored.context, arrived.context))
    return all(
        theirs == ours
        or theirs.replace("\0", "\ufffd") in (text.replace("\0", "\ufffd") for text in (ours, mask(ours)))
        for ours, theirs in pairs
    )


def add_label(workspace: Workspace, example: Example, kind: Literal["imported", "adjudicated", "gold"]) -> bool:
    """Give a stored item these final spans. True unless it has them already."""
    spans = pack_spans(example.context, example.spans)
    newest = "SELECT spans FROM labels WHERE item = ? AND kind = ? ORDER BY number DESC"
    if workspace.db.execute(newest, (example.id, kind)).fetchone() == (spans,):
        return False
    workspace.db.execute(
        "INSERT INTO labels VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
        (example.id, kind, example.origin, spans, example.kappa, example.answer_type, example.structure),
    )
    workspace.touch("labels")
    return True


def add_review(
    workspace: Workspace, item_id: str, step: Literal["context", "page", "adjudication"], accepted: bool, reviewer: str
) -> bool:
    """Record a person's yes or no. True unless it is the item's standing decision already."""
    newest = "SELECT accepted FROM reviews WHERE item = ? AND step = ? ORDER BY number DESC"
    if workspace.db.execute(newest, (item_id, step)).fetchone() == (accepted,):
        return False
    workspace.db.execute("INSERT INTO reviews VALUES (NULL, ?, ?, ?, ?)", (item_id, step, accepted, reviewer))
    workspace.touch("reviews")
    return True
