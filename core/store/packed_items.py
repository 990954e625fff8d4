"""A cache of annotated items, packed as numbers for the gate. An item is packed again when its annotations change."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from pydantic_core import from_json

from ..workspace import Workspace
from .annotations import IS_VOID, failed_checkers, left_out_people
from .items import IS_ACTIVE

# Plain tuples, since there may be a million: they are quick to make, and the garbage collector soon ignores them.
RawItem = tuple[str, str, Sequence[Sequence[Any]]]
"""An item's id and context, and each annotation's annotator, spans, flag, `prefilled`, seconds and time."""
PackedItem = tuple[str, Sequence[str], int, int, bytes, bytes, bytes]
"""An item without its text, as the table's columns name it. `agreement/packing.py` lays out the bytes."""


class PackedItems:
    """The table `packed_items`, and the newer work that it lacks. If its settings have changed, it counts as empty."""

    def __init__(self, workspace: Workspace, settings: list[Any]) -> None:
        self._workspace, self._settings = workspace, [*settings, *failed_checkers(workspace)]
        stored, last = workspace.fact("agreement.packed", (None, 0))
        self._last: int = last if stored == self._settings else 0
        """The number of the last annotation that the table holds."""

    def unchanged(self) -> Iterable[PackedItem]:
        """The packed items that are up to date and enter the gate, in order of id."""
        query = """SELECT * FROM packed_items WHERE item NOT IN (
            SELECT item FROM annotations WHERE number > ? UNION SELECT id FROM items WHERE state IN ('gold', 'retired')
        ) ORDER BY item"""
        rows = self._workspace.db.execute(query, (self._last,)) if self._last else ()
        return ((row[0], tuple(row[1].split()), *row[2:]) for row in rows)

    def changed(self, excluded: Collection[str], at_gate: bool) -> Iterator[RawItem]:
        """The items with newer work than the table's, in order of id. `at_gate` leaves out gold and retired ones."""
        later = f"WHERE number > {self._last:d}" if self._last else ""
        query = f"""SELECT id, context, (
            SELECT json_group_array(json_array(annotator, json(spans), flag, prefilled, seconds, made_at))
            FROM annotations WHERE item = items.id AND current AND NOT {IS_VOID}
        ) FROM (SELECT DISTINCT item FROM annotations {later}) CROSS JOIN items ON id = item
        WHERE {IS_ACTIVE if at_gate else "true"} ORDER BY item"""
        for item_id, context, work in self._workspace.db.execute(query, left_out_people(self._workspace)):
            yield item_id, context, [one for one in from_json(work) if one[0] not in excluded]

    def update(self, changed: Iterable[PackedItem]) -> None:
        workspace = self._workspace
        if not self._last:
            workspace.db.execute("DELETE FROM packed_items")
        rows = ((item_id, " ".join(annotators), *rest) for item_id, annotators, *rest in changed)
        workspace.db.executemany("INSERT OR REPLACE INTO packed_items VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        workspace.set_fact("agreement.packed", [self._settings, workspace.count("SELECT max(number) FROM annotations")])
