"""Annotated items as the gate reads them: bare of their records, then as numbers that are kept until they change."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pydantic_core import from_json

from ..workspace import Workspace
from .item_state import IN_PLAY

_WORK = """SELECT id, context, (
        SELECT json_group_array(json_array(annotator, json(spans), flag, prefilled, seconds, made_at))
        FROM annotations WHERE item = items.id AND current
    ) FROM (SELECT DISTINCT item FROM annotations WHERE {}) CROSS JOIN items ON id = item WHERE {} ORDER BY item"""


class BareItem(NamedTuple):
    """What measuring reads of an annotated item. It is several times quicker to make than the records are."""

    id: str
    context: str
    annotations: Sequence[Sequence[Any]]
    """Each one's annotator, spans as they are stored, flag, `prefilled`, seconds and time."""


class PackedItem(NamedTuple):
    """An annotated item without its text. `agreement/metrics/packing.py` has the layouts of the bytes."""

    id: str
    annotators: Sequence[str]
    characters: int
    subjects: int
    annotations: bytes
    spans: bytes
    punctuation: bytes


def bare_items(workspace: Workspace, excluded: Collection[str]) -> Iterator[BareItem]:
    """Those that enter the gate, in order of id."""
    return _bare(workspace.db.execute(_WORK.format("1", IN_PLAY)), excluded)


def unpacked_items(workspace: Workspace, excluded: Collection[str], settings: list[Any]) -> Iterator[BareItem]:
    """Those with annotations that came after the last packing under these settings."""
    last = _last_packed(workspace, settings)
    return _bare(workspace.db.execute(_WORK.format(f"number > {last:d}" if last else "1", "1")), excluded)


def _bare(rows: Iterable[tuple[str, str, str]], excluded: Collection[str]) -> Iterator[BareItem]:
    for item_id, context, work in rows:
        yield BareItem(item_id, context, [one for one in from_json(work) if one[0] not in excluded])


def add_packed(workspace: Workspace, items: Iterable[PackedItem], settings: list[Any]) -> None:
    """Store all the `unpacked_items`."""
    if not _last_packed(workspace, settings):
        workspace.db.execute("DELETE FROM packed_items")
    rows = ((item_id, " ".join(annotators), *rest) for item_id, annotators, *rest in items)
    workspace.db.executemany("INSERT OR REPLACE INTO packed_items VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
    workspace.set_fact("agreement.packed", [settings, _last_annotation(workspace)])


def all_are_packed(workspace: Workspace, settings: list[Any]) -> bool:
    return 0 < _last_packed(workspace, settings) == _last_annotation(workspace)


def packed_items(workspace: Workspace) -> Iterator[PackedItem]:
    """Those that enter the gate, in order of id."""
    rows = workspace.db.execute(
        """SELECT * FROM packed_items
        WHERE item NOT IN (SELECT id FROM items WHERE state IN ('gold', 'retired')) ORDER BY item"""
    )
    return (PackedItem(item_id, annotators.split(), *rest) for item_id, annotators, *rest in rows)


def _last_packed(workspace: Workspace, settings: list[Any]) -> int:
    stored, last = workspace.fact("agreement.packed", (None, 0))
    return last if stored == settings else 0


def _last_annotation(workspace: Workspace) -> int:
    return workspace.count("SELECT max(number) FROM annotations")
