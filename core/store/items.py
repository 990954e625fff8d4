"""Items, the labels that need no gate, and people's reviews."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from itertools import starmap
from operator import attrgetter
from typing import Literal

from ..errors import BadRecord
from ..output import to_json
from ..privacy import mask
from ..records import Example, Item
from ..workspace import Workspace
from .spans import pack_spans, unpack_spans

ITEM_FIELDS = tuple(field.name for field in fields(Item))
SOURCE_FIELDS = tuple(name for name in ITEM_FIELDS if name not in ("id", "question", "context"))
"""The fields that describe an item's source. Threads and answers have columns of the same names."""
ITEM_COLUMNS = ", ".join(f"items.{name}" for name in ITEM_FIELDS)
"""The columns to select for an `Item`, in the order of its fields."""
IS_ACTIVE = "items.state IN ('selected', 'imported')"
"""The SQL condition for an active item: one that is neither gold nor retired."""

_values = attrgetter(*ITEM_FIELDS)


def check_storable(*texts: str | None) -> None:
    try:
        for text in texts:
            if text and not text.isascii():
                text.encode()
    except UnicodeEncodeError as error:
        raise BadRecord("broken_character", "the text holds half a character; replace it with U+FFFD") from error


def item_count(workspace: Workspace) -> int:
    """The number of items that are neither gold nor retired."""
    return workspace.count(f"SELECT count(*) FROM items WHERE {IS_ACTIVE}")


def all_items(workspace: Workspace, where: str = "true") -> Iterator[Item]:
    """The items that meet an SQL condition, in order of id. By default all, gold and retired ones too."""
    return starmap(Item, workspace.db.execute(f"SELECT {ITEM_COLUMNS} FROM items WHERE {where} ORDER BY id"))


def held_out_items(workspace: Workspace) -> Iterator[Item]:
    """Gold items, and those that were ever in valid or test."""
    return all_items(workspace, "state = 'gold' OR id IN (SELECT item FROM splits WHERE split != 'train')")


def usable_items(workspace: Workspace) -> Iterator[Item]:
    """The items that are not gold, retired or taken down."""
    return all_items(workspace, f"{IS_ACTIVE} AND id NOT IN (SELECT item FROM outcomes WHERE reason = 'takedown')")


def imported_item_ids(workspace: Workspace, url_or_question: str | None = None) -> list[str]:
    query = "SELECT id FROM items WHERE answer IS NULL AND (?1 IS NULL OR ?1 IN (url, question))"
    return [row.id for row in workspace.rows(query, url_or_question)]


def find_item(workspace: Workspace, item_id: str) -> Item | None:
    row = workspace.db.execute(f"SELECT {ITEM_COLUMNS} FROM items WHERE id = ?", (item_id,)).fetchone()
    return Item(*row) if row else None


def add_item(workspace: Workspace, item: Item, state: Literal["imported", "gold"] = "imported") -> bool:
    """Store an item that skips selection, with its text unaltered. True if it is new.

    Raises `BadRecord`, having written nothing, if its id already names another text.
    """
    [outcome] = add_items(workspace, [item], state)
    if isinstance(outcome, BadRecord):
        raise outcome
    return outcome


def add_items(workspace: Workspace, items: Sequence[Item], state: str = "imported") -> list[bool | BadRecord]:
    """Like `add_item`, for many items. Each result is what `add_item` would return or raise."""
    query = f"SELECT {ITEM_COLUMNS} FROM json_each(?) AS given CROSS JOIN items ON items.id = given.value"
    known = {row[0]: Item(*row) for row in workspace.db.execute(query, (json.dumps([item.id for item in items]),))}
    new: list[Item] = []
    outcomes: list[bool | BadRecord] = []
    again: list[Item] = []
    for item in items:
        try:
            check_storable(*[value for value in _values(item) if type(value) is str])
            if item.meta:
                check_storable(to_json(item.meta))
            if (stored := known.get(item.id)) and not _same_text(stored, item):
                message = f"id {item.id!r} already names another question or context"
                raise BadRecord("id_taken", f"{message}; restore the text, or give it a new id")
        except BadRecord as error:
            outcomes.append(error)
            continue
        (again if stored else new).append(item)
        known.setdefault(item.id, item)
        outcomes.append(stored is None)
    if new:
        columns = dict(zip(ITEM_FIELDS, zip(*map(_values, new), strict=True), strict=True))
        meta = [to_json(meta) if meta else None for meta in columns["meta"]]
        workspace.insert_columns("items", columns | {"meta": meta, "state": [state] * len(new)})
    changes = [_fill_gaps(workspace, known, item, state) for item in again if state == "gold" or item != known[item.id]]
    if new or any(changes):
        workspace.touch("items")
    return outcomes


