"""Items, the labels that need no gate, and people's reviews."""

import re
from collections.abc import Iterator
from dataclasses import fields
from itertools import starmap
from typing import Literal

from ..errors import BadRecord
from ..output import to_json
from ..privacy import mask
from ..records import Example, Item
from ..workspace import Workspace
from .spans import pack_spans

ITEM_FIELDS = tuple(field.name for field in fields(Item))
SOURCE_FIELDS = tuple(name for name in ITEM_FIELDS if name not in ("id", "question", "context"))
"""What an item knows of its source. Threads and answers have columns of the same names."""
ITEM_COLUMNS = ", ".join(f"items.{name}" for name in ITEM_FIELDS)
"""In the order of `Item`'s fields."""

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def check_storable(*texts: str | None) -> None:
    if _LONE_SURROGATE.search("".join(filter(None, texts))):
        raise BadRecord("broken_character", "the text holds half a character; replace it with U+FFFD")


def item_count(workspace: Workspace) -> int:
    """Of the items that are neither gold nor retired."""
    return workspace.count("SELECT count(*) FROM items WHERE state IN ('selected', 'imported')")


def all_items(workspace: Workspace) -> Iterator[Item]:
    """In order of id, gold and retired ones too."""
    return starmap(Item, workspace.db.execute(f"SELECT {ITEM_COLUMNS} FROM items ORDER BY id"))


def find_item(workspace: Workspace, item_id: str) -> Item | None:
    row = workspace.db.execute(f"SELECT {ITEM_COLUMNS} FROM items WHERE id = ?", (item_id,)).fetchone()
    return Item(*row) if row else None


def add_item(workspace: Workspace, item: Item, state: Literal["imported", "gold"] = "imported") -> bool:
    """Store an item that skips selection, with its text unaltered. True if it is new.

    Raises `BadRecord`, having written nothing, if its id already names another text.
    """
    values = {name: value for name in ITEM_FIELDS if (value := getattr(item, name)) is not None}
    if "meta" in values:
        values["meta"] = to_json(item.meta)
    check_storable(*(value for value in values.values() if isinstance(value, str)))
    if stored := find_item(workspace, item.id):
        if not _same_text(stored, item):
            raise BadRecord(
                "id_taken",
                f"id {item.id!r} already names another question or context; restore the text, or give it a new id",
            )
        make_gold = "UPDATE items SET state = 'gold' WHERE id = ? AND state != 'gold'"
        if state == "gold" and workspace.db.execute(make_gold, (item.id,)).rowcount:
            workspace.touch("items")
        for name in SOURCE_FIELDS:
            if values.get(name, "") != "" and getattr(stored, name) in (None, ""):
                workspace.db.execute(f"UPDATE items SET {name} = ? WHERE id = ?", (values[name], item.id))
        return False
    workspace.insert("items", state=state, **values)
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


def add_label(
    workspace: Workspace, example: Example, kind: Literal["imported", "checked", "adjudicated", "gold"]
) -> bool:
    """Give a stored item these final spans. True unless it has them already."""
    spans = pack_spans(example.context, example.spans)
    newest = "SELECT spans FROM labels WHERE item = ? AND kind = ? ORDER BY number DESC"
    if workspace.db.execute(newest, (example.id, kind)).fetchone() == (spans,):
        return False
    given = {name: getattr(example, name) for name in ("origin", "kappa", "trust", "answer_type", "structure")}
    workspace.insert("labels", item=example.id, kind=kind, spans=spans, **given)
    workspace.touch("labels")
    return True


def add_review(
    workspace: Workspace, item_id: str, step: Literal["context", "page", "adjudication"], accepted: bool, reviewer: str
) -> bool:
    """Record a person's yes or no. True unless it is the item's standing decision already."""
    newest = "SELECT accepted FROM reviews WHERE item = ? AND step = ? ORDER BY number DESC"
    if workspace.db.execute(newest, (item_id, step)).fetchone() == (accepted,):
        return False
    workspace.insert("reviews", item=item_id, step=step, accepted=accepted, reviewer=reviewer)
    workspace.touch("reviews")
    return True
