"""The items that questions may be generated from, and those that must stay unseen."""

from collections.abc import Iterator

from ..records import Item
from ..workspace import Workspace
from .item_state import IN_PLAY
from .items import ITEM_COLUMNS


def held_out_items(workspace: Workspace) -> Iterator[Item]:
    """Gold items, and those that were ever in valid or test."""
    return _items(workspace, "state = 'gold' OR id IN (SELECT item FROM splits WHERE split != 'train')")


def usable_items(workspace: Workspace) -> Iterator[Item]:
    """Those in play that were not taken down."""
    return _items(workspace, f"{IN_PLAY} AND id NOT IN (SELECT item FROM outcomes WHERE reason = 'takedown')")


def _items(workspace: Workspace, condition: str) -> Iterator[Item]:
    return (
        Item(*row) for row in workspace.db.execute(f"SELECT {ITEM_COLUMNS} FROM items WHERE {condition} ORDER BY id")
    )