def _fill_gaps(workspace: Workspace, known: dict[str, Item], item: Item, state: str) -> bool:
    """Fill a stored item's empty fields from a copy that is imported again. True if anything changed."""
    stored, db = known[item.id], workspace.db
    before = db.total_changes
    gaps = {name: getattr(item, name) for name in SOURCE_FIELDS if getattr(stored, name) in (None, "")}
    gaps = {name: value for name, value in gaps.items() if value not in (None, "")}
    if item.meta and stored.meta and item.meta.keys() - stored.meta.keys():
        gaps["meta"] = item.meta | stored.meta
    for name, value in gaps.items():
        db.execute(f"UPDATE items SET {name} = ? WHERE id = ?", (to_json(value) if name == "meta" else value, item.id))
    known[item.id] = replace(stored, **gaps) if gaps else stored
    if item.url and stored.url and item.url != stored.url:
        db.execute("INSERT OR IGNORE INTO item_urls (item, url) VALUES (?, ?)", (item.id, item.url))
    if state == "gold":
        db.execute("UPDATE items SET state = 'gold' WHERE id = ? AND state != 'gold'", (item.id,))
    return db.total_changes != before


def _same_text(stored: Item, arrived: Item) -> bool:
    """Whether the texts are equal, allowing for the masking and the U+FFFD for NUL that an exported item has."""
    pairs = ((stored.question, arrived.question), (stored.context, arrived.context))
    return all(
        theirs == ours
        or theirs.replace("\0", "\ufffd") in (text.replace("\0", "\ufffd") for text in (ours, mask(ours)))
        for ours, theirs in pairs
    )


def add_label(
    workspace: Workspace,
    example: Example,
    kind: Literal["imported", "checked", "adjudicated", "gold"],
    reviewer: str | None = None,
) -> bool:
    """Give a stored item these final spans. True unless it has them already, from the same `reviewer`."""
    spans = pack_spans(example.context, example.spans)
    newest = "SELECT spans, reviewer FROM labels WHERE item = ? AND kind = ? ORDER BY number DESC"
    if workspace.db.execute(newest, (example.id, kind)).fetchone() == (spans, reviewer):
        return False
    _insert_label(workspace, example, kind, spans, reviewer)
    return True


def _insert_label(workspace: Workspace, example: Example, kind: str, spans: str, reviewer: str | None = None) -> None:
    given = {name: getattr(example, name) for name in ("origin", "kappa", "trust", "answer_type", "structure")}
    workspace.insert("labels", item=example.id, kind=kind, spans=spans, reviewer=reviewer, **given)
    workspace.touch("labels")


def add_imported_label(
    workspace: Workspace, example: Example, kind: str, *, is_again: bool, is_twice: bool
) -> Literal["added", "known", "corrected"]:
    """Like `add_label`, for a file's example. `corrected` means that a later file's label replaced it, and stays.

    `is_again` says that the file was imported before, and `is_twice` that it has given this id already.
    """
    spans = pack_spans(example.context, example.spans)
    query = "SELECT spans, origin FROM labels WHERE item = ? AND kind = ? ORDER BY number DESC"
    labels = workspace.db.execute(query, (example.id, kind)).fetchall()
    same = [label for label in labels if unpack_spans(example.context, label[0]) == example.spans]
    if example.origin == "dataset" and any(origin == "model" for _, origin in same):
        example = replace(example, origin="model")  # A copy that lost its origin is still the model's.
    if same and same[0] is labels[0]:
        old_spans, old_origin = labels[0]
        # A label of unknown origin may turn out to be a model's, and a model's may since have been checked.
        is_news = old_origin in ("dataset", "model") and example.origin not in ("dataset", old_origin)
        has_details = spans != old_spans and len(spans) >= len(old_spans) and example.origin == old_origin
        if is_again or not (is_news or has_details):
            return "known"
        if example.origin == "model":  # Otherwise the older label would rank above the model's.
            mend = "UPDATE labels SET origin = 'model' WHERE item = ? AND kind = ? AND spans = ?"
            workspace.db.execute(mend, (example.id, kind, old_spans))
    elif labels and is_twice:
        raise BadRecord("id_twice", "the file gives this id again, with other spans; remove the wrong one of the two")
    elif same and is_again:
        return "corrected"
    elif labels and example.origin == "model" and labels[0][1] != "model":
        message = "a model's label does not replace people's; if a person has checked it, give it the origin checked"
        raise BadRecord("model_label", message)
    _insert_label(workspace, example, kind, spans)
    return "added"


def add_review(
    workspace: Workspace, item_id: str, step: Literal["context", "page", "adjudication"], accepted: bool, reviewer: str
) -> bool:
    """Record a person's yes or no. True unless that is the item's latest decision already, and theirs."""
    newest = "SELECT accepted, reviewer FROM reviews WHERE item = ? AND step = ? ORDER BY number DESC"
    if workspace.db.execute(newest, (item_id, step)).fetchone() == (accepted, reviewer):
        return False
    workspace.insert("reviews", item=item_id, step=step, accepted=accepted, reviewer=reviewer)
    workspace.touch("reviews")
    return True
